import { setTimeout } from "node:timers/promises";
import type { Retry } from "../engine/step.js";

interface ProviderError {
  isRetryable?: boolean;
  responseHeaders?: Record<string, string | undefined>;
  cause?: ProviderError;
}

const longestWaitMs = 60_000;

/** Tries one model call again as the library would, but in its step: the text is taken back, and a replay has no pauses. */
export class Retries {
  readonly policy: Retry;
  #notBefore = 0;

  constructor(maxRetries: number) {
    this.policy = { attempts: maxRetries + 1, delay: 2, when: (error) => (error as ProviderError | undefined)?.isRetryable === true };
  }

  async attempt<Reply>(work: () => Promise<Reply>, signal: AbortSignal): Promise<Reply> {
    signal.throwIfAborted();
    if (this.#notBefore > Date.now()) await setTimeout(this.#notBefore - Date.now(), undefined, { signal });
    try {
      return await work();
    } catch (error) {
      this.#notBefore = Date.now() + Math.min(askedMs(error as ProviderError | undefined), longestWaitMs);
      throw error;
    }
  }
}

function askedMs(error: ProviderError | undefined): number {
  const { "retry-after-ms": ms, "retry-after": after = "" } = error?.responseHeaders ?? error?.cause?.responseHeaders ?? {};
  return Number(ms) || Number(after) * 1000 || Date.parse(after) - Date.now() || 0;
}
