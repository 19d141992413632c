// Set two lots of reviews side by side, and split the difference of their ratings among the topics.

const THE_REST = "All the others";
const LENGTH_DOUBT = 10;
const WATERFALL_TOPICS = 7;
const LISTED_OPTIONS = 500; // with more, a search narrows the lists

const optionName = (option) => `${option.name}${option.isPartial ? " (in part)" : ""}`;
const overlap = (one, other) => other.groups.some((group) => one.groups.includes(group));

function restOf(dimension, chosen) {
  const others = dimension.groups.filter((group) => !overlap(chosen, group));
  return option(
    others.flatMap((union) => union.groups),
    THE_REST,
  );
}

/** Estimate figures in both groups, and tell which differences are clear among them. */
function tested(figures, sides, pValue) {
  const rows = figures
    .map((figure) => ({ ...figure, estimates: sides.map(figure.estimateOf) }))
    .filter(({ estimates }) => estimates.every(Boolean) && estimates.some(({ value }) => value))
    .map((row) => ({ ...row, p: pValue(...row.estimates) }));
  const isClear = clearAmong(rows.map((row) => row.p));
  const gapOf = ({ estimates: [one, other] }) => one.value - other.value;
  return rows.map((row) => ({ ...row, gap: gapOf(row), isClear: isClear(row.p) }));
}

function ratingRows(sides) {
  const figures = aspects.map((aspect) => ({
    subject: aspect,
    what: aspect.is_label ? "share" : whose(aspect).toLowerCase(),
    estimateOf: (group) => ratingEstimate(group, aspect),
    write: ratingsOf(aspect),
    isGood: !aspect.is_label,
  }));
  return tested(figures, sides, twoMeansPValue);
}

/** Tell how many reviews of the sides' common length each side's are worth, for one kind of opinion. */
function exposures(sides, side) {
  const usual = sides.map((group) => group.reviews * group.meanOf(`usual_${side}`));
  const [reviews, total] = [sides[0].reviews + sides[1].reviews, usual[0] + usual[1]];
  return sides.map((group, at) => (total ? (usual[at] / total) * reviews : group.reviews));
}

function opinionRows(sides) {
  const figure = (subject, side) => ({
    subject,
    side,
    what: subject.kind === "request" ? "requests" : side,
    estimateOf: (group) => opinionEstimate(group, subject, side),
    write: percent,
    isGood: side === "praise",
  });
  const figures = [
    ...specificAspects.map((aspect) => figure(aspect, "complaints")),
    ...topics.flatMap((topic) => sidesOf(topic).map((side) => figure(topic, side))),
  ];
  const worth = { complaints: exposures(sides, "complaints"), praise: exposures(sides, "praise") };
  const rows = tested(figures, sides, twoSharesPValue).map((row) => {
    const [one, other] = row.estimates.map(({ hits, count }, at) => {
      const alike = Math.max((count * worth[row.side][at]) / sides[at].reviews, hits, 1e-6);
      return { hits, count: alike, value: hits / alike };
    });
    const isOwn = (one.value - other.value) * row.gap > 0;
    return { ...row, pAlike: isOwn ? twoSharesPValue(one, other) : 1 };
  });
  const isClearAlike = clearAmong(rows.map((row) => row.pAlike));
  for (const row of rows) {
    // A share that only just fails among like reviews is still a difference.
    row.isOfLength = row.isClear && !isClearAlike(row.pAlike) && row.pAlike > LENGTH_DOUBT * row.p;
    row.isClear &&= !row.isOfLength;
  }
  return largestFirst(rows, (row) => row.isClear - Math.max(row.p, row.pAlike));
}

function differenceTable(name, rows, sides, shown) {
  const groupColumn = (group, at) =>
    estimateColumn(optionName(group), (row) => row.estimates[at], percent, {
      cell: ({ write, estimates: { [at]: own } }) => [
        write(own.value),
        element("small.range", "hits" in own ? ofAll(own) : counted(own.count, "review")),
      ],
    });
  const difference = (row) => [
    element(
      row.isClear ? `b.${row.gap > 0 === row.isGood ? "better" : "worse"}` : "span.soft",
      signed(row.gap, row.write),
    ),
    element(
      "small.words",
      row.isClear ? "more than chance" : row.isOfLength ? "goes with length" : "may be chance",
    ),
  ];
  const columns = [
    {
      title: "Figure",
      isText: true,
      value: (row) => `${row.subject.name}: ${row.what}`,
      cell: (row) => [
        subjectLink(row.subject, capitalised(row.subject.name)),
        element("small.id", row.what),
      ],
    },
    ...sides.map(groupColumn),
    {
      title: "Difference",
      value: (row) => row.gap,
      cell: difference,
      exported: { Clear: (row) => row.isClear },
    },
  ];
  return table(name, columns, rows, shown);
}

/** The regression of the costs is linear, so its terms' differences add up to the ratings'. */
function ratingParts(gap, sides, dimension) {
  const [one, other] = sides;
  const worth = { complaints: exposures(sides, "complaints"), praise: exposures(sides, "praise") };
  /** Split a term into what the sides' lengths would give it, and the topic's own part. */
  const term = (topic, side) => {
    const [a, b] = sides.map((group) => opinionEstimate(group, topic, side));
    if (!(a && b)) return { ofLength: 0, own: 0 };
    const lengths = worth[side][0] / one.reviews - worth[side][1] / other.reviews;
    const ofLength = (topic.effects[side] * lengths * (a.hits + b.hits)) / (a.count + b.count);
    return { ofLength, own: topic.effects[side] * (a.value - b.value) - ofLength };
  };
  const part = (topic, which) => term(topic, "complaints")[which] + term(topic, "praise")[which];
  const all = topics.map((t) => ({
    name: subjectLink(t, capitalised(t.name)),
    value: part(t, "own"),
  }));
  const ranked = largestFirst(all, ({ value }) => Math.abs(value));
  const parts = largestFirst(ranked.slice(0, WATERFALL_TOPICS), ({ value }) => value * gap);
  parts.push({
    name: "The other topics",
    value: sum(ranked.slice(WATERFALL_TOPICS), (p) => p.value),
  });
  parts.push({ name: "The length of reviews", value: sum(topics, (t) => part(t, "ofLength")) });
  if (dimension.key !== "item")
    parts.push({
      name: "The mix of items",
      value: one.meanOf("item_effect") - other.meanOf("item_effect"),
    });
  const told = parts.filter(({ value }) => isWorthTelling(value));
  return [...told, { name: "Unexplained", value: gap - sum(told, ({ value }) => value) }];
}

function ratingsCard(sides, dimension) {
  const rows = ratingRows(sides);
  const main = rows.find((row) => row.subject === primary);
  const named = (group, at) => [
    [strong(main.write(main.estimates[at].value)), " for ", theirs(optionName(group))],
  ];
  const isSplit = main?.isClear && topics.length > 0 && !primary.is_label;
  return [
    rows.length > 0 &&
      card(
        "The ratings",
        main &&
          element(
            "p.verdict",
            [`The ${main.what} is `, listed(sides.map(named)), ". "],
            main.isClear ? "That is more than chance." : "The difference may be chance.",
          ),
        differenceTable("ratings", rows, sides),
      ),
    isSplit &&
      card(
        [
          "Why is it ",
          main.gap < 0 ? "lower" : "higher",
          " for ",
          theirs(optionName(sides[0])),
          "?",
        ],
        waterfall(ratingParts(main.gap, sides, dimension), {
          name: "The difference",
          value: main.gap,
        }),
        note(
          "A topic’s part is the difference in how often it is complained of or praised, times what ",
          "that goes with in a rating. General verdicts and missed mentions stay unexplained.",
        ),
      ),
  ];
}

function opinionsCard(sides) {
  const rows = opinionRows(sides);
  const clear = rows.filter((row) => row.isClear).length;
  const ofLength = rows.filter((row) => row.isOfLength).length;
  return (
    rows.length > 0 &&
    card(
      "What they say",
      element(
        "p.verdict",
        clear
          ? `Of ${counted(rows.length, "share")}, ${whole(clear)} ${clear === 1 ? "differs" : "differ"} by more than chance. `
          : `No share differs by more than chance${ofLength ? " among reviews of one length" : ""}. `,
        ofLength > 0 &&
          `Longer reviews say more of everything, which accounts for ${counted(ofLength, "difference")}.`,
      ),
      differenceTable("comparison", rows, sides, Math.max(clear, 8)),
      note("Shares are as detected."),
    )
  );
}

function groupsCard(dimension, shown) {
  const columns = [
    { title: dimension.name, isText: true, value: optionName },
    { title: "Reviews", value: (group) => group.reviews },
    ...scoredAspects.map((aspect) => groupRatingColumn(aspect, shown)),
  ];
  return (
    !["item", "change"].includes(dimension.key) &&
    card(
      "All of them",
      dimension.remark && note(dimension.remark),
      aspectChooser(shown),
      table("groups", columns, dimension.groups, 12),
    )
  );
}

/** Choose the two sides, which never share a review. */
function sidesAt(address, dimension) {
  const called = (key) => dimension.options.find((own) => own.key === key);
  const one = called(address.one) ?? dimension.usual[0];
  const wanted = address.other === THE_REST ? [] : [called(address.other), ...dimension.usual];
  return [one, wanted.find((own) => own && !overlap(one, own)) ?? restOf(dimension, one)];
}

function sideChoosers(address, dimension, [one, other]) {
  const choose = (field) => (value) => {
    const kept =
      field === "by" ? { one: null, other: null, find: null } : { one: one.key, other: other.key };
    remember({ by: dimension.key, ...kept, [field]: value });
    showView();
  };
  const words = searchable(address.find ?? "");
  const found = dimension.options.filter((own) =>
    searchable(`${own.name} ${own.key}`).includes(words),
  );
  const offered = (chosen, own) =>
    [...new Set([chosen, ...own.slice(0, LISTED_OPTIONS)])]
      .toSorted((a, b) => dimension.options.indexOf(a) - dimension.options.indexOf(b))
      .map((each) => [each.key, optionName(each)]);
  const rivals = found.filter((own) => !overlap(one, own));
  const rest = other.key === THE_REST ? other : restOf(dimension, one);
  const search = {
    type: "search",
    value: address.find,
    "aria-label": "Narrow the lists",
    placeholder: "Narrow the lists",
  };
  return element(
    "div.choosers",
    dimensions.length > 1 &&
      chooser(
        "By",
        dimensions.map(({ key, name }) => [key, name]),
        dimension.key,
        choose("by"),
      ),
    dimension.options.length > LISTED_OPTIONS &&
      element("input", search, { change: ({ target }) => choose("find")(target.value) }),
    chooser("This", offered(one, found), one.key, choose("one")),
    chooser("Against", offered(other, [rest, ...rivals]), other.key, choose("other")),
  );
}

function compareView(address) {
  const dimension = dimensions.find(({ key }) => key === address.by) ?? dimensions[0];
  if (!dimension) return null;
  const sides = sidesAt(address, dimension);
  const size = (group) => [theirs(optionName(group)), ` (${counted(group.reviews, "review")})`];
  return {
    title: "Compare",
    subtitle: [size(sides[0]), " against ", size(sides[1])],
    body: [
      sideChoosers(address, dimension, sides),
      ratingsCard(sides, dimension),
      opinionsCard(sides),
      groupsCard(dimension, aspectCalled(address.aspect)),
    ],
  };
}
