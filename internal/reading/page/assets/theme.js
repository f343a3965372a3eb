/** Whether the charts are drawn for paper, which is light and narrow whatever the screen is. */
export const medium = { printing: false };

/** @type {(() => void)[]} */
const painters = [];

/** @param {() => void} paint is called when the colours or the medium change */
export function onRestyle(paint) {
  painters.push(paint);
}

/** @param {boolean} printing */
function restyle(printing) {
  medium.printing = printing;
  document.documentElement.classList.toggle("printing", printing);
  for (const paint of painters) paint();
}

matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => restyle(medium.printing));
addEventListener("beforeprint", () => restyle(true));
addEventListener("afterprint", () => restyle(false));

/** @param {string} name of a colour in page.css */
export function colour(name) {
  return getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);
}
