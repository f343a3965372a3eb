import { colour, medium, onRestyle } from "./theme.js";

/** The width of a chart on A4 or Letter paper. On other paper, page.css scales it to fit. */
const printedWidth = 700;

export const font = "12px system-ui, sans-serif";

/**
 * @param {uPlot.Axis} more
 * @returns {uPlot.Axis}
 */
export function axis(more) {
  const line = { stroke: () => colour("grid"), width: 1 };
  return { font, stroke: () => colour("muted"), grid: line, ticks: { ...line, size: 4 }, ...more };
}

/**
 * Makes a chart that keeps the width of its element.
 * @param {HTMLElement} parent
 * @param {Omit<uPlot.Options, "width">} options
 * @param {uPlot.AlignedData} data
 */
export function chart(parent, options, data) {
  const plot = new uPlot({ ...options, width: parent.clientWidth }, data, parent);
  const fit = () => {
    const width = medium.printing ? printedWidth : parent.clientWidth;
    if (width > 0 && width !== plot.width) plot.setSize({ width, height: options.height });
  };
  new ResizeObserver(fit).observe(parent);
  // A batch draws at once, as it must before the browser prints.
  onRestyle(() =>
    plot.batch(() => {
      fit();
      plot.redraw(true, true);
    }),
  );
  return plot;
}

/**
 * Runs draw with the canvas clipped to the plot, and then restores the canvas state, which uPlot caches.
 * @param {uPlot} plot
 * @param {(canvas: CanvasRenderingContext2D) => void} draw
 */
export function within(plot, draw) {
  const { ctx, bbox } = plot;
  ctx.save();
  ctx.beginPath();
  ctx.rect(bbox.left, bbox.top, bbox.width, bbox.height);
  ctx.clip();
  draw(ctx);
  ctx.restore();
}

/**
 * Returns the stripes that stand for a time of which nothing is known.
 * @param {CanvasRenderingContext2D} canvas
 */
export function hatching(canvas) {
  const side = Math.round(8 * uPlot.pxRatio);
  const tile = Object.assign(document.createElement("canvas"), { width: side, height: side });
  const pen = /** @type {CanvasRenderingContext2D} */ (tile.getContext("2d"));
  pen.strokeStyle = colour("hatch");
  pen.lineWidth = uPlot.pxRatio;
  pen.moveTo(0, side);
  pen.lineTo(side, 0);
  pen.stroke();
  return /** @type {CanvasPattern} */ (canvas.createPattern(tile, "repeat"));
}
