import { colour } from "./dom.js";

export const font = "12px system-ui, sans-serif";

/**
 * @param {uPlot.Axis} more
 * @returns {uPlot.Axis}
 */
export function axis(more) {
  const line = { stroke: colour("grid"), width: 1 };
  return { font, stroke: colour("muted"), grid: line, ticks: { ...line, size: 4 }, ...more };
}

/**
 * Makes a chart that keeps the width of its element.
 * @param {HTMLElement} parent
 * @param {Omit<uPlot.Options, "width">} options
 * @param {uPlot.AlignedData} data
 */
export function chart(parent, options, data) {
  const plot = new uPlot({ ...options, width: parent.clientWidth }, data, parent);
  new ResizeObserver(() => {
    const width = parent.clientWidth;
    if (width > 0 && width !== plot.width) plot.setSize({ width, height: options.height });
  }).observe(parent);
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
