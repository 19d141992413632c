// The view of one item: its ratings, what costs it stars, what changed, and its quotes.

function standing(item) {
  const [own, usual] = [item, everything].map((group) => ratingEstimate(group, primary));
  if (!own) return null;
  const write = ratingsOf(primary);
  const relation = ["below", "within chance of", "above"][itemFigures.standing[item.number] + 1];
  return element(
    "p",
    primary.is_label
      ? `Its share of reviews that are a yes for “${primary.name}” is `
      : `Its ${whose(primary).toLowerCase()} is `,
    strong(write(own.value)),
    element("span.soft", ` (likely ${interval(own, write)})`),
    report.all_items > 1 &&
      (own.count < FEW_REVIEWS
        ? ", from too few reviews to compare"
        : `, ${relation} the ${write(usual.value)} of all items`),
    ".",
  );
}

function complaintSentences(item) {
  const share = (cost) => opinionEstimate(item, subjects[cost.subject], "complaints");
  const told = (cost) => [quotedName(subjects[cost.subject]), ` in ${ofAll(share(cost))} reviews`];
  const apart = item.distinctions
    .slice(0, 3)
    .map((cost) => [
      told(cost),
      element("span.soft", ` (${percent(share(cost).value)}, against ${percent(cost.elsewhere)})`),
    ]);
  const [costliest] = item.costs;
  if (!costliest)
    return element("p", `There is too little to tell: no complaint is in ${LEAST_VOICES} reviews.`);
  return [
    report.all_items > 1 &&
      element(
        "p",
        apart.length
          ? ["What sets it apart from other items: ", listed(apart), "."]
          : "No complaint is clearly more common here than at other items.",
      ),
    itemStars(costliest) &&
      element(
        "p",
        "Its costliest is ",
        told(costliest),
        ": ",
        sizeSentence(itemStars(costliest)),
        ".",
      ),
  ];
}

function itemTopicsCard(item, side) {
  const shareAt = (group) => (topic) => opinionEstimate(group, topic, side);
  const costs = new Map(item.costs.map((cost) => [subjects[cost.subject], itemStars(cost)]));
  const isPraise = side === "praise";
  const voiced = topics.filter((topic) => hasSide(topic, side) && item.opinions(topic)[side]);
  const found = largestFirst(
    largestFirst(voiced, (topic) => item.opinions(topic)[side]),
    (topic) => (isPraise ? 0 : -(costs.get(topic)?.value ?? 0)),
  );
  if (!found.length) return null;
  const columns = [
    subjectColumn("Topic"),
    shareColumn("Here", side, shareAt(item), 0),
    estimateColumn("All items", shareAt(everything), percent, { exported: {} }),
    !isPraise &&
      hasRatings &&
      starsColumn(`${capitalised(UNITS)} lost`, (topic) => costs.get(topic)),
  ];
  const title = isPraise ? "What it is praised for" : "Its complaints, as detected";
  return card(title, table(`item-${side}`, columns, found, isPraise ? 11 : 8));
}

/** Order an item's quotes so that each subject has one before any has two, the weightiest first. */
function inTurns(item, found) {
  const costs = new Map(item.costs.map((cost) => [cost.subject, -cost.stars]));
  const voiced = ([quote]) => item.opinions(subjects[quote.subject])[sideOf(quote)];
  const weight = ([quote]) =>
    subjects[quote.subject].is_topic ? (quote.is_complaint && costs.get(quote.subject)) || 0 : -1;
  const bySubject = [...Map.groupBy(found, (quote) => quote.subject).values()];
  const lists = largestFirst(largestFirst(bySubject, voiced), weight);
  const turns = lists.flatMap((list) => list.map((quote, turn) => ({ quote, turn })));
  return turns.toSorted((a, b) => a.turn - b.turn).map(({ quote }) => quote);
}

function itemQuotes(item, about, used) {
  const isTold = ({ is_topic: isTopic, kind }, side) => !isTopic || hasSide({ kind }, side);
  const own = quotes.filter(
    (q) => q.item === item.number && isTold(subjects[q.subject], sideOf(q)),
  );
  const [cards, numbers] = [element("div.beside"), new Set(own.map((quote) => quote.subject))];
  const keyOf = (subject) => `${subject.is_topic ? "topic" : "aspect"}:${subject.id}`;
  const options = [...aspects, ...topics]
    .filter((subject) => numbers.has(subject.number))
    .map((subject) => [keyOf(subject), capitalised(subject.name)]);
  const lists = {
    "Reports, in their words": (quote) => quote.probability !== null,
    "Complaints, in their words": (quote) => quote.probability === null && quote.is_complaint,
    "Praise, in their words": (quote) => !quote.is_complaint,
  };
  function show(key) {
    const quoter = new Quoter(used);
    const wanted = own.filter((quote) => !key || keyOf(subjects[quote.subject]) === key);
    const drawn = Object.entries(lists).map(([title, belongs]) => {
      const found = quoter.take(inTurns(item, wanted.filter(belongs)));
      return quoteCard(title, found, { first: 6, withItem: false, withSubject: true });
    });
    refill(cards, drawn);
  }
  const choose = (key) => {
    remember({ about: key });
    show(key);
  };
  const chosen = options.some(([key]) => key === about) ? about : "";
  show(chosen);
  return [
    options.length > 1 && chooser("Quotes about", [["", "Anything"], ...options], chosen, choose),
    cards,
    !own.length && note("This file has no quote from its reviews."),
  ];
}

function itemView({ id, about }) {
  const item = report.is_one_item ? items[0] : itemsById.get(id);
  if (!item) {
    const body = element("p.warning", itemsLeftOut(id) || "No review has this item.");
    return id ? { title: id, subtitle: "It is not in this file.", body } : null;
  }
  const [quoter, own] = [new Quoter(), changes.filter((change) => change.item_id === item.id)];
  return {
    title: item.name,
    subtitle: [item.name !== item.id && [theirs(item.id), " · "], scopeLine(item)],
    body: [
      element(
        "section.card.lead",
        standing(item),
        topics.length > 0 && complaintSentences(item),
        own.length > 0 && changeSentence(own[0], false),
      ),
      aspectsCard(item),
      beside(itemTopicsCard(item, "complaints"), itemTopicsCard(item, "praise")),
      changesCard(own, quoter, { withItem: false }),
      itemQuotes(item, about, quoter.used),
      itemTrend(item),
      !report.is_one_item &&
        note(
          items.length > 1 && [
            link({ view: "compare", by: "item", one: item.id }, "Compare it"),
            ". ",
          ],
          "For a report on this item alone, with more quotes, run ",
          code(itemCommand(item.id)),
        ),
    ],
  };
}
