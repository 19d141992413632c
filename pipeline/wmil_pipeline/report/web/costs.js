// What topics cost and earn, in the primary rating.

const isWorthTelling = (value) => value !== null && /[1-9]/.test(stars(value));

/** A complaint's name would misdescribe praise of the same matter, and the other way round. */
const hasSide = ({ kind }, side) => kind === "own" || (kind === "praise") === (side === "praise");

/** Estimate the share of all reviews that take a side, corrected by labels where they can. */
function topicShare(topic, side) {
  const detected = opinionEstimate(everything, topic, side);
  const {
    is_corrected: isCorrected,
    share: value,
    share_low: low,
    share_high: high,
  } = topic.driver;
  return isCorrected && side === "complaints"
    ? { ...detected, value, low, high, isCorrected }
    : detected;
}

/** Estimate what a topic's complaints, or its praise, add to the average rating. */
function starsOf({ driver }, side) {
  const name = side === "praise" ? "praise_stars" : "stars";
  const [value, low, high] = ["", "_low", "_high"].map((end) => driver[name + end]);
  return isWorthTelling(value) ? { value, low, high } : null;
}

/** List the topics whose complaints cost, or whose praise earns, the most first. */
function weightiest(side) {
  const own = topics.filter((topic) => hasSide(topic, side));
  const rows = own.map((topic) => ({ topic, side, stars: starsOf(topic, side) }));
  return largestFirst(
    rows.filter((row) => row.stars),
    (row) => Math.abs(row.stars.value),
  );
}

const commonest = (found, side) =>
  largestFirst(
    found.filter((topic) => everything.opinions(topic)[side]),
    (topic) => topicShare(topic, side).value,
  );

/** List the topics of complaint, or of praise, by their reviews. Requests are neither. */
const mostVoiced = (side) =>
  commonest(
    topics.filter((topic) => hasSide(topic, side) && topic.kind !== "request"),
    side,
  );

/** List the topics that matter most: by their stars, or else by their reviews. */
const foremost = (side) =>
  hasRatings ? weightiest(side).map((row) => row.topic) : mostVoiced(side);

const itemStars = (cost) =>
  cost && isWorthTelling(cost.stars)
    ? { value: cost.stars, low: cost.stars_low, high: cost.stars_high }
    : null;

function sizeSentence(estimate) {
  const ends = [estimate.low, estimate.high].map((end) => end * Math.sign(estimate.value));
  const range = interval({ low: Math.max(0, Math.min(...ends)), high: Math.max(...ends) }, stars);
  return [
    strong(`${stars(Math.abs(estimate.value))} ${UNITS}`),
    element("span.soft", ` (likely ${range})`),
  ];
}
