// A model for ai.ts that needs no key. It looks order 17 up, refunds it, and repeats what the refund said.
import { MockLanguageModelV4 } from "ai/test";

const calls = [
  { toolName: "findOrder", input: '{"order": 17}' },
  { toolName: "refund", input: '{"order": 17, "amount": 120}' },
];

export const standIn = new MockLanguageModelV4({
  doGenerate: async ({ prompt }) => {
    const results = prompt.flatMap(({ role, content }) => (role === "tool" ? content.filter((part) => part.type === "tool-result") : []));
    const call = calls[results.length];
    const last = results.at(-1)?.output;
    return {
      content: call
        ? [{ type: "tool-call", toolCallId: crypto.randomUUID(), ...call }]
        : [{ type: "text", text: last?.type === "text" || last?.type === "error-text" ? last.value : "I have not refunded it." }],
      finishReason: { unified: call ? "tool-calls" : "stop", raw: undefined },
      usage: { inputTokens: { total: 0, noCache: 0, cacheRead: 0, cacheWrite: 0 }, outputTokens: { total: 0, text: 0, reasoning: 0 } },
      warnings: [],
    };
  },
});
