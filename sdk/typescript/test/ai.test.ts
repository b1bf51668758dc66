import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { APICallError, generateText, Output, streamText, tool, ToolLoopAgent } from "ai";
import { MockLanguageModelV4 } from "ai/test";
import { currentTurn, type Turn } from "houston";
import { durable, messagesOf } from "houston/ai";
import { crashEverywhere, runAgent } from "houston/testing";
import { z } from "zod";
import { call, ending, type Part, say, scripted, type Settings, ways } from "./ai-model.js";
import { gate } from "./rig.js";

const input = "Hello";
const inputSchema = z.object({ amount: z.number() });
const never = new Promise<never>(() => undefined);
const refusal = (statusCode: number, responseHeaders = {}) =>
  new APICallError({ message: "No.", url: "http://model", requestBodyValues: {}, statusCode, responseHeaders });

/** Makes the calls at once, and then repeats what it was told of them. */
const calling = (...calls: [string, number][]) =>
  scripted((told) => (told.length > 0 ? [say(told.join(" | "))] : calls.map(([name, amount]) => call(name, { amount }))));

for (const [name, run] of Object.entries(ways)) {
  describe(name, () => {
    test("a crash anywhere repeats no effect, no text and no usage", async () => {
      const model = scripted((told) =>
        told.length > 0
          ? [say(told.join(" | "))]
          : [{ type: "reasoning", text: "Let me see." }, say("On it. "), call("find", { amount: 1 }), call("pay", { amount: 2 })],
      );
      const tools = { find: tool({ inputSchema, execute: () => "Found" }), pay: tool({ inputSchema, execute: () => "Paid" }) };
      const agent = (turn: Turn) => run(turn, { model, tools }, { tools: { find: { idempotent: true } } });
      const outcomes = await crashEverywhere(agent, { input });
      for (const { result = "", error, text, thinking, usage, runs, crash } of outcomes) {
        assert.match(result, /^Found \| (Paid|Outcome unknown: the call .* repeat it\.)$/, error);
        assert.ok(runs.pay === 1 || (!runs.pay && result.includes("unknown")), JSON.stringify(crash));
        assert.deepEqual([text, thinking], [`On it. ${result}`, "Let me see."]);
        assert.deepEqual(usage, { inputTokens: 20, outputTokens: 6, cachedTokens: 8 });
      }
      assert.ok(outcomes.some(({ result }) => result?.includes("unknown")));
    });

    test("tools run at once, and may throw or yield", async () => {
      const met = gate();
      const tools = {
        waits: tool({ inputSchema, execute: () => met.opened.then(() => ({ at: new Date(0) })) }),
        throws: tool({ inputSchema, execute: (): Promise<string> => (met.open(), Promise.reject(new RangeError("too much"))) }),
        yields: tool({
          inputSchema,
          async *execute() {
            yield* ["first", "last"];
          },
        }),
      };
      const model = calling(["waits", 1], ["throws", 1], ["yields", 1]);
      const { result } = await runAgent((turn) => run(turn, { model, tools }), { input });
      assert.equal(result, '{"at":"1970-01-01T00:00:00.000Z"} | RangeError: too much | last');
    });

    test("each of the library's rules of approval asks the turn, and a rule is not asked twice", async () => {
      let ruled = 0;
      const large = ({ amount }: { amount: number }) => (ruled++, amount > 10);
      const pay = tool({ inputSchema, execute: ({ amount }) => `Paid ${amount}` });
      const rules: Omit<Settings, "model">[] = [
        { tools: { pay: { ...pay, needsApproval: large } } },
        { tools: { pay }, toolApproval: { pay: (given) => (large(given as never) ? "user-approval" : undefined) } },
        { tools: { pay }, toolApproval: ({ toolCall }) => ({ type: large(toolCall.input as never) ? "user-approval" : "approved" }) },
      ];
      const model = calling(["pay", 5], ["pay", 50], ["pay", 500]);
      for (const settings of rules) {
        ruled = 0;
        const outcome = await runAgent((turn) => run(turn, { model, ...settings }), { input, approvals: (_, { amount }) => amount === 50 });
        assert.deepEqual(outcome.result?.split(" | ").sort(), [
          "Denied: the user did not approve this call. It had no effect.",
          "Paid 5",
          "Paid 50",
        ]);
        assert.deepEqual([outcome.waits, outcome.runs.pay, outcome.runs.model, ruled], [["approve pay", "approve pay"], 2, 2, 3]);
      }
      const unanswered = await runAgent((turn) => run(turn, { model, tools: { pay: { ...pay, needsApproval: true } } }), { input });
      assert.deepEqual([unanswered.status, unanswered.runs.pay], ["waiting", undefined]);
    });

    test("a model call that fails is tried again with its text taken back, and at last fails the mission", async () => {
      let failures = 2;
      const flaky = scripted(function* () {
        yield say("Hello there.");
        if (failures-- > 0) throw refusal(503);
      });
      const mended = await runAgent((turn) => run(turn, { model: flaky }), { input });
      assert.deepEqual([mended.text, mended.runs.model, mended.usage.outputTokens], ["Hello there.", 3, 3]);

      const model = scripted((told) => (told.length > 0 ? assert.fail(refusal(400)) : [say("Paying."), call("pay", { amount: 1 })]));
      const failed = await runAgent((turn) => run(turn, { model, tools: { pay: tool({ inputSchema, execute: () => 1 }) } }), { input });
      assert.deepEqual([failed.error, failed.runs.model], ["AI_APICallError: No.", 2]);
      assert.ok(APICallError.isInstance(failed.thrown) && failed.thrown.statusCode === 400);
    });

    test("a tool that the library times out has an unknown outcome", async () => {
      const tools = { pay: tool({ inputSchema, execute: (): Promise<string> => never }) };
      const alive = setInterval(() => undefined, 1000); // The library's timer keeps no process alive.
      const { result } = await runAgent((turn) => run(turn, { model: calling(["pay", 1]), tools, timeout: { toolMs: 200 } }), { input });
      clearInterval(alive);
      assert.match(result ?? "", /^Outcome unknown/);
    });

    test("a model that prepareStep picks is durable, a tool that is no step may wait, and a loop in a tool is part of it", async () => {
      const other = calling(["ask", 1], ["consult", 1]);
      const inner = () => durable(generateText)({ model: scripted(() => [say("Inner")]), prompt: "Well?" });
      const tools = {
        ask: tool({ inputSchema, execute: () => currentTurn()?.ask("Who?") }),
        consult: tool({ inputSchema, execute: async () => (await inner()).text }),
      };
      const prepareStep: Settings["prepareStep"] = ({ stepNumber, model }) => ({ model: stepNumber === 0 ? other : model });
      const agent = (turn: Turn) => run(turn, { model: calling(), tools, prepareStep }, { tools: { ask: false } });
      const { text, runs } = await runAgent(agent, { input, answers: ["Ada"] });
      assert.deepEqual([text, runs], ["Ada | Inner", { model: 2, consult: 1 }]);
    });
  });
}

test("a reply's ids, dates and files are the same in a replay", async () => {
  const model = scripted(() => [
    say('{"amount": 3}'),
    { type: "file", mediaType: "image/png", data: { type: "data", data: Buffer.from([1, 2]) } },
  ]);
  const settings = { model, prompt: input, output: Output.object({ schema: inputSchema }) };
  const seen: unknown[] = [];
  const { runs, text } = await runAgent(async (turn) => {
    const options = { silent: true, name: "draw" };
    const results = await Promise.all([durable(generateText, options)(settings), durable(streamText, options)(settings)]);
    const reply = [];
    for (const result of results) {
      const [{ response, files }, output] = [await result.finalStep, await result.output];
      assert.deepEqual([output.amount, [...(files[0]?.uint8Array ?? [])]], [3, [1, 2]]);
      reply.push(response.id, response.timestamp.getTime());
    }
    seen.push(reply);
    await turn.sleep(1);
  });
  assert.deepEqual([seen.length, runs, text], [2, { draw: 2 }, ""]);
  assert.deepEqual(seen[0], seen[1]);
});

test("an error in a stream fails its call, and so does a silence between chunks", async () => {
  const opening: Part[] = [
    { type: "text-start", id: "a" },
    { type: "text-delta", id: "a", delta: "Hel" },
  ];
  const fails = async (parts: Part[], settings: Omit<Settings, "model">) => {
    const stream = new ReadableStream<Part>({ start: (controller) => parts.forEach((part) => controller.enqueue(part)) });
    const model = new MockLanguageModelV4({ doStream: { stream } });
    return (await runAgent((turn) => ways.streamText(turn, { model, ...settings }), { input })).error;
  };
  assert.match(
    (await fails([...opening, { type: "error", error: { message: "Full" } }, { type: "finish", ...ending([]) }], {})) ?? "",
    /Full/,
  );
  assert.match((await fails(opening, { timeout: { chunkMs: 20 } })) ?? "", /silent for 20 ms/);
  assert.match((await fails([], { timeout: { firstChunkMs: 30 } })) ?? "", /silent for 30 ms/);
});

test("a retry waits for as long as the provider asks", async () => {
  const times: number[] = [];
  const model = scripted(() => (times.push(Date.now()) === 1 ? assert.fail(refusal(429, { "retry-after-ms": "150" })) : [say("Hi")]));
  assert.equal((await runAgent((turn) => ways.generateText(turn, { model }), { input })).result, "Hi");
  assert.ok((times[1] ?? 0) - (times[0] ?? 0) >= 140);
});

test("outside a turn an agent is as it was, and what is no agent is refused", async () => {
  const agent = new ToolLoopAgent({ model: calling(["pay", 1]), tools: { pay: tool({ inputSchema, execute: () => "Paid" }) } });
  assert.equal((await durable(agent).generate({ prompt: input })).text, "Paid");
  assert.throws(() => durable(scripted(() => []) as never), /takes generateText, streamText or a ToolLoopAgent/);
});

test("the messages have the history, the attachments and the input", async () => {
  let messages;
  await runAgent(async (turn) => void (messages = await messagesOf(turn)), {
    input,
    history: [
      { role: "user", content: "Hi" },
      { role: "assistant", content: "" },
    ],
    attachments: [
      { name: "a.png", mediaType: "Image/PNG", content: Buffer.from([1]) },
      { name: "b.csv", mediaType: "application/vnd.ms-excel", content: "\ufeffa;b" },
      { name: "c.zip", mediaType: "application/zip", content: Buffer.from([255]) },
    ],
  });
  assert.deepEqual(messages, [
    { role: "user", content: "Hi" },
    {
      role: "user",
      content: [
        { type: "file", filename: "a.png", mediaType: "image/png", data: Buffer.from([1]) },
        { type: "text", text: 'The attachment "b.csv" (application/vnd.ms-excel, 6 bytes) says:\na;b' },
        {
          type: "text",
          text: 'The attachment "c.zip" (application/zip, 1 bytes) cannot be shown here. It is the file "attachments/c.zip".',
        },
        { type: "text", text: input },
      ],
    },
  ]);
});
