import datetime as dt

from hypothesis import given, settings
from hypothesis import strategies as st

from wmil_pipeline.report import charts

SCALES = st.sampled_from([(0, 1), (1, 5), (-2, 2), (0, 100), (-10, -1), (0, 1e6), (0, 0.01)])


@settings(max_examples=40)
@given(SCALES, st.lists(st.floats(0, 1), min_size=2, max_size=41), st.sampled_from([1, 30, 365]))
def test_any_scale_and_any_values_can_be_drawn(bounds, shares, step):
    span, first = bounds[1] - bounds[0], dt.date(1980, 1, 1)
    values = [bounds[0] + span * share for share in shares]
    days = [{"start": first + dt.timedelta(step * at), "mean": v} for at, v in enumerate(values)]
    points = [dict.fromkeys(["observed", "predicted", "low", "high"], value) for value in values]
    for svg in (
        charts.trend(days, "day", span, bounds == (0, 1), "#000"),
        charts.training_curve([span * share for share in shares], span * shares[0]),
        charts.agreement(points[:1], bounds, bounds == (0, 1)),
    ):
        assert "<path" in svg and "nan" not in svg.lower().replace("dominant", "")
