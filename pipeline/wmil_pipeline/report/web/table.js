// Tables that can be sorted, grow on demand, and be saved as CSV.
//
// A column has a `title` and a function `value` of a row, by which it is sorted and exported. It may
// also have:
//   cell        draws the row, where the value is not shown as it is
//   isText      it is aligned left, and sorted from A at first
//   isOptional  a narrow screen leaves it out
//   isUnsure    tells the rows that have too few reviews, which are sorted last in either direction
//   exported    further columns that only the CSV has, as functions by title

const PAGE_ROWS = 25;
const alphabet = new Intl.Collator(undefined, { numeric: true, sensitivity: "base" });

/** Text that a spreadsheet would run as a formula gets a leading apostrophe. */
function csvCell(value) {
  if (typeof value === "number") return String(Number(value.toPrecision(10)));
  const text = String(value ?? "").replace(/^(?=\s*[=+\-@]|[\t\r])/, "'");
  return `"${text.replaceAll('"', '""')}"`;
}

function save(download, type, text) {
  element("a", { href: URL.createObjectURL(new Blob([text], { type })), download }).click();
}

function saveCsv(name, columns, rows) {
  const fields = columns.flatMap((c) => [[c.title, c.value], ...Object.entries(c.exported ?? {})]);
  const lines = [fields.map(([title]) => title), ...rows.map((r) => fields.map(([, of]) => of(r)))];
  const text = lines.map((cells) => `${cells.map(csvCell).join(",")}\r\n`).join("");
  // The byte-order mark tells Excel that this is UTF-8.
  save(`${name}.csv`, "text/csv", `\ufeff${text}`);
}

function sortedBy(column, isAscending, rows) {
  const compare = column.isText ? alphabet.compare : (a, b) => a - b;
  const keyed = rows.map((row) => {
    const value = column.value(row) ?? null;
    return { row, value, tier: value === null ? 2 : Number(column.isUnsure?.(row) ?? 0) };
  });
  keyed.sort((a, b) => a.tier - b.tier || (isAscending ? 1 : -1) * compare(a.value, b.value));
  return keyed.map(({ row }) => row);
}

function cellClasses({ isText, isOptional }) {
  return `${isText ? ".text" : ""}${isOptional ? ".optional" : ""}`;
}

function tableRow(columns, row) {
  const cells = columns.map((column) => {
    const value = column.value(row) ?? null;
    const plain = () => (column.isText ? theirs(value) : whole(value));
    const content = value === null ? NOTHING : (column.cell ?? plain)(row);
    return element(`td${cellClasses(column)}${column.isUnsure?.(row) ? ".unsure" : ""}`, content);
  });
  return element("tr", cells);
}

/** Draw a table. `name` names its CSV file, and its order and length in the page's address. */
function table(name, allColumns, rows, firstRows = PAGE_ROWS) {
  const columns = allColumns.filter(Boolean);
  const [body, more] = [element("tbody"), element("span")];
  let [sorted, shown] = [rows, Number(currentAddress()[`rows-${name}`]) || firstRows];

  function draw() {
    refill(
      body,
      sorted.slice(0, shown).map((row) => tableRow(columns, row)),
    );
    const grow = () => {
      const first = shown;
      shown += 4 * PAGE_ROWS;
      remember({ [`rows-${name}`]: shown });
      draw();
      Object.assign(body.children[first], { tabIndex: -1 }).focus();
    };
    const state = `${whole(shown)} of ${whole(rows.length)} rows `;
    refill(more, shown < rows.length && [state, element("button", { click: grow }, "Show more")]);
  }

  /** `order` is a column's title, after a minus sign if the highest come first. */
  function sort(order = "") {
    const isAscending = !order.startsWith("-");
    const by = columns.find((column) => column.title === order.slice(isAscending ? 0 : 1));
    sorted = by ? sortedBy(by, isAscending, rows) : rows;
    heads.forEach((head, at) => {
      head.ariaSort = columns[at] === by ? (isAscending ? "ascending" : "descending") : null;
    });
    draw();
  }

  const heads = columns.map((column) => {
    const click = () => {
      const isAscending = head.ariaSort ? head.ariaSort === "descending" : column.isText;
      const order = `${isAscending ? "" : "-"}${column.title}`;
      remember({ [`sort-${name}`]: order });
      sort(order);
    };
    const button = element("button", { click }, theirs(column.title));
    const head = element(`th${cellClasses(column)}`, { scope: "col" }, button);
    return head;
  });
  sort(currentAddress()[`sort-${name}`]);
  const saving = element("button", { click: () => saveCsv(name, columns, sorted) }, "Export CSV");
  return element(
    "div.table",
    { "data-name": name },
    element(
      "div.scrolls",
      { tabindex: 0, role: "region", "aria-label": name },
      element("table", element("thead", element("tr", heads)), body),
    ),
    element("div.tools", more, saving),
  );
}
