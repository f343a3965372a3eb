/** @param {number} n */
function threeDigits(n) {
  return String(Number(n.toPrecision(Math.abs(n) >= 1000 ? 4 : 3)));
}

/**
 * @param {number} n
 * @param {number} base
 * @param {string[]} suffixes
 */
function scaled(n, base, suffixes) {
  let rest = n;
  let i = 0;
  for (; Math.abs(rest) >= base && i < suffixes.length - 1; i++) rest /= base;
  return threeDigits(rest) + suffixes[i];
}

/** @param {number} n */
export function bytes(n) {
  return scaled(n, 1024, [" B", " KiB", " MiB", " GiB", " TiB", " PiB", " EiB"]);
}

/** @param {number} n */
export function brief(n) {
  return scaled(n, 1000, ["", "k", "M", "G", "T"]);
}

/** @param {number} ns */
export function duration(ns) {
  if (ns >= 1e12) return `${Math.round(ns / 1e9).toLocaleString("en")} s`;
  return ns === 0 ? "0" : scaled(ns, 1000, [" ns", " µs", " ms", " s"]);
}

/**
 * Formats a time on the axis, with enough digits to tell it from the next tick, a step away.
 * @param {number} seconds
 * @param {number} step
 */
export function instant(seconds, step) {
  const digits = Math.min(9, Math.max(0, 1 - Math.floor(Math.log10(step))));
  return `${Number(seconds.toFixed(digits))} s`;
}

/** @type {Record<Unit, (n: number) => string>} */
export const formats = {
  text: String,
  path: String,
  count: (n) => n.toLocaleString("en"),
  bytes,
  time: duration,
  bandwidth: (n) => `${bytes(n)}/s`,
  rate: (n) => `${brief(n)}/s`,
  share: (n) => (n > 0 && n < 1e-4 ? "<0.01%" : `${threeDigits(100 * n)}%`),
};

/**
 * @param {number} n
 * @param {string} noun gets an s unless n is 1
 */
export function counted(n, noun) {
  return `${formats.count(n)} ${noun}${n === 1 ? "" : "s"}`;
}

/** Ticks that are round in binary units. */
export const binarySteps = Array.from({ length: 63 }, (_, i) => 2 ** i);
