/** @typedef {import("./zoom.js").Zoom} Zoom */

/**
 * What the buttons do, by the end of their ids.
 * @type {Record<string, (zoom: Zoom) => void>}
 */
export const moves = {
  in: (zoom) => zoom.scale(0.5),
  out: (zoom) => zoom.scale(2),
  earlier: (zoom) => zoom.pan(-0.25),
  later: (zoom) => zoom.pan(0.25),
  reset: (zoom) => zoom.reset(),
};

/** @type {Record<string, string>} */
const moveOfKey = {
  "+": "in",
  "=": "in",
  "-": "out",
  ArrowLeft: "earlier",
  ArrowRight: "later",
  0: "reset",
  Escape: "reset",
};

/**
 * @param {Zoom} zoom
 * @param {HTMLElement} element
 */
export function zoomByKeys(zoom, element) {
  element.addEventListener("keydown", (event) => {
    const move = moves[moveOfKey[event.key]];
    // The browser's own zoom, and the keys of a menu, keep their meaning.
    if (!move || event.ctrlKey || event.metaKey || event.altKey || event.target instanceof HTMLSelectElement) return;
    event.preventDefault();
    move(zoom);
  });
}

/**
 * One finger selects a span, as the mouse does. Two fingers stretch and move the time under them.
 * @param {Zoom} zoom
 * @param {uPlot} plot
 */
export function zoomByTouch(zoom, plot) {
  /** @type {Map<number, {time: number, from: number, x: number}>} */
  const fingers = new Map();
  let pinched = false;
  /** @param {PointerEvent} event */
  const place = (event) => {
    const { left, width } = plot.over.getBoundingClientRect();
    return Math.min(Math.max(event.clientX - left, 0), width);
  };
  const select = (left = 0, width = 0) =>
    plot.setSelect({ left, width, top: 0, height: plot.over.clientHeight }, false);

  plot.over.addEventListener("pointerdown", (event) => {
    if (event.pointerType === "mouse") return;
    const x = place(event);
    fingers.set(event.pointerId, { time: plot.posToVal(x, "x"), from: x, x });
    pinched = fingers.size > 1;
    select();
  });
  plot.over.addEventListener("pointermove", (event) => {
    const finger = fingers.get(event.pointerId);
    if (!finger) return;
    finger.x = place(event);
    const [a, b] = fingers.values();
    if (!pinched) select(Math.min(a.from, a.x), Math.abs(a.x - a.from));
    const secondsPerPixel = b ? (b.time - a.time) / (b.x - a.x) : 0;
    if (!(secondsPerPixel > 0 && Number.isFinite(secondsPerPixel))) return;
    const from = a.time - a.x * secondsPerPixel;
    zoom.show(from, from + plot.over.clientWidth * secondsPerPixel);
  });
  /** @param {PointerEvent} event */
  const lift = (event) => {
    const finger = fingers.get(event.pointerId);
    if (!finger) return;
    fingers.delete(event.pointerId);
    select();
    if (pinched || event.type === "pointercancel" || Math.abs(finger.x - finger.from) < 12) return;
    const time = plot.posToVal(finger.x, "x");
    zoom.show(Math.min(finger.time, time), Math.max(finger.time, time));
  };
  plot.over.addEventListener("pointerup", lift);
  plot.over.addEventListener("pointercancel", lift);
}
