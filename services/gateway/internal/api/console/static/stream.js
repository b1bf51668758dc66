// A page's stream. It is read with fetch, since EventSource tells neither a status nor a silence.
import { apply, belowView, element, reasonOf, scrollToEnd } from "./page.js";
import { sparingSelection } from "./selection.js";

/** The server writes at least every 10 s, so this much silence is a dead connection. */
const silence = 25_000;
/** For about a minute, which covers a restart, the page looks for the server often. */
const eagerTries = 150;

/** @param {string} text what is wrong, or nothing */
function warn(text) {
  const toast = element("#offline", HTMLElement);
  toast.textContent = text;
  toast.hidden = !text;
}

/**
 * Keeps the page current for as long as it is open.
 * @param {string} url
 */
export async function follow(url) {
  let failures = 0;
  let followed = false;
  for (;;) {
    // A browser opens six connections to a host, so a hidden tab gives its own up.
    while (document.hidden) await new Promise((resolve) => document.addEventListener("visibilitychange", resolve, { once: true }));
    const connection = new AbortController();
    const drop = () => connection.abort();
    document.addEventListener("visibilitychange", drop);
    let watchdog = setTimeout(drop, silence);
    try {
      const response = await fetch(url, { signal: connection.signal });
      if ([401, 403, 404].includes(response.status)) {
        if (document.querySelector("[aria-busy]")) throw new Error("a form of this page may be the cause, and then leads elsewhere");
        // The page says why. One that was only just loaded would be loaded for ever.
        return followed ? location.reload() : warn(await reasonOf(response));
      }
      if (response.ok && response.body) {
        let whole = true;
        /** @type {import("./page.js").Fragment[]} */
        const change = [];
        for await (const line of lines(response.body)) {
          clearTimeout(watchdog);
          watchdog = setTimeout(drop, silence);
          if (!line.startsWith("data: ")) continue;
          if (!gather(change, JSON.parse(line.slice("data: ".length)))) continue;
          show(change.splice(0), whole);
          if (whole) warn("");
          [whole, followed, failures] = [false, true, 0];
        }
      }
    } catch {
      // The connection broke, and another is made.
    } finally {
      clearTimeout(watchdog);
      document.removeEventListener("visibilitychange", drop);
      drop();
    }
    if (++failures > 1) warn("Reconnecting…");
    const longest = failures < eagerTries ? 400 : 3000;
    await new Promise((resolve) => setTimeout(resolve, Math.min(100 * 2 ** failures, longest) * (0.5 + Math.random())));
  }
}

/** @param {ReadableStream<BufferSource>} body */
async function* lines(body) {
  const reader = body.pipeThrough(new TextDecoderStream()).getReader();
  let begun = "";
  for (let read = await reader.read(); !read.done; read = await reader.read()) {
    const pieces = read.value.split("\n");
    pieces[0] = begun + pieces[0];
    begun = pieces.pop() ?? "";
    yield* pieces;
  }
}

/**
 * Adds an event to a change that may come in several, and says whether that is complete.
 * @param {import("./page.js").Fragment[]} change
 * @param {import("./page.js").Fragment[]} event
 */
function gather(change, event) {
  for (const piece of event) {
    const last = change.at(-1);
    if (last?.id === piece.id) last.html = (last.html ?? "") + (piece.html ?? "");
    else change.push(piece);
  }
  return !event.at(-1)?.more;
}

/**
 * @param {import("./page.js").Fragment[]} fragments
 * @param {boolean} whole says that these are all there is, as in a stream's first change
 */
function show(fragments, whole) {
  // A conversation keeps its end in view, unless the reader has scrolled away from it.
  const atEnd = !document.querySelector("#conversation > *") || belowView() < 60;
  const hasAgents = () => Boolean(document.querySelector("#roster a"));
  const hadAgents = hasAgents();
  const ids = new Set(fragments.map(({ id }) => id));
  const gone = whole ? [...document.querySelectorAll("[data-list] > *")].filter(({ id }) => !ids.has(id)) : [];
  apply([...gone.map(({ id }) => ({ id })), ...sparingSelection(fragments)]);
  // A list with no agents is another page, with other buttons.
  if (hasAgents() !== hadAgents && document.querySelector("#no-agents, #agents, #missions")) location.reload();
  if (atEnd) scrollToEnd();
}
