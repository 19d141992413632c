// What has been checked, and how it came out.
//
// A *check* has `hasPassed`, which is null if it was never made, a sentence on `what`, and for one
// that has not passed, `how` to go on.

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
    `Always guessing ${check.guess} is within ${nearness(aspect)} ${percent(check.near_by_guessing)} of the time.`
  );
}

/** Say how far the predictions for the lowest rating are from it. */
function extremesSentence() {
  const [lowest] = report.by_rating;
  return (
    lowest?.mean - lowest?.given > primary.check?.tolerance &&
    ` Reviews that gave ${lowest.given} are predicted at ${rating(lowest.mean, primary)} on average.`
  );
}

function aspectCheck(aspect) {
  const what = [checkSentence(aspect), aspect === primary && extremesSentence()];
  if (aspect.check) {
    const how = aspect.is_observed
      ? "The charts use the reviewers’ own ratings, so this bears only on figures marked as predicted."
      : ["Compare it with simpler models by ", command("evaluate CONFIG"), "."];
    return { hasPassed: aspect.check.has_passed, what, how };
  }
  const how = aspect.is_rated
    ? ["Run ", command("evaluate CONFIG"), "."]
    : [
        "Have people rate it in a few hundred reviews, and give that column as its ",
        code("rating"),
        ".",
      ];
  return { hasPassed: null, what, how };
}

function accuracySentence({ reviews: count, labelled, detected, precision, recall }) {
  const parts = [
    precision !== null &&
      `${percent(precision)} of the ${whole(detected)} that it is found in are right`,
    recall !== null && `it finds ${percent(recall)} of the ${whole(labelled)} that have it`,
  ];
  return `Among ${whole(count)} labelled reviews, weighted as they were drawn, ${parts.filter(Boolean).join(", and ")}. `;
}

function topicChecks() {
  const unchecked = topics.filter((topic) => !topic.check).length;
  const made = topics
    .filter((topic) => topic.check)
    .map((topic) => ({
      hasPassed: topic.check.has_passed,
      what: [quotedName(topic), ". ", accuracySentence(topic.check)],
      how: "Its overall share and cost allow for that, but not its trend or items. More labels teach it.",
    }));
  const lacking = {
    hasPassed: null,
    what: [
      strong(`${whole(unchecked)} of the ${counted(topics.length, "topic")}. `),
      "A topic misses some wordings and takes in some strays, so its share and cost can be well off.",
    ],
    how: ["Fill in the file of ", command("label CONFIG --topics"), ", which also corrects them."],
  };
  return [...made, unchecked > 0 && lacking];
}

function polarityCheck() {
  const { polarity } = report.model;
  const name = strong("Whether a passage praises or complains");
  return {
    hasPassed: polarity ? polarity.has_passed : null,
    what: polarity
      ? [
          name,
          ` has an F1 of ${percent(polarity.after)} on ${whole(polarity.sentences)} labelled sentences.`,
        ]
      : [name, ". Single passages are often misread, and sarcasm is missed."],
    how: [
      "Fill in the column polarity of ",
      command("label CONFIG"),
      ", and set ",
      code("segment.labels"),
      ".",
    ],
  };
}

const segmentCheck = () => ({
  hasPassed: null,
  what: [strong("Which aspect a sentence is about"), " has not been measured by this report."],
  how: [
    !report.has_sentence_labels && [
      [
        "Label some sentences with ",
        command("label CONFIG"),
        ", and set ",
        code("segment.labels"),
        ". ",
      ],
    ],
    ["Run ", command("evaluate CONFIG"), "."],
  ],
});

const changesCheck = () => ({
  hasPassed: null,
  what: [
    strong("The changes"),
    " have not been set beside what you know happened. Each is unlikely to be chance, but may " +
      "come from who reviews, or from a topic that takes in something else.",
  ],
  how: "Read a change’s quotes, and look for a release or an event near its date.",
});

function allChecks() {
  const failed = (what, how) => ({ hasPassed: false, what, how });
  const { warnings, damaged_batches: damaged } = report.model;
  return [
    ...scoredAspects.map(aspectCheck),
    ...topicChecks(),
    report.has_opinions && polarityCheck(),
    aspects.length > 1 && segmentCheck(),
    topics.length > 0 && report.are_changes_tested && changesCheck(),
    ...warnings.map((warning) => failed(withCode(warning))),
    damaged > 0 &&
      failed(`Damaged batches are left out: ${whole(damaged)}.`, command("run CONFIG")),
  ].filter(Boolean);
}
