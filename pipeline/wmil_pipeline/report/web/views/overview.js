// The summary. Its first screen is all that it prints, on one page.

const CHARTED = { complaints: 5, praise: 2 };
const MOST_TOLD = 2; // sentences under one heading

const firstQuote = (topic, quoter) => quoter.take(quotesOn(topic, "complaints"), 1)[0];

function shareWords(topic, side) {
  const share = topicShare(topic, side);
  return share.isCorrected
    ? `about ${percent(share.value)} of reviews`
    : `${counted(share.hits, "review")} (${percent(share.value)})`;
}

function complaintAnswers(quoter) {
  const [costliest, next] = weightiest("complaints");
  const isClose = next && next.stars.low < costliest.stars.value;
  const [usual] = mostVoiced("complaints");
  const isOne = costliest?.topic === usual;
  const example = (topic) => {
    const quote = firstQuote(topic, quoter);
    return quote && quoteBlock(quote);
  };
  return [
    costliest && [
      element(
        "p",
        [quotedName(costliest.topic), ` is the costliest${isOne ? " and the commonest" : ""}. `],
        `It is in ${shareWords(costliest.topic, "complaints")}, and takes `,
        [sizeSentence(costliest.stars), " off the average rating."],
        isClose && [" ", quotedName(next.topic), " costs about as much."],
      ),
      example(costliest.topic),
    ],
    usual &&
      !isOne && [
        element(
          "p",
          quotedName(usual),
          ` is the commonest, in ${shareWords(usual, "complaints")}.`,
        ),
        example(usual),
      ],
  ];
}

function praiseAnswer() {
  if (!hasRatings) return topicList(foremost("praise").slice(0, 2), "praise");
  const [{ topic, stars: gain } = {}] = weightiest("praise");
  return (
    topic &&
    element(
      "p",
      [quotedName(topic), " adds the most to the average rating: ", sizeSentence(gain)],
      `, in ${shareWords(topic, "praise")}.`,
    )
  );
}

/** Name topics, each with its share, in one sentence. */
const topicList = (found, side = "complaints") =>
  found.length > 0 &&
  element(
    "p",
    listed(found.map((topic) => [quotedName(topic), ` in ${shareWords(topic, side)}`])),
    ".",
  );

function aspectAnswer(side) {
  const rows = specificAspects.map((aspect) => ({
    aspect,
    ...opinionEstimate(everything, aspect, side),
  }));
  const [first, second] = largestFirst(
    rows.filter((row) => row.hits),
    (row) => row.value,
  );
  return (
    second &&
    element(
      "p",
      [`The aspect with the most ${side} is `, strong(subjectLink(first.aspect))],
      `: ${percent(first.value)} of reviews, against ${percent(second.value)} for `,
      [subjectLink(second.aspect), "."],
    )
  );
}

function labelAnswer(label) {
  const share = ratingEstimate(everything, label);
  const { observations, observed } = everything.score(label);
  if (!share) return null;
  return element(
    "p",
    "By their text, about ",
    strong(percent(share.value)),
    ` of the reviews are a yes for “`,
    strong(subjectLink(label)),
    `”: some ${whole(Math.round(share.value * share.count))} of ${whole(share.count)}.`,
    observations > 0 &&
      ` Of the ${whole(observations)} that were marked, ${percent(observed)} are.`,
  );
}

function ratingAnswer() {
  const { move, figure, write } = ratingOptions(primary, primary.rating_change);
  const question = `Why did it ${move && hasRisen(move) ? "rise" : "fall"}?`;
  return (
    move &&
    element(
      "p",
      [figure, " ", movement(move, write), ". "],
      element("span.unprinted", link({ view: "compare", by: "change" }, question)),
    )
  );
}

function changeAnswers(hasRisenToo) {
  const found = changes.filter((change) => !change.until && hasRisen(change) === hasRisenToo);
  const more = found.length - MOST_TOLD;
  return [
    found.slice(0, MOST_TOLD).map((change) => changeSentence(change)),
    more > 0 && note(`And ${whole(more)} more.`),
  ];
}

const newMatter = (alert) =>
  element(
    "p",
    ["“", strong(theirs(alert.name)), "” and the like, which has no topic yet: "],
    `${ofAll({ hits: alert.reviews, count: alert.all_reviews })} reviews from `,
    [timeElement(alert.since), " to ", timeElement(alert.until), "."],
  );

function answer(kind, title, ...paragraphs) {
  return (
    paragraphs.flat(Infinity).some(Boolean) &&
    element(`div.answer.${kind}`, element("h2", title), paragraphs)
  );
}

const commonestTable = (found) =>
  found.length > 0 && [
    element("h2", "The commonest complaints"),
    topicsTable("commonest", found, "complaints", false),
    note("As detected unless marked as corrected. With no ratings, nothing has a cost in stars."),
  ];

function firstCharts() {
  if (!hasRatings) return commonestTable(mostVoiced("complaints").slice(0, 7));
  const charted = Object.entries(CHARTED).flatMap(([side, most]) =>
    weightiest(side).slice(0, most),
  );
  const [points, options] = [ratingPoints(primary), ratingOptions(primary, primary.rating_change)];
  const description = `${primary.is_label ? "Share of reviews" : whose(primary)}, by ${PERIOD}`;
  const isCorrected = charted.some((row) => row.topic.driver.is_corrected);
  return [
    points.length > 1 && [
      element("h2", description),
      lineChart(points, { description, marks: marksOf(options.move), ...options }),
    ],
    charted.length && [
      element("h2", "What each topic adds to the average rating"),
      starsChart(charted),
      note(
        isCorrected
          ? "Labels have corrected the topics that have them; all else is as detected. "
          : "Topics are as detected: wrong and missed mentions are not allowed for. ",
        "A cost goes with a complaint in the ratings, and is no proof of what mending it gains. ",
        element(
          "span.unprinted",
          link({ view: "topics" }, `All ${counted(topics.length, "topic")}`),
        ),
      ),
    ],
  ];
}

function firstScreen(quoter) {
  const isSteady = topics.length && changes.every((change) => change.until);
  const requests = commonest(
    topics.filter((topic) => topic.kind === "request"),
    "complaints",
  );
  const answers = [
    answer("neutral", "The rating", ratingAnswer()),
    answer("complaints", "Complaints", complaintAnswers(quoter), aspectAnswer("complaints")),
    answer("complaints", "Watched", topicList(topics.filter((topic) => topic.settings.watch))),
    answer("complaints", "New", report.new_matters.slice(0, MOST_TOLD).map(newMatter)),
    answer("complaints", "Got worse", changeAnswers(true)),
    answer("praise", "Got better", changeAnswers(false)),
    answer("neutral", "Changes", isSteady && element("p", lastingChange())),
    answer("neutral", "Asked for", topicList(requests.slice(0, 3))),
    answer("praise", "Praise", praiseAnswer() || aspectAnswer("praise")),
    answer("neutral", "Reported", labels.map(labelAnswer)),
  ];
  return element(
    "section.card.first.beside",
    element("div", answers),
    element("div", firstCharts()),
  );
}

const lastingChange = () =>
  report.are_changes_tested
    ? ["No complaint has a lasting change of its own. ", report.shifts.map(shiftSentence)]
    : noChange();

/** Quote each of the weightiest topics once, or each aspect if there are no topics. */
function voices(side, quoter) {
  const about = topics.length ? foremost(side) : aspects.filter(hasOpinions);
  const each = Math.ceil(FIRST_QUOTES / about.length);
  const found = about.slice(0, FIRST_QUOTES).flatMap((s) => quoter.take(quotesOn(s, side), each));
  const title = side === "praise" ? "Praise, in their words" : "Complaints, in their words";
  return quoteCard(title, found, { withSubject: true });
}

function likeliestCard(label, quoter, first) {
  const found = quotesOn(label, "complaints").filter((quote) => quote.item === null);
  return quoteCard(`Likeliest reviews: ${label.name}`, quoter.take(found), { first });
}

function overviewView() {
  const quoter = new Quoter();
  const damaged = report.model.damaged_batches;
  const source = items.length === 1 ? clipped(items[0].name, 80) : report.source;
  return {
    title: `What ${counted(everything.reviews, "review")} ${everything.reviews === 1 ? "says" : "say"}`,
    subtitle: [source && [theirs(source), " · "], scopeLine(everything)],
    body: [
      damaged > 0 && element("p.warning", `Damaged batches are left out: ${whole(damaged)}.`),
      firstScreen(quoter),
      element(
        "div.unprinted",
        aspects.length > labels.length && aspectsCard(everything),
        labels.map((label) => likeliestCard(label, quoter, 8)),
        beside(voices("complaints", quoter), voices("praise", quoter)),
        changesCard(changes, quoter),
        report.notes.length > 0 && note(withCode(report.notes.join(" "))),
      ),
    ],
  };
}
