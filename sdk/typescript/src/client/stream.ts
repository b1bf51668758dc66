import { ConnectionError } from "./errors.js";
import { pause, type Request, type Transport } from "./transport.js";

interface Block {
  id?: string;
  data?: string;
}

/**
 * Yields a stream's events after a cursor, over as many connections as that takes.
 * Only a 204 ends it, since a stream also closes when its gateway shuts down.
 */
export async function* follow(transport: Transport, request: Request, after?: string): AsyncGenerator<Required<Block>> {
  for (;;) {
    const before = after;
    const { status, chunks } = await transport.open({ ...request, query: { ...request.query, after } });
    if (status === 204) return;
    try {
      for await (const { id = after, data } of blocks(chunks)) {
        after = id;
        request.signal?.throwIfAborted();
        if (data !== undefined) yield { id: id ?? "", data };
      }
    } catch (error) {
      if (!(error instanceof ConnectionError)) throw error;
    }
    if (after === before) await pause(250, request.signal);
  }
}

/** Parses server-sent events. A block that was cut short is dropped, and comes again on the next connection. */
async function* blocks(chunks: AsyncIterable<Uint8Array>): AsyncGenerator<Block> {
  const decoder = new TextDecoder();
  let partial = "";
  let block: Block = {};
  for await (const chunk of chunks) {
    const lines = decoder.decode(chunk, { stream: true }).split("\n");
    lines[0] = partial + (lines[0] ?? "");
    partial = lines.pop() ?? "";
    for (const line of lines) {
      if (line.startsWith("id:")) block.id = line.slice(3).trim();
      else if (line.startsWith("data:")) block.data = (block.data ?? "") + line.slice(5);
      else if (line.trim() === "") {
        yield block;
        block = {};
      }
    }
  }
}
