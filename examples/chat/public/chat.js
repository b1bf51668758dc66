// Talks to houston with a scoped token. A conversation is one mission, and each message is a turn of it.
import { ApiError, Client, ConnectionError } from "houston/client";
import { Transcript } from "./transcript.js";

const byId = (/** @type {string} */ id) => /** @type {HTMLButtonElement} */ (document.getElementById(id));
const input = /** @type {HTMLTextAreaElement} */ (document.querySelector("textarea"));

/** @type {{url: string, agent: string}} */
const { url, agent } = await (await fetch("/settings.json")).json();

const client = new Client({
  url,
  // The client calls this again whenever its token has expired.
  token: async () => {
    const response = await fetch("/token", { method: "POST" }).catch(() => undefined);
    if (!response?.ok) throw new Error("This site could not sign you in.");
    return response.text();
  },
  // The client tries again by itself. This only lets the page say so.
  fetch: (address, request) => {
    const response = fetch(address, request);
    response.then(
      () => update({ offline: false }),
      () => update({ offline: true }),
    );
    return response;
  },
});

/** @type {import("houston/client").Mission | undefined} */
let mission;
let transcript = new Transcript(byId("log"), decide);
/** A message that is sent again after a failure keeps its key, so it cannot be stored twice. */
let draft = { text: "", key: "" };
const state = { busy: true, following: false, offline: false, noWorker: false, problem: "" };

/** @param {Partial<typeof state>} change */
function update(change) {
  const { busy, following, offline, noWorker, problem } = Object.assign(state, change);
  const doing = offline ? "Reconnecting…" : noWorker && following ? "Waiting for a worker…" : "Working…";
  byId("status").textContent = busy ? doing : "";
  byId("problem").textContent = problem;
  byId("send").disabled = byId("new").disabled = busy;
  byId("send").hidden = following;
  byId("stop").hidden = !following;
  const asked = !busy && mission?.pendingInteraction?.steps.some(({ kind }) => kind === "question");
  input.placeholder = asked ? "Write your answer" : "Write a message";
}

/** @param {unknown} error */
function explain(error) {
  if (error instanceof ConnectionError) return "The assistant cannot be reached.";
  if (error instanceof ApiError) return error.status === 413 ? "That message is too long." : `The request was refused: ${error.message}.`;
  return error instanceof Error ? error.message : String(error);
}

/** Shows the frames that are new, until the mission has ended or needs a person. */
async function follow() {
  while (mission) {
    update({ following: true, noWorker: mission.waiting?.kind === "worker" });
    try {
      for await (const frame of client.events(mission, { after: transcript.after })) {
        if ("mission" in frame) mission = frame.mission;
        transcript.show(frame);
        update({ noWorker: frame.type === "waiting" && frame.data.kind === "worker", problem: "" });
      }
      return;
    } catch (error) {
      if (error instanceof ApiError && error.status < 500) throw error;
      update({ problem: `${explain(error)} Still trying.` });
      await new Promise((resolve) => setTimeout(resolve, 2000));
    }
  }
}

/** @param {() => Promise<void>} request Is followed by the frames that it leads to. */
async function act(request) {
  update({ busy: true, problem: "" });
  try {
    await request();
    await follow();
  } catch (error) {
    update({ problem: explain(error) });
  }
  update({ busy: false, following: false });
}

async function restore() {
  [mission] = (await client.list(agent, { limit: 1 })).missions; // The token sees only its own user's.
  if (!mission) return;
  for await (const { approvals = [], queued, content } of client.messages(mission)) {
    for (const { id, approved } of approvals) transcript.decisions.set(id, approved);
    if (queued) transcript.showUnread(content);
  }
}

async function send() {
  const text = input.value.trim();
  if (state.busy || !text) return;
  if (draft.text !== text) draft = { text, key: crypto.randomUUID() };
  await act(async () => {
    const options = /** @type {const} */ ({ whenBusy: "queue", idempotencyKey: draft.key });
    mission = await (mission ? client.send(mission, text, options) : client.start(agent, text, options));
    draft = { text: "", key: "" };
    if (input.value.trim() === text) input.value = "";
    transcript.showUnread(text);
  });
}

/**
 * @param {string} id
 * @param {boolean} approved
 */
async function decide(id, approved) {
  const asking = mission;
  if (state.busy || !asking) return;
  await act(async () => {
    try {
      mission = await client.send(asking, "", { approvals: [{ id, approved }], whenBusy: "queue" });
      transcript.decisions.set(id, approved);
    } catch (error) {
      if (error instanceof ApiError) await follow(); // Another tab may have answered.
      throw error;
    }
  });
}

input.form?.addEventListener("submit", (event) => {
  event.preventDefault();
  void send();
});
input.addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
  event.preventDefault();
  void send();
});
for (const suggestion of byId("welcome").querySelectorAll("button")) {
  suggestion.addEventListener("click", () => {
    input.value = suggestion.textContent;
    void send();
  });
}
byId("stop").addEventListener("click", () => {
  if (mission) client.cancel(mission).catch((error) => update({ problem: explain(error) }));
});
byId("new").addEventListener("click", () => {
  mission = undefined;
  transcript = new Transcript(byId("log"), decide);
  update({ problem: "" });
  input.focus();
});

await act(restore);
