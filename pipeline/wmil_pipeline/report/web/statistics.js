// Intervals, and tests of whether a difference is more than chance.
//
// An *estimate* has a `value`, its 95% interval from `low` to `high`, its standard `error`, and the
// `count` of reviews behind it. It is null where there are none.

const Z = 1.96;
// A page makes dozens of comparisons, so one is called clear only beyond so many standard errors.
const CLEAR = 3;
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

/** Fit a line to estimates, each weighted by its reviews. Its error allows for their real scatter. */
function fittedLine(points) {
  const count = sum(points, (point) => point.count);
  const average = (of) => sum(points, (point) => point.count * of(point)) / count;
  const [middle, mean] = [average((point) => point.x), average((point) => point.value)];
  const width = average((point) => (point.x - middle) ** 2);
  const slope = average((point) => (point.x - middle) * (point.value - mean)) / width;
  const at = (x) => mean + slope * (x - middle);
  const scatter = (count * average((p) => (p.value - at(p.x)) ** 2)) / (points.length - 2);
  const noise = Math.max(
    scatter,
    average((point) => point.count * point.error ** 2),
  );
  return { at, mean, slope, noise, error: Math.sqrt(noise / (count * width)) };
}
