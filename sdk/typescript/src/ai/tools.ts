import type { ToolExecuteFunction, ToolSet } from "ai";
import { currentStep, type Step } from "../engine/context.js";
import { OutcomeUnknown } from "../engine/errors.js";
import { mustBeStepOptions, type StepOptions } from "../engine/step.js";
import type { Turn } from "../engine/turn.js";

export type ToolStepOptions = Omit<StepOptions, "signal">;

type Execute = ToolExecuteFunction<unknown, unknown, unknown>;

// The words of houston's own model loop.
const unknownOutcome =
  "Outcome unknown: the call was started and then interrupted, so it may or may not have taken effect. Find out which before you repeat it.";

export function durableTools(turn: Turn, tools: ToolSet, steps: Record<string, ToolStepOptions | false>): ToolSet {
  const entries = Object.entries(tools).map(([name, tool]) => {
    const options = Object.hasOwn(steps, name) ? steps[name] : {};
    if (!tool.execute || options === false) return [name, tool] as const;
    mustBeStepOptions(name, [options]); // Inside the tool, a mistake would be told only to the model.
    return [name, { ...tool, execute: asStep(turn, name, (tool.execute as Execute).bind(tool), options) }] as const;
  });
  return Object.fromEntries(entries);
}

function asStep(turn: Turn, name: string, execute: Execute, options: ToolStepOptions | undefined): Execute {
  return async (input, call) => {
    // A tool that another tool calls is a part of that one's step.
    if (currentStep()) return lastOf(execute(input, call));
    const work = () => lastOf(execute(input, { ...call, abortSignal: (currentStep() as Step).signal }));
    try {
      return await turn.step(name, work, { ...options, args: [input], signal: call.abortSignal });
    } catch (error) {
      // The library tells the model an error's toString().
      throw error instanceof OutcomeUnknown ? Object.assign(error, { toString: () => unknownOutcome }) : error;
    }
  };
}

/** A tool may yield results before its last, which alone counts. */
async function lastOf(result: unknown): Promise<unknown> {
  if (typeof result !== "object" || result === null || !(Symbol.asyncIterator in result)) return result;
  let last;
  for await (const output of result as AsyncIterable<unknown>) last = output;
  return last;
}
