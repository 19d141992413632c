// Write numbers, dates and names as the page shows them.

const NOTHING = "–";
const wholeNumbers = new Intl.NumberFormat("en");

const whole = (number) => wholeNumbers.format(number);
const counted = (number, thing) => `${whole(number)} ${thing}${number === 1 ? "" : "s"}`;
const percent = (share) => {
  const size = Math.abs(share);
  return `${(100 * share).toFixed(!size || size >= 0.0995 ? 0 : size < 0.00095 ? 2 : 1)}%`;
};
const ofAll = ({ hits, count }) => `${whole(hits)} of ${whole(count)}`;
const sign = (number) => (number < 0 ? "−" : "+");
const signed = (number, write) => write(Math.abs(number)).replace(/^(?=.*[1-9])/, sign(number));
const interval = ({ low, high }, write) => `${write(low)} to ${write(high)}`;
const clipped = (text, longest) => {
  const characters = Array.from(text);
  return characters.length > longest ? `${characters.slice(0, longest - 1).join("")}…` : text;
};
const capitalised = (text) => text.replace(/^\p{Ll}/u, (letter) => letter.toUpperCase());

const scaleOf = (aspect) => aspect.bounds[1] - aspect.bounds[0];
/** What a rating counts: a scale to 5 has stars, and any other has points. */
const unitOf = (aspect) => (aspect.bounds[1] === 5 ? "star" : "point");
const UNITS = `${unitOf(primary)}s`;

/** Return the function that writes an aspect's ratings. Those of a yes/no aspect are shares. */
const ratingsOf = (aspect) =>
  aspect.is_label ? percent : (value) => value.toFixed(scaleOf(aspect) > 20 ? 1 : 2);
const rating = (value, aspect) => (value === null ? NOTHING : ratingsOf(aspect)(value));
/** Say whose ratings an aspect's figures are. */
const whose = (aspect) => (aspect.is_observed ? "Reviewers’ rating" : "Predicted rating");
/** Write what a topic adds to the average rating, which is often a few hundredths. */
const stars = (value) =>
  value
    .toFixed(scaleOf(primary) > 20 ? 2 : 3)
    .replace(/^-(?=0\.0+$)/, "")
    .replace("-", "−");

function dateWriter(options) {
  const format = new Intl.DateTimeFormat("en-GB", { timeZone: "UTC", year: "numeric", ...options });
  return (date) => format.format(new Date(date));
}

const day = dateWriter({ day: "numeric", month: "short" });
const month = dateWriter({ month: "short" });
const PERIOD_NAMES = {
  day,
  week: day,
  month,
  quarter: (date) => `Q${Math.ceil(date.slice(5, 7) / 3)} ${date.slice(0, 4)}`,
  year: (date) => date.slice(0, 4),
};
const PERIOD = report.periods.unit;
const periodName = PERIOD_NAMES[PERIOD];

/** Join words or elements as "a, b and c". */
const listed = (parts) =>
  parts.map((part, at) => [at === 0 ? "" : at === parts.length - 1 ? " and " : ", ", part]);

/** Fold case, accents and apostrophes, so that "joes cafe" finds "Joe’s Café". */
const searchable = (text) =>
  text
    .replaceAll("´", "")
    .normalize("NFKD")
    .toLowerCase()
    .replace(/[\p{M}'’‘`ʼ]/gu, "")
    .replace(/[łøđıß]/g, (letter) => ({ ł: "l", ø: "o", đ: "d", ı: "i", ß: "ss" })[letter]);

/** Write the command for one item's report, quoted so that a shell leaves the item as it is. */
function itemCommand(item) {
  return `wmil report ${report.config_file} --item='${item.replaceAll("'", "'\\''")}'`;
}

/** Show the parts of a message that are between backticks as code. */
const withCode = (message) => message.split("`").map((part, at) => (at % 2 ? code(part) : part));
