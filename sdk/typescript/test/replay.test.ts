import assert from "node:assert/strict";
import { test } from "node:test";
import { setImmediate, setTimeout } from "node:timers/promises";
import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";
import { currentStep, currentTurn, FileNotFound, type Turn } from "houston";
import { crashEverywhere, runAgent } from "houston/testing";

test("a crash at any point repeats only an idempotent step, and doubles no text", async () => {
  const outcomes = await crashEverywhere(
    async (turn) => {
      await turn.text("A");
      await turn.step("look", () => turn.text("B"), { idempotent: true });
      await turn.text("C");
      if (await turn.approve("charge")) await turn.step("charge", () => 1);
      await turn.sleep({ days: 3 });
      await turn.text("D");
    },
    { approvals: true },
  );
  const story = outcomes.map(
    (o) => `${o.crash?.step} ${o.crash?.point}: ${o.runs.look} ${o.runs.charge ?? 0} ${o.text} ${o.error?.split(":")[0] ?? o.slept}`,
  );
  assert.deepEqual(story, [
    "undefined undefined: 1 1 ABCD 259200",
    "look before: 1 1 ABCD 259200",
    "look unrecorded: 2 1 ABCD 259200",
    "look after: 1 1 ABCD 259200",
    "charge before: 1 1 ABCD 259200",
    "charge started: 1 0 ABC OutcomeUnknown",
    "charge unrecorded: 1 1 ABC OutcomeUnknown",
    "charge after: 1 1 ABCD 259200",
  ]);
});

test("branches make their calls in the same order in a replay, however deep their promises are", async () => {
  const orders: string[][] = [];
  const { status } = await runAgent(
    async (turn) => {
      const order: string[] = [];
      let shared = 0;
      const branch = async (depth: number) => {
        for (let round = 0; round < 3; round++) {
          await turn.step("same", (count) => (round === 1 ? setTimeout(Math.random() * 5, count) : count), { args: [shared++] });
          for (let hop = 0; hop < depth; hop++) await Promise.resolve();
          if (depth === 5) await turn.history();
          order.push(`${depth}.${round}`);
        }
      };
      await Promise.all([40, 0, 5, 17].map(branch));
      orders.push(order);
      await turn.sleep(1);
    },
    { history: [{ role: "user", content: "Hello" }] },
  );
  assert.equal(status, "completed");
  assert.equal(orders[0]?.length, 12);
  assert.deepEqual(orders[1], orders[0]);
});

test("a race has the same winner in a replay, and its loser ends before the turn does", async () => {
  const outcome = await runAgent(async (turn) => {
    const race = () => Promise.race([turn.step("slow", () => setTimeout(20, "slow")), turn.step("fast", () => "fast")]);
    const first = await race();
    await turn.sleep(1);
    return [first, await race()];
  });
  assert.deepEqual([outcome.result, outcome.runs], ['["fast","fast"]', { slow: 2, fast: 2 }]);
});

test("changed code fails with the names of both calls, whatever it catches", { concurrency: true }, async (t) => {
  const changes: [(turn: Turn) => unknown, RegExp][] = [
    [(turn) => turn.step("refund", () => assert.fail("it ran")).catch(() => "caught"), /"charge" next, but now it calls step "refund"\./],
    [(turn) => turn.step("charge", () => assert.fail("it ran"), { args: [1000] }), /calls step "charge" with other arguments/],
    [() => "early", /"charge" next, but now it returns/],
    [() => Promise.reject(new RangeError("oops")), /now it throws RangeError: oops/],
  ];
  const check = async ([changed, message]: (typeof changes)[number]) => {
    let calls = 0;
    const old = (turn: Turn) => turn.step("charge", () => 1, { args: [10] }).then(() => turn.sleep(1));
    const outcome = await runAgent((turn) => (calls++ === 0 ? old(turn) : changed(turn)));
    assert.match(outcome.error ?? "", message);
    assert.deepEqual(outcome.runs, { charge: 1 });
  };
  await Promise.all(changes.map((change) => t.test(String(change[1]), () => check(change))));
});

test("equal arguments are the same call in any order", async () => {
  const forms = [
    { a: 1, b: new Set([1, 2]), c: new Map(Object.entries({ x: 1, y: 2 })), d: undefined, e: new AbortController() },
    { e: new AbortController(), c: new Map(Object.entries({ y: 2, x: 1 })), b: new Set([2, 1]), a: 1 },
  ];
  const outcome = await runAgent(async (turn) => {
    await turn.step("once", () => 1, { args: [forms.shift()] });
    await turn.sleep(1);
  });
  assert.deepEqual([outcome.status, outcome.runs, forms], ["completed", { once: 1 }, []]);
});

test("a suspended function is given nothing more, even if it acts on the abort, and is collected", async () => {
  setFlagsFromString("--expose-gc");
  const seen: string[] = [];
  let held: WeakRef<object> | undefined;
  const outcome = await runAgent(async (turn) => {
    const local = { turn };
    held = new WeakRef(local);
    turn.signal.addEventListener("abort", () => {
      seen.push("aborted");
      for (const late of [turn.step("late", () => 1), turn.text("late"), turn.history()]) void late.finally(() => seen.push("settled"));
    });
    try {
      await turn.ask("Anyone?");
    } finally {
      seen.push("finally");
    }
    return local;
  });
  await setImmediate();
  (runInNewContext("gc") as () => void)();
  assert.deepEqual([outcome.status, outcome.runs, outcome.text, seen], ["waiting", {}, "", ["aborted"]]);
  assert.equal(held?.deref(), undefined);
});

test("time, chance and files are in a replay what they first were", async () => {
  const seen: string[] = [];
  const now = new Date("2030-01-01T00:00:00Z");
  const outcome = await runAgent(
    async (turn) => {
      await turn.step("draws", () => turn.uuid());
      seen.push(JSON.stringify([await turn.now(), turn.uuid(), turn.random(), await turn.files.readText("a"), await turn.files.list()]));
      await turn.files.remove("a");
      await assert.rejects(turn.files.read("a"), FileNotFound);
      await turn.sleep(new Date("2030-01-02T00:00:00Z"));
      assert.notEqual(turn.uuid(), turn.uuid());
      return (await turn.now()).toISOString();
    },
    { now, files: { a: "\uFEFFfirst" } },
  );
  assert.equal(outcome.result, "2030-01-02T00:00:00.000Z");
  assert.equal(seen[1], seen[0]);
  assert.match(seen[0] ?? "", /^\["2030-01-01T00:00:00.000Z","[0-9a-f-]{36}",0\.\d+,"first",\[\{"path":"a","size":8\}\]\]$/);
});

test("a message ends a steerable wait, and is read once", async () => {
  const { result } = await runAgent(
    async (turn) => [
      await turn.sleep(60, { steerable: true }).catch((error: Error) => error.name),
      await turn.messages(),
      await turn.messages(),
    ],
    { messages: ["Stop"] },
  );
  assert.equal(result, '["Steered",["Stop"],[]]');
});

test("each of two turns finds itself and its step", async () => {
  const agent = async (turn: Turn) => {
    const inside = await turn.step(turn.input, () => setTimeout(1).then(() => [currentTurn()?.input, currentStep()?.name]));
    return [inside, currentTurn()?.input, currentStep()];
  };
  const results = (await Promise.all(["a", "b"].map((input) => runAgent(agent, { input })))).map(({ result }) => result);
  assert.deepEqual(results, ['[["a","a"],"a",null]', '[["b","b"],"b",null]']);
});

test("text holds its caller back, and splits no character", async () => {
  const long = `x${"😀".repeat(1 << 20)}`;
  let waited = false;
  const { text } = await runAgent(async (turn) => {
    void setImmediate().then(() => (waited = true));
    await turn.text(long);
    assert.ok(waited);
  });
  assert.ok(text === long && waited);
});

test("the last of 10,000 steps cost what the first did, live and in replay", async () => {
  const ratios: number[] = [];
  const { runs } = await runAgent(async (turn) => {
    const costs = [];
    for (let block = 0; block < 20; block++) {
      const began = process.cpuUsage();
      for (let step = 0; step < 500; step++) await turn.step("count", () => step, { args: [block, step] });
      const { user, system } = process.cpuUsage(began);
      costs.push(user + system);
    }
    ratios.push(Math.min(...costs.slice(-5)) / Math.min(...costs.slice(0, 5)));
    await turn.sleep(1);
  });
  assert.deepEqual(runs, { count: 10_000 });
  assert.ok(ratios.length === 2 && Math.max(...ratios) < 4, String(ratios));
});

test("as on a server, approvals alone leave a question open, and no answer passes an open approval", async () => {
  const both = (turn: Turn) =>
    Promise.all([turn.approve("pay").then(() => turn.text("decided")), turn.ask("Why?").then(() => turn.text("answered"))]);
  const decided = await runAgent(both, { approvals: false });
  const answered = await runAgent(both, { answers: ["Because"] });
  assert.deepEqual([decided.status, decided.text, answered.status, answered.text], ["waiting", "decided", "waiting", ""]);
  assert.equal((await runAgent(both, { approvals: false, answers: ["Because"] })).text, "decidedanswered");
});

test("a wait that a server would refuse fails in the test kit too", async () => {
  const threeDaysInMs = 3 * 86_400_000;
  assert.match((await runAgent((turn) => turn.sleep(threeDaysInMs))).error ?? "", /at most 366 days/);
  assert.match((await runAgent((turn) => turn.waitForSignal("paid", { timeout: threeDaysInMs }))).error ?? "", /at most 366 days/);
  assert.match((await runAgent((turn) => turn.ask(" "))).error ?? "", /must have text/);
  assert.equal((await runAgent((turn) => turn.sleep({ days: 366 }))).status, "completed");
});
