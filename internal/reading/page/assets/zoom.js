import { axis, chart, hatching, within } from "./chart.js";
import { byId } from "./dom.js";
import { moves, zoomByKeys, zoomByTouch } from "./gestures.js";
import { colour } from "./theme.js";
import { instant } from "./units.js";

/** The span of time that all the charts over time show. */
export class Zoom {
  /** @param {Timeline} timeline */
  constructor(timeline) {
    this.timeline = timeline;
    // The charts line up, so each leaves the room that the heat map's labels need.
    const letters = Math.max(...timeline.heat.labels.map((label) => label.split(" – ")[0].length));
    this.gutter = Math.min(Math.max(84, 16 + 7 * letters), 260);
    this.from = 0;
    this.to = timeline.seconds;
    /** @type {(() => void)[]} */
    this.listeners = [];
    for (const [name, move] of Object.entries(moves)) byId(`zoom-${name}`).addEventListener("click", () => move(this));
    zoomByKeys(this, byId("timeline"));
  }

  /** @param {number} factor by which the span grows around its middle */
  scale(factor) {
    const growth = ((this.to - this.from) * (factor - 1)) / 2;
    this.show(this.from - growth, this.to + growth);
  }

  /** @param {number} share of the span by which it moves */
  pan(share) {
    const step = (this.to - this.from) * share;
    this.show(this.from + step, this.to + step);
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
    // A button that was really disabled would lose the focus, and the keys with it.
    for (const name of Object.keys(moves))
      byId(`zoom-${name}`).ariaDisabled = String(name !== "in" && width >= seconds);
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
   * Makes a chart over time. Zooming it zooms all of them.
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
        padding: [this.timeline.marks.length ? 20 : 10, 16, 0, 0],
        scales: { x: { time: false, range: () => [this.from, this.to] }, y: yScale },
        axes: [
          axis({
            size: 28,
            space: 80,
            splits: (_plot, _axis, _min, _max, step) => this.ticks(step),
            values: (_plot, ticks, _axis, _space, step) => ticks.map((t) => instant(this.timeline.origin + t, step)),
          }),
          axis({ size: (plot) => Math.min(this.gutter, Math.round(0.4 * plot.width)), ...yAxis }),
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
    zoomByTouch(this, plot);
    const refresh = () => plot.setData(current());
    this.listeners.push(refresh);
    return refresh;
  }

  /**
   * Whether events may be missing in any of these bins.
   * @param {number} first
   * @param {number} end
   */
  hasGap(first, end) {
    return this.timeline.gaps.some(([from, to]) => from < end && first < to);
  }

  /**
   * @param {uPlot} plot
   * @param {CanvasRenderingContext2D} canvas
   */
  drawGaps(plot, canvas) {
    const { gaps, seconds, read } = this.timeline;
    canvas.fillStyle = hatching(canvas);
    canvas.globalCompositeOperation = "destination-over";
    for (const gap of gaps) {
      const [left, right] = gap.map((bin) => plot.valToPos((bin * seconds) / read.length, "x", true));
      canvas.fillRect(left, plot.bbox.top, right - left, plot.bbox.height);
    }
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
      // A label near the right edge goes on the left of its line, if there is room.
      const { width } = ctx.measureText(mark.text);
      const before = x - width - 4 * pixel;
      const left = x + width + 4 * pixel > ctx.canvas.width && before >= free ? before : x + 4 * pixel;
      ctx.fillText(mark.text, left, bbox.top - 3 * pixel);
      free = x + width + 10 * pixel;
      previous = mark.text;
    }
    ctx.restore();
  }
}
