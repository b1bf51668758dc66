import { randomUUID } from "node:crypto";
import { hostname } from "node:os";
import { mustBeOptions } from "../client/options.js";
import { baseUrl, credential, defaultUrl } from "../client/settings.js";
import { type Duration, toSeconds } from "../engine/duration.js";
import type { AgentFunction } from "../engine/run.js";
import { clip, mustBeText } from "../engine/values.js";
import { proxyFor } from "../node/proxy.js";
import { type Logger, Pool } from "./pool.js";
import { containRejections } from "./rejections.js";

const sdk = "typescript/0.2.0";

export interface WorkerOptions {
  /** A gateway, or several as a list or with commas. The default is `HOUSTON_URL`, or else http://127.0.0.1:8080. */
  url?: string | readonly string[] | undefined;
  /** The default is `HOUSTON_WORKER_TOKEN`. */
  token?: string | undefined;
  /** How many turns of each pool run at once, from 1 to 1,000. The default is 64. */
  capacity?: number | undefined;
  /** What people see it as. The default is the host's name. */
  name?: string | undefined;
  /** How long running steps have to end when the worker stops. The default is 30 s. */
  drainTimeout?: Duration | undefined;
  /** The default is `console`. */
  logger?: Logger | undefined;
}

/** Runs the turns of agents that name its pool. It only dials out. */
export class Worker {
  readonly #urls: string[];
  readonly #token: string | undefined;
  readonly #capacity: number;
  readonly #name: string;
  readonly #drainSeconds: number;
  readonly #log: Logger;
  readonly #agents = new Map<string, { agent: AgentFunction; token: string }>();
  #serving = false;

  constructor(options: WorkerOptions = {}) {
    mustBeOptions(options, ["url", "token", "capacity", "name", "drainTimeout", "logger"], "new Worker({ url, token })");
    const { url, token, capacity = 64, name = hostname(), drainTimeout = 30, logger = console } = options;
    const urls = String(url ?? process.env.HOUSTON_URL ?? "").match(/[^\s,]+/g) ?? [defaultUrl];
    if (!Number.isInteger(capacity) || capacity < 1 || capacity > 1000) throw new RangeError("capacity must be from 1 to 1,000");
    this.#urls = urls.map(baseUrl);
    for (const each of this.#urls) proxyFor(new URL(each)); // A malformed proxy is an error now, and not an outage later.
    this.#token = token ?? process.env.HOUSTON_WORKER_TOKEN;
    this.#capacity = capacity;
    this.#name = clip(name, 64);
    this.#drainSeconds = toSeconds(drainTimeout, "drainTimeout");
    this.#log = logger;
  }

  /** Gives a pool its function. A token opens one pool, so each further pool needs its own. */
  agent(pool: string, agent: AgentFunction, options: { token?: string | undefined } = {}): this {
    const name = mustBeText(pool, "a pool's name").trim().toLowerCase();
    if (!/^[a-z0-9_-]{1,64}$/.test(name)) throw new RangeError(`a pool's name is 1 to 64 of a-z, 0-9, _ and -, not "${clip(pool, 80)}"`);
    if (typeof agent !== "function") throw new TypeError(`pool "${name}" needs a function: worker.agent("${name}", async (turn) => …)`);
    if (this.#serving) throw new Error("call agent() before the worker runs");
    if (this.#agents.has(name)) throw new Error(`pool "${name}" already has a function`);
    mustBeOptions(options, ["token"], `worker.agent("${name}", fn, { token })`);
    const token = credential(options.token ?? this.#token ?? "");
    if (token !== "" && [...this.#agents.values()].some((other) => other.token === token)) {
      throw new Error(`a worker token opens one pool, so give "${name}" its own: worker.agent("${name}", fn, { token })`);
    }
    this.#agents.set(name, { agent, token });
    return this;
  }

  /** Serves until SIGTERM or SIGINT, and then drains. A second signal ends the process at once. */
  async run(): Promise<void> {
    const stop = new AbortController();
    // With no listener left, the next signal works even while a step blocks the thread.
    const forget = () => process.off("SIGTERM", drain).off("SIGINT", drain);
    const drain = () => {
      forget();
      this.#log.info("houston: letting running steps end; signal again to stop at once");
      stop.abort();
    };
    process.on("SIGTERM", drain).on("SIGINT", drain);
    await this.serve(stop.signal).finally(forget);
  }

  /** Serves inside a program that handles its own signals, and drains once `stop` aborts. Rejects if a token is refused. */
  async serve(stop: AbortSignal): Promise<void> {
    if (this.#serving) throw new Error("the worker is already running");
    if (this.#agents.size === 0) throw new Error("the worker has nothing to run: call worker.agent(pool, fn) first");
    for (const [pool, { token }] of this.#agents) {
      if (token === "")
        throw new Error(`the worker has no token: set HOUSTON_WORKER_TOKEN to one from "houston worker token --pool ${pool}"`);
    }
    if (stop.aborted) return;
    this.#serving = true;
    const pools = [...this.#agents].map(([pool, { agent, token }]) => {
      const identity = { pool, workerId: randomUUID(), name: this.#name, sdk, capacity: this.#capacity };
      return new Pool({ urls: this.#urls, token, identity }, agent, this.#log);
    });
    const drain = () => {
      for (const pool of pools) pool.drain(this.#drainSeconds);
    };
    const stopContaining = containRejections(this.#log);
    stop.addEventListener("abort", drain);
    try {
      await Promise.all(pools.map((pool) => pool.stopped));
    } finally {
      drain();
      await Promise.allSettled(pools.map((pool) => pool.stopped));
      stop.removeEventListener("abort", drain);
      stopContaining();
      this.#serving = false;
    }
  }
}
