// A figure over time: its chart, its table, and a sentence on how it has moved.

const POINT_REVIEWS = 25; // an item's periods are joined until they have about so many

function pointAt({ start, end, isPartial }, estimate) {
  const [from, to] = [start, end < report.last ? end : report.last].map(Date.parse);
  const own = { x: (from + to) / 2, start, name: periodName(start), isPartial };
  return estimate?.count >= FEW_REVIEWS && { ...estimate, ...own };
}

/** Leave out the periods that are so much thinner than the rest that they would set the scale. */
function pointsOf(estimateOf) {
  const least = Math.min(
    Math.max(...periods.map((period) => period.reviews)) / 30,
    2 * POINT_REVIEWS,
  );
  return periods.map((p) => p.reviews >= least && pointAt(p, estimateOf(p))).filter(Boolean);
}

function trendTable(name, points, write) {
  const cell = (point) => [point.name, point.isPartial && element("small", " (not over)")];
  const exported = { Whole: (point) => !point.isPartial };
  const columns = [
    { title: "From", isText: true, value: (point) => point.start, cell, exported },
    estimateColumn("Value", (point) => point, write),
    { title: "Reviews", value: (point) => point.count },
  ];
  return element("details", element("summary", "The figures"), table(name, columns, points, 50));
}

/** `figure` starts the sentence on the `move`, and `otherwise` stands where there is none. */
function trendCard(name, title, points, { move, figure, otherwise, step = PERIOD, ...options }) {
  if (points.length < 2) return null;
  return card(
    title,
    element("p.verdict", move ? [figure, " ", movement(move, options.write), "."] : otherwise),
    lineChart(points, { description: title, marks: marksOf(move), ...options }),
    note(
      `By ${step}. The band is the 95% interval, which is wide where reviews are few.`,
      move && " The dashed lines are the sentence’s dates and levels.",
      points.at(-1).isPartial && " The last point is hollow because its period is not over.",
    ),
    trendTable(name, points, options.write),
  );
}

function ratingOptions(aspect, change) {
  return {
    write: ratingsOf(aspect),
    bounds: aspect.bounds,
    leastSpan: scaleOf(aspect) / (aspect.is_label ? 25 : 4),
    move: moveOf(change, "rating"),
    figure: aspect.is_label ? "The share" : `The ${whose(aspect).toLowerCase()}`,
    otherwise: "No rise or fall is both clear and large, apart from any that returns each year.",
  };
}

const ratingPoints = (aspect) => pointsOf((period) => ratingEstimate(period, aspect));

function ratingTrend(aspect) {
  const title = `${aspect.is_label ? "Share of reviews" : whose(aspect)} over time`;
  const options = ratingOptions(aspect, aspect.rating_change);
  return trendCard("rating-trend", title, ratingPoints(aspect), options);
}

function opinionTrend(subject, side) {
  const points = pointsOf((period) => opinionEstimate(period, subject, side));
  const verb = subject.kind === "request" ? "ask for it" : "complain of it";
  const title = `Reviews that ${side === "praise" ? "praise it" : verb}, over time`;
  const move =
    subject.is_topic && side === "complaints"
      ? changes.find((change) => change.topic === subject.id && change.item_id === null)
      : moveOf(subject.opinion_change, "share");
  return trendCard(`${side}-trend`, title, points, {
    write: percent,
    side,
    bounds: [0, 1],
    leastSpan: Math.max(0.01, ...points.map((point) => 1.5 * point.value)),
    move,
    figure: "The share",
    otherwise: noChange(),
  });
}

function itemTrend(item) {
  const rows = item.trend;
  if (!rows.length) return null;
  const [last, count] = [rows.at(-1).period, sum(rows, (row) => row.count)];
  const width = Math.ceil((POINT_REVIEWS * (last - rows[0].period + 1)) / count);
  const joined = Map.groupBy(rows, (row) => Math.floor((last - row.period) / width));
  const { spread } = item.ratings(primary);
  const points = [...joined].map(([back, part]) => {
    const { end, isPartial } = periods[last - back * width];
    const { start } = periods[Math.max(last - (back + 1) * width + 1, 0)];
    const ratings = pooled(part.map((row) => ({ ...row, spread })));
    return pointAt({ start, end, isPartial }, meanEstimate(ratings, primary));
  });
  const change = report.item_rating_changes.find((own) => own.item_id === item.id);
  return trendCard("rating-trend", `${whose(primary)} over time`, points.filter(Boolean), {
    ...ratingOptions(primary, change),
    step: width > 1 ? counted(width, PERIOD) : PERIOD,
    otherwise: "It has no clear and large change beyond that of the other items.",
  });
}
