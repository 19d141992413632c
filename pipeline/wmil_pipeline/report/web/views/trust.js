// How far the figures can be trusted: what has been checked, what has not, and how to check it.

const trustLink = () => link({ view: "trust" }, "Can I trust it?");
const command = (words) => code(`wmil ${words.replace("CONFIG", () => report.config_file)}`);

function nearness(aspect, times = 1) {
  const [size, unit] = [times * aspect.check.tolerance, unitOf(aspect)];
  return (
    { 0.5: `half a ${unit}`, 1: `one ${unit}` }[size] ?? `${Number(size.toPrecision(3))} ${unit}s`
  );
}

function checkSentence(aspect) {
  const { check, name } = aspect;
  if (!aspect.is_rated)
    return `Nobody rated ${name}, so its ratings and its ranking of items are unchecked.`;
  if (!check)
    return `The model learned from every review that rates ${name}, so none is left to check it on.`;
  const tried = `On ${counted(check.reviews, "review")} that the model did not learn from, `;
  if (aspect.is_label) {
    return (
      `${tried}it found ${whole(check.found)} of the ${whole(check.yeses)} that are a yes for ${name}, ` +
      `and raised ${counted(check.flagged - check.found, "false alarm")}, taking 50% likely as a yes.`
    );
  }
  return (
    `${tried}the predicted ${name} rating is within ${nearness(aspect)} of the reviewer's ` +
    `${percent(check.near)} of the time, and within ${nearness(aspect, 2)} ${percent(check.twice_as_far)}. ` +
    `Always guessing the average is within ${nearness(aspect)} ${percent(check.near_by_guessing)} of the time.`
  );
}

function checkedCard() {
  const checked = aspects.filter((aspect) => aspect.check);
  if (!checked.length) return null;
  const rated = checked.filter((aspect) => !aspect.is_label);
  const told = checked.filter(
    (aspect) => aspect.is_label || aspect === (primary.check ? primary : rated[0]),
  );
  const share = (title, field, own) => ({
    title,
    value: (aspect) => aspect.check[field],
    cell: (aspect) => percent(aspect.check[field]),
    ...own,
  });
  const isAlike = rated.every((aspect) => nearness(aspect) === nearness(rated[0]));
  const columns = rated.length > 1 && [
    subjectColumn("Aspect"),
    { title: "Reviews", value: (aspect) => aspect.check.reviews },
    !isAlike && { title: "Near means", isText: true, value: (aspect) => nearness(aspect) },
    share(isAlike ? `Within ${nearness(rated[0])}` : "Near", "near"),
    share(isAlike ? `Within ${nearness(rated[0], 2)}` : "Twice as far", "twice_as_far"),
    share("Guessing is as near", "near_by_guessing", { isOptional: true }),
  ];
  return card(
    "What has been checked",
    told.map((aspect) => element("p.verdict", checkSentence(aspect))),
    columns && table("checks", columns, rated),
    note(
      "Some of these reviews decided when training stopped, so new ones may fare slightly worse.",
    ),
  );
}

function uncheckedCard() {
  const names = (found) => listed(found.map((aspect) => strong(aspect.name)));
  const unrated = aspects.filter((aspect) => !aspect.is_rated);
  const untried = aspects.filter((aspect) => aspect.is_rated && !aspect.check);
  const point = (what, how) => element("li", element("p", what), note("To check it, ", how));
  const points = [
    unrated.length > 0 &&
      point(
        [
          "Nobody rated ",
          names(unrated),
          ". Those ratings come from the tone of the passages about them, so they and their rankings of items are unchecked.",
        ],
        [
          "have people rate them in a few hundred reviews, give each such column as the aspect's ",
          code("rating"),
          ", and run again.",
        ],
      ),
    untried.length > 0 &&
      point(
        ["No review is left to check ", names(untried), " on."],
        ["run ", command("evaluate CONFIG"), "."],
      ),
    aspects.length > 1 &&
      point(
        [
          strong("Which aspect a sentence is about"),
          " is learned from the text, and this report has not measured it.",
        ],
        report.has_sentence_labels
          ? ["run ", command("evaluate CONFIG"), ", which compares it with your labels."]
          : [
              "label some sentences with ",
              command("label CONFIG"),
              ", set ",
              code("segment.labels"),
              ", and run ",
              command("evaluate CONFIG"),
              ".",
            ],
      ),
    report.has_opinions &&
      point(
        [
          strong("Whether a passage praises or complains"),
          " has not been measured by this report. Single passages are often misread, and sarcasm is missed.",
        ],
        [
          "mark some sentences as negative, neutral or positive, and run ",
          command("evaluate CONFIG --polarity FILE"),
          ".",
        ],
      ),
    topics.length > 0 &&
      point(
        [
          strong("The topics and their costs."),
          " A topic misses some wordings and takes in some strays, which its interval does not cover. A cost goes with a complaint in the ratings, and is no proof of what mending it gains.",
        ],
        "read a topic's quotes, and compare the periods before and after you mend something.",
      ),
  ];
  return points.some(Boolean) && card("What has never been checked", element("ul.points", points));
}

function agreementCard() {
  const rows = primary.is_label ? [] : report.by_rating;
  const columns = [
    { title: "Reviewers gave", value: (row) => row.given },
    {
      title: "wmil predicts, on average",
      value: (row) => row.mean,
      cell: (row) => rating(row.mean, primary),
    },
    { title: "Reviews", value: (row) => row.reviews },
  ];
  return (
    rows.length > 1 && card("Predictions, by the rating given", table("agreement", columns, rows))
  );
}

function rejectsCard() {
  const { rejects } = report.model;
  const columns = [
    { title: "Reason", isText: true, value: ([reason]) => reason },
    { title: "Records", value: ([, records]) => records },
  ];
  return card(
    "Records that were left out",
    rejects.length
      ? [table("rejects", columns, rejects), note("They are in the table ", code("rejects"), ".")]
      : element("p", "None: every record was accepted."),
  );
}

function trainingCurve({ curve, best_round: best, training_reviews: count }) {
  const points = curve.map((value, x) => ({
    value,
    low: value,
    high: value,
    count,
    x,
    name: `Round ${x + 1}`,
  }));
  const description = "Root-mean-square error on the validation reviews, by round of training";
  const options = {
    description,
    write: (v) => v.toFixed(2),
    leastSpan: curve[0] / 5,
    bounds: [0, Infinity],
  };
  return (
    curve.length > 1 && [
      lineChart(points, options),
      note(`${description}. Round ${best} was kept.`),
    ]
  );
}

function modelCard() {
  const { model } = report;
  const settings = Object.entries(model.settings).map(([section, values]) =>
    note(code(`[${section}]`), ` ${values}`),
  );
  return card(
    "The model",
    element(
      "p",
      [code(model.model_id), ", of the kind ", code(model.kind), ", learned from "],
      `${counted(model.training_reviews, "review")}. `,
      model.batches > 1 &&
        `The report covers ${whole(model.batches)} batches, and a review that is in several counts once. `,
      model.has_other_models && [
        "Some batches were scored by other models, which can make a step in a trend. ",
        [command("run CONFIG --rescore"), " brings days up to date."],
      ],
    ),
    model.warnings.map((warning) => element("p.warning", withCode(warning))),
    element(
      "details",
      element("summary", "Its training and settings"),
      trainingCurve(model),
      settings,
    ),
  );
}

function trustView() {
  return {
    title: "Can I trust it?",
    subtitle:
      "Every figure here is read from the reviews' text by a model that learned from their ratings.",
    body: [checkedCard(), uncheckedCard(), beside(agreementCard(), rejectsCard()), modelCard()],
  };
}
