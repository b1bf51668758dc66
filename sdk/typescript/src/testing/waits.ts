import { describe } from "../engine/errors.js";
import type { End, Wait } from "../engine/protocol.js";
import { encode, type Json } from "../engine/values.js";
import type { Script } from "./script.js";

const longestWaitMs = 366 * 86_400_000;

/** Answers waits from a script, in the order in which a server serves them. */
export class Waits {
  now: number;
  /** Whether a message is unread. */
  steering: boolean;
  readonly #answers: string[];
  readonly #signals: Map<string, Json[]>;
  readonly #deadlines = new Map<string, number>();

  constructor(private readonly script: Script) {
    this.now = script.now?.getTime() ?? Date.now();
    this.steering = Boolean(script.messages?.length);
    this.#answers = [...(script.answers ?? [])];
    this.#signals = new Map(Object.entries(script.signals ?? {}).map(([name, values]) => [signalKey(name), [...values]]));
  }

  /** Why a server would fail the turn for these waits. */
  refusal(open: Wait[]): string | undefined {
    if (open.some(({ ask }) => ask?.trim() === "")) return "a question must have text";
    const far = open.map((wait) => this.#deadline(wait)).some((due) => due !== Infinity && due > this.now + longestWaitMs);
    return far ? "a wait lasts at most 366 days, and a number is seconds" : undefined;
  }

  /** Gives the ends of some of the open waits, or none if the script cannot end any. */
  async serve(open: Wait[]): Promise<End[]> {
    for (const wait of open) if (!this.#deadlines.has(wait.id)) this.#deadlines.set(wait.id, this.#deadline(wait));
    const children = open.flatMap(({ id, delegate }) => (delegate ? [this.#delegate(id, delegate.agent, delegate.input)] : []));
    if (children.length > 0) return Promise.all(children);
    const people = open.filter((wait) => wait.approve ?? wait.ask !== undefined);
    if (people.length > 0) return this.#reply(people);

    const steered = this.steering ? open.filter((wait) => wait.steerable) : [];
    if (steered.length > 0) {
      this.steering = false;
      return steered.map(({ id }) => ({ id, failure: { type: "Steered", message: "a message ended the wait" } }));
    }
    const listening = open.find((wait) => wait.signal);
    const value = listening?.signal && this.#signals.get(signalKey(listening.signal.name))?.shift();
    if (listening && value !== undefined) return [{ id: listening.id, result: encode(value) }];

    const due = ({ id }: Wait) => this.#deadlines.get(id) ?? Infinity;
    const timed = open.filter((wait) => wait.sleep ?? wait === listening);
    const first = Math.min(...timed.map(due));
    if (first === Infinity) return [];
    this.now = Math.max(this.now, first);
    return timed
      .filter((wait) => due(wait) <= this.now)
      .map(({ id, signal }) =>
        signal ? { id, failure: { type: "SignalTimeout", message: `no signal "${signal.name}" came in time` } } : { id },
      );
  }

  #deadline({ sleep, signal }: Wait): number {
    if (sleep && "until" in sleep) return Date.parse(sleep.until);
    return this.now + (sleep?.seconds ?? signal?.timeoutSeconds ?? Infinity) * 1000;
  }

  /** A message may leave a question open. It cannot leave an approval open, so none is sent unless the script decides them all. */
  #reply(open: Wait[]): End[] {
    const decisions = open.map(({ approve }) => (approve ? this.#approval(approve.name, approve.args) : null));
    if (decisions.includes(undefined)) return [];
    return open.flatMap(({ id }, index) => {
      const answer = decisions[index] ?? this.#answers.shift();
      return answer === undefined ? [] : [{ id, result: encode(answer) }];
    });
  }

  #approval(name: string, args: string): boolean | undefined {
    const { approvals } = this.script;
    if (typeof approvals === "function") return approvals(name, JSON.parse(args) as Record<string, Json>);
    return typeof approvals === "object" ? new Map(Object.entries(approvals)).get(name) : approvals;
  }

  async #delegate(id: string, agent: string, input: string): Promise<End> {
    try {
      const child = new Map(Object.entries(this.script.delegates ?? {})).get(agent);
      if (child === undefined) throw new Error(`the script has no delegate "${agent}"`);
      return { id, result: encode(typeof child === "string" ? child : await child(input)) };
    } catch (error) {
      return { id, failure: { type: "DelegateFailed", message: describe(error) } };
    }
  }
}

export function nameOf({ approve, ask, signal, delegate }: Wait): string {
  if (approve) return `approve ${approve.name}`;
  if (signal) return `signal ${signal.name}`;
  if (delegate) return `delegate ${delegate.agent}`;
  return ask === undefined ? "sleep" : `ask ${ask}`;
}

function signalKey(name: string): string {
  return name.trim().toLowerCase();
}
