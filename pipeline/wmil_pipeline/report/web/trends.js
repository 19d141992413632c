// A figure over time: its chart, its table, and a sentence on whether it has moved.

const POINT_REVIEWS = 25; // an item's periods are joined until they have about so many

function pointAt(period, estimate) {
  const own = { x: Date.parse(period.start), name: periodName(period.start) };
  return estimate?.count >= FEW_REVIEWS && { ...estimate, ...own, isPartial: period.isPartial };
}

const pointsOf = (estimateOf) => periods.map((p) => pointAt(p, estimateOf(p))).filter(Boolean);

/** Put into words what findings/trends.py has found in the whole periods. */
function trendSentence(trend, points, write) {
  if (!trend) return `No rise or fall since ${points[0].name} is both clear and large.`;
  const [since, verb] = [periods[trend.since].start, trend.after > trend.before ? "Rose" : "Fell"];
  return `${verb} from ${write(trend.before)} to ${write(trend.after)} since ${periodName(since)}.`;
}

function trendTable(name, points, write) {
  const cell = (point) => [point.name, point.isPartial && element("small", " (not over)")];
  const start = (point) => new Date(point.x).toISOString().slice(0, 10);
  const columns = [
    { title: "From", isText: true, value: start, cell, exported: { Whole: (p) => !p.isPartial } },
    estimateColumn("Value", (point) => point, write),
    { title: "Reviews", value: (point) => point.count },
  ];
  return element("details", element("summary", "The figures"), table(name, columns, points, 50));
}

/** `told` replaces the sentence that tells of the `trend`. */
function trendCard(name, title, points, { trend, told, step = PERIOD, ...options }) {
  if (points.length < 2) return null;
  const sentence = told ?? trendSentence(trend, points, options.write);
  return card(
    title,
    element("p.verdict", sentence),
    lineChart(points, { description: title, ...options }),
    note(
      `By ${step}. The band is the 95% interval, which is wide where reviews are few.`,
      points.at(-1).isPartial && " The last point is hollow because its period is not over.",
    ),
    trendTable(name, points, options.write),
  );
}

function ratingOptions(aspect, trend) {
  return {
    write: ratingsOf(aspect),
    bounds: aspect.bounds,
    leastSpan: scaleOf(aspect) / (aspect.is_label ? 25 : 4),
    trend,
  };
}

function ratingTrend(aspect) {
  const points = pointsOf((period) => ratingEstimate(period, aspect));
  const title = aspect.is_label ? "Share of reviews over time" : "Rating over time";
  return trendCard("rating-trend", title, points, ratingOptions(aspect, aspect.trends.rating));
}

function opinionTrend(subject, side, told) {
  const points = pointsOf((period) => opinionEstimate(period, subject, side));
  const title = `Reviews that ${side === "praise" ? "praise it" : "complain of it"}, over time`;
  const leastSpan = Math.max(0.01, ...points.map((point) => 1.5 * point.value));
  const options = { write: percent, side, bounds: [0, 1], leastSpan, trend: subject.trends[side] };
  return trendCard(`${side}-trend`, title, points, { ...options, told });
}

function itemTrend(item) {
  const rows = item.trend;
  if (!rows.length) return null;
  const [last, count] = [rows.at(-1).period, sum(rows, (row) => row.predictions)];
  const width = Math.ceil((POINT_REVIEWS * (last - rows[0].period + 1)) / count);
  const joined = Map.groupBy(rows, (row) => Math.floor((last - row.period) / width));
  const { spread } = item.score(primary);
  const points = [...joined].map(([back, part]) => {
    const end = last - back * width;
    const { start } = periods[Math.max(end - width + 1, 0)];
    const score = pooled(part.map((row) => ({ ...row, spread })));
    return pointAt({ start, isPartial: periods[end].isPartial }, meanEstimate(score, primary));
  });
  const step = width > 1 ? counted(width, PERIOD) : PERIOD;
  const options = { ...ratingOptions(primary, itemFigures.moves[item.number]), step };
  return trendCard("rating-trend", "Rating over time", points.filter(Boolean), options);
}
