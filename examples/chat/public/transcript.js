// Shows a mission's frames. All words go in as text nodes, so none can become markup.

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string} className
 * @param {(Node | string)[]} children
 */
function make(tag, className, ...children) {
  const element = Object.assign(document.createElement(tag), { className });
  element.append(...children);
  return element;
}

export class Transcript {
  /** The `seq` of the last frame that it shows. */
  after = 0;
  /** @type {Map<string, boolean>} How each approval was answered. */
  decisions = new Map();

  #log;
  #decide;
  #turnId = "";
  #reply = make("div", "reply");
  /** @type {Map<string, HTMLElement>} */
  #steps = new Map();
  /** @type {Map<string, HTMLElement>} The buttons of the approvals that are open. */
  #choices = new Map();

  /**
   * @param {HTMLElement} log
   * @param {(id: string, approved: boolean) => void} decide
   */
  constructor(log, decide) {
    this.#log = log;
    this.#decide = decide;
    log.replaceChildren();
  }

  /** @param {string} text A message that is stored, but that no turn has read yet. */
  showUnread(text) {
    if (text) this.#log.append(make("p", "said unread", text));
  }

  /** @param {import("houston/client").Frame} frame */
  show(frame) {
    this.after = frame.seq;
    if (frame.turnId !== this.#turnId) this.#beginTurn(frame);
    switch (frame.type) {
      case "text":
        return this.#addText(frame.data);
      case "sync":
        return this.#replaceText(frame.data.partial);
      case "tool_start":
        return this.#startStep(frame.data);
      case "tool_end":
        return this.#endStep(frame.data);
      case "error":
        return this.#reply.append(make("p", "error", `That did not work: ${frame.data.message.replace(/^Error: /, "")}`));
      case "done":
        return this.#endTurn(frame.mission);
    }
  }

  /** @param {import("houston/client").Frame} first */
  #beginTurn(first) {
    for (const [id, choice] of this.#choices) {
      const approved = this.decisions.get(id);
      choice.replaceWith(make("p", "note", approved === undefined ? "No longer open" : approved ? "Approved" : "Declined"));
    }
    this.#choices.clear();
    const unread = this.#log.querySelector(".unread");
    const said = first.type === "user" ? first.data.content : "";
    this.#turnId = first.turnId;
    this.#reply = make("div", "reply");
    if (said) this.#log.insertBefore(make("p", "said", said), unread);
    this.#log.insertBefore(this.#reply, unread);
    // A turn that is stopped while it is queued has no user frame.
    if (unread?.textContent === said || first.type !== "user") unread?.remove();
  }

  /** @param {string} text */
  #addText(text) {
    const last = this.#reply.lastElementChild;
    if (last?.matches(".text")) last.append(text);
    else if (text) this.#reply.append(make("p", "text", text));
  }

  /** @param {string} text All of the turn's text. Steps keep their places in it. */
  #replaceText(text) {
    for (const paragraph of this.#reply.querySelectorAll(".text")) {
      const { length } = paragraph.textContent;
      if (text) paragraph.textContent = text.slice(0, length);
      else paragraph.remove();
      text = text.slice(length);
    }
    this.#addText(text);
  }

  /** @param {{id: string, name: string, args: unknown}} start */
  #startStep({ id, name, args }) {
    if (this.#steps.has(id)) return; // It runs again.
    const step = make("details", "step", make("summary", "", name), make("pre", "", JSON.stringify(args)));
    this.#steps.set(id, this.#reply.appendChild(step));
  }

  /** @param {{id: string, isError: boolean, content: string}} end */
  #endStep({ id, isError, content }) {
    this.#steps.get(id)?.classList.add(isError ? "failed" : "done");
    this.#steps.get(id)?.append(make("pre", "", content));
  }

  /** @param {import("houston/client").Mission} mission */
  #endTurn({ status, result = "", pendingInteraction }) {
    if (status === "canceled") return this.#reply.append(make("p", "note", "Stopped"));
    const streamed = [...this.#reply.querySelectorAll(".text")].map(({ textContent }) => textContent).join("");
    const approvals = pendingInteraction?.steps.filter(({ kind }) => kind === "approval") ?? [];
    // houston also asks for an approval in words, for clients that have no buttons.
    const [said = ""] = approvals[0] ? (streamed || result).split(`Waiting for approval ${approvals[0].id}`) : [streamed || result];
    this.#replaceText(said.trimEnd());
    for (const approval of approvals) this.#askApproval(approval);
  }

  /** @param {import("houston/client").Interaction} approval */
  #askApproval({ id, tool, args }) {
    const rows = Object.entries(args ?? {}).flatMap(([name, value]) => [
      make("dt", "", name),
      make("dd", "", typeof value === "string" ? value : JSON.stringify(value)),
    ]);
    const [approve, decline] = [make("button", "primary", "Approve"), make("button", "", "Decline")];
    approve.onclick = () => this.#decide(id, true);
    decline.onclick = () => this.#decide(id, false);
    const choice = make("div", "", approve, decline);
    this.#choices.set(id, choice);
    this.#reply.append(make("div", "approval", make("strong", "", `${tool}?`), make("dl", "", ...rows), choice));
  }
}
