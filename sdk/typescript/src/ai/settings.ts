import type { LanguageModel, PrepareStepFunction, TimeoutConfiguration, ToolSet } from "ai";
import { currentStep, currentTurn } from "../engine/context.js";
import { type Approvals, durableApprovals } from "./approvals.js";
import { durableModel } from "./model.js";
import { durableTools, type ToolStepOptions } from "./tools.js";

export interface DurableOptions {
  /** How each tool's step runs, by the tool's name. A tool that is `false` is no step, so it may have steps and waits of its own. */
  tools?: Record<string, ToolStepOptions | false> | undefined;
  /** Keeps the model's text and reasoning out of the mission's stream. */
  silent?: boolean | undefined;
  /** The name of the model's steps. The default is "model". */
  name?: string | undefined;
}

/** Those of a call's settings that have to change. */
export interface Settings {
  model: LanguageModel;
  tools?: ToolSet;
  toolApproval?: Approvals;
  prepareStep?: PrepareStepFunction<ToolSet>;
  maxRetries?: number;
  timeout?: TimeoutConfiguration<ToolSet>;
}

export function durableSettings<Given extends object>(
  given: Given,
  { tools: steps = {}, silent = false, name = "model" }: DurableOptions,
): Given {
  const turn = currentTurn();
  if (!turn || currentStep()) return given;
  const { model, tools = {}, toolApproval, prepareStep, maxRetries = 2, timeout } = given as Settings;
  // The library sees a reply only once it is stored, so its retries and its timers between chunks move into the step.
  const { firstChunkMs, chunkMs, ...timeouts } = typeof timeout === "object" ? timeout : { totalMs: timeout };
  const plan = { turn, name, silent, maxRetries, firstChunkMs, chunkMs, loop: turn.uuid() };
  const changed: Settings = {
    model: durableModel(model, plan),
    tools: durableTools(turn, tools, steps),
    toolApproval: durableApprovals(turn, tools, toolApproval),
    maxRetries: 0,
    timeout: timeouts,
    prepareStep: async (step) => {
      const prepared = await prepareStep?.(step);
      return prepared?.model ? { ...prepared, model: durableModel(prepared.model, plan) } : prepared;
    },
  };
  return { ...given, ...changed };
}
