// The list of topics, and the view of one topic or aspect: its trend, its items and its quotes.

const SUBJECT_QUOTES = 16;
// As in `item_drivers`: the least reviews that say something of an item, and the doubt in its share.
const [LEAST_VOICES, ITEM_DOUBT] = [3, 10];

const sidesOf = (topic) => ["complaints", "praise"].filter((side) => hasSide(topic, side));

function topicsTable(name, found, side, withAspect = aspects.length > 1) {
  const shareOf = (topic) => topicShare(topic, side);
  const longest = Math.max(...found.map((topic) => shareOf(topic)?.value ?? 0));
  const named = subjectColumn("Topic");
  const tags = (topic) => [
    topic.kind === "request" && "request",
    topic.settings.watch && "watched",
    shareOf(topic)?.isCorrected && "corrected",
  ];
  const cell = (topic) => [named.cell(topic), tags(topic).map((t) => t && element("small.tag", t))];
  const columns = [
    { ...named, cell },
    withAspect && {
      title: "Aspect",
      isText: true,
      isOptional: true,
      value: (t) => t.aspect,
    },
    shareColumn("Reviews", side, shareOf, longest),
    hasRatings &&
      starsColumn(`${capitalised(UNITS)} ${side === "praise" ? "gained" : "lost"}`, (topic) =>
        starsOf(topic, side),
      ),
  ];
  const weight = (topic) => (side === "praise" ? topic.driver.praise_stars : -topic.driver.stars);
  const byShare = largestFirst(found, (topic) => shareOf(topic)?.value ?? 0);
  return table(name, columns, largestFirst(byShare, weight), 100);
}

function topicCards(found) {
  const titles = { complaints: "Complaints and requests", praise: "Praise" };
  return Object.entries(titles).map(([side, title]) => {
    const own = found.filter((topic) => hasSide(topic, side));
    return own.length > 0 && card(title, topicsTable(`topics-${side}`, own, side));
  });
}

function withoutTopicCard() {
  const { complaints, left, quotes: listed } = report.without_topic;
  const blocks = new Quoter().take(withReviews(listed)).map((quote) => quoteBlock(quote));
  return (
    complaints > 0 &&
    card(
      "Complaints that have no topic",
      element(
        "p",
        [strong(percent(left / complaints)), ` of the ${whole(complaints)} passages that complain`],
        report.slice && ", in all the reviews,",
        " have none. General verdicts are among them. Here are some of the newest:",
      ),
      element("div.beside", blocks),
    )
  );
}

function topicsView() {
  return {
    title: "Topics",
    subtitle: [
      "The specific matters that reviews bring up, as detected unless marked as corrected. ",
      link({ view: "improve" }, "Your changes to them"),
    ],
    body: [topicCards(topics), withoutTopicCard()],
  };
}

const wordChips = ({ words }) =>
  words.length > 0 &&
  element("p.chips", element("small", "Typical words:"), words.slice(0, 12).map(theirs));

function subjectItemsCard(subject, side) {
  const shares = new Map(items.map((item) => [item, opinionEstimate(item, subject, side)]));
  const ranked = largestFirst(
    items.filter((item) => shares.get(item)?.hits >= LEAST_VOICES),
    (item) => shares.get(item).hits / (shares.get(item).count + ITEM_DOUBT),
  );
  if (items.length < 2 || !ranked.length) return null;
  const longest = ranked.reduce((most, item) => Math.max(most, shares.get(item).value), 0);
  const costOf = (item) => item.costs.find((row) => row.subject === subject.number);
  const columns = [
    itemColumn(),
    { title: "All its reviews", isOptional: true, value: (item) => item.reviews },
    shareColumn("Reviews", side, (item) => shares.get(item), longest),
    side === "complaints" &&
      subject.is_topic && {
        title: "Against other items",
        isText: true,
        value: (item) => (costOf(item)?.elsewhere === null ? "May be chance" : "Clearly more"),
      },
  ];
  return card(
    side === "praise" ? "Where it is praised most" : "Where it comes up most",
    note(`Items where at least ${LEAST_VOICES} reviews say so. A high share counts for less the `, [
      "fewer reviews it is of. ",
      itemsLeftOut(),
    ]),
    table("items", columns, ranked, 10),
  );
}

function ratedItemsCard(aspect) {
  const estimates = new Map(items.map((item) => [item, ratingEstimate(item, aspect)]));
  const known = items.filter((item) => estimates.get(item)?.count >= FEW_REVIEWS);
  if (items.length < 2 || !known.length) return null;
  const shareOf = (side) => (item) => opinionEstimate(item, aspect, side);
  const title = aspect.is_label ? "Share of reviews" : whose(aspect);
  const columns = [
    itemColumn(),
    { title: "Reviews", isOptional: true, value: (item) => item.reviews },
    estimateColumn(title, (item) => estimates.get(item), ratingsOf(aspect)),
    hasOpinions(aspect) && shareColumn("Complain of it", "complaints", shareOf("complaints"), 0),
    hasOpinions(aspect) &&
      shareColumn("Praise it", "praise", shareOf("praise"), 0, { isOptional: true }),
  ];
  const worry = (item) => (aspect.is_label ? 1 : -1) * estimates.get(item).value;
  return card(
    "Items",
    note(
      `Those with at least ${FEW_REVIEWS} ratings, the ${aspect.is_label ? "highest" : "lowest"} first. `,
      itemsLeftOut(),
    ),
    table("items", columns, largestFirst(known, worry), 10),
  );
}

function subjectQuotes(subject, sides, quoter) {
  const cards = sides.map((side) => {
    const title = subject.kind === "request" ? "Requests" : capitalised(side);
    const found = quoter.take(quotesOn(subject, side), SUBJECT_QUOTES);
    return quoteCard(title, found, { withVerdict: subject.is_topic });
  });
  return beside(cards);
}

function costWords(topic, side) {
  const estimate = starsOf(topic, side);
  if (!estimate)
    return `It goes with no ${side === "praise" ? "higher" : "lower"} rating to speak of.`;
  const [verb, where] = side === "praise" ? ["adds", "to"] : ["takes", "off"];
  return [`That ${verb} `, sizeSentence(estimate), ` ${where} the average rating.`];
}

function sideSentence(subject, side) {
  const detected = opinionEstimate(everything, subject, side);
  if (!detected?.hits) return null;
  const share = subject.is_topic ? topicShare(subject, side) : detected;
  const verb =
    side === "praise" ? "Praised" : subject.kind === "request" ? "Asked for" : "Complained of";
  return element(
    "p",
    [`${verb} in `, strong(counted(detected.hits, "review")), " as detected"],
    share.isCorrected ? ". Corrected by the labels, that is " : ": ",
    [
      `${percent(share.value)} of all `,
      element("span.soft", `(likely ${interval(share, percent)})`),
    ],
    [". ", subject.is_topic && hasRatings && costWords(subject, side)],
  );
}

function topicView({ id }) {
  const topic = topicCalled(id);
  if (!topic) return null;
  const sides = largestFirst(sidesOf(topic), (side) => everything.opinions(topic)[side]);
  const [quoter, own] = [new Quoter(), changes.filter((change) => change.topic === id)];
  const aspect = aspects.find((candidate) => candidate.id === topic.aspect);
  const sentences = sides.map((side) => sideSentence(topic, side));
  return {
    title: capitalised(topic.name),
    subtitle: [
      topic.description ? [theirs(topic.description), " "] : "A topic. ",
      aspects.length > 1 && aspect && ["It belongs to the aspect ", subjectLink(aspect), "."],
    ],
    body: [
      element(
        "section.card.lead",
        sentences.some(Boolean) ? sentences : element("p", "No review brings it up."),
        note(
          topic.check ? accuracySentence(topic.check) : "No labels tell how right it is. ",
          trustLink(),
        ),
        wordChips(topic),
      ),
      opinionTrend(topic, sides[0]),
      subjectQuotes(topic, sides, quoter),
      sides[0] === "complaints" && changesCard(own, quoter, { withTopic: false }),
      subjectItemsCard(topic, sides[0]),
      improveCard(topic),
    ],
  };
}

function ratingSentence(aspect) {
  const { predictions, mean, observations, observed } = everything.score(aspect);
  if (!predictions) return element("p", "No review discusses it.");
  if (aspect.is_label) return labelAnswer(aspect);
  return element(
    "p",
    observations > 0 && [
      ["Reviewers gave it ", strong(rating(observed, aspect))],
      `, in ${counted(observations, "review")}. `,
    ],
    `From the text of ${counted(predictions, "review")} it is predicted at ${rating(mean, aspect)}`,
    `, on a scale from ${aspect.bounds.join(" to ")}.`,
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
        hasRatings && ratingSentence(aspect),
        sides.map((side) => sideSentence(aspect, side)),
        hasRatings &&
          element(
            `p.${aspect.check ? "soft" : "warning"}`,
            checkSentence(aspect),
            " ",
            trustLink(),
          ),
        wordChips(aspect),
      ),
      beside(ratingTrend(aspect), hasOpinions(aspect) && opinionTrend(aspect, "complaints")),
      subjectQuotes(aspect, sides, quoter),
      labels.includes(aspect) && likeliestCard(aspect, quoter, 15),
      topicCards(own),
      hasRatings ? ratedItemsCard(aspect) : subjectItemsCard(aspect, "complaints"),
    ],
  };
}
