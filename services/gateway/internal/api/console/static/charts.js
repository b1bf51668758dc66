// The tooltip of every chart. It shows a row of the chart's table, and lies outside all that a stream redraws.

/**
 * @param {string} tag
 * @param {object} properties
 * @param {(Node | string)[]} children
 */
function make(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

const tip = make("div", { id: "chart-tip", hidden: true });
const cursor = make("div", { id: "chart-cursor", hidden: true });
/** Reads the tooltip to a screen reader, though only when a key has moved it. */
const voice = make("div", { className: "unseen", ariaLive: "polite" });
const redrawn = new MutationObserver(() => shown && show(shown.plot, shown.step));

/** @type {{plot: Element, step: number} | undefined} */
let shown;

const plotOf = (/** @type {Event} */ { target }) => (target instanceof Element ? target.closest(".plot") : null);
const tableOf = (/** @type {Element} */ plot) => plot.closest(".chart")?.querySelector("table");
const stepsOf = (/** @type {Element} */ plot) => tableOf(plot)?.tBodies[0].rows.length ?? 0;

/**
 * @param {HTMLElement} element
 * @param {Record<string, number>} pixels
 */
function place(element, pixels) {
  for (const [name, value] of Object.entries(pixels)) element.style.setProperty(name, `${value}px`);
}

/**
 * @param {Element} plot
 * @param {number} wanted a step, which may be past either end
 */
function show(plot, wanted) {
  const [table, steps] = [tableOf(plot), stepsOf(plot)];
  if (!table?.isConnected) return hide();
  const step = Math.min(Math.max(wanted, 0), steps - 1);
  const [when, ...values] = table.tBodies[0].rows[step].cells;
  const lines = values.map(({ textContent }, i) => {
    const heading = table.rows[0].cells[i + 1];
    return make("p", {}, make("span", { className: `swatch ${heading.dataset.mark}` }), `${heading.textContent} `, make("b", {}, textContent));
  });
  tip.replaceChildren(make("strong", {}, ...when.cloneNode(true).childNodes), ...lines);
  tip.hidden = cursor.hidden = false;
  shown = { plot, step };
  redrawn.disconnect();
  redrawn.observe(table, { subtree: true, characterData: true, childList: true });

  // It stands beside its bar, or above the plot where there is no room for that.
  const box = plot.getBoundingClientRect();
  const [width, gap, room] = [box.width / steps, 8, document.documentElement.clientWidth];
  const left = box.left + step * width;
  const beside = [left + width + gap, left - gap - tip.offsetWidth].find((x) => x >= gap && x + tip.offsetWidth <= room - gap);
  place(cursor, { left: left + scrollX, top: box.top + scrollY, width, height: box.height });
  place(tip, { left: (beside ?? (room - tip.offsetWidth) / 2) + scrollX, top: box.top + scrollY - (beside ? 0 : tip.offsetHeight + gap) });
}

function hide() {
  tip.hidden = cursor.hidden = true;
  shown = undefined;
  redrawn.disconnect();
}

/** @param {PointerEvent} event */
function point(event) {
  const plot = plotOf(event);
  if (plot) {
    const { left, width } = plot.getBoundingClientRect();
    show(plot, Math.floor(((event.clientX - left) / width) * stepsOf(plot)));
  } else if (shown && (event.type === "pointerdown" || !shown.plot.matches(":focus-visible"))) {
    hide();
  }
}

/** @param {KeyboardEvent} event */
function press(event) {
  const plot = plotOf(event);
  if (event.key === "Escape") return hide();
  if (!plot || event.altKey || event.ctrlKey || event.metaKey) return;
  const at = shown?.plot === plot ? shown.step : stepsOf(plot);
  const step = { ArrowLeft: at - 1, ArrowRight: at + 1, Home: 0, End: Infinity }[event.key];
  if (step === undefined) return;
  event.preventDefault();
  show(plot, step);
  voice.textContent = tip.innerText;
}

export function explainCharts() {
  document.body.append(cursor, tip, voice);
  document.addEventListener("pointermove", point);
  document.addEventListener("pointerdown", point);
  document.addEventListener("keydown", press);
  document.addEventListener("focusin", (event) => {
    const plot = plotOf(event);
    if (plot && shown?.plot !== plot) show(plot, Infinity);
  });
  document.addEventListener("focusout", (event) => plotOf(event) === shown?.plot && hide());
  addEventListener("resize", hide);
}
