// The list of items, to search and to sort.

/** Say so if the size limit has left items out, with the command that reports on any one. */
function itemsLeftOut(wanted = "ID OR NAME") {
  return (
    items.length < report.all_items && [
      `This file has room for the ${whole(items.length)} items with the most reviews, of `,
      `${whole(report.all_items)}. For any other, run `,
      code(itemCommand(wanted)),
    ]
  );
}

function itemsTable(found, shown) {
  const topicColumn = (title, costOf) => ({
    title,
    isText: true,
    isOptional: true,
    value: (item) => subjects[costOf(item)?.subject]?.name,
    cell: (item) => subjectLink(subjects[costOf(item).subject]),
  });
  const columns = [
    itemColumn(),
    { title: "Reviews", value: (item) => item.reviews },
    ...scoredAspects.map((aspect) => groupRatingColumn(aspect, shown)),
    topics.length > 0 &&
      (hasRatings
        ? topicColumn("Costliest complaint", ({ costs }) => costs.find(itemStars))
        : topicColumn("Commonest complaint", ({ costs }) => costs[0])),
    topics.length > 0 && topicColumn("Sets it apart", (item) => item.distinctions[0]),
  ];
  return table("items", columns, found);
}

/** Let the reader of a narrow screen, which has room for one aspect, choose it. */
function aspectChooser(shown) {
  const choose = (aspect) => {
    remember({ aspect });
    showView();
  };
  const options = aspects.map((aspect) => [aspect.id, capitalised(aspect.name)]);
  return (
    scoredAspects.length > 1 && element("div.narrow", chooser("Aspect", options, shown.id, choose))
  );
}

const aspectCalled = (id) => aspects.find((aspect) => aspect.id === id) ?? primary;

function itemsView({ search = "", aspect }) {
  const results = element("div", { "aria-live": "polite" });
  function show(wanted) {
    const words = searchable(wanted).split(/\s+/).filter(Boolean);
    const found = items.filter((item) =>
      words.every((word) =>
        (item.searched ??= searchable(`${item.name} ${item.id}`)).includes(word),
      ),
    );
    const leftOut = itemsLeftOut(wanted.trim() || undefined);
    refill(
      results,
      found.length
        ? itemsTable(found, aspectCalled(aspect))
        : element("p", "No item here matches “", theirs(wanted), "”."),
      leftOut && element("p.warning", leftOut),
    );
  }
  const input = ({ target }) => {
    remember({ search: target.value });
    show(target.value);
  };
  show(search);
  const unchecked = scoredAspects.filter((aspect) => !aspect.is_rated);
  const box = { type: "search", value: search, placeholder: "Search by name or id", dir: "auto" };
  return {
    title: "Items",
    subtitle: counted(report.all_items, "item"),
    body: element(
      "section.card",
      element("input", box, { input, "aria-label": "Search the items" }),
      aspectChooser(aspectCalled(aspect)),
      results,
      note(
        hasRatings && [
          "Ratings are the reviewers’ unless marked as predicted. ",
          `Those from fewer than ${FEW_REVIEWS} reviews are grey, and sorted last. `,
        ],
        `A complaint is named if ${LEAST_VOICES} reviews have it. `,
        unchecked.length > 0 && [
          "Nobody rated ",
          listed(unchecked.map((aspect) => aspect.name)),
          ", so those rankings are unchecked. ",
          trustLink(),
        ],
      ),
    ),
  };
}
