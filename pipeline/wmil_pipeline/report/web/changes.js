// The rises and falls of complaints that passed the test of `changes`.

const hasRisen = (change) => change.share_after > change.share_before;
const changedItem = (change) => ({ id: change.item_id, name: change.item_name });

/** Those of all items come first, then rises before falls, and otherwise the surest first. */
const changes = largestFirst(report.changes, (c) => 2 * (c.item_id === null) + hasRisen(c));

function changeSentence(change, withItem = true) {
  const after = shareEstimate(change.reviews, change.all_reviews);
  return [
    "Complaints of “",
    strong(subjectLink(topicCalled(change.topic))),
    `” ${hasRisen(change) ? "rose" : "fell"}`,
    withItem && change.item_id !== null && [" at ", itemLink(changedItem(change))],
    ` from ${percent(change.share_before)} to `,
    strong(percent(change.share_after)),
    ` of reviews since ${day(change.since)} `,
    element(
      "span.soft",
      `(${whole(change.reviews)} of ${whole(change.all_reviews)}; likely ${interval(after, percent)})`,
    ),
    ".",
  ];
}

/** Explain why no change is listed. */
function noChange(where = "in any complaint") {
  if (!report.first)
    return ["The reviews have no dates. Set ", code("input.date"), " to see changes."];
  if (!report.are_changes_tested) return "There are too few dated complaints to look for changes.";
  return `The last two years of reviews show no rise or fall ${where} that is both clear and large.`;
}

function changesCard(found, quoter, { withItem = true, withTopic = true } = {}) {
  if (!found.length) return null;
  const examples = new Map(
    found.map((change) => {
      const own = change.quotes.map((quote) => ({
        ...quote,
        review: reviewsById.get(quote.review_id),
        is_complaint: true,
      }));
      return [
        change,
        quoter.take(
          own.filter((quote) => quote.review),
          1,
        )[0],
      ];
    }),
  );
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
      cell: (c) => element("time", day(c.since)),
    },
    { title: "Before", value: (c) => c.share_before, cell: (c) => percent(c.share_before) },
    estimateColumn("After", shareSince, percent, {
      cell: (change) => [
        element(
          `b.${hasRisen(change) ? "worse" : "better"}`,
          `${hasRisen(change) ? "▲" : "▼"} ${percent(change.share_after)}`,
        ),
        element("small.range", `${whole(change.reviews)} of ${whole(change.all_reviews)}`),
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
      "The share of reviews that complain, before a date and since. Only clear changes are listed.",
      isCut && [
        ` These are the surest ${whole(found.length)}; the view `,
        code("changes"),
        " has all.",
      ],
    ),
    table("changes", columns, found, 6),
  );
}
