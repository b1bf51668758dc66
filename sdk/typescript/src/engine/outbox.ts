import { clearTimeout, setTimeout } from "node:timers";
import type { Entry, Host, Receipt, Then, Write } from "./protocol.js";

const lingerMs = 50;
const mostEntries = 1000;
/** In characters. A write is no larger unless one item is, and outputs wait while more than this is queued. */
const budget = 1 << 20;

interface Item {
  entry?: Entry;
  then?: Then;
  size: number;
  stored?: (receipt: Receipt) => void;
}

/** Stores what one lease has to say: in order, one write at a time. Once the lease is lost, no promise of it settles. */
export class Outbox {
  #items: Item[] = [];
  #size = 0;
  #awaited = 0;
  #number = 0;
  #sending = false;
  #timer: NodeJS.Timeout | undefined;
  #waitingForRoom: (() => void)[] = [];

  constructor(
    private readonly host: Host,
    private readonly lease: string,
    private readonly lost: AbortSignal,
    private readonly onGone: () => void,
  ) {
    lost.addEventListener("abort", () => {
      clearTimeout(this.#timer);
      this.#items = [];
    });
  }

  get full(): boolean {
    return this.#size > budget;
  }

  room(): Promise<void> {
    return new Promise((resolve) => this.#waitingForRoom.push(resolve));
  }

  /** Queues an entry that needs no answer. */
  add(entry: Entry): void {
    const last = this.#items.at(-1);
    const kind = entry.text === undefined ? "thinking" : "text";
    const [before, more] = [last?.entry?.[kind], entry[kind]];
    if (last && before !== undefined && more !== undefined && last.entry?.step === entry.step && last.size + more.length < budget / 4) {
      last.entry = { ...entry, [kind]: before + more };
      last.size += more.length;
      this.#size += more.length;
    } else {
      this.#push({ entry, size: sizeOf(entry) });
    }
  }

  store(entry: Entry): Promise<Receipt> {
    return new Promise((stored) => this.#push({ entry, size: sizeOf(entry), stored }));
  }

  follow(then: Then): Promise<Receipt> {
    return new Promise((stored) => this.#push({ then, size: sizeOf(then), stored }));
  }

  #push(item: Item): void {
    if (this.lost.aborted) return;
    this.#items.push(item);
    this.#size += item.size;
    if (item.stored) this.#awaited++;
    this.#plan();
  }

  #plan(): void {
    if (this.#sending || this.#items.length === 0) return;
    if (this.#awaited > 0 || this.full) void this.#send();
    else this.#timer ??= setTimeout(() => void this.#send(), lingerMs);
  }

  async #send(): Promise<void> {
    clearTimeout(this.#timer);
    this.#timer = undefined;
    this.#sending = true;
    await Promise.resolve(); // Calls that are made together share a write.
    const items = this.#take();
    if (items.length === 0) return;
    const entries = items.flatMap((item) => item.entry ?? []);
    const write: Write = { lease: this.lease, number: ++this.#number, entries, ...items.at(-1)?.then };
    const receipt = await this.host.write(write, this.lost);
    if (receipt.status !== "STATUS_OK") this.onGone();
    if (this.lost.aborted) return;
    for (const item of items) {
      this.#size -= item.size;
      if (item.stored) this.#awaited--;
      item.stored?.(receipt);
    }
    if (!this.full) for (const resume of this.#waitingForRoom.splice(0)) resume();
    this.#sending = false;
    this.#plan();
  }

  #take(): Item[] {
    let [count, size] = [0, 0];
    for (const item of this.#items) {
      size += item.size;
      if (count > 0 && (size > budget || count === mostEntries)) break;
      count++;
      if (item.then) break;
    }
    return this.#items.splice(0, count);
  }
}

function sizeOf(value: unknown): number {
  if (typeof value === "string") return value.length;
  return typeof value === "object" && value !== null ? Object.values(value).reduce((sum: number, item) => sum + sizeOf(item), 32) : 0;
}
