import { ConnectionError } from "./errors.js";

/** An idle stream has a comment every 10 s. */
export const silenceMs = 45_000;

/** One request's connection, which is hung up when the caller aborts, the server is silent, or the body is done with. */
export class Line {
  readonly #controller = new AbortController();
  readonly signal: AbortSignal = this.#controller.signal;

  constructor(
    private readonly url: string,
    private readonly caller: AbortSignal | undefined,
  ) {}

  async await<Value>(next: () => Promise<Value>, timeoutMs: number): Promise<Value> {
    const hangUp = () => this.#controller.abort();
    const timer = setTimeout(hangUp, timeoutMs);
    this.caller?.addEventListener("abort", hangUp);
    try {
      this.caller?.throwIfAborted();
      return await next();
    } catch (cause) {
      this.caller?.throwIfAborted();
      const why = this.signal.aborted ? "it was silent for too long" : (cause as Error).message || codeOf(cause);
      throw new ConnectionError(`no answer from houston at ${this.url}: ${why}`, { cause });
    } finally {
      clearTimeout(timer);
      this.caller?.removeEventListener("abort", hangUp);
    }
  }

  async *read({ body }: Response): AsyncGenerator<Uint8Array> {
    const reader = (body as ReadableStream<Uint8Array> | null)?.getReader();
    if (!reader) return;
    let whole = false;
    try {
      for (;;) {
        const { done, value } = await this.await(() => reader.read(), silenceMs);
        whole = done;
        if (done) return;
        yield value;
      }
    } finally {
      if (!whole) this.#controller.abort();
    }
  }
}

export function codeOf(error: unknown): string {
  const { code, cause } = error as { code?: unknown; cause?: unknown };
  return typeof code === "string" ? code : cause ? codeOf(cause) : "";
}
