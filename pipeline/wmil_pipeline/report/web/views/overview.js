// The first screen: what costs the most, what is praised, and what changed.

const CHARTED = { complaints: 7, praise: 4 };

/** Estimate what a topic's complaints, or its praise, add to the average rating. */
function starsOf({ driver }, side) {
  const name = side === "praise" ? "praise_stars" : "stars";
  const [value, low, high] = ["", "_low", "_high"].map((end) => driver[name + end]);
  return value ? { value, low, high } : null;
}

/** List the topics whose complaints cost, or whose praise earns, the most first. */
function weightiest(side) {
  const rows = topics.map((topic) => ({ topic, side, stars: starsOf(topic, side) }));
  return largestFirst(rows.filter((row) => row.stars), (row) => Math.abs(row.stars.value));
}

/** An aspect called "overall" gathers general remarks, so it is not ranked against the others. */
const specificAspects = aspects.filter((aspect) => hasOpinions(aspect) && aspect.id !== "overall");

function sizeSentence(estimate) {
  const ends = [estimate.low, estimate.high].map((end) => end * Math.sign(estimate.value));
  const range = interval({ low: Math.max(0, Math.min(...ends)), high: Math.max(...ends) }, stars);
  return [
    strong(`${stars(Math.abs(estimate.value))} ${UNITS}`),
    element("span.soft", ` (likely ${range})`),
  ];
}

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
  const rows = specificAspects.map((aspect) => ({ aspect, ...opinionEstimate(everything, aspect, side) }));
  const [first, second] = largestFirst(rows.filter((row) => row.hits), (row) => row.value);
  if (!second) return null;
  return element(
    "p",
    `The aspect with the most ${side} is `,
    strong(subjectLink(first.aspect)),
    `: ${percent(first.value)} of reviews (${whole(first.hits)}), against ${percent(second.value)} for `,
    subjectLink(second.aspect),
    ".",
  );
}

function labelAnswer(label) {
  const share = ratingEstimate(everything, label);
  if (!share) return null;
  return element(
    "p",
    "By their text, about ",
    strong(percent(share.value)),
    ` of the reviews are a yes for “`,
    strong(subjectLink(label)),
    `”: some ${whole(Math.round(share.value * share.count))} of ${whole(share.count)}.`,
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
      change === told.at(-1) && others > 0 && ` There ${others === 1 ? "is" : "are"} ${whole(others)} more below.`,
    ),
  );
}

function answer(kind, title, ...paragraphs) {
  return paragraphs.some(Boolean) && element(`div.answer.${kind}`, element("h2", title), paragraphs);
}

function firstScreen() {
  const charted = Object.entries(CHARTED).flatMap(([side, most]) => weightiest(side).slice(0, most));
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
  return element("section.card.first.beside", element("div", answers), chart && element("div", chart));
}

const uncheckedMark = (aspect) =>
  !aspect.is_rated && element("small.tag", link({ view: "trust" }, "unchecked"));

/** Tabulate a group's aspects. An item's are set beside those of all reviews. */
function aspectsCard(group) {
  const shareOf = (side) => (aspect) =>
    hasOpinions(aspect) ? opinionEstimate(group, aspect, side) : null;
  const [complaints, praise] = ["complaints", "praise"].map(shareOf);
  const longest = Math.max(...aspects.flatMap((a) => [complaints(a), praise(a)].map((e) => e?.value ?? 0)));
  const ratingColumn = (title, of, field, own) => ({
    title,
    value: (aspect) => of.score(aspect)[field],
    cell: (aspect) => rating(of.score(aspect)[field], aspect),
    ...own,
  });
  const named = subjectColumn("Aspect");
  const columns = [
    { ...named, cell: (aspect) => [named.cell(aspect), uncheckedMark(aspect)] },
    report.has_opinions && shareColumn("Complain of it", "complaints", complaints, longest),
    report.has_opinions && shareColumn("Praise it", "praise", praise, longest),
    ratingColumn("Rating from the text", group, "mean", {
      isUnsure: (aspect) => group.score(aspect).predictions < FEW_REVIEWS,
      exported: { "Reviews with that rating": (aspect) => group.score(aspect).predictions },
    }),
    group !== everything && ratingColumn("All items", everything, "mean"),
    ratingColumn("Reviewers gave", group, "observed", { isOptional: true }),
  ];
  const rank = (aspect) => (specificAspects.includes(aspect) ? (complaints(aspect)?.value ?? 0) : -1);
  return card(
    aspects.length > 1 ? "Aspects" : "Ratings",
    report.has_opinions &&
      note("Shares are of all the reviews, with their number beside them. A review can do both."),
    table("aspects", columns, largestFirst(aspects, rank), 50),
  );
}

/** Quote each of the weightiest topics once, or each aspect if there are no topics. */
function voices(side, quoter) {
  const about = topics.length ? weightiest(side).map((row) => row.topic) : aspects.filter(hasOpinions);
  const each = Math.ceil(FIRST_QUOTES / about.length);
  const found = about.slice(0, FIRST_QUOTES).flatMap((s) => quoter.take(quotesOn(s, side), each));
  const title = side === "praise" ? "Praise, in their words" : "Complaints, in their words";
  return quoteCard(title, found, { withSubject: true });
}

function likeliestCard(label, quoter, first) {
  const found = quotesOn(label, "complaints").filter((quote) => quote.item === null);
  return quoteCard(`Likeliest reviews: ${label.name}`, quoter.take(found), { first });
}

function scopeLine(group) {
  const { observed, observations, mean } = group.score(primary);
  const average = observations ? observed : mean;
  return [
    group === everything && report.first && `${day(report.first)} to ${day(report.last)}`,
    group === everything && report.all_items > 0 && counted(report.all_items, "item"),
    group !== everything && counted(group.reviews, "review"),
    !primary.is_label &&
      average !== null &&
      `${observations ? "average" : "predicted"} rating ${rating(average, primary)} of ${primary.bounds[1]}`,
  ]
    .filter(Boolean)
    .join(" · ");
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
      aspectsCard(everything),
      labels.map((label) => likeliestCard(label, quoter, 8)),
      beside(voices("complaints", quoter), voices("praise", quoter)),
      changesCard(changes, quoter),
      ratingTrend(primary),
      report.notes.length > 0 && note(withCode(report.notes.join(" "))),
    ],
  };
}
