import { axis, chart } from "./chart.js";
import { add } from "./dom.js";
import { colour } from "./theme.js";
import { brief, formats } from "./units.js";

/**
 * @param {HTMLElement} parent
 * @param {Histogram} histogram
 */
export function showHistogram(parent, { id, title, labels, series }) {
  const figure = add(parent, "figure");
  add(figure, "h3", title);
  const holder = add(figure, "div");
  holder.id = id;
  const places = labels.map((_, i) => i);
  const width = 0.8 / series.length;
  chart(
    holder,
    {
      height: 220,
      cursor: { y: false, points: { show: false }, drag: { x: false } },
      scales: {
        x: { time: false, range: [-0.5, labels.length - 0.5] },
        // A logarithmic scale, because the few slow or large calls matter most.
        y: { distr: 3, range: (_plot, _min, max) => [0.5, Math.max(max, 5) * 2] },
      },
      axes: [
        axis({
          size: 44,
          grid: { show: false },
          splits: (plot) => places.filter((i) => (i + 1) % Math.ceil((labels.length * 44) / plot.width) === 0),
          values: (_plot, ticks) => ticks.map((i) => labels[i].replace(/ (?=\S+$)/, "\n")),
        }),
        axis({
          splits: (_plot, _axis, _min, max) =>
            Array.from({ length: Math.floor(Math.log10(max)) + 1 }, (_, i) => 10 ** i),
          filter: (_plot, ticks) => ticks,
          values: (_plot, ticks) => ticks.map(brief),
        }),
      ],
      series: [
        { label: "range", value: (_plot, i) => labels[i] ?? "–" },
        ...series.map(
          /** @returns {uPlot.Series} */
          ({ name }, n) => ({
            label: name,
            fill: colour(name),
            stroke: colour(name),
            width: 0,
            points: { show: false },
            value: (_plot, count) => (count === null ? "–" : formats.count(count)),
            paths: uPlot.paths.bars?.({
              disp: {
                x0: { unit: 1, values: () => places.map((i) => i - 0.4 + n * width) },
                size: { unit: 1, values: () => [width] },
              },
            }),
          }),
        ),
      ],
    },
    [places, ...series.map(({ counts }) => counts.map((n) => n || null))],
  );
}
