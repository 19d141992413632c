// The view of one item: its ratings, what costs it stars, what changed, and its quotes.

/** Compare an item's rating with that of all, unless the difference may be chance. */
function standing(item) {
  const [own, usual] = [item, everything].map((group) => ratingEstimate(group, primary));
  if (!own) return null;
  const gapOf = (estimate) => estimate && (estimate.value - usual.value) / estimate.error;
  const isClear = clearAmong(items.map((other) => gapOf(ratingEstimate(other, primary))));
  const [write, gap] = [ratingsOf(primary), gapOf(own)];
  const relation = isClear(gap) ? (gap > 0 ? "above" : "below") : "within chance of";
  return element(
    "p",
    primary.is_label
      ? `Its share of reviews that are a yes for “${primary.name}” is `
      : "From their text, its reviews rate it ",
    strong(write(own.value)),
    element("span.soft", ` (likely ${interval(own, write)})`),
    report.all_items > 1 && `, ${relation} the ${write(usual.value)} of all items`,
    ".",
  );
}

function costliestSentence(item) {
  const [cost] = item.costs;
  if (!cost) return null;
  const topic = subjects[cost.subject];
  const [own, usual] = [item, everything].map((group) =>
    opinionEstimate(group, topic, "complaints"),
  );
  return element(
    "p",
    ["“", strong(subjectLink(topic, capitalised(topic.name))), "” costs it the most: "],
    sizeSentence(itemStars(cost)),
    `. It is complained of in ${whole(own.hits)} of its ${counted(own.count, "review")} `,
    `(${percent(own.value)}), against ${percent(usual.value)} at all items.`,
  );
}

function itemTopicsCard(item, side) {
  const shareAt = (group) => (topic) => opinionEstimate(group, topic, side);
  const costs = new Map(item.costs.map((cost) => [subjects[cost.subject], itemStars(cost)]));
  const isPraise = side === "praise";
  const found = largestFirst(
    topics.filter((topic) => item.opinions(topic)[side] && (!isPraise || starsOf(topic, side))),
    (topic) => (isPraise ? shareAt(item)(topic).value : -(costs.get(topic)?.value ?? 0)),
  );
  if (!found.length) return null;
  const columns = [
    subjectColumn("Topic"),
    shareColumn("Here", side, shareAt(item), 0),
    estimateColumn("All items", shareAt(everything), percent, { exported: {} }),
    !isPraise && starsColumn(`${capitalised(UNITS)} lost`, (topic) => costs.get(topic)),
  ];
  const title = isPraise ? "What it is praised for" : `What costs it ${UNITS}`;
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
  const own = quotes.filter((quote) => quote.item === item.number);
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
        costliestSentence(item),
        own.length > 0 && element("p", changeSentence(own[0], false)),
      ),
      aspectsCard(item),
      beside(itemTopicsCard(item, "complaints"), itemTopicsCard(item, "praise")),
      changesCard(own, quoter, { withItem: false }),
      itemQuotes(item, about, quoter.used),
      itemTrend(item),
      !report.is_one_item &&
        note("For a report on this item alone, with more quotes, run ", code(itemCommand(item.id))),
    ],
  };
}
