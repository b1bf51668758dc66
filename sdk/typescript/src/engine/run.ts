import { setMaxListeners } from "node:events";
import { clearTimeout, setImmediate, setTimeout } from "node:timers";
import { type Attempt, context } from "./context.js";
import { describe, type ErrorClass, FileError, FileNotFound, fromFailure } from "./errors.js";
import { Journal } from "./journal.js";
import { Outbox } from "./outbox.js";
import type {
  Assignment,
  End,
  FileChange,
  Host,
  JournalRecord,
  Output,
  Read,
  ReadResponse,
  Receipt,
  Start,
  Then,
  Wait,
} from "./protocol.js";
import { Queue } from "./queue.js";
import { runStep, type Stage, type StepPlan } from "./step.js";
import { Turn } from "./turn.js";
import { digest, encode } from "./values.js";

/** Its result is the mission's: a string as it is, nothing as "", and anything else as JSON. */
export type AgentFunction = (turn: Turn) => unknown;

/** A step or a wait, as the function asks for it. */
export interface Request {
  kind: "step" | "approve" | "ask" | "sleep" | "signal" | "delegate";
  name: string;
  /** The arguments, in their canonical form. */
  form: string;
  step?: { plan: StepPlan; args: string; hidden: boolean; errors: readonly ErrorClass[] | undefined };
  wait?: Omit<Wait, "id">;
}

interface Call extends Request {
  id: string;
  /** How many of its starts the journal had. */
  starts: number;
  resolve: (value: unknown) => void;
  reject: (error: Error) => void;
}

/** How long the function has to make other calls before it is suspended. */
const momentMs = 5;
/** A stalled replay is timed in ticks, so that a time in which another turn blocks the thread counts as one. */
const tickMs = 100;
const patience = { alone: 20, withBranches: 300 };

/**
 * One assignment: it calls the agent's function, replays the journal to it, and then runs its new steps.
 *
 * The function is given one outcome in each macrotask, in the order in which they were stored. All that follows from
 * one has then happened before the next, so it makes its calls in the same order live and in every replay.
 * Once it is abandoned it is given nothing more, so no `catch` or `finally` of its own can act on that.
 */
export class Run implements Stage {
  readonly outbox: Outbox;
  readonly turn: Turn;
  readonly onAbandon = new Set<() => void>();
  /** Resolves when the last write is answered, or the lease is lost. */
  readonly done: Promise<void>;

  readonly #abandoned = new AbortController();
  readonly #leaving = new AbortController();
  readonly #lost = new AbortController();
  /** Undefined until it is read. */
  #journal: Journal | undefined;
  readonly #seen = new Map<string, number>();
  readonly #open = new Map<string, Call>();
  readonly #held = new Set<Call>();
  #running = 0;
  readonly #stored = new Queue<End>();
  /** What the function awaits that is no call. Outcomes wait behind these, whose timing differs between replays. */
  readonly #errands = new Queue<{ deliver?: () => void }>();
  #outputs = 0;
  #ending: Then | undefined;
  #thrown: unknown;
  #scheduled = false;
  #timer: NodeJS.Timeout | undefined;
  #stalledTicks = 0;

  constructor(
    readonly host: Host,
    readonly assignment: Assignment,
  ) {
    setMaxListeners(0, this.signal, this.leaving, this.#lost.signal);
    this.outbox = new Outbox(host, assignment.lease, this.#lost.signal, () => this.lose());
    this.turn = new Turn(this);
    this.done = new Promise((resolve) => this.#lost.signal.addEventListener("abort", () => resolve()));
  }

  get signal(): AbortSignal {
    return this.#abandoned.signal;
  }

  get leaving(): AbortSignal {
    return this.#leaving.signal;
  }

  /** The step of this run that the caller is in. */
  get attempt(): Attempt | undefined {
    const current = context.getStore();
    return current?.turn === this.turn ? current.attempt : undefined;
  }

  start(agent: AgentFunction): void {
    void this.#call(agent)
      .then((value) => ({ result: typeof value === "string" ? value : value === undefined || value === null ? "" : encode(value) }))
      .catch((error: unknown) => {
        this.#thrown = error;
        return { error: describe(error) };
      })
      .then((ending) => {
        this.#ending = ending;
        this.#schedule();
      });
  }

  /** Starts no more steps, and releases the turn once those that run have ended. */
  drain(): void {
    this.#leaving.abort();
    this.#schedule();
  }

  /** Leaves the turn to another worker now. */
  release(): void {
    this.#finish({ release: {} }, "the worker is stopping");
  }

  /** Stops all work and writes no more. */
  lose(): void {
    this.#lost.abort();
    this.#abandon("the turn has ended, or went to another worker");
  }

  call(request: Request): Promise<unknown> {
    const inside = this.attempt;
    if (inside) throw new Error(`${label(request)} was called inside step "${inside.name}": steps and waits cannot be inside a step`);
    return new Promise((resolve, reject) => {
      if (this.signal.aborted || (this.#ending && !this.#journal?.next)) return;
      const same = digest(request.kind, request.name, request.form).toString("base64", 0, 18);
      const before = this.#seen.get(same) ?? 0;
      this.#seen.set(same, before + 1);
      const call = { ...request, id: digest(this.assignment.runId, same, before).toString("hex", 0, 16), starts: 0, resolve, reject };
      this.#open.set(call.id, call);
      if (call.step) this.#held.add(call);
      this.#schedule();
    });
  }

  /** Gives nothing to wait for unless much is waiting to be stored. */
  output(output: Output): Promise<void> | undefined {
    const step = this.attempt;
    if (step) {
      step.signal.throwIfAborted();
      if (step.over) return undefined;
      this.outbox.add({ ...output, step: step.key });
    } else {
      if (this.signal.aborted) return new Promise(() => undefined);
      if (++this.#outputs <= (this.assignment.outputs ?? 0)) return undefined;
      this.outbox.add({ ...output, output: this.#outputs });
    }
    return this.outbox.full ? this.errand(() => this.outbox.room()) : undefined;
  }

  /** Lets the caller wait for something that is no call. In a step, it rejects if the step is cut short. */
  errand<T>(work: () => Promise<T>): Promise<T> {
    const step = this.attempt;
    return new Promise((resolve, reject) => {
      if (step) {
        step.signal.throwIfAborted();
        const abort = () => reject(step.signal.reason as Error);
        setMaxListeners(0, step.signal);
        step.signal.addEventListener("abort", abort);
        void work()
          .then(resolve, reject)
          .finally(() => step.signal.removeEventListener("abort", abort));
      } else if (!this.signal.aborted) {
        const errand: { deliver?: () => void } = {};
        const working = work();
        const ready = () => {
          errand.deliver = () => void working.then(resolve, reject);
          this.#schedule();
        };
        this.#errands.push(errand);
        working.then(ready, ready);
      }
    });
  }

  async read(what: Read): Promise<ReadResponse> {
    const response = await this.host.read(this.assignment.lease, what, this.#lost.signal);
    if (response.status === "STATUS_GONE") this.lose();
    this.signal.throwIfAborted();
    return accepted(response);
  }

  async changeFile(changeFile: FileChange): Promise<void> {
    accepted(await this.outbox.follow({ changeFile }));
  }

  async #call(agent: AgentFunction): Promise<unknown> {
    this.#journal = new Journal(await this.#readJournal());
    this.signal.throwIfAborted();
    return context.run({ turn: this.turn }, agent, this.turn);
  }

  async #readJournal(): Promise<JournalRecord[]> {
    const records = this.assignment.journal?.splice(0) ?? [];
    while (records.length < (this.assignment.journalLength ?? 0)) {
      const { journal = [] } = await this.read({ journal: records.length });
      if (journal.length === 0) throw new Error("the turn's journal is shorter than its assignment says");
      for (const record of journal) records.push(record);
    }
    return records;
  }

  #schedule(): void {
    clearTimeout(this.#timer);
    if (this.#scheduled) return;
    this.#scheduled = true;
    setImmediate(() => {
      this.#scheduled = false;
      clearTimeout(this.#timer);
      if (!this.signal.aborted) this.#advance();
    });
  }

  #advance(): void {
    if (this.leaving.aborted && (this.#journal ? this.#journal.next : !this.#ending)) this.release();
    else if (this.#errands.length > 0) this.#deliverErrand();
    else if (this.#journal?.next) this.#replay(this.#journal);
    else this.#goOn();
  }

  #deliverErrand(): void {
    if (!this.#errands.first?.deliver) return;
    this.#errands.shift()?.deliver?.();
    this.#schedule();
  }

  #replay(journal: Journal): void {
    for (let record = journal.next; record; record = journal.next) {
      const call = this.#open.get((record.start ?? record.end).id);
      if (!call) {
        this.#stall(journal, record.start ?? record.end);
        return;
      }
      journal.pass();
      this.#stalledTicks = 0;
      if (record.end) {
        this.#deliver(record.end);
        return;
      }
      call.starts++;
    }
    this.#goOn();
  }

  #stall(journal: Journal, expected: Start): void {
    if (!this.#ending && this.#open.size === 0) return;
    if (!this.#ending && this.#stalledTicks < (journal.overlaps ? patience.withBranches : patience.alone)) {
      this.#timer = setTimeout(() => {
        this.#stalledTicks++;
        this.#schedule();
      }, tickMs);
      return;
    }
    const waiting = [...this.#open.values()].filter((call) => call.starts === 0);
    const got = waiting.slice(0, 10).find((call) => !journal.has(call.id)) ?? waiting[0];
    const error = new Error(
      `the agent's code changed under this turn: it had called "${expected.name ?? ""}" next, but now it ${this.#instead(expected, got)}. ` +
        "Whatever can differ between replays, such as the time, must be read in a step",
    );
    this.host.failed(error, this.assignment);
    this.#finish({ error: error.message }, "the agent's code changed");
  }

  #instead(expected: Start, got: Call | undefined): string {
    if (got) return `calls ${label(got)}${got.name === expected.name ? " with other arguments" : ""}`;
    if (!this.#ending) return "does not";
    return this.#ending.error === undefined ? "returns" : `throws ${this.#ending.error}`;
  }

  #goOn(): void {
    if (!this.leaving.aborted) for (const call of this.#held) void this.#launch(call);
    const end = this.#stored.shift();
    if (end) this.#deliver(end);
    else if (this.#running > 0 || this.signal.aborted) return;
    else if (this.#held.size > 0) this.release();
    else if (this.#ending) this.#end(this.#ending);
    else if (this.#open.size > 0 || this.leaving.aborted) this.#timer = setTimeout(() => this.#suspend(), momentMs);
  }

  async #launch(call: Call): Promise<void> {
    this.#held.delete(call);
    if (!call.step || this.signal.aborted) return;
    const { plan, args, hidden } = call.step;
    this.#running++;
    const end = await runStep(this, { id: call.id, name: call.name, args, hidden }, plan, call.starts);
    if (end && !this.#abandoned.signal.aborted) {
      await this.outbox.store({ end });
      this.#stored.push(end);
    } else {
      this.#held.add(call);
    }
    this.#running--;
    this.#schedule();
  }

  #deliver({ id, result, failure }: End): void {
    const call = this.#open.get(id);
    if (call) this.#held.delete(call);
    this.#open.delete(id);
    if (failure) call?.reject(fromFailure(failure, call.step?.errors));
    else call?.resolve(JSON.parse(result || "null"));
    this.#schedule();
  }

  #suspend(): void {
    if (this.#errands.length > 0) return;
    const waits = [...this.#open.values()].map(({ id, wait }) => ({ id, ...wait }));
    if (waits.length > 0) this.#finish({ suspend: { waits } }, "the turn is suspended");
    else this.release();
  }

  #end(ending: Then): void {
    if (ending.error !== undefined) this.host.failed(this.#thrown, this.assignment);
    this.#finish(ending, "the turn has ended");
  }

  #finish(then: Then, why: string): void {
    if (this.signal.aborted) return;
    void this.outbox.follow(then).then(() => this.lose());
    this.#abandon(why);
  }

  #abandon(why: string): void {
    if (this.signal.aborted) return;
    clearTimeout(this.#timer);
    this.#open.clear();
    this.#held.clear();
    this.#abandoned.abort(new DOMException(why, "AbortError"));
    for (const stop of this.onAbandon) stop();
    this.#leaving.abort();
  }
}

function label({ kind, name }: Request): string {
  return kind === name ? kind : `${kind} "${name}"`;
}

function accepted<Reply extends Receipt>(reply: Reply): Reply {
  if (reply.refusal) throw new (reply.refusal.notFound ? FileNotFound : FileError)(reply.refusal.message);
  return reply;
}
