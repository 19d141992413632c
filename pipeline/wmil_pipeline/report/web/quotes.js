// Quotes, and the whole review that each one opens.

const LONGEST_QUOTE = 320;
const FIRST_QUOTES = 4;
const dialog = document.querySelector("dialog");

/** Cut a review into the text before a passage, the passage, and the rest. */
function aroundPassage(review, start, end) {
  const characters = Array.from(review.text); // places count code points, unlike JavaScript's
  const parts = [characters.slice(0, start), characters.slice(start, end), characters.slice(end)];
  return parts.map((part) => part.join(""));
}

const passageOf = (quote) => aroundPassage(quote.review, quote.start_char, quote.end_char)[1];
const sideOf = (quote) => (quote.is_complaint ? "complaints" : "praise");

function ratingGiven({ observed }) {
  if (observed === null) return null;
  if (primary.is_label) return `marked ${observed >= 0.5 ? "yes" : "no"}`;
  return `rated ${observed} of ${primary.bounds[1]}`;
}

/** Say which item a review is of, when it was written and how it rated. */
function source(review, withItem = true) {
  const item = items[review.item];
  const name = item ? itemLink(item) : review.item_name && theirs(clipped(review.item_name, 60));
  const parts = [withItem && name, review.date && day(review.date), ratingGiven(review)];
  return parts.filter(Boolean).map((part, at) => [at > 0 && " · ", part]);
}

function openReview(review, start, end) {
  const [before, passage, after] = aroundPassage(review, start, end);
  const mark = element("mark", passage);
  const predicted = review.predicted === null ? null : rating(review.predicted, primary);
  refill(
    dialog,
    element(
      "div.top",
      element("h2", source(review).length ? source(review) : "The whole review"),
      element("button", { click: () => dialog.close() }, "Close"),
    ),
    element("p.whole", { dir: "auto" }, before, mark, after),
    note(predicted && `From its text, wmil predicts ${predicted}. `, "Review ", theirs(review.id)),
  );
  dialog.showModal();
  mark.scrollIntoView({ block: "nearest" });
}

dialog.addEventListener("close", () => dialog.open || remember({ review: null, passage: null }));
dialog.addEventListener("click", (event) => {
  const { left, right, top, bottom } = dialog.getBoundingClientRect();
  const { clientX: x, clientY: y } = event;
  if (event.target === dialog && (x < left || x > right || y < top || y > bottom)) dialog.close();
});

/** Open the review that the page's address names, if it names one. */
function openAddressedReview({ review, passage = "0-0" }) {
  if (reviewsById.has(review))
    openReview(reviewsById.get(review), ...passage.split("-").map(Number));
  else dialog.close();
}

/** Draw a quote. The options say what its caption has. */
function quoteBlock(quote, { withItem = true, withSubject = false, withVerdict = false } = {}) {
  const passage = passageOf(quote);
  const startsMidSentence = quote.start_char > 0 && /^\p{Ll}/u.test(passage);
  const click = () => {
    remember({ review: quote.review.id, passage: `${quote.start_char}-${quote.end_char}` });
    openAddressedReview(currentAddress());
  };
  const caption = [
    withSubject && strong(theirs(capitalised(subjects[quote.subject].name))),
    typeof quote.probability === "number" &&
      strong(`${quote.probability > 0.99 ? "Over 99%" : percent(quote.probability)} likely`),
    source(quote.review, withItem),
  ].filter((part) => part && part.length !== 0);
  return element(
    `blockquote.${sideOf(quote)}`,
    element(
      startsMidSentence ? "button.passage.continues" : "button.passage",
      { click, dir: "auto", title: "Read the whole review" },
      clipped(passage, LONGEST_QUOTE),
    ),
    element(
      "small",
      caption.map((part, at) => [at > 0 && " · ", part]),
      withVerdict && verdictButtons(quote),
    ),
  );
}

/** Hands out quotes for one view, in which no review and no wording may appear twice. */
class Quoter {
  constructor(used = []) {
    this.used = new Set(used);
  }

  take(candidates, most = Infinity) {
    const taken = [];
    for (const quote of candidates) {
      if (taken.length === most) break;
      // Each report of an event counts, however alike its words are.
      const wording = quote.probability ? quote : passageOf(quote).toLowerCase();
      if (this.used.has(quote.review) || this.used.has(wording)) continue;
      this.used.add(quote.review).add(wording);
      taken.push(quote);
    }
    return taken;
  }
}

/** List the quotes on a subject: those chosen among all items, and then the items' own. */
function quotesOn(subject, side) {
  return quotes.filter((quote) => quote.subject === subject.number && sideOf(quote) === side);
}

/** Give quotes that Python has listed by `review_id` their reviews, as far as the file has them. */
const withReviews = (listed) =>
  listed
    .map((quote) => ({ ...quote, review: reviewsById.get(quote.review_id), is_complaint: true }))
    .filter((quote) => quote.review);

/** Draw a card of quotes, of which the later ones are folded away. */
function quoteCard(title, found, { first = FIRST_QUOTES, ...options } = {}) {
  if (!found.length) return null;
  const blocks = found.map((quote) => quoteBlock(quote, options));
  const rest = blocks.slice(first);
  const more = rest.length && element("details", element("summary", `${rest.length} more`), rest);
  return card(title, blocks.slice(0, first), more);
}
