// Read the figures that Python has put in the page.
//
// A *subject* is a topic or an aspect. A *group* is some reviews: all of them, a period, an item, or
// those with one value of a kept column.

const stored = (name) => JSON.parse(document.getElementById(`data-${name}`).textContent);

function rowAt(columns, at) {
  const row = {};
  for (const name in columns) row[name] = columns[name][at];
  return row;
}

const rowsOf = (columns) => Object.values(columns)[0].map((_, at) => rowAt(columns, at));
const sum = (things, value) => things.reduce((total, thing) => total + value(thing), 0);
const largestFirst = (things, value) => things.toSorted((a, b) => value(b) - value(a));

/** Find a group's rows in a table that is sorted by the group's `number`. */
function rowsOfGroup(columns, number) {
  let [low, high] = [0, columns.number.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (columns.number[middle] < number) low = middle + 1;
    else high = middle;
  }
  const rows = [];
  while (columns.number[low] === number) rows.push(rowAt(columns, low++));
  return rows;
}

class Group {
  constructor(figures, number, own) {
    Object.assign(this, { figures, number, reviews: figures.reviews[number] }, own);
  }

  /** Give an aspect's counts and means, as breakdown.py names them. */
  score(aspect) {
    return rowAt(this.figures.scores[aspect.id], this.number);
  }

  /** Give the number, mean and spread of the ratings that are meant: the reviewers', if any. */
  ratings(aspect) {
    const { observations, observed, predictions, mean, spread } = this.score(aspect);
    return aspect.is_observed
      ? { count: observations, mean: observed, spread }
      : { count: predictions, mean, spread };
  }

  /** Give a figure of breakdown.py that is a mean over the reviews, such as `item_effect`. */
  meanOf(name) {
    return this.figures[name][this.number];
  }

  /** Count the reviews that complain of a subject, that praise it, and that were read for it. */
  opinions(subject) {
    const rows = rowsOfGroup(this.figures.opinions, this.number);
    const { complaints = 0, praise = 0 } = rows.find((row) => row.subject === subject.number) ?? {};
    const reviews = subject.is_topic
      ? sum(rowsOfGroup(this.figures.batch_sets, this.number), (row) =>
          subject.batch_sets.includes(row.batch_set) ? row.reviews : 0,
        )
      : this.score(subject).scored;
    return { complaints, praise, reviews };
  }
}

class Item extends Group {
  /** Its rows of `item_drivers` that its own reviews vouch for, the costliest first. */
  get costs() {
    this.sortedCosts ??= largestFirst(rowsOfGroup(this.figures.costs, this.number), (row) =>
      hasRatings ? -row.stars : row.vouched,
    );
    return this.sortedCosts;
  }

  /** The complaints that set it apart from the other items. */
  get distinctions() {
    return this.costs.filter((cost) => cost.elsewhere !== null);
  }

  get trend() {
    return rowsOfGroup(this.figures.trends, this.number);
  }
}

/** Several groups taken together, such as the quarters of a year. */
class Union {
  constructor(groups, name, own = {}) {
    Object.assign(this, { groups, name, reviews: sum(groups, (group) => group.reviews) }, own);
  }

  ratings(aspect) {
    return pooled(this.groups.map((group) => group.ratings(aspect)));
  }

  meanOf(name) {
    return sum(this.groups, (group) => group.reviews * group.meanOf(name)) / this.reviews;
  }

  opinions(subject) {
    const parts = this.groups.map((group) => group.opinions(subject));
    const total = (name) => sum(parts, (part) => part[name]);
    return { complaints: total("complaints"), praise: total("praise"), reviews: total("reviews") };
  }
}

/** Combine the mean ratings of several groups, and their spreads. */
function pooled(parts) {
  const count = sum(parts, (part) => part.count);
  const mean = count ? sum(parts, (part) => part.count * part.mean) / count : null;
  const squares = sum(
    parts,
    (part) => Math.max(part.count - 1, 0) * part.spread ** 2 + part.count * (part.mean - mean) ** 2,
  );
  return { count, mean, spread: Math.sqrt(squares / Math.max(count - 1, 1)) };
}

const groupsOf = (figures, own, Kind = Group) =>
  figures.reviews.map((_, number) => new Kind(figures, number, own(number)));

const report = stored("overall");
const subjects = report.subjects.map((subject, number) => ({ ...subject, number }));
const topics = subjects.filter((subject) => subject.is_topic);
const aspects = subjects.filter((subject) => !subject.is_topic);
const labels = aspects.filter((aspect) => aspect.is_label && aspect.is_rated);
const primary = aspects.find((aspect) => aspect.id === report.primary);
const hasRatings = primary.is_rated;
/** The aspects that have a rating to show, be it only a predicted one. */
const scoredAspects = hasRatings ? aspects : [];
const topicCalled = (id) => topics.find((topic) => topic.id === id);
/** Whether people complain of a subject and praise it. A yes/no aspect has evidence instead. */
const hasOpinions = (subject) => subject.is_topic || (report.has_opinions && !subject.is_label);

const [everything] = groupsOf(report.all, () => ({}));
const periods = groupsOf(report.periods, (number) => ({
  start: report.periods.starts[number],
  end: report.periods.ends[number],
  isPartial: report.periods.is_partial[number],
}));

const itemFigures = stored("items");
const items = groupsOf(
  itemFigures,
  (at) => ({ id: itemFigures.ids[at], name: itemFigures.names[at] ?? itemFigures.ids[at] }),
  Item,
);
const itemsById = new Map(items.map((item) => [item.id, item]));

const quoted = stored("quotes");
const reviews = rowsOf(quoted.reviews);
const reviewsById = new Map(reviews.map((review) => [review.id, review]));
/** The best first. A quote's `item` is null where it was chosen among all items. */
const quotes = rowsOf(quoted.quotes).map((quote) => ({ ...quote, review: reviews[quote.review] }));
