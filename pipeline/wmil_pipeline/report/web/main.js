// Show the view that the page's address names.
//
// A view is a function of the address. It returns a `title`, a `subtitle` and a `body`, or null if
// the report does not have what is asked for.

const VIEWS = report.is_one_item
  ? { summary: itemView, trust: trustView }
  : {
      summary: overviewView,
      topics: topicsView,
      topic: topicView,
      aspect: aspectView,
      items: itemsView,
      item: itemView,
      compare: compareView,
      improve: improveView,
      examples: examplesView,
      trust: trustView,
    };
const MENU = [
  ["summary", "Summary", true],
  ["topics", "Topics", topics.length],
  ["items", "Items", report.all_items],
  ["compare", "Compare", dimensions.length],
  ["examples", "How a review is read", drawnExamples],
  ["trust", "Can I trust it?", true],
].filter(([view, , isUseful]) => isUseful && view in VIEWS);
const SECTION_OF = { topic: "topics", improve: "topics", item: "items", aspect: "summary" };
const NOT_HERE = { title: "This report has no such view", subtitle: link({}, "Go to the summary") };

const main = document.querySelector("main");

function sliceNotice() {
  const { since, until, where } = report.slice ?? {};
  return (
    report.slice &&
    element(
      "p.warning.slice",
      "This report is only of the reviews",
      since && ` from ${day(since)}`,
      until && ` until ${day(until)}`,
      where && [" where ", code(where)],
      ".",
    )
  );
}

function showView() {
  const address = currentAddress();
  const name = Object.hasOwn(VIEWS, address.view) ? address.view : "summary";
  const { title, subtitle, body } = VIEWS[name](address) ?? NOT_HERE;
  const focused = document.activeElement.ariaLabel;
  document.title = title;
  refill(main, sliceNotice(), element("h1", theirs(title)), element("p.subtitle", subtitle), body);
  [...main.querySelectorAll("select, input")]
    .find((own) => focused && own.ariaLabel === focused)
    ?.focus();
  const entries = MENU.map(([view, text]) =>
    link({ view }, { "aria-current": view === (SECTION_OF[name] ?? name) ? "page" : null }, text),
  );
  const printButton = element("button", { click: () => print() }, "Print");
  refill(document.querySelector("nav"), entries, printButton);
  openAddressedReview(address);
}

/** Note the reader's place as a link is followed, so that Back returns to it. */
addEventListener("click", ({ target }) => {
  const followed = target.closest("a[href^='#']");
  if (!followed) return;
  const place = {
    top: scrollY,
    link: [...main.querySelectorAll("a")].indexOf(followed),
    open: [...main.querySelectorAll("details")].map((details) => details.open),
  };
  history.replaceState(place, "");
});
history.scrollRestoration = "manual";
addEventListener("hashchange", () => {
  const { top = 0, link: followed = -1, open = [] } = history.state ?? {};
  showView();
  main.querySelectorAll("details").forEach((details, at) => (details.open = open[at]));
  if (!dialog.open) (main.querySelectorAll("a")[followed] ?? main).focus({ preventScroll: true });
  scrollTo(0, top);
});
refill(
  document.querySelector("footer"),
  `Made by wmil on ${day(report.made)}. “Likely” ranges are 95% intervals. `,
  "E-mail addresses and phone numbers in reviews are masked.",
);
showView();
