// The missions that are selected in a list.
import { keepingFocus } from "./focus.js";
import { apply, element } from "./page.js";

/** @typedef {import("./page.js").Fragment} Fragment */

/**
 * The list as it would be now. Rows that moved under a selection would be picked by mistake, or leave it unseen.
 * @type {Fragment | undefined}
 */
let held;

const boxes = () => [...document.getElementsByName("mission")].filter((box) => box instanceof HTMLInputElement);
const picked = () => boxes().filter((box) => box.checked);

/**
 * Leaves the list out of a change while there is a selection.
 * @param {Fragment[]} fragments
 */
export function sparingSelection(fragments) {
  if (picked().length === 0) return fragments;
  held = fragments.find(({ id }) => id === "missions") ?? held;
  return fragments.filter((fragment) => fragment !== held);
}

export function selectMissions() {
  const form = document.getElementById("selection");
  if (!form) return;
  form.addEventListener("change", ({ target }) => {
    if (target instanceof HTMLInputElement && target.id === "select-all") for (const box of boxes()) box.checked = target.checked;
    show(picked());
  });
  form.addEventListener("reset", () => show([]));
}

/** @param {HTMLInputElement[]} selection */
function show(selection) {
  const [bar, all] = [element("#selected", HTMLElement), document.getElementById("select-all")];
  if (all instanceof HTMLInputElement) {
    all.checked = selection.length === boxes().length;
    all.indeterminate = selection.length > 0 && !all.checked;
  }
  element("strong", HTMLElement, bar).textContent = `${selection.length} selected`;
  keepingFocus(() => {
    bar.hidden = selection.length === 0;
    for (const button of bar.querySelectorAll("button")) {
      if (!button.value) continue;
      const { length } = selection.filter((box) => box.dataset.acts?.split(" ").includes(button.value));
      button.hidden = length === 0;
      element("span", HTMLElement, button).textContent = String(length);
      button.dataset.confirm = button.dataset.question?.replace("#", length === 1 ? "1 mission" : `${length} missions`);
    }
  });
  if (selection.length > 0 || !held) return;
  apply([held]);
  held = undefined;
}
