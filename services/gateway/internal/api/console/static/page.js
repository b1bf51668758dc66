// Changes to the page.
import { restoreDrafts } from "./drafts.js";
import { keepingFocus } from "./focus.js";

/**
 * One element of a page, as live.go describes it.
 * @typedef {{id: string, parent?: string, after?: string, html?: string, more?: boolean}} Fragment
 */

/**
 * Finds an element that the templates always have.
 * @template {Element} T
 * @param {string} selector
 * @param {new () => T} type
 * @param {ParentNode} within
 * @returns {T}
 */
export function element(selector, type, within = document) {
  const found = within.querySelector(selector);
  if (!(found instanceof type)) throw new Error(`the page has no ${selector}`);
  return found;
}

/** @param {Fragment[]} fragments */
export function apply(fragments) {
  keepingFocus(() => place(fragments));
  restoreDrafts();
}

/** @param {Fragment[]} fragments */
function place(fragments) {
  const template = document.createElement("template");
  for (const { id, parent, after, html } of fragments) {
    const old = document.getElementById(id);
    template.innerHTML = html ?? "";
    prepare(template.content);
    const fresh = template.content.firstElementChild;
    if (!fresh) old?.remove();
    else if (old?.nodeName === fresh.nodeName) morph(old, fresh);
    else if (old) old.replaceWith(fresh);
    else if (after) document.getElementById(after)?.after(fresh);
    else if (parent) document.getElementById(parent)?.prepend(fresh);
  }
}

/**
 * Makes old like fresh by the smallest changes, which keeps focus, selections and open folds.
 * @param {Node} old
 * @param {Node} fresh
 */
function morph(old, fresh) {
  if (old.isEqualNode(fresh)) return;
  if (!(old instanceof Element && fresh instanceof Element)) {
    old.nodeValue = fresh.nodeValue;
    return;
  }
  for (const name of old.getAttributeNames()) {
    const ours = name === "open" || name === "aria-busy" || (name === "tabindex" && old === document.activeElement);
    if (!ours && !fresh.hasAttribute(name)) old.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  }
  // A form's refusal is the script's to write.
  if (old.matches(".error") && !fresh.hasChildNodes()) return;
  const idOf = (/** @type {Node} */ node) => (node instanceof Element && node.getAttribute("id")) || "";
  const wanted = new Set([...fresh.children].map(idOf));
  for (const child of [...old.children]) {
    if (idOf(child) && !wanted.has(idOf(child))) child.remove();
  }
  let next = old.firstChild;
  for (const child of [...fresh.childNodes]) {
    if (next?.nodeName === child.nodeName && idOf(next) === idOf(child)) {
      morph(next, child);
      next = next.nextSibling;
    } else {
      old.insertBefore(child, next);
    }
  }
  while (next) {
    const surplus = next;
    next = next.nextSibling;
    surplus.remove();
  }
}

/** How many pixels of a conversation lie below the window. */
export function belowView() {
  return Math.max((document.querySelector(".talk")?.getBoundingClientRect().bottom ?? 0) - innerHeight, 0);
}

export function scrollToEnd() {
  if (belowView() > 0) scrollBy(0, belowView());
}

const clock = new Intl.DateTimeFormat(undefined, { timeStyle: "medium" });
const thisYear = new Intl.DateTimeFormat(undefined, { month: "short", day: "numeric", hour: "numeric", minute: "2-digit" });
const anyYear = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });

/** @param {Date} time */
const full = (time) => (time.getFullYear() === new Date().getFullYear() ? thisYear : anyYear).format(time);

/** @param {Date} time */
function ago(time) {
  const minutes = Math.floor((Date.now() - time.getTime()) / 60_000);
  if (minutes < 1) return "just now";
  if (minutes < 60) return `${minutes} min ago`;
  return minutes < 24 * 60 ? `${Math.floor(minutes / 60)} h ago` : full(time);
}

/**
 * Rewrites times for the reader's zone.
 * @param {ParentNode} within
 */
export function localize(within) {
  for (const shown of within.querySelectorAll("time")) {
    const time = new Date(shown.dateTime);
    const { style } = shown.dataset;
    shown.textContent = style === "ago" ? ago(time) : style === "clock" ? clock.format(time) : full(time);
    shown.title = time.toLocaleString();
  }
}

/**
 * Readies what the server drew.
 * @param {ParentNode} within
 */
export function prepare(within) {
  localize(within);
  // On Back, a browser would put old values into a new form, beside its new hidden ones.
  for (const form of within.querySelectorAll("form")) form.autocomplete = "off";
}

/** @type {ReturnType<typeof setTimeout> | undefined} */
let noticeTimer;

/** @param {string} text what was done, or nothing */
export function notify(text) {
  const toast = element("#notice", HTMLElement);
  toast.textContent = text;
  toast.hidden = !text;
  clearTimeout(noticeTimer);
  if (text) noticeTimer = setTimeout(notify, Math.max(4000, 70 * text.length), "");
}

/**
 * Says why a request was refused. What has no words of the console's comes from a proxy, or a gateway that is starting.
 * @param {Response} response
 */
export async function reasonOf(response) {
  /** @type {{words?: string, resetsAt?: string}} */
  const { words = `The server cannot answer just now (status ${response.status}). Try again in a moment.`, resetsAt } = await response.json().catch(() => ({}));
  return resetsAt ? `${words} It resets on ${full(new Date(resetsAt))}.` : words;
}
