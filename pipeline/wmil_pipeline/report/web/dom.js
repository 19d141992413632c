// Make elements. Strings always become text and never markup, so a review cannot run anything.

function filled(node, classes, contents) {
  node.classList.add(...classes);
  for (const content of contents.flat(Infinity)) {
    if (content?.constructor === Object) {
      for (const [name, value] of Object.entries(content)) {
        if (typeof value === "function") node.addEventListener(name, value);
        else if (value !== null && value !== undefined) node.setAttribute(name, value);
      }
    } else if (content) {
      node.append(content);
    }
  }
  return node;
}

/** Make an element such as "p.soft" from text, elements, and objects of attributes or listeners. */
function element(name, ...contents) {
  const [tag, ...classes] = name.split(".");
  return filled(document.createElement(tag), classes, contents);
}

function shape(name, ...contents) {
  const [tag, ...classes] = name.split(".");
  return filled(document.createElementNS("http://www.w3.org/2000/svg", tag), classes, contents);
}

function refill(node, ...contents) {
  node.replaceChildren();
  return filled(node, [], contents);
}

/** Set the users' own words apart, so that right-to-left ones do not reorder their sentence. */
const theirs = (text) => element("bdi", text);
const strong = (...contents) => element("strong", contents);
const code = (text) => element("code", theirs(text));
const note = (...contents) => element("p.soft", contents);
const card = (title, ...contents) => element("section.card", element("h2", title), contents);

/** Put cards side by side where the screen is wide enough. */
const beside = (...cards) => element("div.beside", cards);

/** Make a labelled list to choose from. Each option is a value and its text. */
function chooser(label, options, chosen, onChange) {
  const select = element(
    "select",
    { change: () => onChange(select.value), "aria-label": label },
    options.map(([value, text]) => element("option", { value }, text)),
  );
  select.value = chosen;
  return element("label.chooser", element("span", label), select);
}
