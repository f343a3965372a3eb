import { hatching } from "./chart.js";
import { byId, decode, selectById } from "./dom.js";
import { colour } from "./theme.js";
import { formats } from "./units.js";

/** Returns the heat map's colours from low to high, each as red, green and blue. */
function heatRamp() {
  return [0, 1, 2, 3, 4].map((i) => {
    const hex = colour(`heat-${i}`).trim();
    return [1, 3, 5].map((at) => Number.parseInt(hex.slice(at, at + 2), 16));
  });
}

/**
 * @param {number[][]} ramp
 * @param {number} share from 0 to 1
 */
function shade(ramp, share) {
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
  const [read, written, calls] = [heat.read, heat.written, heat.calls].map(unpack);
  /** @type {Record<string, [Float32Array, (perSecond: number) => string]>} */
  const measures = {
    time: [unpack(heat.time), (ns) => `${formats.share(ns / 1e9)} of the time`],
    bytes: [read.map((n, i) => n + written[i]), formats.bandwidth],
    read: [read, formats.bandwidth],
    written: [written, formats.bandwidth],
    calls: [calls.map((n) => Math.max(n, 0)), formats.rate],
  };
  const choice = selectById("heat-measure");
  byId("heat-grouped").hidden = !heat.grouped;

  /**
   * Returns a cell's value, or -1 if it has no events and some may be missing.
   * @param {number} row
   * @param {number} group
   * @param {{size: number, seconds: number}} groups
   */
  function rate(row, group, { size, seconds }) {
    const start = row * heat.columns + group * size;
    const value = measures[choice.value][0].subarray(start, start + size).reduce((a, b) => a + b, 0) / seconds;
    if (value === 0 && calls.subarray(start, start + size).some((n) => n < 0)) return -1;
    // Cells are rounded to 0.4%, and a task's other processes may add to the row of its only rank.
    return choice.value === "time" && value > 0.996e9 ? 1e9 : value;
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
      const most = Math.max(0, ...cells.map((row) => Math.max(...row)));
      byId("heat-most").textContent = measures[choice.value][1](most);
      const x = (/** @type {number} */ i) => Math.round(plot.valToPos((groups.first + i) * groups.seconds, "x", true));
      const y = (/** @type {number} */ row) => Math.round(plot.valToPos(row, "y", true));
      const gap = height / rows >= 8 ? 1 : 0;
      const [ramp, unknown] = [heatRamp(), hatching(canvas)];
      cells.forEach((values, row) => {
        values.forEach((value, i) => {
          if (value === 0) return;
          // The square root keeps light activity visible beside a burst.
          canvas.fillStyle = value < 0 ? unknown : shade(ramp, Math.sqrt(value / most));
          canvas.fillRect(x(i), y(row), x(i + 1) - x(i), y(row + 1) - y(row) - gap);
        });
      });
    },
    describe(plot, left, top) {
      const groups = zoom.groups(heat.columns);
      const row = Math.max(0, Math.min(rows - 1, Math.floor(plot.posToVal(top, "y"))));
      const at = plot.posToVal(left, "x");
      const group = Math.min(Math.floor(at / groups.seconds), groups.first + groups.count - 1);
      const value = rate(row, group, groups);
      return `${heat.labels[row]} at ${zoom.time(at)}: ${value < 0 ? "not known" : measures[choice.value][1](value)}`;
    },
  });
  choice.addEventListener("change", refresh);
}
