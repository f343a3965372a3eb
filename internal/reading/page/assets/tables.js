import { add } from "./dom.js";
import { formats } from "./units.js";

const firstRows = 12;
const collator = new Intl.Collator("en", { numeric: true });

/**
 * @param {Cell} a
 * @param {Cell} b
 */
function compareCells(a, b) {
  if (typeof a === "string" || typeof b === "string") return collator.compare(String(a ?? ""), String(b ?? ""));
  return (a ?? -1) - (b ?? -1);
}

/**
 * @param {HTMLElement} parent
 * @param {Table} table
 */
export function showTable(parent, { id, title, note, columns, rows }) {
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
  filter.hidden = rows.length <= firstRows;
  if (note) add(section, "p", note, "note");
  const table = add(add(section, "div", "", "scroll"), "table");
  const head = add(add(table, "thead"), "tr");
  const body = add(table, "tbody");
  const more = add(section, "button", "", "more");
  let all = false;

  function fill() {
    const wanted = filter.value.toLowerCase();
    const matches = rows.filter((row) => row.some((c) => typeof c === "string" && c.toLowerCase().includes(wanted)));
    const chosen = wanted ? matches : rows;
    const shown = columns.map((column) => column.view === "" || column.view === view);
    for (const tab of tabs.children) tab.ariaPressed = String(tab.textContent === view);
    for (const [i, heading] of [...head.children].entries()) heading.toggleAttribute("hidden", !shown[i]);
    body.replaceChildren();
    for (const row of all ? chosen : chosen.slice(0, firstRows)) {
      const line = add(body, "tr");
      row.forEach((value, i) => {
        if (!shown[i]) return;
        const { unit } = columns[i];
        const cell = add(line, "td", "", value ? unit : `${unit} nothing`);
        add(cell, "div", typeof value === "number" ? formats[unit](value) : (value ?? "–"));
        if (value && (unit === "bytes" || unit === "time")) {
          cell.title = `${value.toLocaleString("en")} ${unit === "time" ? "ns" : "B"}`;
        }
      });
    }
    more.hidden = chosen.length <= firstRows;
    more.textContent = all ? "Show fewer" : `Show all ${formats.count(chosen.length)}`;
  }

  columns.forEach(({ name, unit }, i) => {
    const heading = add(head, "th", "", unit);
    add(heading, "button", name).addEventListener("click", () => {
      const words = unit === "text" || unit === "path";
      const ascending = heading.ariaSort ? heading.ariaSort === "descending" : words;
      for (const other of head.children) other.ariaSort = null;
      heading.ariaSort = ascending ? "ascending" : "descending";
      rows.sort((a, b) => compareCells(a[i], b[i]) * (ascending ? 1 : -1));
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
