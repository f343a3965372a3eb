import { axis, chart, within } from "./chart.js";
import { byId, colour } from "./dom.js";
import { instant } from "./units.js";

/** The span of time that all the charts over time show. */
export class Zoom {
  /** @param {Timeline} timeline */
  constructor(timeline) {
    this.timeline = timeline;
    // The charts line up, so each leaves the room that the heat map's labels need.
    const letters = Math.max(...timeline.heat.labels.map((label) => label.split(" – ")[0].length));
    this.gutter = Math.min(Math.max(116, 16 + 7 * letters), 260);
    this.from = 0;
    this.to = timeline.seconds;
    /** @type {(() => void)[]} */
    this.listeners = [];
    byId("zoom-reset").addEventListener("click", () => this.reset());
  }

  reset() {
    this.show(0, this.timeline.seconds);
  }

  /**
   * @param {number} from
   * @param {number} to
   */
  show(from, to) {
    const { seconds } = this.timeline;
    const width = Math.max(to - from, seconds / 1e5, 1e-7);
    this.from = Math.max(0, Math.min(from, seconds - width));
    this.to = Math.min(seconds, this.from + width);
    byId("zoom-span").textContent = `${this.time(this.from)} to ${this.time(this.to)}`;
    byId("zoom-reset").toggleAttribute("disabled", width >= seconds);
    for (const listener of this.listeners) listener();
  }

  /** @param {number} seconds */
  time(seconds) {
    return instant(this.timeline.origin + seconds, (this.to - this.from) / 100);
  }

  /**
   * Ticks that are round when counted from the job's start, as the tables' times are.
   * @param {number} step
   */
  ticks(step) {
    const { origin } = this.timeline;
    const first = Math.ceil((origin + this.from) / step);
    const length = Math.floor((origin + this.to) / step) - first + 1;
    return Array.from({ length }, (_, i) => (first + i) * step - origin);
  }

  /**
   * Groups a series' visible bins, a power of two at a time, so that a chart has at most about 300 points.
   * @param {number} bins
   */
  groups(bins) {
    const binSeconds = this.timeline.seconds / bins;
    const size = 2 ** Math.max(0, Math.ceil(Math.log2((this.to - this.from) / binSeconds / 300)));
    const seconds = size * binSeconds;
    const first = Math.floor(this.from / seconds);
    const count = Math.min(bins / size, Math.ceil(this.to / seconds)) - first;
    return { size, seconds, first, count };
  }

  /**
   * Makes a chart over time. Dragging across it zooms all of them.
   * @param {string} id
   * @param {object} parts
   * @param {number} parts.height
   * @param {uPlot.Axis} parts.yAxis
   * @param {uPlot.Scale} parts.yScale
   * @param {uPlot.Series[]} [parts.series] without them, draw paints the chart
   * @param {() => uPlot.AlignedData} [parts.data]
   * @param {(plot: uPlot, canvas: CanvasRenderingContext2D) => void} [parts.draw]
   * @param {(plot: uPlot, left: number, top: number) => string} [parts.describe] what is under the pointer
   */
  chart(id, { height, yAxis, yScale, series, data, draw, describe }) {
    /** @type {() => uPlot.AlignedData} */
    const current = data ?? (() => [Float64Array.of(this.from, this.to), Float64Array.of(0, 0)]);
    /** @param {uPlot} plot */
    const paint = (plot) => {
      within(plot, (canvas) => draw?.(plot, canvas));
      this.drawMarks(plot);
    };
    /** @param {uPlot} plot */
    const select = (plot) => {
      const { left, width } = plot.select;
      plot.setSelect({ left: 0, top: 0, width: 0, height: 0 }, false);
      if (width > 3) this.show(plot.posToVal(left, "x"), plot.posToVal(left + width, "x"));
    };
    /** @param {uPlot} plot */
    const point = (plot) => {
      const { left = -1, top = -1 } = plot.cursor;
      if (describe) byId(`${id}-pointer`).textContent = left < 0 ? "" : describe(plot, left, top);
    };
    const plot = chart(
      byId(id),
      {
        height,
        padding: [this.timeline.marks.length ? 20 : 10, 24, 0, 0],
        scales: { x: { time: false, range: () => [this.from, this.to] }, y: yScale },
        axes: [
          axis({
            size: 28,
            space: 80,
            splits: (_plot, _axis, _min, _max, step) => this.ticks(step),
            values: (_plot, ticks, _axis, _space, step) => ticks.map((t) => instant(this.timeline.origin + t, step)),
          }),
          axis({ size: this.gutter, ...yAxis }),
        ],
        series: [
          { label: "time", value: (_plot, t) => (t === null ? "–" : this.time(t)) },
          ...(series ?? [{ paths: () => null, points: { show: false } }]),
        ],
        legend: { show: Boolean(series) },
        cursor: { y: !series, points: { show: false }, drag: { setScale: false }, bind: { dblclick: () => null } },
        hooks: { draw: [paint], setSelect: [select], setCursor: [point] },
      },
      current(),
    );
    plot.over.addEventListener("dblclick", () => this.reset());
    const refresh = () => plot.setData(current());
    this.listeners.push(refresh);
    return refresh;
  }

  /** @param {uPlot} plot */
  drawMarks(plot) {
    const { ctx, bbox } = plot;
    const pixel = uPlot.pxRatio;
    ctx.save();
    ctx.font = `${11 * pixel}px system-ui, sans-serif`;
    ctx.textAlign = "left";
    ctx.textBaseline = "bottom";
    ctx.fillStyle = colour("ink");
    let free = 0;
    let previous = "";
    for (const mark of this.timeline.marks) {
      if (mark.at < this.from || mark.at > this.to) continue;
      const x = Math.round(plot.valToPos(mark.at, "x", true));
      const labelled = x >= free && mark.text !== previous;
      ctx.globalAlpha = labelled ? 0.55 : 0.3;
      // A mark with no room for a label is only a short tick, so that many marks cannot hide the chart.
      ctx.fillRect(x, bbox.top - (labelled ? 15 : 3) * pixel, pixel, labelled ? bbox.height + 15 * pixel : 3 * pixel);
      if (!labelled) continue;
      ctx.globalAlpha = 1;
      ctx.fillText(mark.text, x + 4 * pixel, bbox.top - 3 * pixel);
      free = x + ctx.measureText(mark.text).width + 10 * pixel;
      previous = mark.text;
    }
    ctx.restore();
  }
}
