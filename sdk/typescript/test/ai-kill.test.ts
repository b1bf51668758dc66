import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import type { Frame } from "houston";
import { all, launch, sdk, serve } from "./rig.js";

// The AI SDK asks for Node.js 22.
const node = process.env.HOUSTON_TEST_NODE ?? process.execPath;
const { url, client, pool } = await serve();

const unknown =
  "Outcome unknown: the call was started and then interrupted, so it may or may not have taken effect. Find out which before you repeat it.";
const points = {
  "in-find": { effects: "model0 find find model1 charge model2", result: "Charged." },
  "in-model": { effects: "model0 find model1 model1 charge model2", result: "Charged." },
  "before-charge": { effects: "model0 find model1 charge model2", result: "Charged." },
  "in-charge": { effects: "model0 find model1 charge model2", result: unknown },
  "after-charge": { effects: "model0 find model1 charge model2", result: "Charged." },
};

function textOf(frames: Frame[]): string {
  return frames.reduce((text, { type, data }) => (type === "text" ? text + data : type === "sync" ? data.partial : text), "");
}

test("an agent on the AI SDK outlives kill -9 of its worker", async (t) => {
  const env = { HOUSTON_URL: url, HOUSTON_WORKER_TOKEN: await pool("shop") };
  const program = [join(sdk, "build/test/ai-program.js")];
  const first = launch(node, program, { ...env, HANG: "1" });
  const cases = [];
  for (const way of ["generateText", "streamText", "agent"]) {
    for (const [point, wanted] of Object.entries(points)) {
      const input = `${way} ${point}`;
      cases.push({ input, ...wanted, streams: point === "in-model" && way !== "generateText", mission: await client.start("shop", input) });
    }
  }
  for (const { input, mission, streams } of cases) {
    await first.says(new RegExp(`${input}: hangs`));
    const frames = [];
    for await (const frame of streams ? client.events(mission) : []) if (frames.push(frame) && textOf(frames).includes("Charging")) break;
  }
  await first.stop("SIGKILL");
  const second = launch(node, program, env);

  for (const { input, mission, effects, result, streams } of cases) {
    await t.test(input, async () => {
      const ended = await client.wait(mission);
      assert.equal(ended.result, result, ended.error);
      await second.says(new RegExp(`${input}: model2`));
      const done = [...(first.output() + second.output()).matchAll(new RegExp(`${input}: (?!hangs)(\\w+)(.*)`, "g"))];
      assert.equal(done.map(([, effect]) => effect).join(" "), effects);
      assert.match([...new Set(done.flatMap(([, effect, key]) => (effect === "find" ? key : [])))].join(), /^ \w{32}$/);

      const frames = await all(client.events(mission));
      assert.equal(textOf(frames), `Looking. Charging. ${result}`);
      if (streams) assert.ok(frames.some(({ type }) => type === "sync"));
      assert.deepEqual(
        frames.flatMap(({ type, data }) => (type === "usage" ? data.output_tokens : [])),
        [3, 3, 3],
      );
      const calls = new Map(frames.flatMap(({ type, data }) => (type === "tool_start" ? [[data.id, [data.name, data.args]]] : [])));
      assert.deepEqual([...calls.values()].flat(), ["find", { order: 17 }, "charge", { order: 17 }]);
    });
  }
});

test("the example runs", async () => {
  const env = { HOUSTON_URL: url, HOUSTON_WORKER_TOKEN: await pool("support") };
  launch(node, [join(sdk, "build/examples/ai.js")], env);
  const asked = await client.wait(await client.start("support", "Refund order 17"));
  assert.deepEqual(
    asked.pendingInteraction?.steps.map(({ tool, args }) => [tool, args]),
    [["refund", { order: 17, amount: 120 }]],
  );
  assert.equal((await client.wait(await client.approve(asked))).result, "Refunded 120.");
});
