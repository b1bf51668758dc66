// A model's replies, in the form in which a step stores them.
import type { wrapLanguageModel } from "ai";

export type Model = ReturnType<typeof wrapLanguageModel>;
export type CallOptions = Parameters<Model["doGenerate"]>[0];
export type Generated = Awaited<ReturnType<Model["doGenerate"]>>;
export type Part = Awaited<ReturnType<Model["doStream"]>>["stream"] extends ReadableStream<infer Item> ? Item : never;

/** Adds a part to a reply. Deltas are joined, since each would take many times its length. */
export function keep(parts: Part[], part: Part): void {
  if (part.type === "raw" || part.type === "ping") return;
  const last = parts.at(-1);
  if (last && "delta" in last && "delta" in part && last.type === part.type && last.id === part.id && !last.providerMetadata) {
    parts[parts.length - 1] = { ...part, delta: last.delta + part.delta };
  } else {
    parts.push(part);
  }
}

/** Bytes become base64, which the library takes in their place. */
export function pack<Reply>(reply: Reply): Reply {
  const json = JSON.stringify(reply, function (this: Record<string, unknown>, key, item: unknown) {
    const given = this[key];
    return given instanceof Uint8Array ? Buffer.from(given).toString("base64") : item;
  });
  return JSON.parse(json) as Reply;
}

/** Makes a stored part's date or URL again. */
export function unpack<Item extends object>(item: Item): Item {
  const { type, timestamp, data } = item as { type?: string; timestamp?: string; data?: { url?: string } };
  if (timestamp) return { ...item, timestamp: new Date(timestamp) };
  if ((type === "file" || type === "reasoning-file") && data?.url) return { ...item, data: { ...data, url: new URL(data.url) } };
  return item;
}
