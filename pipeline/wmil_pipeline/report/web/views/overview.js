// The first screen: what costs the most, what is praised, and what changed.

const CHARTED = { complaints: 7, praise: 4 };

function topicAnswer(side) {
  const [first, ...others] = weightiest(side);
  if (!first) return null;
  const share = opinionEstimate(everything, first.topic, side);
  const isClose = (row) => row.stars.low <= first.stars.high && first.stars.low <= row.stars.high;
  const named = (rows) => listed(rows.map((row) => ["“", subjectLink(row.topic), "”"]));
  const { true: close, false: behind } = Object.groupBy(others.slice(0, 2), isClose);
  const isPraise = side === "praise";
  return element(
    "p",
    ["“", strong(subjectLink(first.topic, capitalised(first.topic.name))), "” "],
    `${isPraise ? "adds the most to" : "takes the most off"} the average rating: `,
    sizeSentence(first.stars),
    `. It is ${isPraise ? "praised" : "complained of"} in ${counted(share.hits, "review")} `,
    `(${percent(share.value)})`,
    !isPraise && `, which rate ${rating(-first.topic.driver.effect, primary)} lower`,
    ".",
    close && [" About as much: ", named(close), "."],
    behind && [" Next: ", named(behind), "."],
  );
}

function aspectAnswer(side) {
  const rows = specificAspects.map((aspect) => ({
    aspect,
    ...opinionEstimate(everything, aspect, side),
  }));
  const [first, second] = largestFirst(
    rows.filter((row) => row.hits),
    (row) => row.value,
  );
  if (!second) return null;
  return element(
    "p",
    `The aspect with the most ${side} is `,
    strong(subjectLink(first.aspect)),
    `: ${percent(first.value)} of reviews (${whole(first.hits)}), `,
    clearAmong([distance(first, second)])(distance(first, second))
      ? `against ${percent(second.value)} for `
      : "and about as many for ",
    subjectLink(second.aspect),
    ".",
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

function changeAnswer() {
  if (!topics.length) return null;
  if (!changes.length) return element("p", noChange());
  const overAll = changes.find((change) => change.item_id === null);
  const told = [overAll, changes.find((change) => change.item_id !== null)].filter(Boolean);
  const others = report.all_changes - told.length;
  return told.map((change) =>
    element(
      "p",
      !overAll && "No complaint has clearly moved over all items. ",
      changeSentence(change),
      change === told.at(-1) &&
        others > 0 &&
        ` There ${others === 1 ? "is" : "are"} ${whole(others)} more below.`,
    ),
  );
}

function answer(kind, title, ...paragraphs) {
  return (
    paragraphs.some(Boolean) && element(`div.answer.${kind}`, element("h2", title), paragraphs)
  );
}

function firstScreen() {
  const charted = Object.entries(CHARTED).flatMap(([side, most]) =>
    weightiest(side).slice(0, most),
  );
  const answers = [
    answer("complaints", "Costs the most", topicAnswer("complaints"), aspectAnswer("complaints")),
    answer("praise", "Praised the most", topicAnswer("praise"), aspectAnswer("praise")),
    answer("neutral", "Reported", ...labels.map(labelAnswer)),
    answer("neutral", "Changed", changeAnswer()),
  ];
  if (!answers.some(Boolean)) return null;
  const chart = charted.length && [
    element("h2", "What each topic adds to the average rating"),
    starsChart(charted),
    note(
      "Black lines are 95% intervals. A cost is what goes with a complaint in the ratings, not proof ",
      "of what mending it gains. ",
      link({ view: "topics" }, `All ${counted(topics.length, "topic")}`),
    ),
  ];
  return element(
    "section.card.first.beside",
    element("div", answers),
    chart && element("div", chart),
  );
}

/** Quote each of the weightiest topics once, or each aspect if there are no topics. */
function voices(side, quoter) {
  const about = topics.length
    ? weightiest(side).map((row) => row.topic)
    : aspects.filter(hasOpinions);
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
  return {
    title: `What ${counted(everything.reviews, "review")} ${everything.reviews === 1 ? "says" : "say"}`,
    subtitle: capitalised(scopeLine(everything)),
    body: [
      damaged > 0 && element("p.warning", `Damaged batches are left out: ${whole(damaged)}.`),
      firstScreen(),
      aspects.length > labels.length && aspectsCard(everything),
      labels.map((label) => likeliestCard(label, quoter, 8)),
      beside(voices("complaints", quoter), voices("praise", quoter)),
      changesCard(changes, quoter),
      ratingTrend(primary),
      report.notes.length > 0 && note(withCode(report.notes.join(" "))),
    ],
  };
}
