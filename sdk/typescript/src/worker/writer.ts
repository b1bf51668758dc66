import { setImmediate } from "node:timers";
import { setTimeout as sleep } from "node:timers/promises";
import type { Receipt, Write } from "../engine/protocol.js";
import { type Gateways, Refused, toWire } from "./gateways.js";

const mostWrites = 1000;
/** In characters. A larger write goes alone. */
const batchSize = 1 << 19;
const gone: Receipt = { status: "STATUS_GONE" };

interface Pending {
  write: Write;
  json: string;
  lost: AbortSignal;
  resolve: (receipt: Receipt) => void;
}

/** Sends the writes that a pool's turns make at the same moment in one request, and each again until it is stored. */
export class Writer {
  #queue: Pending[] = [];

  constructor(
    private readonly gateways: Gateways,
    private readonly stopped: AbortSignal,
    private readonly onTokenRefused: (refusal: Refused) => void,
  ) {}

  write(write: Write, lost: AbortSignal): Promise<Receipt> {
    return new Promise((resolve) => {
      if (this.#queue.push({ write, json: toWire(write), lost, resolve }) === 1) setImmediate(() => this.#flush());
    });
  }

  #flush(): void {
    let [batch, size]: [Pending[], number] = [[], 0];
    for (const pending of this.#queue.splice(0)) {
      if (batch.length === mostWrites || (batch.length > 0 && size + pending.json.length > batchSize)) {
        void this.#send(batch);
        [batch, size] = [[], 0];
      }
      batch.push(pending);
      size += pending.json.length;
    }
    void this.#send(batch);
  }

  async #send(batch: Pending[]): Promise<void> {
    const body = `{"writes":[${batch.map(({ json }) => json).join()}]}`;
    const signal = (batch.length === 1 ? batch[0]?.lost : undefined) ?? this.stopped;
    try {
      const timeoutMs = 10_000 + Buffer.byteLength(body) / 100;
      const { receipts = [] } = await this.gateways.insist<{ receipts?: Receipt[] }>("Write", body, timeoutMs, signal);
      batch.forEach((pending, index) => {
        const receipt = receipts[index];
        if (receipt?.status === "STATUS_OK" || receipt?.status === "STATUS_GONE") pending.resolve(receipt);
        else void sleep(100).then(() => this.#send([pending]));
      });
    } catch (error) {
      if (error instanceof Refused && error.ofToken) this.onTokenRefused(error);
      for (const pending of batch) {
        if (!(error instanceof Refused) || error.ofToken) pending.resolve(gone);
        else if (batch.length > 1) void this.#send([pending]);
        else this.#fail(pending, error);
      }
    }
  }

  /** Ends the turn in place of a write that can never be stored, as when a proxy finds it too large. */
  #fail({ write: { lease, number, error, entries }, lost, resolve }: Pending, refusal: Refused): void {
    const reason = "the turn's worker could not store what it did";
    const write = { lease, number, entries: [], error: `${reason}: ${refusal.message}` };
    if (entries.length === 0 && error?.startsWith(reason)) resolve(gone);
    else void this.#send([{ write, json: toWire(write), lost, resolve: () => resolve(gone) }]);
  }
}
