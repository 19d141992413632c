// Keep what is shown in the page's address, so that a view can be linked to and reloaded.

const currentAddress = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));

function hashOf(address) {
  const given = Object.entries(address).filter(([, value]) => value !== null && value !== "");
  return `#${new URLSearchParams(given)}`;
}

/** Note a change within the view, such as its order, without adding a step to the history. */
function remember(changes) {
  history.replaceState(history.state, "", hashOf({ ...currentAddress(), ...changes }));
}

const link = (address, ...contents) => element("a", { href: hashOf(address) }, contents);

/** One item's report has no views of subjects, so there the name is plain. */
function subjectLink(subject, name = subject.name) {
  const view = subject.is_topic ? "topic" : "aspect";
  return report.is_one_item ? theirs(name) : link({ view, id: subject.id }, theirs(name));
}

const quotedName = (subject) => ["“", strong(subjectLink(subject, capitalised(subject.name))), "”"];

/** An item that the page has no room for has a view too, which says how to get its report. */
const itemLink = ({ id, name }, longest = 60) =>
  link({ view: "item", id }, theirs(clipped(name, longest)));
