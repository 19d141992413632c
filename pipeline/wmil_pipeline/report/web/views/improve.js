// Change a topic, and download all the changes for the next run.

function improveCard(topic) {
  const own = topicEdits.get(topic.id) ?? {};
  const others = topics.filter((other) => other !== topic).map((other) => [other.id, other.name]);
  const rename = ({ target }) => editTopic(topic, { name: target.value.trim() });
  const hide = ({ target }) => editTopic(topic, { hide: target.checked });
  const name = { type: "text", value: own.name, placeholder: topic.name, dir: "auto" };
  return element(
    "section.card.editing",
    element("h2", "Improve it"),
    element(
      "div.choosers",
      element(
        "label.chooser",
        element("span", "Rename"),
        element("input", name, { input: rename }),
      ),
      chooser("Merge into", [["", "No other topic"], ...others], own.into ?? "", (into) =>
        editTopic(topic, { into }),
      ),
      element(
        "label.chooser",
        element("input", { type: "checkbox", checked: own.hide ? "" : null, change: hide }),
        element("span", "Hide"),
      ),
    ),
    note(
      "Mark quotes above as right or wrong, too. The figures change with the next run: ",
      link({ view: "improve" }, "download your changes"),
      ".",
    ),
  );
}

function improveView() {
  const [settings, labels] = [editedSettings(), editedLabels()];
  const columns = [
    { title: "review_id", value: (row) => row.review },
    { title: "topics", value: (row) => row.topics },
  ];
  const forget = () => {
    topicEdits.clear();
    verdicts.clear();
    saveEdits();
    showView();
  };
  const saveSettings = () => save("topics.toml", "text/plain", settings);
  return {
    title: "Your changes",
    subtitle: "They stay in this browser, and take effect when they are given to the next run.",
    body: [
      !settings && !labels.length && element("p", "None yet. Open a topic to change it."),
      settings &&
        card(
          "Settings",
          element("pre", settings),
          element("button", { click: saveSettings }, "Download topics.toml"),
          note(
            "Paste it into ",
            code(report.config_file),
            ", in place of any blocks of these ids.",
          ),
        ),
      labels.length &&
        card(
          "Labels",
          element("p", `You have marked quotes of ${counted(labels.length, "review")}.`),
          element(
            "button",
            { click: () => saveCsv("labels", columns, labels) },
            "Download labels.csv",
          ),
          note(
            ["Name it as ", code("labels"), " under ", code("[codebook]"), " in the settings, or "],
            "put it in the folder that is named there. It teaches the next model.",
          ),
        ),
      (settings || labels.length) && element("button", { click: forget }, "Discard them all"),
    ],
  };
}
