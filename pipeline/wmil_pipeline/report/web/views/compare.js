// Set two periods, or two values of a kept column, side by side.
//
// A *dimension* has a `name`, its `groups`, the `options` that can be chosen, and the `usual` pair.

const THE_REST = "All the others";

function periodDimension() {
  const named = periods.map((period) => {
    const name = `${PERIOD === "week" ? "Week of " : ""}${periodName(period.start)}`;
    return new Union([period], name);
  });
  const years = [...Map.groupBy(periods, (period) => period.start.slice(0, 4))];
  const hasYears = years.length > 1 && ["month", "quarter"].includes(PERIOD);
  const byYear = years.map(([year, part]) =>
    Object.assign(new Union(part, year), {
      isPartial: part.at(-1).isPartial || part.length < (PERIOD === "month" ? 12 : 4),
    }),
  );
  const complete = named.filter((option) => !option.isPartial);
  return {
    key: "period",
    name: "Period",
    groups: named.toReversed(),
    options: [...(hasYears ? byYear.toReversed() : []), ...named.toReversed()],
    usual: (complete.length > 1 ? complete : named).slice(-2).toReversed(),
  };
}

function columnDimension(column) {
  const groups = groupsOf(column, () => ({})).map((g) => new Union([g], column.labels[g.number]));
  const remark =
    column.all_values > groups.length &&
    `These are the ${groups.length} most common of its ${whole(column.all_values)} values.`;
  const usual = groups.slice(0, 2);
  return {
    key: `column:${column.name}`,
    name: column.name,
    groups,
    options: groups,
    usual,
    remark,
  };
}

const dimensions = [
  ...(periods.length > 1 ? [periodDimension()] : []),
  ...report.columns.map(columnDimension),
];

const optionName = (option) => `${option.name}${option.isPartial ? " (in part)" : ""}`;

function restOf(dimension, chosen) {
  const all = dimension.groups.flatMap((union) => union.groups);
  return new Union(
    all.filter((group) => !chosen.groups.includes(group)),
    THE_REST,
  );
}

/** List every figure that both groups have, the clearest differences first. */
function differences(one, other) {
  const figure = (subject, what, estimateOf, write, isGood) => {
    const [first, second] = [one, other].map(estimateOf);
    return first && second && { subject, what, first, second, write, isGood };
  };
  const opinions = (subject, side) =>
    figure(
      subject,
      side,
      (group) => opinionEstimate(group, subject, side),
      percent,
      side === "praise",
    );
  const rows = [
    ...aspects.map((a) =>
      figure(
        a,
        a.is_label ? "share" : "rating",
        (g) => ratingEstimate(g, a),
        ratingsOf(a),
        !a.is_label,
      ),
    ),
    ...[...specificAspects, ...topics].map((subject) => opinions(subject, "complaints")),
    ...topics.filter((topic) => starsOf(topic, "praise")).map((topic) => opinions(topic, "praise")),
  ].filter((row) => row && (row.first.value || row.second.value));
  for (const row of rows) {
    row.gap = row.first.value - row.second.value;
    row.distance = Math.abs(distance(row.first, row.second)) || 0;
  }
  return largestFirst(rows, (row) => row.distance);
}

function comparison(one, other) {
  const rows = differences(one, other);
  const passes = clearAmong(rows.map((row) => row.distance));
  const isClear = (row) => passes(row.distance);
  const groupColumn = (group, field) =>
    estimateColumn(optionName(group), (row) => row[field], percent, {
      cell: (row) => [
        row.write(row[field].value),
        element("small.range", interval(row[field], row.write)),
      ],
    });
  const columns = [
    {
      title: "Figure",
      isText: true,
      value: (row) => `${row.subject.name}: ${row.what}`,
      cell: (row) => [
        subjectLink(row.subject, capitalised(row.subject.name)),
        element("small", ` ${row.what}`),
      ],
    },
    groupColumn(one, "first"),
    groupColumn(other, "second"),
    {
      title: "Difference",
      value: (row) => row.gap,
      cell: (row) =>
        isClear(row)
          ? [
              element(
                `b.${row.gap > 0 === row.isGood ? "better" : "worse"}`,
                signed(row.gap, row.write),
              ),
              element("small.range", "clear"),
            ]
          : element("span.soft", signed(row.gap, row.write)),
      exported: { Clear: isClear },
    },
  ];
  const clear = rows.filter(isClear).length;
  const size = (group) => [
    strong(theirs(optionName(group))),
    ` (${counted(group.reviews, "review")})`,
  ];
  return [
    element(
      "p.verdict",
      [size(one), " against ", size(other), ": "],
      clear
        ? `${counted(clear, "clear difference")}.`
        : "no difference is larger than chance would make.",
    ),
    table("comparison", columns, rows, Math.max(clear, 12)),
  ];
}

function groupsCard(dimension) {
  const columns = [
    { title: dimension.name, isText: true, value: optionName },
    { title: "Reviews", value: (group) => group.reviews },
    ...aspects.map(groupRatingColumn),
  ];
  const title = [
    "Ratings from the text, by ",
    theirs(dimension.key === "period" ? PERIOD : dimension.name),
  ];
  return card(
    title,
    dimension.remark && note(dimension.remark),
    table("groups", columns, dimension.groups, 12),
  );
}

function compareView(address) {
  const dimension = dimensions.find(({ key }) => key === address.by) ?? dimensions[0];
  if (!dimension) return null;
  const called = (name) => dimension.options.find((option) => option.name === name);
  const one = called(address.one) ?? dimension.usual[0];
  const other =
    called(address.other) ??
    (address.other === THE_REST
      ? restOf(dimension, one)
      : dimension.usual.find((usual) => usual !== one));
  const options = dimension.options.map((option) => [option.name, optionName(option)]);
  const choose = (field) => (value) => {
    const kept = field === "by" ? { one: null, other: null } : { one: one.name, other: other.name };
    remember({ by: dimension.key, ...kept, [field]: value });
    showView();
  };
  return {
    title: "Compare",
    subtitle:
      "Ratings from the text, and the shares of reviews that complain or praise, with 95% intervals.",
    body: [
      element(
        "section.card",
        element(
          "div.choosers",
          dimensions.length > 1 &&
            chooser(
              "By",
              dimensions.map(({ key, name }) => [key, name]),
              dimension.key,
              choose("by"),
            ),
          chooser("This", options, one.name, choose("one")),
          chooser("Against", [[THE_REST, THE_REST], ...options], other.name, choose("other")),
        ),
        comparison(one, other),
      ),
      groupsCard(dimension),
    ],
  };
}
