// What was typed into a form that has data-draft stays with the tab, until the form has been sent.

/** @typedef {HTMLInputElement | HTMLSelectElement | HTMLTextAreaElement} Field */

/**
 * @typedef {object} Draft
 * @property {Record<string, string | boolean>} typed the fields that were changed
 * @property {string} [basis] the version of what is being edited, from the field with data-basis
 * @property {Attempt} [attempt]
 */

/**
 * What a form last sent without success. Sent again, it has the same key, and so is done once.
 * @typedef {{body: string, key: string}} Attempt
 */

/** @type {WeakMap<HTMLFormElement, Draft>} */
const drafts = new WeakMap();

/** @param {HTMLFormElement} form */
function storageKey(form) {
  const name = form.dataset.draft ?? form.querySelector("[data-draft]")?.getAttribute("data-draft");
  return name === undefined ? "" : [document.getElementById("main")?.dataset.user, form.action, name].join(" ");
}

/**
 * @param {HTMLFormElement} form
 * @returns {HTMLInputElement | null}
 */
const basisOf = (form) => form.querySelector("input[data-basis]");

/** @type {(target: unknown) => target is Field} */
const isField = (target) => target instanceof HTMLInputElement || target instanceof HTMLSelectElement || target instanceof HTMLTextAreaElement;

const nameOf = (/** @type {Field} */ field) => (field.type === "checkbox" ? `${field.name}=${field.value}` : field.name);

/**
 * @param {HTMLFormElement} form
 * @param {(draft: Draft) => void} change
 */
function update(form, change) {
  const draft = drafts.get(form) ?? { typed: {} };
  draft.basis = basisOf(form)?.value;
  change(draft);
  drafts.set(form, draft);
  try {
    if (storageKey(form)) sessionStorage.setItem(storageKey(form), JSON.stringify(draft));
  } catch {
    sessionStorage.removeItem(storageKey(form)); // It is too large, and an older one would pass for it.
  }
}

export function keepDrafts() {
  document.addEventListener("input", ({ target }) => {
    if (!isField(target) || !target.form || !storageKey(target.form)) return;
    const value = target instanceof HTMLInputElement && target.type === "checkbox" ? target.checked : target.value;
    update(target.form, ({ typed }) => (typed[nameOf(target)] = value));
  });
  document.addEventListener("click", ({ target }) => {
    if (!(target instanceof HTMLButtonElement && target.form && "discard" in target.dataset)) return;
    sessionStorage.removeItem(storageKey(target.form));
    history.replaceState(null, "");
    location.reload();
  });
  restoreDrafts();
}

/** Fills in the forms that are new on the page. */
export function restoreDrafts() {
  for (const form of document.forms) {
    const key = storageKey(form);
    if (!key || drafts.has(form)) continue;
    /** @type {Draft | undefined} */
    const draft = JSON.parse(sessionStorage.getItem(key) ?? "null") ?? history.state?.[key];
    drafts.set(form, draft ?? { typed: {} });
    if (draft) fill(form, draft);
  }
}

/**
 * @param {HTMLFormElement} form
 * @param {Draft} draft
 */
function fill(form, { typed, basis }) {
  for (const field of [...form.elements].filter(isField)) {
    const value = typed[nameOf(field)];
    if (field instanceof HTMLInputElement && typeof value === "boolean") field.checked = value;
    else if (typeof value !== "string" || field.type === "hidden") continue;
    else if (field instanceof HTMLInputElement && field.type === "radio") field.checked = field.value === value;
    else if (!(field instanceof HTMLSelectElement) || [...field.options].some((option) => option.value === value)) field.value = value;
  }
  if (basis) basisOf(form)?.setAttribute("value", basis);
}

/**
 * Gives the Idempotency-Key for what a form is about to send.
 * @param {HTMLFormElement} form
 * @param {string} body
 */
export function keyFor(form, body) {
  const last = drafts.get(form)?.attempt;
  const key = last?.body === body ? last.key : crypto.getRandomValues(new Uint32Array(4)).join("-");
  update(form, (draft) => (draft.attempt = { body, key }));
  return key;
}

/**
 * Ends a form's attempt, which has succeeded.
 * @param {HTMLFormElement} form
 * @param {boolean} whole says that nothing was typed since, so that the draft is over too
 */
export function settle(form, whole) {
  update(form, (draft) => delete draft.attempt);
  if (!whole) return;
  // The Back button shows an editor as it was left, and on the version that it saved.
  if (basisOf(form)) history.replaceState({ [storageKey(form)]: drafts.get(form) }, "");
  sessionStorage.removeItem(storageKey(form));
  drafts.set(form, { typed: {} });
}
