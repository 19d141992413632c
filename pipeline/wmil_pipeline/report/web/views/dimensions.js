// The ways to divide the reviews for a comparison.
//
// A *dimension* has a `key`, a `name`, its `groups`, the `options` that can be chosen, and the
// `usual` pair. An option is a `Union` with a `key`.

const option = (groups, name, own) => new Union(groups, name, { key: name, ...own });
const spansOf = (figures) =>
  groupsOf(figures, (at) => ({ start: figures.first[at], end: figures.last[at] }));

/** Offer spans of time, the latest first. The usual pair is the last two that are over. */
function timeDimension(key, name, groups, wider = []) {
  const complete = groups.filter((group) => !group.isPartial);
  const usual = (complete.length > 1 ? complete : groups).slice(-2).toReversed();
  const options = [...wider.toReversed(), ...groups.toReversed()];
  return { key, name, groups: groups.toReversed(), options, usual };
}

function monthDimension() {
  const months = spansOf(report.months);
  const span = (part, name, end) => option(part, name, { isPartial: end > report.last });
  const years = [...Map.groupBy(months, (own) => own.start.slice(0, 4))];
  const groups = months.map((own) => span([own], month(own.start), own.end));
  const wider = years.map(([year, part]) => span(part, year, `${year}-12-31`));
  return timeDimension("period", "Month or year", groups, years.length > 1 ? wider : []);
}

function shortPeriodDimension() {
  const named = ({ start }) => `${PERIOD === "week" ? "Week of " : ""}${day(start)}`;
  const groups = periods.map((own) => option([own], named(own), { isPartial: own.isPartial }));
  return timeDimension(PERIOD, capitalised(PERIOD), groups);
}

function changeDimension() {
  const groups = spansOf(report.around).map((own) =>
    option([own], `${day(own.start)} to ${day(own.end)}`),
  );
  return timeDimension("change", "Before and after the rating moved", groups);
}

function itemDimension() {
  const groups = items.map((item) => option([item], clipped(item.name, 80), { key: item.id }));
  return { key: "item", name: "Item", groups, options: groups, usual: groups.slice(0, 2) };
}

function columnDimension(column) {
  const groups = groupsOf(column, () => ({})).map((own) =>
    option([own], column.labels[own.number]),
  );
  const remark =
    column.all_values > groups.length &&
    `These are the ${groups.length} most common of its ${whole(column.all_values)} values.`;
  const [key, usual] = [`column:${column.name}`, groups.slice(0, 2)];
  return { key, name: column.name, groups, options: groups, usual, remark };
}

const dimensions = (
  report.is_one_item
    ? []
    : [
        report.around && changeDimension(),
        monthDimension(),
        ["day", "week"].includes(PERIOD) && shortPeriodDimension(),
        itemDimension(),
        ...report.columns.map(columnDimension),
      ]
).filter((dimension) => dimension?.groups?.length > 1);
