// The keyboard's place on a page that changes.

/**
 * Makes a change. If that takes away what had the focus, this goes to the nearest thing that is left: never to
 * another button, which a key that is still held would press.
 * @param {() => void} change
 */
export function keepingFocus(change) {
  const { activeElement: focused } = document;
  /** @type {Element[]} */
  const around = [];
  for (let at = focused; at && at !== document.body; at = at.parentElement) {
    const neighbors = at.matches("li, tr, [data-list] > *") ? [at.nextElementSibling, at.previousElementSibling] : [];
    around.push(at, ...neighbors.filter((neighbor) => neighbor !== null));
  }
  change();
  if (!focused || (focused.isConnected && focused.checkVisibility())) return;
  for (const old of around) {
    const place = old.isConnected ? old : document.getElementById(old.id);
    if (!(place instanceof HTMLElement) || !place.checkVisibility()) continue;
    if (place.tabIndex < 0) place.tabIndex = -1;
    place.focus({ preventScroll: true });
    if (document.activeElement === place) return;
  }
}
