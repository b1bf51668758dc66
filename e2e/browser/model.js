// Stand-ins on loopback for a model's server and for a webhook's receiver.
import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";

/**
 * One reply of the model. It is over when its script returns.
 * @typedef {object} Reply
 * @property {string[]} results what the tools of the conversation gave so far
 * @property {(text: string) => void} say
 * @property {(text: string) => void} think
 * @property {(tool: string, args: Record<string, string>) => void} call
 * @property {(status: number, message: string, retryAfter: number) => void} refuse in place of all else, with the seconds to wait
 */

/** @param {import("node:http").RequestListener} listener */
async function listen(listener) {
  const server = createServer(listener).listen(0, "127.0.0.1").unref();
  await once(server, "listening");
  return `http://127.0.0.1:${/** @type {import("node:net").AddressInfo} */ (server.address()).port}`;
}

/**
 * What the model does, by the last message of the user.
 * @type {Map<string, (reply: Reply) => Promise<void> | void>}
 */
export const scripts = new Map();

/** Serves Chat Completions. */
export const modelURL = await listen(async (request, response) => {
  if (request.url !== "/v1/chat/completions") return response.writeHead(404).end();
  const { messages } = /** @type {{messages: {role: string, content: string}[]}} */ (await json(request));
  const input = messages.findLast(({ role }) => role === "user")?.content ?? "";
  const script = [...scripts].find(([key]) => input.endsWith(key))?.[1];
  if (!script) return response.writeHead(400).end(JSON.stringify({ error: { message: "the model is not available" } }));

  response.setHeader("Content-Type", "text/event-stream");
  const send = (/** @type {object} */ chunk) => void response.write(`data: ${JSON.stringify({ model: "model-1", ...chunk })}\n\n`);
  const stream = (/** @type {object} */ delta) => send({ choices: [{ index: 0, delta }] });
  let calls = 0;
  let said = 0;
  await script({
    results: messages.filter(({ role }) => role === "tool").map(({ content }) => content),
    say: (content) => ((said += content.length), stream({ content })),
    think: (text) => stream({ reasoning_content: text }),
    call: (name, args) => stream({ tool_calls: [{ index: calls, id: `call_${calls++}`, type: "function", function: { name, arguments: JSON.stringify(args) } }] }),
    refuse: (status, message, retryAfter) => void response.writeHead(status, { "Content-Type": "application/json", "Retry-After": retryAfter }).end(JSON.stringify({ error: { message } })),
  });
  if (response.writableEnded) return;
  const usage = { prompt_tokens: JSON.stringify(messages).length, completion_tokens: 20 + said };
  send({ choices: [{ index: 0, delta: {}, finish_reason: calls ? "tool_calls" : "stop" }], usage });
  response.end("data: [DONE]\n\n");
});

/** The status of the receiver's next answers, and the paths of all that it was asked. */
export const receiver = { status: 200, paths: /** @type {string[]} */ ([]) };

export const receiverURL = await listen((request, response) => {
  receiver.paths.push(request.url ?? "");
  response.writeHead(receiver.status).end();
});

/** A promise that a test settles, to hold a reply at a known point. */
export function gate() {
  let open = () => {};
  const opened = new Promise((resolve) => (open = () => resolve(undefined)));
  return { open, opened };
}
