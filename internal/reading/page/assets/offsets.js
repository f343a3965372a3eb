import { add, byId, decode, selectById } from "./dom.js";
import { colour } from "./theme.js";
import { binarySteps, bytes, counted, formats } from "./units.js";

/** In the order of offsets.go. A mapping is pale, because it covers the page faults in it. */
const accessKinds = [
  { name: "read", hue: "read", alpha: 0.8 },
  { name: "write", hue: "write", alpha: 0.8 },
  { name: "page fault", hue: "fault", alpha: 0.8 },
  { name: "mapping", hue: "mapped", alpha: 0.4 },
];
const mostKeys = 48;
const wordList = new Intl.ListFormat("en-GB");

/** @param {PlottedFile} file */
function accessesOf(file) {
  const view = decode(file.accesses);
  return Array.from({ length: view.byteLength / 21 }, (_, i) => ({
    offset: view.getFloat64(21 * i, true),
    at: view.getFloat32(21 * i + 8, true),
    size: view.getFloat32(21 * i + 12, true),
    who: view.getInt32(21 * i + 16, true),
    kind: accessKinds[view.getUint8(21 * i + 20)],
  }));
}

/** @param {number} who */
function nameOf(who) {
  return who < 0 ? `task ${-1 - who}` : `rank ${who}`;
}

/**
 * Hues a golden angle apart give neighbouring ranks very different colours.
 * @param {number} who
 */
function colourOf(who) {
  return `hsl(${(210 + who * 137.5) % 360} 65% ${Math.abs(who) % 2 ? 56 : 44}%)`;
}

/**
 * @param {[string, string][]} keys each name with its colour
 */
function showKey(keys) {
  const holder = byId("offsets-key");
  holder.replaceChildren();
  for (const [name, shown] of keys.slice(0, mostKeys))
    add(holder, "span", name, "key").style.setProperty("--colour", shown);
  if (keys.length > mostKeys)
    add(holder, "span", `and ${formats.count(keys.length - mostKeys)} more; point at a dot`, "note");
}

/**
 * Charts where in a chosen file each access fell.
 * @param {import("./zoom.js").Zoom} zoom
 * @param {PlottedFile[]} files
 */
export function showOffsets(zoom, files) {
  const [choice, colouring] = [selectById("offsets-file"), selectById("offsets-colour")];
  for (const file of files) add(choice, "option", file.path);
  let accesses = accessesOf(files[0]);
  const visible = () => accesses.filter(({ at }) => zoom.from <= at && at <= zoom.to);

  const refresh = zoom.chart("offsets", {
    height: 280,
    yScale: {
      range() {
        const shown = visible();
        if (shown.length === 0) return [0, 1];
        return [Math.min(...shown.map((a) => a.offset)), Math.max(...shown.map((a) => a.offset + a.size))];
      },
    },
    yAxis: {
      incrs: binarySteps,
      values: (_plot, ticks, _axis, _space, step) =>
        ticks.map((tick) => (tick / step < 100 ? bytes(tick) : formats.count(tick))),
    },
    draw(plot, canvas) {
      const colours = new Map(accessKinds.map((kind) => [kind, colour(kind.hue)]));
      const dot = 2.5 * uPlot.pxRatio;
      for (const { at, offset, size, kind, who } of visible()) {
        const [top, bottom] = [plot.valToPos(offset + size, "y", true), plot.valToPos(offset, "y", true)];
        const height = Math.max(dot, bottom - top);
        canvas.globalAlpha = kind.alpha;
        canvas.fillStyle = colouring.value === "op" ? (colours.get(kind) ?? "") : colourOf(who);
        canvas.fillRect(plot.valToPos(at, "x", true) - dot / 2, (top + bottom - height) / 2, dot, height);
      }
      canvas.globalAlpha = 1;
      zoom.drawGaps(plot, canvas);
    },
    describe(plot, left, top) {
      let nearest = "";
      let least = 20;
      for (const { at, offset, size, kind, who } of visible()) {
        const beyond = Math.max(0, plot.valToPos(offset + size, "y") - top, top - plot.valToPos(offset, "y"));
        const distance = Math.hypot(plot.valToPos(at, "x") - left, beyond);
        if (distance >= least) continue;
        least = distance;
        nearest = `${nameOf(who)} at ${zoom.time(at)}: ${kind.name} of ${bytes(size)} at ${formats.count(offset)}`;
      }
      return nearest;
    },
  });

  function choose() {
    const file = files[choice.selectedIndex];
    accesses = accessesOf(file);
    const seen = file.counts.reduce((a, b) => a + b, 0);
    const sample = accesses.length < seen ? `A sample of ${formats.count(accesses.length)} from ` : "";
    const counts = accessKinds.flatMap(({ name }, i) => (file.counts[i] ? counted(file.counts[i], name) : []));
    const late = file.late ? " The job has too many files to follow at once, so earlier accesses may be missing." : "";
    byId("offsets-note").textContent = `${sample}${wordList.format(counts)}.${late}`;
    const owners = [...new Set(accesses.map(({ who }) => who))].sort((a, b) => Math.abs(a + 0.5) - Math.abs(b + 0.5));
    showKey(
      colouring.value === "op"
        ? accessKinds.filter((_, i) => file.counts[i]).map(({ name, hue }) => [name, colour(hue)])
        : owners.map((who) => [nameOf(who), colourOf(who)]),
    );
    refresh();
  }
  choice.addEventListener("change", choose);
  colouring.addEventListener("change", choose);
  choose();
}
