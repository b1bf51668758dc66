import type { SingleToolApprovalFunction, ToolApprovalConfiguration, ToolApprovalStatus, ToolSet } from "ai";
import { currentStep } from "../engine/context.js";
import type { Turn } from "../engine/turn.js";

export type Approvals = ToolApprovalConfiguration<ToolSet, unknown>;

type Rule = ToolApprovalStatus | SingleToolApprovalFunction<unknown, unknown, unknown>;

// The words of houston's own model loop.
const denied = "Denied: the user did not approve this call. It had no effect.";

/** Gives a `toolApproval` that asks `turn.approve` wherever the given one, or a tool's `needsApproval`, would end the loop to ask. */
export function durableApprovals(turn: Turn, tools: ToolSet, given: Approvals = {}): Approvals {
  if (typeof given === "function") return (call) => decide(turn, call.toolCall.toolName, call.toolCall.input, () => given(call));
  const rules: [string, Rule][] = [];
  for (const [name, tool] of Object.entries(tools)) {
    const rule = (Object.hasOwn(given, name) ? (given[name] as Rule) : undefined) ?? ruleOf(tool);
    if (!rule) continue;
    rules.push([name, (input, call) => decide(turn, name, input, typeof rule === "function" ? () => rule(input, call) : rule)]);
  }
  return Object.fromEntries(rules);
}

// eslint-disable-next-line @typescript-eslint/no-deprecated -- The library still honours it.
function ruleOf({ needsApproval }: ToolSet[string]): Rule {
  if (typeof needsApproval !== "function") return needsApproval ? "user-approval" : undefined;
  return async (input, { toolCallId, messages, toolContext: context }) =>
    (await needsApproval(input, { toolCallId, messages, context })) ? "user-approval" : undefined;
}

async function decide(
  turn: Turn,
  name: string,
  input: unknown,
  rule: ToolApprovalStatus | (() => ToolApprovalStatus | PromiseLike<ToolApprovalStatus>),
): Promise<ToolApprovalStatus> {
  if (currentStep()) return typeof rule === "function" ? rule() : rule;
  // A rule may read what changes, and must not change its mind in a replay.
  const status =
    typeof rule === "function" ? await turn.step("approval rule", rule, { args: [name, input], idempotent: true, hidden: true }) : rule;
  if ((typeof status === "string" ? status : status?.type) !== "user-approval") return status ?? undefined;
  const args = typeof input === "object" && input !== null && !Array.isArray(input) ? input : { args: [input] };
  return (await turn.approve(name, args)) ? "approved" : { type: "denied", reason: denied };
}
