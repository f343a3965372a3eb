import { add } from "./dom.js";
import { counted, formats } from "./units.js";

const firstRows = 12;
const collator = new Intl.Collator("en", { numeric: true });

/**
 * @param {Cell} a
 * @param {Cell} b
 */
function compareCells(a, b) {
  if (typeof a === "string" || typeof b === "string") return collator.compare(String(a ?? ""), String(b ?? ""));
  const [x, y] = [a, b].map((cell) => (Array.isArray(cell) ? cell[0] : cell) ?? -1);
  return x - y;
}

/**
 * @param {HTMLElement} parent
 * @param {Table} table
 */
export function showTable(parent, { id, title, note, leftOut, columns, rows, routine: places }) {
  const routine = new Set(places?.map((i) => rows[i]));
  const section = add(parent, "section");
  section.id = id;
  const bar = add(section, "div", "", "bar");
  add(bar, "h2", title);
  const views = [...new Set(columns.map(({ view }) => view))].filter(Boolean);
  let view = views[0];
  const tabs = add(bar, "div", "", "tabs");
  for (const name of views.length > 1 ? views : []) {
    add(tabs, "button", name).addEventListener("click", () => {
      view = name;
      fill();
    });
  }
  const filter = add(bar, "input");
  Object.assign(filter, { type: "search", placeholder: "Filter", ariaLabel: `Filter ${title}` });
  filter.hidden = rows.length <= firstRows && leftOut === 0;
  if (note) add(section, "p", note, "note");
  const table = add(add(section, "div", "", "scroll"), "table");
  const head = add(add(table, "thead"), "tr");
  const body = add(table, "tbody");
  const matched = add(section, "p", "", "matched");
  matched.role = "status";
  const more = add(section, "button", "", "more");
  const printed = add(section, "p", "", "note printed");
  let all = false;

  let sorted = false;

  /** @param {number} matches */
  function describeMatches(matches) {
    const among = `${leftOut ? "the page's " : ""}${counted(rows.length, "row")}`;
    const unsearched = leftOut
      ? ` The search cannot see the ${counted(leftOut, "row")} left out; narrow the report with a filter such as --path.`
      : "";
    return `${matches ? counted(matches, "result") : "Nothing matches"} in ${among}.${unsearched}`;
  }

  function fill() {
    const wanted = filter.value.trim().toLowerCase();
    const shown = columns.map((column) => column.view === "" || column.view === view);
    const chosen = rows.filter(
      (row) =>
        !wanted || row.some((cell, i) => shown[i] && typeof cell === "string" && cell.toLowerCase().includes(wanted)),
    );
    // Routine rows stay out of the first rows until the reader sorts, searches or asks for all.
    const own = wanted || sorted ? chosen : chosen.filter((row) => !routine.has(row));
    const first = own.slice(0, firstRows);
    matched.textContent = wanted ? describeMatches(chosen.length) : "";
    if (!wanted && !all && first.length === 0) matched.textContent = "All of these belong to start-up.";
    printed.textContent =
      all || first.length === chosen.length ? "" : `${first.length} of ${counted(chosen.length, "row")}.`;
    for (const tab of tabs.children) tab.ariaPressed = String(tab.textContent === view);
    for (const [i, heading] of [...head.children].entries()) heading.toggleAttribute("hidden", !shown[i]);
    body.replaceChildren();
    for (const row of all ? chosen : first) {
      const line = add(body, "tr", "", routine.has(row) ? "routine" : "");
      row.forEach((held, i) => {
        if (!shown[i]) return;
        const { unit } = columns[i];
        const [value, sign] = Array.isArray(held) ? held : [held, ""];
        const cell = add(line, "td", "", value ? unit : `${unit} nothing`);
        add(cell, "div", typeof value === "number" ? sign + formats[unit](value) : (value ?? (sign || "–")));
        if (value && (unit === "bytes" || unit === "time")) {
          cell.title = `${value.toLocaleString("en")} ${unit === "time" ? "ns" : "B"}`;
        }
      });
    }
    more.hidden = chosen.length === first.length;
    more.textContent = all ? "Show fewer" : `Show all ${formats.count(chosen.length)}`;
  }

  columns.forEach(({ name, unit }, i) => {
    const heading = add(head, "th", "", unit);
    add(heading, "button", name).addEventListener("click", () => {
      const words = unit === "text" || unit === "path";
      const ascending = heading.ariaSort ? heading.ariaSort === "descending" : words;
      for (const other of head.children) other.ariaSort = null;
      heading.ariaSort = ascending ? "ascending" : "descending";
      sorted = true;
      // What is not known comes last in both directions.
      rows.sort(
        (a, b) => Number(a[i] === null) - Number(b[i] === null) || compareCells(a[i], b[i]) * (ascending ? 1 : -1),
      );
      fill();
    });
  });
  filter.addEventListener("input", fill);
  more.addEventListener("click", () => {
    all = !all;
    fill();
  });
  fill();
}
