import { clearTimeout, setTimeout } from "node:timers";
import { APICallError, gateway, type LanguageModel, simulateReadableStream, wrapLanguageModel } from "ai";
import { currentStep, type Step } from "../engine/context.js";
import type { Turn } from "../engine/turn.js";
import { type CallOptions, type Generated, keep, type Model, pack, type Part, unpack } from "./replies.js";
import { Retries } from "./retries.js";

export interface ModelPlan {
  turn: Turn;
  name: string;
  /** Tells this loop's calls from those of the turn's other loops. */
  loop: string;
  silent: boolean;
  maxRetries: number;
  firstChunkMs: number | undefined;
  chunkMs: number | undefined;
}

/** Makes each call an idempotent step. The library is given only the stored reply, so no tool can begin before it is stored. */
export function durableModel(given: LanguageModel, plan: ModelPlan): Model {
  return wrapLanguageModel({
    model: typeof given === "string" ? (globalThis.AI_SDK_DEFAULT_PROVIDER ?? gateway).languageModel(given) : given,
    middleware: {
      wrapGenerate: async ({ model, params, doGenerate }) => {
        if (currentStep()) return doGenerate();
        const reply = await call(plan, "generate", params, (options, step) => generate(plan, model, options, step));
        await report(plan.turn, model, reply.usage);
        return { ...reply, content: reply.content.map(unpack), response: reply.response && unpack(reply.response) };
      },
      wrapStream: async ({ model, params, doStream }) => {
        if (currentStep()) return doStream();
        let parts;
        try {
          parts = await call(plan, "stream", params, (options, step) => stream(plan, model, options, step));
        } catch (error) {
          // If this threw, the library would only log it, and the mission would complete with an earlier reply's text.
          return { stream: new ReadableStream<Part>({ pull: (controller) => controller.error(error) }) };
        }
        for (const part of parts) if (part.type === "finish") await report(plan.turn, model, part.usage);
        return { stream: simulateReadableStream({ chunks: parts.map(unpack), initialDelayInMs: null, chunkDelayInMs: null }) };
      },
    },
  });
}

type Abortable = CallOptions & { abortSignal: AbortSignal };

async function call<Reply>(plan: ModelPlan, kind: string, params: CallOptions, work: (options: Abortable, step: Step) => Promise<Reply>) {
  const retries = new Retries(plan.maxRetries);
  const attempt = () => {
    const step = currentStep() as Step;
    const abortSignal = AbortSignal.any([step.signal, params.abortSignal ?? []].flat());
    return retries.attempt(() => work({ ...params, abortSignal }, step), abortSignal);
  };
  // The prompt's words are no part of the step's id, since they often hold the date.
  const args = [plan.loop, kind, params.responseFormat?.type ?? "text", Boolean(params.tools?.length)];
  try {
    return (await plan.turn.step(plan.name, attempt, { args, idempotent: true, hidden: true, retries: retries.policy })) as Reply;
  } catch (error) {
    // The library knows its errors by a symbol, which is not stored.
    const stored = error as APICallError;
    if (stored.name !== "AI_APICallError") throw error;
    const { message, url, statusCode, responseBody, isRetryable, cause } = stored;
    throw new APICallError({ message, url, statusCode, responseBody, isRetryable, cause, requestBodyValues: undefined });
  }
}

async function generate(plan: ModelPlan, model: Model, options: Abortable, step: Step): Promise<Generated> {
  const reply = await model.doGenerate(options);
  for (const part of reply.content) {
    if (part.type === "text") await say(plan, "text", part.text);
    if (part.type === "reasoning") await say(plan, "thinking", part.text);
  }
  // Left out, these would be made anew in each replay. The request and the headers are large, and may hold secrets.
  const { id = step.key, timestamp = new Date(), modelId } = reply.response ?? {};
  return pack({ ...reply, request: undefined, response: { id, timestamp, modelId } });
}

async function stream(plan: ModelPlan, model: Model, options: Abortable, step: Step): Promise<Part[]> {
  const silence = new AbortController();
  const signal = AbortSignal.any([options.abortSignal, silence.signal]);
  let timer: NodeJS.Timeout | undefined;
  const allow = (ms: number | undefined) => {
    clearTimeout(timer);
    if (ms !== undefined)
      timer = setTimeout(() => silence.abort(new DOMException(`the model was silent for ${ms} ms`, "TimeoutError")), ms);
  };
  const parts: Part[] = [];
  try {
    allow(plan.firstChunkMs);
    const reply = await model.doStream({ ...options, abortSignal: signal });
    for await (const part of reply.stream.pipeThrough(new TransformStream<Part, Part>(), { signal })) {
      if (part.type === "error") throw part.error;
      keep(parts, part);
      if (!("delta" in part) && part.type !== "tool-call") continue;
      allow(undefined);
      if (part.type === "text-delta") await say(plan, "text", part.delta);
      if (part.type === "reasoning-delta") await say(plan, "thinking", part.delta);
      allow(plan.chunkMs);
    }
  } finally {
    clearTimeout(timer);
  }
  // The model's own metadata comes later, and wins.
  parts.splice(parts[0]?.type === "stream-start" ? 1 : 0, 0, { type: "response-metadata", id: step.key, timestamp: new Date() });
  return pack(parts);
}

async function say({ turn, silent }: ModelPlan, kind: "text" | "thinking", words: string): Promise<void> {
  if (!silent) await turn[kind](words);
}

// Outside the step, so that a crash before the reply is stored cannot count it twice.
function report(turn: Turn, { modelId }: Model, { inputTokens, outputTokens }: Generated["usage"]): Promise<void> {
  return turn.usage({
    model: modelId,
    inputTokens: inputTokens.total ?? 0,
    outputTokens: outputTokens.total ?? 0,
    cachedTokens: inputTokens.cacheRead ?? 0,
  });
}
