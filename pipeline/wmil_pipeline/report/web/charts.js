// Draw bars and lines. They are sized in percent, so they fit any screen and the printed page.
// Orange always means complaints, and blue praise.

const cssPercent = (share) => `${(100 * share).toFixed(2)}%`;

function shareBar(length, side) {
  return element("span.track", element(`i.${side}`, { style: `width: ${cssPercent(length)}` }));
}

/** Return the function that places a bar between two values, on an axis between these two. */
const placer = (lowest, highest) => (one, other) => ({
  style: `left: ${cssPercent((Math.min(one, other) - lowest) / (highest - lowest || 1))};
          width: ${cssPercent(Math.abs(one - other) / (highest - lowest || 1))}`,
});

/** Chart what topics add to the average rating. Each row has a `topic`, `side` and `stars`. */
function starsChart(rows) {
  const ends = rows.flatMap((row) => [row.stars.low, row.stars.high]);
  const between = placer(Math.min(0, ...ends), Math.max(0, ...ends));
  const draw = ({ topic, side, stars: estimate }) =>
    element(
      "li",
      element("span.name", subjectLink(topic, capitalised(topic.name))),
      element(
        "span.plot",
        { role: "img", "aria-label": `Likely ${interval(estimate, stars)}` },
        { title: `Likely ${interval(estimate, stars)}` },
        element("i.zero", between(0, 0)),
        element(`i.bar.${side}`, between(0, estimate.value)),
        element("i.whisker", between(estimate.low, estimate.high)),
      ),
      element("b", signed(estimate.value, stars)),
      element("small", whole(everything.opinions(topic)[side])),
    );
  const head = [
    element("span"),
    element("span"),
    element("small", UNITS),
    element("small", "reviews"),
  ];
  return element("ol.stars", element("li.head", head), rows.map(draw));
}

/** Chart parts that add up: each bar starts where the one before has ended. The last is their sum. */
function waterfall(parts, total) {
  let reached = 0;
  const bars = parts.map((part) => ({ ...part, from: reached, to: (reached += part.value) }));
  bars.push({ ...total, from: 0, to: total.value, isTotal: true });
  const ends = bars.flatMap((bar) => [bar.from, bar.to]);
  const between = placer(Math.min(...ends), Math.max(...ends));
  const draw = ({ name, value, from, to, isTotal }) =>
    element(
      isTotal ? "li.total" : "li",
      element("span.name", name),
      element(
        "span.plot",
        element("i.zero", between(0, 0)),
        element(
          `i.bar.${isTotal ? "neutral" : value < 0 ? "complaints" : "praise"}`,
          between(from, to),
        ),
      ),
      element("b", signed(value, stars)),
    );
  return element("ol.stars.waterfall", bars.map(draw));
}

/** Choose round values that enclose a range. */
function ticksAround(low, high) {
  const rough = (high - low || 1) / 4;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find((factor) => factor * power >= rough);
  const first = Math.floor(low / step + 1e-9);
  const count = Math.max(Math.ceil(high / step - 1e-9) - first, 1) + 1;
  return Array.from({ length: count }, (_, at) => (first + at) * step);
}

/** The axis spans at least `leastSpan`, so that noise does not look like a trend. */
function axisTicks(points, leastSpan, [bottom, top]) {
  // The wide intervals of the thinnest periods are cut off, or they would set the scale.
  const most = Math.max(...points.map((point) => point.count));
  const values = points.flatMap((p) => (p.count >= most / 10 ? [p.low, p.high] : [p.value]));
  const [low, high] = [Math.min(...values), Math.max(...values)];
  const spare = Math.max(0, leastSpan - (high - low)) / 2;
  return ticksAround(Math.max(low - spare, bottom), Math.min(high + spare, top));
}

/**
 * Chart estimates, each of which also has an `x`, a `name` and maybe `isPartial`.
 * The options are `write` for the values, `side` for the colour, the `marks` of `marksOf`, and
 * those of `axisTicks`.
 */
function lineChart(points, { description, write, side = "neutral", leastSpan, bounds, marks }) {
  const { days = [], levels = [] } = marks ?? {};
  const marked = levels.map(([, , value]) => ({ value, count: 0 }));
  const ticks = axisTicks([...points, ...marked], leastSpan, bounds);
  const xs = [points[0].x, points.at(-1).x, ...days.map(Date.parse)];
  const [first, last] = [Math.min(...xs), Math.max(...xs)];
  const across = (point) => (point.x - first) / (last - first);
  const at = (date) => cssPercent(Math.min(Math.max(across({ x: Date.parse(date) }), 0), 1));
  const down = (value) => (ticks.at(-1) - value) / (ticks.at(-1) - ticks[0]);
  const corners = (some, field) => some.map((p) => `${across(p)},${down(p[field])}`).join(" ");

  const grid = ticks.map((tick) => {
    const y = cssPercent(down(tick));
    return [
      shape("line.grid", { x1: 0, x2: "100%", y1: y, y2: y }),
      shape("text.value", { x: -8, y }, write(tick)),
    ];
  });
  const middle = points.reduce((best, point) =>
    Math.abs(across(point) - 0.5) < Math.abs(across(best) - 0.5) ? point : best,
  );
  const named = [
    [points[0], "start"],
    Math.abs(across(middle) - 0.5) < 0.1 && [middle, "middle"],
    [points.at(-1), "end"],
  ];
  const names = named
    .filter(Boolean)
    .map(([point, anchor]) =>
      shape(`text.${anchor}`, { x: cssPercent(across(point)), y: "100%", dy: 20 }, point.name),
    );
  const lines = shape(
    "svg",
    { viewBox: "0 0 1 1", preserveAspectRatio: "none" },
    shape("polygon.band", {
      points: `${corners(points, "low")} ${corners(points.toReversed(), "high")}`,
    }),
    shape("polyline", {
      points: corners(
        points.filter((point) => !point.isPartial),
        "value",
      ),
    }),
    points.at(-1).isPartial &&
      shape("polyline.partial", { points: corners(points.slice(-2), "value") }),
  );
  const dots = points.map((point) =>
    shape(
      `circle${point.isPartial ? ".partial" : ""}`,
      {
        cx: cssPercent(across(point)),
        cy: cssPercent(down(point.value)),
        r: point.isPartial ? 4 : 2.5,
        "data-start": point.start,
        "data-value": point.value,
      },
      shape("title", `${point.name}: ${write(point.value)}, ${counted(point.count, "review")}`),
    ),
  );
  const dashes = [
    days.map((date) =>
      shape("line.mark", { x1: at(date), x2: at(date), y1: 0, y2: "100%", "data-day": date }),
    ),
    levels.map(([from, to, value]) => {
      const y = cssPercent(down(value));
      return shape("line.level", { x1: at(from), x2: at(to), y1: y, y2: y });
    }),
  ];
  const picture = shape(
    "svg",
    { role: "img", "aria-label": description },
    grid,
    names,
    lines,
    dashes,
    dots,
  );
  return element(`div.line.${side}`, picture);
}
