// The rises and falls of complaints that passed the test of `changes`.

const changedItem = (change) => ({ id: change.item_id, name: change.item_name });

/** Those that last come first, then those of all items, then rises, and otherwise the surest. */
const changes = largestFirst(
  report.changes.map((change) => moveOf(change, "share")),
  (change) => 4 * !change.until + 2 * (change.item_id === null) + hasRisen(change),
);

function changeSentence(change, withItem = true) {
  return element(
    "p",
    quotedName(topicCalled(change.topic)),
    withItem && change.item_id !== null && [" at ", itemLink(changedItem(change))],
    [" ", movement(change, percent), " "],
    element("span.soft", `(${ofAll({ hits: change.reviews, count: change.all_reviews })} reviews)`),
    ".",
  );
}

const SHAPES = {
  step: "At once",
  drift: "Gradually",
  burst: "It has ended",
  peak: "Partly gone back",
};

function changesCard(found, quoter, { withItem = true, withTopic = true } = {}) {
  if (!found.length) return null;
  const examples = new Map(found.map((c) => [c, quoter.take(withReviews(c.quotes), 1)[0]]));
  const shareSince = (change) => shareEstimate(change.reviews, change.all_reviews);
  const columns = [
    withTopic && {
      title: "Complaint",
      isText: true,
      value: (change) => change.name,
      cell: (change) => subjectLink(topicCalled(change.topic), capitalised(change.name)),
    },
    withItem &&
      report.all_items > 0 && {
        title: "Where",
        isText: true,
        value: (change) => change.item_name ?? "All items",
        cell: (change) => (change.item_id === null ? "All items" : itemLink(changedItem(change))),
      },
    {
      title: "Since",
      isText: true,
      value: (c) => c.since,
      cell: (c) => [
        c.is_vague && "about ",
        c.is_vague ? month(c.since) : timeElement(c.since),
        element("small.id", SHAPES[c.shape], c.until && `: now ${percent(c.now)}`),
      ],
      exported: { Shape: (c) => c.shape, Until: (c) => c.until, Now: (c) => c.now },
    },
    { title: "Before", value: (c) => c.share_before, cell: (c) => percent(c.share_before) },
    estimateColumn("After", shareSince, percent, {
      cell: (change) => [
        element(
          `b.${hasRisen(change) ? "worse" : "better"}`,
          `${hasRisen(change) ? "▲" : "▼"} ${percent(change.share_after)}`,
        ),
        element("small.range", ofAll(shareSince(change))),
      ],
    }),
    {
      title: "For example",
      isText: true,
      isOptional: true,
      value: (change) => examples.get(change) && passageOf(examples.get(change)),
      cell: (change) => quoteBlock(examples.get(change), { withItem: change.item_id === null }),
    },
  ];
  const isCut = found === changes && report.all_changes > found.length && !report.is_one_item;
  return card(
    "What changed",
    note(
      "The share of reviews that complain, as detected, before and after. Only clear changes ",
      "among like reviews are listed. ",
      !report.is_one_item && withTopic && withItem && report.shifts.map(shiftSentence),
      isCut && [
        ` These are the surest ${whole(found.length)}; the view `,
        code("changes"),
        " has all.",
      ],
    ),
    table("changes", columns, found, 6),
  );
}
