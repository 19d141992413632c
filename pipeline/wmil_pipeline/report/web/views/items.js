// The list of items, to search and to sort.

/** Fold case, accents and kinds of apostrophe, so that "cafe" finds "Café". */
const searchable = (text) =>
  text.normalize("NFKD").replace(/\p{M}/gu, "").replace(/[’‘`]/g, "'").toLowerCase();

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

function itemsTable(found) {
  const costliest = (item) => subjects[item.costs[0]?.subject];
  const columns = [
    itemColumn(),
    { title: "Reviews", value: (item) => item.reviews },
    ...aspects.map(groupRatingColumn),
    topics.length > 0 && {
      title: "Costliest complaint",
      isText: true,
      isOptional: true,
      value: (item) => costliest(item)?.name,
      cell: (item) => subjectLink(costliest(item)),
    },
  ];
  return table("items", columns, found);
}

function itemsView({ search = "" }) {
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
        ? itemsTable(found)
        : element("p", "No item here matches “", theirs(wanted), "”."),
      leftOut && element("p.warning", leftOut),
    );
  }
  const input = ({ target }) => {
    remember({ search: target.value });
    show(target.value);
  };
  show(search);
  const unchecked = aspects.filter((aspect) => !aspect.is_rated);
  const box = { type: "search", value: search, placeholder: "Search by name or id", dir: "auto" };
  return {
    title: "Items",
    subtitle: counted(report.all_items, "item"),
    body: element(
      "section.card",
      element("input", box, { input, "aria-label": "Search the items" }),
      results,
      note(
        `Ratings are predicted from the text. Those from fewer than ${FEW_REVIEWS} reviews are grey, `,
        "and sorted last. ",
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
