import { isUtf8 } from "node:buffer";
import type { FilePart, ModelMessage, TextPart } from "ai";
import type { Attachment, Turn } from "../engine/turn.js";

const media = /^(image\/(png|jpeg|gif|webp)|application\/pdf)\s*(;|$)/i;
const longestText = 256 * 1024;

/** The conversation so far, and then the turn's input with its attachments, as the library's `messages`. */
export async function messagesOf(turn: Turn): Promise<ModelMessage[]> {
  const [history, attached] = await Promise.all([turn.history(), Promise.all(turn.attachments.map(partOf))]);
  // Providers refuse empty text.
  const input: TextPart[] = turn.input.trim() ? [{ type: "text", text: turn.input }] : [];
  const content = [...attached, ...input];
  const messages: ModelMessage[] = history.filter((message) => message.content.trim());
  return content.length > 0 ? [...messages, { role: "user", content }] : messages;
}

// Providers refuse a file of a type that they do not know, and few know more than these.
async function partOf(attachment: Attachment): Promise<FilePart | TextPart> {
  const { name, mediaType, size, path } = attachment;
  const known = media.exec(mediaType)?.[1]?.toLowerCase();
  if (known) return { type: "file", filename: name, mediaType: known, data: await attachment.read() };
  const label = `The attachment ${JSON.stringify(name)} (${mediaType}, ${size} bytes)`;
  const bytes = size <= longestText ? await attachment.read() : undefined;
  if (bytes && isUtf8(bytes) && !bytes.includes(0)) return { type: "text", text: `${label} says:\n${new TextDecoder().decode(bytes)}` };
  return { type: "text", text: `${label} cannot be shown here. It is the file ${JSON.stringify(path)}.` };
}
