// Runs an agent's function with no server, on the engine that a worker uses.
import type { AgentFunction } from "../engine/run.js";
import { Memory } from "./memory.js";
import type { Outcome, Script } from "./script.js";

export type { Crash, CrashPoint, Outcome, Script } from "./script.js";

/** Runs the function to its end. As on a server, it is replayed after each wait. */
export function runAgent(agent: AgentFunction, script: Script = {}): Promise<Outcome> {
  return new Memory(script).play(agent);
}

/**
 * Runs the function once as it is, and then once for each point of each of its steps, with a crash there.
 * `beforeEach` is called before each run, to reset your fakes, and `afterEach` after it, to check them.
 */
export async function crashEverywhere(
  agent: AgentFunction,
  { beforeEach, afterEach, ...script }: Script & { beforeEach?: () => unknown; afterEach?: (outcome: Outcome) => unknown } = {},
): Promise<Outcome[]> {
  const outcomes: Outcome[] = [];
  const play = async (memory: Memory) => {
    await beforeEach?.();
    const outcome = await memory.play(agent);
    await afterEach?.(outcome);
    outcomes.push(outcome);
  };
  const calm = new Memory(script);
  await play(calm);
  for (const { name, index, idempotent } of calm.steps.values()) {
    for (const point of ["before", "started", "unrecorded", "after"] as const) {
      // An idempotent step does not wait for its start to be stored.
      if (point !== "started" || !idempotent) await play(new Memory(script, { step: name, index, point }));
    }
  }
  return outcomes;
}
