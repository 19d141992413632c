// A figure over time: its chart, its table, and a sentence on whether it has moved.

const MATERIAL_RATING = 0.04; // of the scale: a sixth of a star
const MATERIAL_SHARE = 0.25; // of the share itself
const POINT_REVIEWS = 25; // an item's periods are joined until they have about so many

function pointAt(period, estimate) {
  const own = { x: Date.parse(period.start), name: periodName(period.start) };
  return estimate?.count >= FEW_REVIEWS && { ...estimate, ...own, isPartial: period.isPartial };
}

const pointsOf = (estimateOf) => periods.map((p) => pointAt(p, estimateOf(p))).filter(Boolean);

/** Say whether the whole periods show a rise or a fall that is both clear and large enough. */
function verdict(points, write, isMaterial) {
  const most = Math.max(...points.map((point) => point.count));
  const thick = points.slice(points.findIndex((point) => point.count >= most / 12));
  const complete = thick.filter((point) => !point.isPartial);
  if (complete.length < 4) return "There are too few whole periods to tell a trend.";
  const [first, last, line] = [complete[0], complete.at(-1), fittedLine(complete)];
  const [from, to] = [first, last].map((point) => line.at(point.x));
  const earlier = fittedLine(complete.slice(0, -1));
  const jump = last.value - earlier.at(last.x);
  const chance = Math.sqrt(
    earlier.noise / last.count + (earlier.error * (last.x - first.x)) ** 2 / 4,
  );
  if (Math.abs(jump) > CLEAR * Math.max(chance, last.error) && isMaterial(jump, line.mean)) {
    const direction = jump > 0 ? "higher" : "lower";
    return `${last.name} is clearly ${direction} than the time before it, at ${write(last.value)}.`;
  }
  if (Math.abs(line.slope) <= CLEAR * line.error) {
    return `Flat since ${first.name}, at about ${write(line.mean)}: no clear rise or fall.`;
  }
  const [start, end] = [from, to].map((value) => write(line.mean > 0 ? Math.max(value, 0) : value));
  return isMaterial(to - from, line.mean)
    ? `${to > from ? "Rising" : "Falling"} since ${first.name}, from about ${start} to ${end}.`
    : `Flat since ${first.name}, but for a slight drift from about ${start} to ${end}.`;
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

/** `told` replaces the sentence that would be worked out from the points. */
function trendCard(name, title, points, { isMaterial, told, step = PERIOD, ...options }) {
  if (points.length < 2) return null;
  const sentence = told ?? verdict(points, options.write, isMaterial);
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

const isMaterialShare = (change, mean) => Math.abs(change) >= MATERIAL_SHARE * mean;

function ratingOptions(aspect) {
  const isMaterial = (change) => Math.abs(change) >= MATERIAL_RATING * scaleOf(aspect);
  return {
    write: ratingsOf(aspect),
    bounds: aspect.bounds,
    leastSpan: scaleOf(aspect) / (aspect.is_label ? 25 : 4),
    isMaterial: aspect.is_label ? isMaterialShare : isMaterial,
  };
}

function ratingTrend(aspect) {
  const points = pointsOf((period) => ratingEstimate(period, aspect));
  const title = aspect.is_label ? "Share of reviews over time" : "Rating over time";
  return trendCard("rating-trend", title, points, ratingOptions(aspect));
}

function opinionTrend(subject, side, told) {
  const points = pointsOf((period) => opinionEstimate(period, subject, side));
  const title = `Reviews that ${side === "praise" ? "praise it" : "complain of it"}, over time`;
  const leastSpan = Math.max(0.01, ...points.map((point) => 1.5 * point.value));
  const options = { write: percent, side, bounds: [0, 1], leastSpan, isMaterial: isMaterialShare };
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
  const options = { ...ratingOptions(primary), step: width > 1 ? counted(width, PERIOD) : PERIOD };
  return trendCard("rating-trend", "Rating over time", points.filter(Boolean), options);
}
