import type { JournalRecord } from "./protocol.js";

/** The records that a replay has yet to pass. */
export class Journal {
  /** Two calls were open at once somewhere, so the function has branches. */
  readonly overlaps: boolean = false;
  readonly #lastFirst: JournalRecord[];

  constructor(records: JournalRecord[]) {
    const open = new Set<string>();
    for (const { start, end } of records) {
      if (start) open.add(start.id);
      else open.delete(end.id);
      this.overlaps ||= open.size > 1;
    }
    this.#lastFirst = records.toReversed();
  }

  get next(): JournalRecord | undefined {
    return this.#lastFirst.at(-1);
  }

  pass(): void {
    this.#lastFirst.pop();
  }

  has(id: string): boolean {
    return this.#lastFirst.some((record) => record.start?.id === id);
  }
}
