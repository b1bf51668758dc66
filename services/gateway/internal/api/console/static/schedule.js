// The form for a new schedule offers the reader's time zone, and says in words what has been chosen.
import { apply, element, reasonOf } from "./page.js";

/** How long typing must rest before the server is asked, in milliseconds. */
const rest = 200;

export function previewSchedule() {
  const form = document.getElementById("new-schedule");
  if (!(form instanceof HTMLFormElement)) return;
  const timing = element("#schedule-timing", HTMLElement);
  element("[name=zone]", HTMLInputElement, form).value ||= Intl.DateTimeFormat().resolvedOptions().timeZone;
  element("#zones", HTMLElement).append(...Intl.supportedValuesOf("timeZone").map((zone) => new Option(zone)));

  let asking = new AbortController();
  const ask = async () => {
    const { signal } = (asking = new AbortController());
    const body = new URLSearchParams([...new FormData(form)].filter(([name]) => name !== "input").map(([name, value]) => [name, String(value)]));
    try {
      const response = await fetch(`${form.action}/preview`, { method: "POST", body, signal });
      if (response.ok) apply((await response.json()).fragments);
      else say(await reasonOf(response));
    } catch {
      if (!signal.aborted) say("The server did not answer, so the next runs are not shown.");
    }
  };
  let timer = setTimeout(ask);
  timing.addEventListener("input", () => {
    asking.abort();
    clearTimeout(timer);
    timer = setTimeout(ask, rest);
  });
}

/** @param {string} text */
function say(text) {
  element("#schedule-preview", HTMLElement).textContent = text;
}
