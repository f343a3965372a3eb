import { byId, decode, selectById } from "./dom.js";
import { duration, formats } from "./units.js";

/** The heat map's colours, from low to high. page.css has the same ones for the legend. */
const ramp = [
  [253, 240, 196],
  [250, 186, 96],
  [226, 96, 62],
  [150, 36, 92],
  [52, 16, 84],
];

/** @param {number} share from 0 to 1 */
function shade(share) {
  const at = share * (ramp.length - 1);
  const i = Math.min(Math.floor(at), ramp.length - 2);
  return `rgb(${ramp[i].map((low, c) => Math.round(low + (ramp[i + 1][c] - low) * (at - i))).join()})`;
}

/** @param {string} base64 the upper halves of float32s */
function unpack(base64) {
  const halves = decode(base64);
  const words = Uint32Array.from({ length: halves.byteLength / 2 }, (_, i) => halves.getUint16(2 * i, true) << 16);
  return new Float32Array(words.buffer);
}

/**
 * @param {import("./zoom.js").Zoom} zoom
 * @param {Heat} heat
 */
export function showHeat(zoom, heat) {
  const rows = heat.labels.length;
  const [read, written] = [unpack(heat.read), unpack(heat.written)];
  /** @type {Record<string, [Float32Array, (perSecond: number) => string]>} */
  const measures = {
    time: [unpack(heat.time), (ns) => `${duration(ns)}/s`],
    bytes: [read.map((n, i) => n + written[i]), formats.bandwidth],
    read: [read, formats.bandwidth],
    written: [written, formats.bandwidth],
    calls: [unpack(heat.calls), formats.rate],
  };
  const choice = selectById("heat-measure");
  byId("heat-grouped").hidden = !heat.grouped;

  /**
   * @param {number} row
   * @param {number} group
   * @param {{size: number, seconds: number}} groups
   */
  function rate(row, group, { size, seconds }) {
    const start = row * heat.columns + group * size;
    return measures[choice.value][0].subarray(start, start + size).reduce((a, b) => a + b, 0) / seconds;
  }

  const height = Math.min(Math.max(rows * 18, 54), rows > 160 ? 512 : 320);
  const every = Math.ceil((rows * 16) / height);
  const refresh = zoom.chart("heat", {
    height: height + 48,
    yScale: { range: [0, rows], dir: -1 },
    yAxis: {
      grid: { show: false },
      splits: () => heat.labels.map((_, row) => row + 0.5).filter((_, row) => row % every === 0),
      values: (_plot, ticks) => ticks.map((tick) => heat.labels[Math.floor(tick)].split(" – ")[0]),
    },
    draw(plot, canvas) {
      const groups = zoom.groups(heat.columns);
      const cells = heat.labels.map((_, row) =>
        Array.from({ length: groups.count }, (_, i) => rate(row, groups.first + i, groups)),
      );
      const most = Math.max(...cells.map((row) => Math.max(...row)));
      byId("heat-most").textContent = measures[choice.value][1](most);
      const x = (/** @type {number} */ i) => Math.round(plot.valToPos((groups.first + i) * groups.seconds, "x", true));
      const y = (/** @type {number} */ row) => Math.round(plot.valToPos(row, "y", true));
      const gap = height / rows >= 8 ? 1 : 0;
      cells.forEach((values, row) => {
        values.forEach((value, i) => {
          if (value <= 0) return;
          // The square root keeps light activity visible beside a burst.
          canvas.fillStyle = shade(Math.sqrt(value / most));
          canvas.fillRect(x(i), y(row), x(i + 1) - x(i), y(row + 1) - y(row) - gap);
        });
      });
    },
    describe(plot, left, top) {
      const groups = zoom.groups(heat.columns);
      const row = Math.max(0, Math.min(rows - 1, Math.floor(plot.posToVal(top, "y"))));
      const at = plot.posToVal(left, "x");
      const group = Math.min(Math.floor(at / groups.seconds), groups.first + groups.count - 1);
      return `${heat.labels[row]} at ${zoom.time(at)}: ${measures[choice.value][1](rate(row, group, groups))}`;
    },
  });
  choice.addEventListener("change", refresh);
}
