// Intervals, and the tests for two groups that a reader chooses. Every other finding comes from
// Python. A test holds these equal to wmil/inference.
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
  const low = hits ? centre - margin : 0;
  return { value, low, high: centre + margin, error: margin / Z, count, hits };
}

function opinionEstimate(group, subject, side) {
  const counted = group.opinions(subject);
  return shareEstimate(counted[side], counted.reviews);
}

/** Estimate a mean rating. The spread of a few reviews says little, so it leans on that of all. */
function meanEstimate({ count, mean: value, spread }, aspect) {
  if (!count) return null;
  const usual = everything.ratings(aspect).spread ?? 0;
  const squares = (count - 1) * (spread ?? usual) ** 2 + FEW_REVIEWS * usual ** 2;
  const error = Math.sqrt(squares / (count - 1 + FEW_REVIEWS) / count);
  const [bottom, top] = aspect.bounds;
  const [low, high] = [Math.max(value - Z * error, bottom), Math.min(value + Z * error, top)];
  return { value, low, high, error, count };
}

const ratingEstimate = (group, aspect) => meanEstimate(group.ratings(aspect), aspect);

/** Give the p-value of two means' being equal (Abramowitz and Stegun, 7.1.26). */
function twoMeansPValue(one, other) {
  const z = Math.abs(one.value - other.value) / Math.hypot(one.error, other.error) || 0;
  const t = 1 / (1 + (0.3275911 * z) / Math.SQRT2);
  const terms = [1.061405429, -1.453152027, 1.421413741, -0.284496736, 0.254829592];
  return terms.reduce((total, term) => (total + term) * t, 0) * Math.exp(-(z ** 2) / 2);
}

/** Stirling's series, from an argument that is large enough for it. */
const logGamma = (x) =>
  x < 10
    ? logGamma(x + 1) - Math.log(x)
    : (x - 0.5) * Math.log(x) - x + Math.log(2 * Math.PI) / 2 + 1 / (12 * x) - 1 / (360 * x ** 3);

/** Give the chance of at least `hits`, which are more than expected and need not be whole. */
function binomialTail(hits, misses, chance) {
  let [term, total] = [1, 0];
  for (let step = 0; term > 1e-12 * total; step++) {
    total += term;
    term *= (chance * (hits + misses + 1 + step)) / (hits + 1 + step);
  }
  const ways = logGamma(hits + misses + 1) - logGamma(hits + 1) - logGamma(misses + 1);
  return total * Math.exp(ways + hits * Math.log(chance) + (misses + 1) * Math.log(1 - chance));
}

/** Give the p-value of two shares' being equal. */
function twoSharesPValue(one, other) {
  if (one.value === other.value) return 1;
  const [more, less] = one.value > other.value ? [one, other] : [other, one];
  const reviews = one.count + other.count;
  const scale = Math.max(1 - (one.hits + other.hits) / reviews, 0.05);
  return Math.min(2 * binomialTail(more.hits / scale, less.hits / scale, more.count / reviews), 1);
}

/** Tell whether a p-value is clear among all that were looked at, by Benjamini and Hochberg. */
function clearAmong(pValues) {
  const sorted = pValues.toSorted((a, b) => a - b);
  const largest = sorted.findLast(
    (p, at) => p <= (FALSE_DISCOVERY_RATE * (at + 1)) / sorted.length,
  );
  return (p) => p <= largest;
}
