// When a card comes or goes, those below it move. A press that was aimed at one must not answer another.

/** About how long a person takes to see that, in milliseconds. */
const reaction = 700;

/** @type {WeakMap<Element, ReturnType<typeof setTimeout>>} */
const timers = new WeakMap();

/** @param {Element} card */
function hold(card) {
  card.classList.add("moved");
  clearTimeout(timers.get(card));
  timers.set(card, setTimeout(() => card.classList.remove("moved"), reaction));
}

export function holdMovedCards() {
  const list = document.getElementById("inbox");
  if (!list) return;
  let before = [...list.children];
  new MutationObserver(() => {
    const now = [...list.children];
    const first = before.findIndex((card, i) => card !== now[i]);
    if (first >= 0) now.slice(first).forEach(hold);
    before = now;
  }).observe(list, { childList: true });
}
