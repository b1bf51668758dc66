// A scripted model for the AI SDK, and the three ways to run a loop on it.
import { randomUUID } from "node:crypto";
import { generateText, isStepCount, streamText, ToolLoopAgent, type ToolLoopAgentSettings, type ToolSet } from "ai";
import { MockLanguageModelV4 } from "ai/test";
import type { Turn } from "houston";
import { durable, type DurableOptions, messagesOf } from "houston/ai";

export type Request = Parameters<MockLanguageModelV4["doStream"]>[0];
export type Part = Awaited<ReturnType<MockLanguageModelV4["doStream"]>>["stream"] extends ReadableStream<infer Item> ? Item : never;
type Content = Awaited<ReturnType<MockLanguageModelV4["doGenerate"]>>["content"][number];
type Script = (told: string[], request: Request) => Iterable<Content> | AsyncIterable<Content>;

export const say = (text: string): Content => ({ type: "text", text });
export const call = (toolName: string, input: object): Content => ({
  type: "tool-call",
  toolCallId: randomUUID(),
  toolName,
  input: JSON.stringify(input),
});

export function ending(content: Content[]) {
  return {
    finishReason: { unified: content.some(({ type }) => type === "tool-call") ? "tool-calls" : "stop", raw: undefined },
    usage: { inputTokens: { total: 10, noCache: 6, cacheRead: 4, cacheWrite: 0 }, outputTokens: { total: 3, text: 3, reasoning: 0 } },
  } as const;
}

/** The script is given what the model has been told of its calls. */
export function scripted(script: Script): MockLanguageModelV4 {
  const play = (request: Request) => {
    const results = request.prompt.flatMap((message) => (message.role === "tool" ? message.content : []));
    const outputs = results.flatMap((part) => (part.type === "tool-result" ? [part.output] : []));
    const told = outputs.map((output) => ("value" in output ? output.value : output.reason));
    return script(
      told.map((value) => (typeof value === "string" ? value : JSON.stringify(value))),
      request,
    );
  };
  async function* parts(request: Request): AsyncGenerator<Part> {
    const content = [];
    yield { type: "stream-start", warnings: [] };
    for await (const part of play(request)) {
      content.push(part);
      if (part.type !== "text" && part.type !== "reasoning") {
        yield part;
        continue;
      }
      const id = randomUUID();
      yield { type: `${part.type}-start`, id };
      for (const delta of part.text.split(/(?<= )/)) yield { type: `${part.type}-delta`, id, delta };
      yield { type: `${part.type}-end`, id };
    }
    yield { type: "finish", ...ending(content) };
  }
  return new MockLanguageModelV4({
    doStream: async (request) => ({ stream: ReadableStream.from(parts(request)) as ReadableStream<Part> }),
    doGenerate: async (request) => {
      const content = [];
      for await (const part of play(request)) content.push(part);
      return { content, warnings: [], ...ending(content) };
    },
  });
}

export type Settings = Pick<
  ToolLoopAgentSettings<never, ToolSet>,
  "model" | "tools" | "toolApproval" | "prepareStep" | "maxRetries" | "timeout" | "onStepEnd" | "onToolExecutionStart"
>;

async function whole(turn: Turn, settings: Settings) {
  return { ...settings, instructions: `It is ${Date.now()}, ${randomUUID()}.`, stopWhen: isStepCount(9), messages: await messagesOf(turn) };
}

export const ways = {
  generateText: async (turn: Turn, settings: Settings, options?: DurableOptions) =>
    (await durable(generateText, options)(await whole(turn, settings))).text,
  streamText: async (turn: Turn, settings: Settings, options?: DurableOptions) =>
    durable(streamText, options)({ ...(await whole(turn, settings)), onError: () => undefined }).text,
  agent: async (turn: Turn, settings: Settings, options?: DurableOptions) => {
    const agent = durable(new ToolLoopAgent({ ...settings, onError: () => undefined }), options);
    return (await agent.stream({ messages: await messagesOf(turn) })).text;
  },
};
