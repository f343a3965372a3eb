import { colour } from "./theme.js";
import { binarySteps, formats } from "./units.js";

/**
 * Charts each series as a rate per second.
 * @param {import("./zoom.js").Zoom} zoom
 * @param {string} id
 * @param {"bandwidth" | "rate"} unit
 * @param {[string, number[]][]} all each series' name and bins
 */
export function showRates(zoom, id, unit, all) {
  const used = all.filter(([, bins], i) => i < 2 || bins.some(Boolean));
  const format = formats[unit];
  zoom.chart(id, {
    height: 170,
    yScale: { range: (_plot, _min, max) => [0, max > 0 ? max * 1.05 : 1] },
    yAxis: { values: (_plot, ticks) => ticks.map(format), ...(unit === "bandwidth" && { incrs: binarySteps }) },
    series: used.map(([name]) => ({
      label: name,
      stroke: colour(name),
      fill: `${colour(name)}30`,
      width: 1.25,
      paths: uPlot.paths.stepped?.({ align: 1 }),
      points: { show: false },
      value: (_plot, n, _series, pointed) => (n !== null ? format(n) : pointed === null ? "–" : "not known"),
    })),
    draw: (plot, canvas) => zoom.drawGaps(plot, canvas),
    data() {
      const { size, seconds, first, count } = zoom.groups(all[0][1].length);
      // An extra point after the last group draws the end of its step.
      const points = Array.from({ length: count + 1 }, (_, i) => first + i);
      const rates = used.map(([, bins]) =>
        points.map((point) => {
          const start = Math.min(point, first + count - 1) * size;
          const amount = bins.slice(start, start + size).reduce((a, b) => a + b, 0);
          return amount === 0 && zoom.hasGap(start, start + size) ? null : amount / seconds;
        }),
      );
      return [points.map((point) => point * seconds), ...rates];
    },
  });
}
