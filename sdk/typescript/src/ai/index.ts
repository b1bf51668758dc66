// Makes an agent on the Vercel AI SDK durable.
import { type generateText, type streamText, ToolLoopAgent, type ToolSet } from "ai";
import { mustBeOptions } from "../client/options.js";
import { type DurableOptions, durableSettings, type Settings } from "./settings.js";

export { messagesOf } from "./messages.js";
export type { DurableOptions } from "./settings.js";
export type { ToolStepOptions } from "./tools.js";

type Agent = Pick<ToolLoopAgent, "version"> & { readonly settings: object };

/**
 * Gives a `generateText`, a `streamText` or a `ToolLoopAgent` whose model calls and tool calls are steps of the current turn.
 * Outside a turn, and inside a step, it does what the original does.
 */
export function durable<Target extends typeof generateText | typeof streamText | Agent>(target: Target, options?: DurableOptions): Target;
export function durable(target: unknown, options: DurableOptions = {}): unknown {
  mustBeOptions(options, ["tools", "silent", "name"], "durable(agent, { tools: { findOrder: { idempotent: true } } })");
  if (typeof target === "function") {
    return (settings: Settings) => (target as (settings: Settings) => unknown)(durableSettings(settings, options));
  }
  if (!(target instanceof ToolLoopAgent)) throw new TypeError("durable() takes generateText, streamText or a ToolLoopAgent");
  const { settings } = target as ToolLoopAgent<never, ToolSet>;
  return new ToolLoopAgent<never, ToolSet, Record<string, unknown>, never>({
    ...settings,
    prepareCall: async (call) => durableSettings((await settings.prepareCall?.(call)) ?? call, options),
  });
}
