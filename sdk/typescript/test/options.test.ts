// Calls that no compiler has checked.
import assert from "node:assert/strict";
import { test } from "node:test";
import { Client, type Turn, Worker } from "houston";
import { Client as PortableClient } from "houston/client";
import { runAgent } from "houston/testing";

class Order {
  readonly #id = 17;
  get id() {
    return this.#id;
  }
}

test("a step that is given its arguments in Python's way does not run, and shows the right form", async () => {
  const alone = ["order-17", 17, null, [], new Date(), new Map(), new Order(), { id: 17 }, { signal: "buy" }, { errors: ["late"] }];
  const followed = ["order-17", undefined, {}].map((first) => [first, { idempotent: true }]);
  for (const rest of [...alone.map((value) => [value]), ...followed, [{ idempotent: "false" }], [{ args: "order-17" }]]) {
    const { error, runs } = await runAgent((turn) => turn.step("look up", () => 1, ...(rest as [])));
    assert.match(error ?? "", /write turn.step\("look up", fn, \{ args: \[/);
    assert.deepEqual(runs, {});
  }
});

test("a turn drops no option", async () => {
  const mistakes: [(turn: Turn) => unknown, RegExp][] = [
    [(turn) => turn.waitForSignal("paid", 60 as never), /\{ timeout: 60 \}/],
    [(turn) => turn.waitForSignal("paid", { minutes: 5 } as never), /no option "minutes"/],
    [(turn) => turn.sleep(60, true as never), /\{ steerable: true \}/],
    [(turn) => turn.step("it", () => 1, { retries: { attempts: 3, backoff: 9 } as never }), /no option "backoff"/],
    [(turn) => turn.usage(10 as never), /write turn.usage/],
    [(turn) => turn.usage({ input_tokens: 10 } as never), /write turn.usage/],
  ];
  for (const [agent, message] of mistakes) assert.match((await runAgent(agent)).error ?? "", message);
});

test("a worker and a client do not fall back on the environment for what they were given in another form", () => {
  for (const Made of [Worker, Client, PortableClient]) {
    for (const options of ["hs_secret", new URL("http://127.0.0.1:1"), { baseUrl: "http://127.0.0.1:1" }])
      assert.throws(() => new Made(options as never), /^(?!.*secret).*write new (Worker|Client)\(\{ url/);
  }
  assert.throws(() => new Worker().agent("desk", () => "", "hsw_1" as never), /fn, \{ token \}/);
});

test("a client sends nothing that would do other than was meant", async () => {
  const client = new Client({ apiKey: "hs_1", retryFor: 0, fetch: () => assert.fail("it was sent") });
  const agent = "0".repeat(16);
  const mission = { agentSlug: agent, id: "1", pendingInteraction: { steps: [{ kind: "approval", id: "a" }] } } as never;
  const mistakes: [() => Promise<unknown>, RegExp][] = [
    [() => client.approve(mission, false as never), /client.decline\(mission\)/],
    [() => client.approve(mission, { approved: false } as never), /client.decline\(mission\)/],
    [() => client.files.write(agent, "a.txt", "private", { scope: "ann" } as never), /no option "scope"/],
    [() => client.files.delete(agent, "a.txt", { scope: "ann" } as never), /no option "scope"/],
    [() => client.start(agent, "Hi", "ann" as never), /\{ scope \}/],
    [() => client.wait(mission, 30 as never), /\{ timeout: 60 \}/],
    [() => client.events(mission, 7 as never).next(), /\{ after: seq \}/],
  ];
  for (const [call, message] of mistakes) await assert.rejects(call, message);
});
