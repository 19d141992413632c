// What a reader has changed about the topics. It stays in the browser until it is downloaded.

const EDITS_KEY = `wmil ${report.model.model_id}`;

/** Use the browser's storage if it lets the page, which it need not. */
function withStorage(use) {
  try {
    return use(localStorage);
  } catch {
    return null;
  }
}

const savedEdits = withStorage((storage) => JSON.parse(storage.getItem(EDITS_KEY))) ?? {};
/** By topic's id: its new `name`, the id that it is merged `into`, and whether to `hide` it. */
const topicEdits = new Map(savedEdits.topics);
/** By the JSON of a review's id and a topic's: whether the review is about the topic. */
const verdicts = new Map(savedEdits.verdicts);

function saveEdits() {
  const saved = JSON.stringify({ topics: [...topicEdits], verdicts: [...verdicts] });
  withStorage((storage) => storage.setItem(EDITS_KEY, saved));
}

function editTopic(topic, changes) {
  const given = Object.entries({ ...topicEdits.get(topic.id), ...changes }).filter(([, v]) => v);
  if (given.length) topicEdits.set(topic.id, Object.fromEntries(given));
  else topicEdits.delete(topic.id);
  saveEdits();
}

/** Make the buttons that say whether a quote is about its topic. */
function verdictButtons({ review, subject }) {
  const key = JSON.stringify([review.id, subjects[subject].id]);
  const buttons = [true, false].map((isRight) => {
    const click = () => {
      if (verdicts.get(key) === isRight) verdicts.delete(key);
      else verdicts.set(key, isRight);
      saveEdits();
      show();
    };
    return element("button", { click }, isRight ? "Right" : "Wrong");
  });
  const show = () =>
    buttons.forEach((button, at) => button.setAttribute("aria-pressed", verdicts.get(key) === !at));
  show();
  return element(
    "span.verdicts",
    { role: "group", "aria-label": "Is it about the topic?" },
    buttons,
  );
}

/** Follow merges to the topic that stays. Topics that are merged in a circle stay as they are. */
function mergedInto(id) {
  const path = [id];
  while (topicEdits.get(path.at(-1))?.into) {
    const next = topicEdits.get(path.at(-1)).into;
    if (path.includes(next)) return path.indexOf(next) ? next : id;
    path.push(next);
  }
  return path.at(-1);
}

/** Write the whole block of each topic that has changed. JSON's values are TOML's too. */
function editedSettings() {
  const blocks = new Map();
  const blockOf = (id) => blocks.get(id) ?? blocks.set(id, { ...topicCalled(id).settings }).get(id);
  for (const [id, { name, hide }] of [...topicEdits].filter(([id]) => topicCalled(id))) {
    const [block, into] = [blockOf(id), mergedInto(id)];
    Object.assign(block, name && { name }, hide && { hide });
    if (into === id || !topicCalled(into)) continue;
    blockOf(into).merge = [...(blockOf(into).merge ?? []), id, ...(block.merge ?? [])];
    delete block.merge;
  }
  const toml = (value) => JSON.stringify(value).replaceAll("\x7f", "\\u007f");
  const written = [...blocks].map(([id, block]) => [
    `[topics.${/^[a-z0-9_]+$/.test(id) ? id : toml(id)}]\n`,
    ...Object.entries(block).map(([key, value]) => `${key} = ${toml(value)}\n`),
  ]);
  return written.map((lines) => lines.join("")).join("\n");
}

/** List the labels. The `?` says that a review was not read for any other topic. */
function editedLabels() {
  const rows = [...verdicts].map(([key, isRight]) => [...JSON.parse(key), isRight]);
  return [...Map.groupBy(rows, ([review]) => review)].map(([review, own]) => ({
    review,
    topics: [...own.map(([, topic, isRight]) => (isRight ? topic : `not:${topic}`)), "?"].join(" "),
  }));
}
