// What topics cost and earn, in the primary rating.

/** Estimate what a topic's complaints, or its praise, add to the average rating. */
function starsOf({ driver }, side) {
  const name = side === "praise" ? "praise_stars" : "stars";
  const [value, low, high] = ["", "_low", "_high"].map((end) => driver[name + end]);
  return value ? { value, low, high } : null;
}

/** List the topics whose complaints cost, or whose praise earns, the most first. */
function weightiest(side) {
  const rows = topics.map((topic) => ({ topic, side, stars: starsOf(topic, side) }));
  return largestFirst(
    rows.filter((row) => row.stars),
    (row) => Math.abs(row.stars.value),
  );
}

const itemStars = (cost) =>
  cost ? { value: cost.stars, low: cost.stars_low, high: cost.stars_high } : null;

function sizeSentence(estimate) {
  const ends = [estimate.low, estimate.high].map((end) => end * Math.sign(estimate.value));
  const range = interval({ low: Math.max(0, Math.min(...ends)), high: Math.max(...ends) }, stars);
  return [
    strong(`${stars(Math.abs(estimate.value))} ${UNITS}`),
    element("span.soft", ` (likely ${range})`),
  ];
}
