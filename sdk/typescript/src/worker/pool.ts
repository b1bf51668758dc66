import { setMaxListeners } from "node:events";
import { clearTimeout, setTimeout } from "node:timers";
import { setTimeout as sleep } from "node:timers/promises";
import { Worker as Thread } from "node:worker_threads";
import { toTimer } from "../engine/duration.js";
import type { Assignment, Host, Read, ReadResponse } from "../engine/protocol.js";
import { type AgentFunction, Run } from "../engine/run.js";
import { Gateways, Refused, toWire } from "./gateways.js";
import threadSource from "./thread-source.js";
import type { FromThread, ThreadSetup, ToThread } from "./thread.js";
import { Writer } from "./writer.js";

export type Logger = Pick<Console, "info" | "warn" | "error">;

/** How long the releases may take to be stored once the drain timeout is over. */
const graceMs = 2000;

/** Serves one pool, from its construction until `stopped` settles. */
export class Pool {
  /** Resolves after a drain, and rejects if the token is refused. */
  readonly stopped: Promise<void>;

  readonly #stop = new AbortController();
  readonly #runs = new Map<string, Run>();
  readonly #gateways: Gateways;
  readonly #host: Host;
  readonly #thread: Thread;
  #polling = false;
  #draining = false;
  #deadline: NodeJS.Timeout | undefined;
  #failure: Error | undefined;

  constructor(
    private readonly setup: ThreadSetup,
    private readonly agent: AgentFunction,
    private readonly log: Logger,
  ) {
    setMaxListeners(0, this.#stop.signal);
    this.#gateways = new Gateways(setup.urls, setup.token);
    const writer = new Writer(this.#gateways, this.#stop.signal, (refusal) => this.#refused(refusal));
    this.#host = {
      write: (write, lost) => writer.write(write, lost),
      read: (lease, what, lost) => this.#read(lease, what, lost),
      now: () => Date.now(),
      pause: (seconds, signal) => sleep(toTimer(seconds), undefined, { signal }),
      failed: (error, { missionId = "" }) => log.error(`houston: mission ${missionId} failed:`, error),
    };
    // The thread must not load what --import and --require name.
    this.#thread = new Thread(threadSource, { eval: true, workerData: setup, execArgv: [], env: { ...process.env, NODE_OPTIONS: "" } });
    this.#thread.on("message", (message: FromThread) => this.#hear(message));
    this.#thread.on("error", (error) => this.#end(error));
    this.stopped = new Promise((resolve, reject) => this.#thread.on("exit", () => (this.#failure ? reject(this.#failure) : resolve())));
    this.#goOn();
  }

  drain(seconds: number): void {
    if (this.#draining || this.#stop.signal.aborted) return;
    this.#draining = true;
    this.#tell({ stopPolling: true });
    for (const run of this.#runs.values()) run.drain();
    this.#deadline = setTimeout(() => {
      for (const run of this.#runs.values()) run.release();
      this.#deadline = setTimeout(() => this.#end(), graceMs);
    }, toTimer(seconds));
    this.#goOn();
  }

  #hear(message: FromThread): void {
    if (this.#stop.signal.aborted) return;
    if ("assignments" in message) {
      this.#polling = false;
      for (const assignment of message.assignments) this.#begin(assignment);
      this.#goOn();
    } else if ("gone" in message) {
      for (const lease of message.gone) this.#runs.get(lease)?.lose();
    } else if ("refused" in message) {
      this.#refused(new Refused(message.refused.status, message.refused.message));
    } else if ("reached" in message) {
      this.log.info(`houston: serving pool "${this.setup.identity.pool}" at ${message.reached}`);
    } else {
      this.log.warn(`houston: cannot reach ${message.unreachable}; still trying`);
    }
  }

  #begin(assignment: Assignment): void {
    const { lease } = assignment;
    if (this.#runs.has(lease)) return;
    const run = new Run(this.#host, assignment);
    this.#runs.set(lease, run);
    void run.done.then(() => {
      this.#runs.delete(lease);
      this.#tell({ done: lease });
      this.#goOn();
    });
    if (this.#draining) run.release();
    else run.start(this.agent);
  }

  #goOn(): void {
    const room = this.setup.identity.capacity - this.#runs.size;
    if (this.#polling || this.#stop.signal.aborted) return;
    if (this.#draining) {
      if (this.#runs.size === 0) this.#end();
    } else if (room > 0) {
      this.#polling = true;
      this.#tell({ poll: room });
    }
  }

  async #read(lease: string, what: Read, lost: AbortSignal): Promise<ReadResponse> {
    try {
      for (;;) {
        const response = await this.#gateways.insist<ReadResponse>("Read", toWire({ lease, ...what }), 60_000, lost);
        if (response.status !== "STATUS_RETRY") return response;
        await sleep(100, undefined, { signal: lost });
      }
    } catch (error) {
      if (error instanceof Refused && error.ofToken) this.#refused(error);
      throw error;
    }
  }

  #refused({ ofToken, message }: Refused): void {
    const { pool } = this.setup.identity;
    const advice = `Make one with "houston worker token --pool ${pool}", and set HOUSTON_WORKER_TOKEN to it`;
    this.#end(
      new Error(ofToken ? `houston refused the token for pool "${pool}": ${message}. ${advice}` : `houston refused the worker: ${message}`),
    );
  }

  #end(failure?: Error): void {
    if (this.#stop.signal.aborted) return;
    this.#failure = failure;
    this.#stop.abort();
    clearTimeout(this.#deadline);
    for (const run of this.#runs.values()) run.lose();
    void this.#thread.terminate();
  }

  #tell(message: ToThread): void {
    this.#thread.postMessage(message);
  }
}
