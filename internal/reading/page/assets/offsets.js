import { add, byId, colour, decode, selectById } from "./dom.js";
import { binarySteps, bytes, formats } from "./units.js";

/** @param {PlottedFile} file */
function accessesOf(file) {
  const view = decode(file.accesses);
  return Array.from({ length: view.byteLength / 20 }, (_, i) => {
    const signed = view.getFloat32(20 * i + 12, true);
    return {
      offset: view.getFloat64(20 * i, true),
      at: view.getFloat32(20 * i + 8, true),
      size: Math.abs(signed),
      op: signed < 0 ? "write" : "read",
      who: view.getInt32(20 * i + 16, true),
    };
  });
}

/**
 * Charts where in a chosen file each read and write fell.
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
      /** @type {Record<string, string>} */
      const colours = { read: colour("read"), write: colour("write") };
      const dot = 2.5 * uPlot.pxRatio;
      canvas.globalAlpha = 0.8;
      for (const { at, offset, size, op, who } of visible()) {
        const [top, bottom] = [plot.valToPos(offset + size, "y", true), plot.valToPos(offset, "y", true)];
        const height = Math.max(dot, bottom - top);
        // Hues a golden angle apart give neighbouring ranks very different colours.
        canvas.fillStyle = colouring.value === "op" ? colours[op] : `hsl(${(who * 137.5) % 360} 65% 45%)`;
        canvas.fillRect(plot.valToPos(at, "x", true) - dot / 2, (top + bottom - height) / 2, dot, height);
      }
    },
    describe(plot, left, top) {
      let nearest = "";
      let least = 20;
      for (const { at, offset, size, op, who } of visible()) {
        const beyond = Math.max(0, plot.valToPos(offset + size, "y") - top, top - plot.valToPos(offset, "y"));
        const distance = Math.hypot(plot.valToPos(at, "x") - left, beyond);
        if (distance >= least) continue;
        least = distance;
        nearest = `rank ${who} at ${zoom.time(at)}: ${op} of ${bytes(size)} at ${formats.count(offset)}`;
      }
      return nearest;
    },
  });

  function choose() {
    const file = files[choice.selectedIndex];
    accesses = accessesOf(file);
    const sample = accesses.length < file.seen ? `A sample of ${formats.count(accesses.length)} of ` : "";
    const late = file.late ? " The job has too many files to follow at once, so earlier ones may be missing." : "";
    byId("offsets-note").textContent = `${sample}${formats.count(file.seen)} reads and writes.${late}`;
    byId("offsets-key").hidden = colouring.value !== "op";
    refresh();
  }
  choice.addEventListener("change", choose);
  colouring.addEventListener("change", choose);
  choose();
}
