// The list of topics, and the view of one topic or aspect: its trend, its items and its quotes.

const SUBJECT_QUOTES = 16;

function topicsTable(found, withAspect) {
  const shareOf = (side) => (topic) => opinionEstimate(everything, topic, side);
  const longest = Math.max(...found.map((topic) => shareOf("complaints")(topic)?.value ?? 0));
  const columns = [
    subjectColumn("Topic"),
    withAspect && { title: "Aspect", isText: true, isOptional: true, value: (t) => t.aspect },
    shareColumn("Complain of it", "complaints", shareOf("complaints"), longest),
    starsColumn(`${capitalised(UNITS)} lost`, (topic) => starsOf(topic, "complaints")),
    shareColumn("Praise it", "praise", shareOf("praise"), 0, { isOptional: true }),
    starsColumn(`${capitalised(UNITS)} gained`, (topic) => starsOf(topic, "praise")),
  ];
  return table(
    "topics",
    columns,
    largestFirst(found, (topic) => -topic.driver.stars),
    100,
  );
}

function topicsView() {
  return {
    title: "Topics",
    subtitle: `The specific matters that reviews bring up, and what each adds to the average rating.`,
    body: element("section.card", topicsTable(topics, aspects.length > 1)),
  };
}

const wordChips = ({ words }) =>
  words.length > 0 &&
  element("p.chips", element("small", "Typical words:"), words.slice(0, 12).map(theirs));

function subjectItemsCard(subject, side) {
  if (items.length < 2) return null;
  const title = side === "praise" ? "Praise it" : "Complain of it";
  const shares = new Map(items.map((item) => [item, opinionEstimate(item, subject, side)]));
  const usual = opinionEstimate(everything, subject, side);
  const ranked = largestFirst(
    items.filter((i) => shares.get(i)?.hits),
    (i) => shrunk(shares.get(i), usual, subject.prior_reviews[side]),
  );
  if (!ranked.length) return null;
  const longest = ranked.reduce((most, item) => Math.max(most, shares.get(item).value), 0);
  const costOf = (item) => itemStars(item.costs.find((row) => row.subject === subject.number));
  const columns = [
    itemColumn(),
    { title: "Reviews", isOptional: true, value: (item) => item.reviews },
    shareColumn(title, side, (item) => shares.get(item), longest),
    subject.is_topic && side === "complaints" && starsColumn(`${capitalised(UNITS)} lost`, costOf),
  ];
  return card(
    side === "praise" ? "Where it is praised most" : "Where it is complained of most",
    note("A high share counts for less the fewer reviews it is of. ", itemsLeftOut()),
    table("items", columns, ranked, 10),
  );
}

function ratedItemsCard(aspect) {
  if (items.length < 2) return null;
  const estimates = new Map(items.map((item) => [item, ratingEstimate(item, aspect)]));
  const [usual, sign] = [ratingEstimate(everything, aspect), aspect.is_label ? 1 : -1];
  const worry = (item) => sign * shrunk(estimates.get(item), usual, aspect.prior_reviews);
  const shareOf = (side) => (item) => opinionEstimate(item, aspect, side);
  const title = aspect.is_label ? "Share of reviews" : "Rating from the text";
  const columns = [
    itemColumn(),
    { title: "Reviews", isOptional: true, value: (item) => item.reviews },
    estimateColumn(title, (item) => estimates.get(item), ratingsOf(aspect)),
    hasOpinions(aspect) && shareColumn("Complain of it", "complaints", shareOf("complaints"), 0),
    hasOpinions(aspect) &&
      shareColumn("Praise it", "praise", shareOf("praise"), 0, { isOptional: true }),
  ];
  return card(
    "Items",
    note(
      `The ${aspect.is_label ? "highest" : "lowest"} come first, but a few reviews count for less. `,
      itemsLeftOut(),
    ),
    table(
      "items",
      columns,
      largestFirst(
        items.filter((item) => estimates.get(item)),
        worry,
      ),
      10,
    ),
  );
}

function subjectQuotes(subject, sides, quoter) {
  const cards = sides.map((side) =>
    quoteCard(capitalised(side), quoter.take(quotesOn(subject, side), SUBJECT_QUOTES)),
  );
  return beside(cards);
}

function sideSentence(subject, side) {
  const share = opinionEstimate(everything, subject, side);
  if (!share?.hits) return null;
  const estimate = subject.is_topic && starsOf(subject, side);
  const verb = side === "praise" ? "Praised" : "Complained of";
  return element(
    "p",
    [`${verb} in `, strong(counted(share.hits, "review")), `: ${percent(share.value)} of all `],
    element("span.soft", `(likely ${interval(share, percent)})`),
    ". ",
    estimate &&
      side === "praise" && ["That adds ", sizeSentence(estimate), " to the average rating."],
    estimate &&
      side === "complaints" && [
        `Such a review rates ${rating(-subject.driver.effect, primary)} ${UNITS} lower, which takes `,
        sizeSentence(estimate),
        " off the average rating.",
      ],
  );
}

function topicView({ id }) {
  const topic = topicCalled(id);
  if (!topic) return null;
  const { complaints, praise } = everything.opinions(topic);
  const sides = complaints >= praise ? ["complaints", "praise"] : ["praise", "complaints"];
  const [quoter, own] = [new Quoter(), changes.filter((change) => change.topic === id)];
  const overAll = own.find((change) => change.item_id === null);
  const told = overAll ? changeSentence(overAll) : noChange("in its complaints");
  const aspect = aspects.find((candidate) => candidate.id === topic.aspect);
  const sentences = sides.map((side) => sideSentence(topic, side));
  return {
    title: capitalised(topic.name),
    subtitle: ["A topic", aspects.length > 1 && aspect && [" of the aspect ", subjectLink(aspect)]],
    body: [
      element(
        "section.card.lead",
        sentences.some(Boolean)
          ? sentences
          : element("p", "No review complains of it or praises it."),
        wordChips(topic),
      ),
      opinionTrend(topic, sides[0], sides[0] === "complaints" ? told : null),
      subjectQuotes(topic, sides, quoter),
      changesCard(own, quoter, { withTopic: false }),
      subjectItemsCard(topic, sides[0]),
    ],
  };
}

function ratingSentence(aspect) {
  const { predictions, mean, observations, observed } = everything.score(aspect);
  if (!predictions) return element("p", "No review discusses it.");
  if (aspect.is_label) return labelAnswer(aspect);
  return element(
    "p",
    [
      `From the text of ${counted(predictions, "review")} it is rated `,
      strong(rating(mean, aspect)),
    ],
    ` on a scale from ${aspect.bounds.join(" to ")}.`,
    observations > 0 &&
      ` Reviewers gave it ${rating(observed, aspect)}, in ${whole(observations)}.`,
  );
}

function aspectView({ id }) {
  const aspect = aspects.find((candidate) => candidate.id === id);
  if (!aspect) return null;
  const [quoter, sides] = [new Quoter(), hasOpinions(aspect) ? ["complaints", "praise"] : []];
  const own = aspects.length > 1 ? topics.filter((topic) => topic.aspect === id) : [];
  return {
    title: capitalised(aspect.name),
    subtitle: labels.includes(aspect) ? "A yes/no aspect" : "An aspect",
    body: [
      element(
        "section.card.lead",
        ratingSentence(aspect),
        sides.map((side) => sideSentence(aspect, side)),
        element(`p.${aspect.check ? "soft" : "warning"}`, checkSentence(aspect), " ", trustLink()),
        wordChips(aspect),
      ),
      beside(ratingTrend(aspect), hasOpinions(aspect) && opinionTrend(aspect, "complaints")),
      subjectQuotes(aspect, sides, quoter),
      labels.includes(aspect) && likeliestCard(aspect, quoter, 15),
      own.length > 0 && card("Its topics", topicsTable(own)),
      ratedItemsCard(aspect),
    ],
  };
}
