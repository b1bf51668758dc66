// Forms are sent from here, so that a refusal leaves all that was typed in place.
import { keyFor, settle } from "./drafts.js";
import { apply, element, notify, reasonOf, scrollToEnd } from "./page.js";

/** Says that an answer leads to another page. Until that loads, its form stays busy. */
let leaving = false;

export function sendForms() {
  // The second click of a double one could answer an approval that has only just appeared.
  document.addEventListener("click", (event) => {
    if (event.detail > 1 && event.target instanceof HTMLButtonElement) event.preventDefault();
  });
  document.addEventListener("submit", async (event) => {
    const { target: form, submitter } = event;
    if (!(form instanceof HTMLFormElement) || form.method !== "post") return;
    event.preventDefault();
    if (form.ariaBusy) return;
    // A redraw may replace the element while the form is under way.
    const report = (/** @type {string} */ text) => (element(".error", HTMLElement, form).textContent = text);
    try {
      report("");
      const question = submitter?.dataset.confirm ?? form.dataset.confirm;
      if (question && !(await confirmed(question, submitter?.textContent ?? "Yes"))) return;
      form.ariaBusy = "true";
      report(await send(form, submitter));
    } catch {
      report("The server did not answer. Try again.");
    } finally {
      if (!leaving) form.ariaBusy = null;
    }
  });
  // The Back button may bring a page back as it was left.
  addEventListener("pageshow", ({ persisted }) => persisted && leaving && location.reload());
  notify(sessionStorage.getItem("notice") ?? "");
  sessionStorage.removeItem("notice");
}

/**
 * @param {HTMLFormElement} form
 * @param {HTMLElement | null} submitter
 * @returns {Promise<string>} why it was refused, or nothing
 */
async function send(form, submitter) {
  const body = new URLSearchParams([...new FormData(form, submitter)].map(([name, value]) => [name, String(value)]));
  const typed = () => JSON.stringify([...form.querySelectorAll("textarea, input:not([type])")].map((field) => "value" in field && field.value));
  const sent = typed();
  const headers = { "Idempotency-Key": keyFor(form, String(body)) };
  const response = await fetch(form.action, { method: "POST", body, headers, signal: AbortSignal.timeout(30_000) });
  if (response.status === 401 && form.id !== "sign-in") return "You are signed out. Sign in from another tab, then try again.";
  if (!response.ok) return reasonOf(response);

  /** @type {{location?: string, fragments?: import("./page.js").Fragment[], notice?: string, unfinished?: boolean}} */
  const answer = await response.json();
  // What was typed in the meantime stays, unless the stream has taken the form away.
  const whole = !answer.unfinished && (!form.isConnected || typed() === sent);
  if ("reset" in form.dataset && whole) form.reset();
  apply(answer.fragments ?? []);
  settle(form, whole);
  if (answer.location) sessionStorage.setItem("notice", answer.notice ?? "");
  else notify(answer.notice ?? "");
  leaving = Boolean(answer.location);
  if (answer.location) location.assign(answer.location);
  else if (form.closest(".talk")) scrollToEnd();
  return "";
}

/**
 * @param {string} question
 * @param {string} verb
 * @returns {Promise<boolean>}
 */
function confirmed(question, verb) {
  const dialog = element("#confirm", HTMLDialogElement);
  element("#confirm-text", HTMLElement).textContent = question;
  element("#confirm-yes", HTMLElement).textContent = verb;
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => dialog.addEventListener("close", () => resolve(dialog.returnValue === "yes"), { once: true }));
}
