"""The report's charts, as inline SVG. Lines differ by dashes, and not by colour alone."""

import datetime as dt
from xml.etree import ElementTree

import leather
from markupsafe import Markup

from wmil.render.picture import Row

WIDTH = 400
INK, FAINT = "#0072b2", "#777"


def _svg(chart: leather.Chart, description: str, height: int) -> Markup:
    attributes = {"viewBox": f"0 0 {WIDTH} {height}", "role": "img", "aria-label": description}
    root = ElementTree.Element("svg", attributes)
    root.append(chart.to_svg_group(WIDTH, height))
    return Markup(ElementTree.tostring(root, encoding="unicode"))


def _y_axis(chart: leather.Chart, values: list[float], least_span: float, form: str = "g") -> None:
    """Add an axis that spans at least `least_span`, so that noise does not look like a trend."""
    spare = max(0, least_span - (max(values) - min(values))) / 2
    low = max(min(values) - spare, 0) if min(values) >= 0 else min(values) - spare
    chart.add_y_scale(low, max(values) + spare)
    chart.add_y_axis(tick_formatter=lambda value, *_: format(float(value), form))


def trend(points: list[Row], period: str, span: float, is_label: bool, colour: str) -> Markup:
    """Chart an aspect's mean prediction by period. `span` is the width of its rating scale."""
    days = [dt.datetime.combine(point["start"], dt.time()) for point in points]
    chart, means = leather.Chart(), [point["mean"] for point in points]
    chart.add_line(list(zip(days, means, strict=True)), stroke_color=colour, width=2.5)
    _y_axis(chart, means, span / (50 if is_label else 8), ".1%" if is_label else "g")
    form = {"day": "%d %b", "week": "%d %b", "year": "%Y"}.get(period, "%b %Y")
    chart.add_x_scale(days[0], days[-1] + (days[-1] - days[0]) / 16)
    chart.add_x_axis(days[:: -max(1, -(-(len(days) - 1) // 3))], lambda day, *_: format(day, form))
    return _svg(chart, f"By {period}: from {means[0]:.2f} to {means[-1]:.2f}", 170)


def training_curve(errors: list[float], error_of_mean: float) -> Markup:
    """Chart the validation error by round, beside that of always predicting the mean."""
    chart, last = leather.Chart(), len(errors)
    chart.add_line(list(enumerate(errors, 1)), name="wmil", stroke_color=INK)
    flat = [(1, error_of_mean), (last, error_of_mean)]
    chart.add_line(flat, name="always the mean", stroke_color=FAINT, stroke_dasharray="5")
    _y_axis(chart, [*errors, error_of_mean], error_of_mean / 10 + 1e-3)
    chart.add_x_axis(list(range(1, last + 1, -(-last // 8))), name="round")
    return _svg(chart, f"Validation error by round, from {errors[0]:.3f} to {errors[-1]:.3f}", 240)


def agreement(points: list[Row], bounds: tuple[float, float], is_label: bool) -> Markup:
    """Chart predicted against observed ratings, with the diagonal of a perfect model."""
    across, up = ("predicted", "observed") if is_label else ("observed", "predicted")
    chart = leather.Chart()
    chart.add_line([(p[across], p[up]) for p in points], name="mean", stroke_color=INK, width=2.5)
    if not is_label:
        ends = [(p[across], end) for p in points for end in (p["low"], p["high"], None)]
        chart.add_line(ends, name="middle 80%", stroke_color="#56b4e9", width=5)
    diagonal = [(bound, bound) for bound in bounds]
    chart.add_line(diagonal, name="perfect", stroke_color=FAINT, stroke_dasharray="5", width=1)
    chart.add_x_axis(name=across)
    chart.add_y_axis(name=up)
    return _svg(chart, f"{up} against {across}", 280)
