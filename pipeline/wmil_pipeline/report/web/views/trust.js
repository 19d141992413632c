// How far the figures can be trusted: a plain answer, the checks, and the model.

function plainAnswer(checks) {
  const failed = checks.filter((check) => check.hasPassed === false).length;
  const right = topics.filter((topic) => topic.check?.has_passed).length;
  const isBlind = !topics.some((topic) => topic.check);
  return element(
    "section.card.lead",
    element(
      "p",
      strong(checks.every((check) => check.hasPassed) ? "Yes. " : "In part. "),
      primary.is_observed
        ? "The ratings, their trends and the quotes are the reviewers’ own. "
        : `The quotes are the reviewers’ own${hasRatings ? ", but the ratings are predicted from the text" : ""}. `,
      topics.length > 0 &&
        (isBlind
          ? "Nobody has checked the topics, so take their shares and costs as rough, and read the quotes before you act. "
          : `Labels show ${whole(right)} of the ${counted(topics.length, "topic")} to be mostly right; take the others as rough. `),
      failed > 0 && `${counted(failed, "check")} failed.`,
    ),
  );
}

function checksCard(title, checks, hasPassed) {
  const points = checks
    .filter((check) => check.hasPassed === hasPassed)
    .map(({ what, how }) => element("li", element("p", what), how && !hasPassed && note(how)));
  return points.length > 0 && card(title, element("ul.points", points));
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
    rows.length > 1 &&
    card(
      "Predictions, by the rating given",
      table("agreement", columns, rows),
      note(
        "Some of these reviews decided when training stopped, so new ones may fare slightly worse.",
      ),
    )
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
    element(
      "details",
      element("summary", "Its training and settings"),
      trainingCurve(model),
      settings,
    ),
  );
}

function trustView() {
  const checks = allChecks();
  return {
    title: "Can I trust it?",
    subtitle: `A model has read the reviews’ text${hasRatings ? ", after learning from their ratings" : ""}.`,
    body: [
      plainAnswer(checks),
      checksCard("What passed", checks, true),
      checksCard("What failed", checks, false),
      checksCard("What was never checked", checks, null),
      beside(agreementCard(), rejectsCard()),
      modelCard(),
    ],
  };
}
