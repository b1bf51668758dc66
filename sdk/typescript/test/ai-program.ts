// A worker on the AI SDK, which prints each effect. With HANG set, each mission stops for ever at the point that its input names.
import { tool } from "ai";
import { currentStep, Worker } from "houston";
import { z } from "zod";
import { call, say, scripted, ways } from "./ai-model.js";

const worker = new Worker().agent("shop", (turn) => {
  const [way, point] = turn.input.split(" ") as [keyof typeof ways, string];
  const did = (effect: string) => console.log(`${turn.input}: ${effect}`);
  const reach = async (here: string) => {
    if (!process.env.HANG || here !== point) return;
    did("hangs");
    await new Promise(() => undefined);
  };
  const effect = (name: string, result: string) =>
    tool({
      inputSchema: z.object({ order: z.number() }),
      execute: async () => {
        did(`${name} ${currentStep()?.key}`);
        await reach(`in-${name}`);
        return result;
      },
    });
  const model = scripted(async function* (told) {
    did(`model${told.length}`);
    yield say(["Looking. ", "Charging. ", told[1]][told.length] ?? "");
    if (told.length < 2) yield call(told.length === 0 ? "find" : "charge", { order: 17 });
    if (told.length === 1) await reach("in-model");
  });
  return ways[way](
    turn,
    {
      model,
      tools: { find: effect("find", "Found."), charge: effect("charge", "Charged.") },
      onToolExecutionStart: ({ toolCall }) => reach(`before-${toolCall.toolName}`),
      onStepEnd: ({ toolCalls }) => reach(`after-${toolCalls[0]?.toolName}`),
    },
    { tools: { find: { idempotent: true } } },
  );
});
await worker.run();
