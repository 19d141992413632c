// The kinds of column that several tables have. table.js says what a column is.

/** Make a column of estimates. The interval is in each cell's tooltip, and in the CSV. */
function estimateColumn(title, estimateOf, write, own = {}) {
  const describe = (estimate) =>
    `Likely ${interval(estimate, write)}, from ${counted(estimate.count, "review")}`;
  return {
    title,
    value: (row) => estimateOf(row)?.value,
    cell: (row) =>
      element("span", { title: describe(estimateOf(row)) }, write(estimateOf(row).value)),
    isUnsure: (row) => estimateOf(row)?.count < FEW_REVIEWS,
    exported: {
      [`${title}: low`]: (row) => estimateOf(row)?.low,
      [`${title}: high`]: (row) => estimateOf(row)?.high,
      [`${title}: of reviews`]: (row) => estimateOf(row)?.count,
    },
    ...own,
  };
}

/** Make a column of the shares of reviews that complain or praise, each with its count and a bar. */
function shareColumn(title, side, estimateOf, longest, own = {}) {
  const column = estimateColumn(title, estimateOf, percent, own);
  const cell = (row) =>
    element(
      "div.share",
      longest > 0 && shareBar(estimateOf(row).value / longest, side),
      element("b", column.cell(row)),
      element("small", whole(estimateOf(row).hits)),
    );
  const exported = { [`${title}: reviews`]: (row) => estimateOf(row)?.hits, ...column.exported };
  return { ...column, cell, exported };
}

/** Make a column of what topics add to the average rating. `starsOf` gives an estimate or null. */
function starsColumn(title, starsOf, own = {}) {
  const cell = (row) => [
    element("b", signed(starsOf(row).value, stars)),
    element("small.range", interval(starsOf(row), stars)),
  ];
  const exported = {
    [`${title}: low`]: (row) => starsOf(row)?.low,
    [`${title}: high`]: (row) => starsOf(row)?.high,
  };
  return { title, value: (row) => starsOf(row)?.value, cell, exported, ...own };
}

function subjectColumn(title) {
  const cell = (subject) => subjectLink(subject, capitalised(subject.name));
  return { title, isText: true, value: (subject) => subject.name, cell };
}

function itemColumn() {
  const cell = (item) => [
    itemLink(item, 110),
    item.name !== item.id && element("small.id", theirs(item.id)),
  ];
  const exported = { "Item id": (item) => item.id };
  return { title: "Item", isText: true, value: (item) => item.name, cell, exported };
}

/** Make the column of one aspect's rating, for a table whose rows are groups of reviews.
 * A narrow screen has only that of the aspect `shown`. */
function groupRatingColumn(aspect, shown = primary) {
  const estimateOf = (group) => ratingEstimate(group, aspect);
  const title = `${capitalised(aspect.name)}${aspect.is_observed ? "" : " (predicted)"}`;
  return estimateColumn(title, estimateOf, ratingsOf(aspect), { isOptional: aspect !== shown });
}
