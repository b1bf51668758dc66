import { text } from "node:stream/consumers";
import { clearTimeout, setTimeout } from "node:timers";
import { setTimeout as sleep } from "node:timers/promises";
import { request } from "../node/http.js";

/** A gateway's answer that sending the request again would not change. */
export class Refused extends Error {
  constructor(
    readonly status: number,
    message: string,
  ) {
    super(message);
  }

  get ofToken(): boolean {
    return this.status === 401 || this.status === 403;
  }
}

type Method = "Poll" | "Heartbeat" | "Attend" | "Write" | "Read";

const redialMs = 200;

/** A gateway refuses half of a surrogate pair. */
export function toWire(message: object): string {
  return JSON.stringify(message, (_, value: unknown) => (typeof value === "string" ? value.toWellFormed() : value));
}

/** The gateways of one deployment. A request goes to the one that last answered, and after a failure to the next. */
export class Gateways {
  #current = 0;

  constructor(
    private readonly urls: string[],
    private readonly token: string,
  ) {}

  get url(): string {
    return this.urls[this.#current] ?? "";
  }

  /** Sends a request until it is answered or refused, or the signal aborts. */
  async insist<Reply>(method: Method, body: string, timeoutMs: number, signal: AbortSignal): Promise<Reply> {
    for (let pause = 50; ; pause = Math.min(pause * 2, 500)) {
      try {
        return await this.send<Reply>(method, body, timeoutMs, signal);
      } catch (error) {
        if (error instanceof Refused) throw error;
      }
      await sleep(pause * (0.5 + Math.random() / 2), undefined, { signal });
    }
  }

  /**
   * Keeps a request open for ever, so that a gateway sees at once if this process dies.
   * Its failures say nothing about the other requests, since a proxy may only dislike long ones.
   */
  async attend(pool: string, workerId: string): Promise<never> {
    for (let number = 1, failures = 0; ; number++) {
      const began = performance.now();
      const body = toWire({ pool, workerId, number });
      await this.#post((this.#current + failures) % this.urls.length, "Attend", body, 30_000).catch(() => undefined);
      const left = redialMs - (performance.now() - began);
      failures = left > 0 ? failures + 1 : 0;
      if (left > 0) await sleep(left);
    }
  }

  async send<Reply>(method: Method, body: string, timeoutMs: number, signal?: AbortSignal): Promise<Reply> {
    signal?.throwIfAborted();
    const tried = this.#current;
    try {
      return await this.#post<Reply>(tried, method, body, timeoutMs, signal);
    } catch (error) {
      if (!(error instanceof Refused) && !signal?.aborted && tried === this.#current) this.#current = (tried + 1) % this.urls.length;
      throw error;
    }
  }

  async #post<Reply>(gateway: number, method: Method, body: string, timeoutMs: number, signal?: AbortSignal): Promise<Reply> {
    const attempt = new AbortController();
    const abort = () => attempt.abort();
    const timer = setTimeout(abort, timeoutMs);
    signal?.addEventListener("abort", abort);
    try {
      const url = new URL(`${this.urls[gateway] ?? ""}/houston.worker.v1.WorkerService/${method}`);
      const headers = { Authorization: `Bearer ${this.token}`, "Content-Type": "application/json" };
      const response = await request(url, { method: "POST", headers, body, signal: attempt.signal });
      const reply = await text(response);
      if (response.statusCode === 200) return JSON.parse(reply) as Reply;
      throw refusal(response.statusCode ?? 0, reply);
    } catch (error) {
      throw attempt.signal.aborted ? new Error(`no answer within ${timeoutMs / 1000} s`) : error;
    } finally {
      clearTimeout(timer);
      signal?.removeEventListener("abort", abort);
    }
  }
}

function refusal(status: number, reply: string): Error {
  let message;
  try {
    ({ message } = JSON.parse(reply) as { message?: string });
  } catch {
    // A proxy's page is not JSON, and its 401 or 403 says nothing of the token.
  }
  const final = status === 400 || status === 413 || (message !== undefined && (status === 401 || status === 403));
  message ??= `HTTP ${status}`;
  return final ? new Refused(status, message) : new Error(message);
}
