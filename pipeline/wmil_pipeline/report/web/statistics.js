// The rules of wmil/inference, for the groups that a reader chooses. A test holds the two equal.
//
// An *estimate* has a `value`, its 95% interval from `low` to `high`, its standard `error`, and the
// `count` of reviews behind it. It is null where there are none.

const Z = 1.96;
const FALSE_DISCOVERY_RATE = 0.05;
const FEW_REVIEWS = 10;

/** Estimate a share, with Wilson's interval. */
function shareEstimate(hits, count) {
  if (!count) return null;
  const [value, padded] = [hits / count, count + Z ** 2];
  const centre = (hits + Z ** 2 / 2) / padded;
  const margin = (Z / padded) * Math.sqrt(count * value * (1 - value) + Z ** 2 / 4);
  return { value, low: centre - margin, high: centre + margin, error: margin / Z, count, hits };
}

function opinionEstimate(group, subject, side) {
  const counted = group.opinions(subject);
  return shareEstimate(counted[side], counted.reviews);
}

/** Estimate a mean rating. The spread of a few reviews says little, so it leans on that of all. */
function meanEstimate({ predictions: count, mean: value, spread }, aspect) {
  if (!count) return null;
  const usual = everything.score(aspect).spread ?? 0;
  const squares = (count - 1) * (spread ?? usual) ** 2 + FEW_REVIEWS * usual ** 2;
  const error = Math.sqrt(squares / (count - 1 + FEW_REVIEWS) / count);
  const [bottom, top] = aspect.bounds;
  const [low, high] = [Math.max(value - Z * error, bottom), Math.min(value + Z * error, top)];
  return { value, low, high, error, count };
}

const ratingEstimate = (group, aspect) => meanEstimate(group.score(aspect), aspect);

/** Tell by how many standard errors the first estimate is above the second. */
const distance = (one, other) => (one.value - other.value) / Math.hypot(one.error, other.error);

/** Move an item's estimate towards that of all, which is worth `prior` of its reviews. */
const shrunk = (own, usual, prior) =>
  (own.count * own.value + prior * usual.value) / (own.count + prior);

/** Give the chance of a larger distance, of either sign (Abramowitz and Stegun, 7.1.26). */
function pValue(z) {
  const t = 1 / (1 + (0.3275911 * Math.abs(z)) / Math.SQRT2);
  const terms = [1.061405429, -1.453152027, 1.421413741, -0.284496736, 0.254829592];
  return terms.reduce((total, term) => (total + term) * t, 0) * Math.exp(-(z ** 2) / 2);
}

/** Tell whether a distance is clear among all that were looked at, by Benjamini and Hochberg. */
function clearAmong(distances) {
  const sorted = distances.map((z) => pValue(z || 0)).sort((a, b) => a - b);
  const largest = sorted.findLast((p, at) => p <= (FALSE_DISCOVERY_RATE * (at + 1)) / sorted.length);
  return (z) => pValue(z) <= largest;
}
