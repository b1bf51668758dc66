import { guarded } from "./guarded.js";
import type { Run } from "./run.js";
import { largestResult } from "./step.js";
import { mustBeText } from "./values.js";

const largestFile = 32 << 20;

/**
 * The files of the turn's scope. Outside a step, each call is a hidden step of its own, so a replay sees what the first
 * run saw. What such a call reads is stored, so read a file of 3 MiB or more inside a step.
 */
export class Files {
  readonly #run: Run;

  /** @internal */
  constructor(run: Run) {
    this.#run = run;
  }

  /** Throws `FileNotFound` if there is none. */
  read(path: string): Promise<Uint8Array> {
    return guarded(() => this.#read(path));
  }

  /** Reads UTF-8, and leaves out a byte-order mark. */
  readText(path: string): Promise<string> {
    return guarded(async () => new TextDecoder().decode(await this.#read(path)));
  }

  write(path: string, content: string | Uint8Array): Promise<void> {
    return guarded(async () => {
      const bytes = Buffer.from(content instanceof Uint8Array ? content : mustBeText(content, "content that is no Uint8Array"));
      if (bytes.length > largestFile) throw new RangeError(`"${path}" has ${bytes.length} bytes, and the limit is 32 MiB`);
      await this.#once("write", path, () => this.#run.changeFile({ path, content: bytes.toString("base64") }));
    });
  }

  remove(path: string): Promise<void> {
    return guarded(async () => {
      await this.#once("remove", path, () => this.#run.changeFile({ path, remove: true }));
    });
  }

  list(): Promise<{ path: string; size: number }[]> {
    return guarded(async () => {
      const files = await this.#once("list", "", async () => (await this.#run.read({ files: true })).files ?? []);
      return files.map(({ path, size = 0 }) => ({ path, size }));
    });
  }

  async #read(path: string): Promise<Buffer> {
    const stored = !this.#run.attempt;
    const read = async () => {
      const { content = "" } = await this.#run.read({ file: path });
      if (stored && content.length >= largestResult) throw new RangeError(`"${path}" has 3 MiB or more, so read it inside a step`);
      return content;
    };
    return Buffer.from(await this.#once("read", path, read), "base64");
  }

  #once<T>(verb: string, path: string, work: () => Promise<T>): Promise<T> {
    const run = this.#run;
    const options = { args: [mustBeText(path, "a path")], idempotent: true, hidden: true };
    return run.attempt ? run.errand(work) : (run.turn.step(`turn.files.${verb}`, () => run.errand(work), options) as Promise<T>);
  }
}
