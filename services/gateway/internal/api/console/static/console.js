// The console's script. The server renders all HTML: this sends forms, and keeps a page current.
import { explainCharts } from "./charts.js";
import { keepDrafts } from "./drafts.js";
import { filterList } from "./filter.js";
import { sendForms } from "./forms.js";
import { holdMovedCards } from "./inbox.js";
import { element, localize, prepare } from "./page.js";
import { previewSchedule } from "./schedule.js";
import { selectMissions } from "./selection.js";
import { follow } from "./stream.js";

prepare(document);
keepDrafts();
sendForms();
explainCharts();
holdMovedCards();
previewSchedule();
filterList();
selectMissions();
document.documentElement.classList.add("ready");
// The autofocus attribute does nothing for a field that begins hidden.
if (document.getElementById("sign-in")) element("[name=secret]", HTMLInputElement).focus();
setInterval(() => localize(document), 30_000);
if (document.body.dataset.live) follow(document.body.dataset.live);

// Signing in takes a press, so that neither another site nor a link's previewer can do it.
function takeSignInLink() {
  if (!document.getElementById("sign-in") || !location.hash.startsWith("#hsl_")) return;
  element("[name=secret]", HTMLInputElement).value = location.hash;
  history.replaceState(null, "", location.pathname + location.search);
  element("#sign-in button", HTMLElement).focus();
}
takeSignInLink();
addEventListener("hashchange", takeSignInLink);

// A link opens in another tab. This one then goes back to its page, and to its drafts.
addEventListener("focus", async () => {
  const next = new URL(document.querySelector("#sign-in [name=next]")?.getAttribute("value") || "/", location.href);
  if (next.origin !== location.origin || !next.pathname.startsWith("/console/orgs/") || element("[name=secret]", HTMLInputElement).value) return;
  if ((await fetch(next, { method: "HEAD", redirect: "manual" }).catch(() => undefined))?.ok) location.assign(next);
});

// A key is shown once, and the Back button must not bring it back.
addEventListener("pagehide", () => document.getElementById("new-key")?.replaceChildren());

/** @param {HTMLElement} button */
async function copy(button) {
  const code = button.parentElement?.querySelector("code");
  if (!code) return;
  try {
    await navigator.clipboard.writeText(code.textContent);
    button.textContent = "Copied";
  } catch {
    // Browsers keep the clipboard from a page on plain HTTP.
    getSelection()?.selectAllChildren(code);
    button.textContent = "Selected";
  }
  setTimeout(() => (button.textContent = "Copy"), 1500);
}

document.addEventListener("click", ({ target }) => {
  if (!(target instanceof Element)) return;
  for (const menu of document.querySelectorAll(".menu[open]")) {
    if (!menu.contains(target)) menu.removeAttribute("open");
  }
  if (target instanceof HTMLElement && "copy" in target.dataset) copy(target);
  if (target instanceof HTMLAnchorElement && target.hash.startsWith("#entry-")) {
    document.getElementById(target.hash.slice(1))?.setAttribute("open", "");
  }
});

document.addEventListener("keydown", (event) => {
  const menu = document.querySelector(".menu[open]");
  if (event.key === "Escape" && menu) {
    menu.removeAttribute("open");
    menu.querySelector("summary")?.focus();
  }
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey) && event.target instanceof HTMLTextAreaElement) {
    event.target.form?.requestSubmit();
  }
});
