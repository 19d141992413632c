// Put a change of any figure into words, and give its chart the marks that the words name.
//
// A *move* is a change from Python, with its levels as `before`, `after` and `now`.

const moveOf = (change, figure) =>
  change && {
    ...change,
    before: change[`${figure}_before`],
    after: change[`${figure}_after`],
    now: change[`${figure}_now`],
  };
const hasRisen = (move) => move.after > move.before;
const timeElement = (date) => element("time", { datetime: date }, day(date));

/** Continue a sentence whose subject is the figure. */
function movement(move, write) {
  const levels = [` from ${write(move.before)} to `, strong(write(move.after))];
  const verb = hasRisen(move) ? "rose" : "fell";
  if (move.shape === "drift")
    return [`${verb} gradually`, levels, ", its level since ", timeElement(move.after_from)];
  const when = move.is_vague
    ? [" some time between ", timeElement(move.since_low), " and ", timeElement(move.since_high)]
    : [" around ", timeElement(move.since)];
  if (move.shape === "step") return [verb, levels, when];
  const outcome = move.shape === "burst" ? "is back at" : "has come part of the way back, to";
  const start = move.after_from === move.since ? when : [" by ", timeElement(move.after_from)];
  return [verb, levels, start, `, and ${outcome} ${write(move.now)}`];
}

/** List the days that the sentence names, and the stretches that its levels are of. */
function marksOf(move) {
  if (!move) return { days: [], levels: [] };
  const isLater = move.shape === "drift" || move.after_from !== move.since;
  const days = isLater
    ? [move.after_from]
    : move.is_vague
      ? [move.since_low, move.since_high]
      : [move.since];
  const levels = [
    [move.before_from, move.since, move.before],
    [move.after_from, move.until ?? report.last, move.after],
    move.until && [move.now_from, report.last, move.now],
  ];
  return { days, levels: levels.filter(Boolean) };
}

const SHIFTS = {
  length: ["Reviews have been longer", "Reviews have been shorter"],
  items: [
    "More reviews have been of items that draw many complaints",
    "More reviews have been of items that draw few complaints",
  ],
  complaints: [
    "Like reviews have complained more of nearly everything",
    "Like reviews have complained less of nearly everything",
  ],
};

const shiftSentence = ({ cause, since, ratio }) =>
  `${SHIFTS[cause][Number(ratio < 1)]} since ${month(since)}, which alone makes a typical share ` +
  `${ratio.toFixed(2)} times what it was. `;

/** Explain why a share has no change to tell, although its chart may move. */
function noChange(what = "It") {
  if (!report.first)
    return ["The reviews have no dates. Set ", code("input.date"), " to see changes."];
  if (!report.are_changes_tested) return "There are too few dated reviews to look for changes.";
  return [
    `${what} has no clear and large change of its own, among reviews of one item and length. `,
    report.shifts.map(shiftSentence),
  ];
}
