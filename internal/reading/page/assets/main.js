import { add, byId } from "./dom.js";
import { showHeat } from "./heat.js";
import { showHistogram } from "./histograms.js";
import { showOffsets } from "./offsets.js";
import { showRates } from "./rates.js";
import { showTable } from "./tables.js";
import { Zoom } from "./zoom.js";

/** @param {Timeline} timeline */
function showTimeline(timeline) {
  const zoom = new Zoom(timeline);
  showHeat(zoom, timeline.heat);
  showRates(zoom, "bandwidth", "bandwidth", [
    ["read", timeline.read],
    ["write", timeline.written],
    ["mapped", timeline.pagedIn],
  ]);
  const kinds = ["read", "write", "metadata", "sync", "mapped"];
  showRates(
    zoom,
    "calls",
    "rate",
    kinds.map((kind, i) => [kind, timeline.calls[i]]),
  );
  if (timeline.files.length > 0) showOffsets(zoom, timeline.files);
  zoom.reset();
}

/** @type {Report} */
const report = JSON.parse(byId("data").textContent ?? "");
if (report.timeline) showTimeline(report.timeline);
for (const histogram of report.histograms) showHistogram(byId("histograms"), histogram);
for (const table of report.tables) {
  showTable(byId("tables"), table);
  add(byId("contents"), "a", table.title).href = `#${table.id}`;
}
document.body.dataset.ready = "true";
