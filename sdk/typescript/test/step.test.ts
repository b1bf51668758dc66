import assert from "node:assert/strict";
import { once } from "node:events";
import { test } from "node:test";
import { setTimeout } from "node:timers/promises";
import { type Step, type StepOptions, type Turn } from "houston";
import { runAgent } from "houston/testing";

class Declined extends Error {
  code = 402;
  request = { secret: "hidden" };
}
class Stolen extends Declined {}

const failing = (error: unknown) => () => Promise.reject(error);
const runStep = (work: (step: Step) => unknown, options?: StepOptions) => runAgent((turn) => turn.step("it", work, options));

test("an error is the same live and in a replay, with its class, fields and cause", async () => {
  const caught: Declined[] = [];
  await runAgent(async (turn) => {
    const thrown = new Stolen("no", { cause: new TypeError("why") });
    caught.push(await turn.step("pay", failing(thrown), { errors: [Declined] }).catch((error: Declined) => error));
    await turn.sleep(1);
  });
  assert.equal(caught.length, 2);
  for (const error of caught) {
    assert.ok(error instanceof Declined && error.cause instanceof TypeError);
    assert.deepEqual([error.name, error.message, error.code, error.request], ["Stolen", "no", 402, undefined]);
    assert.match(error.stack ?? "", /step\.test\.js/);
  }
});

test("anything may be thrown", async () => {
  const errors = [];
  for (const thrown of ["text", { code: 7 }, undefined, 1n, new DOMException("late", "TimeoutError")])
    errors.push((await runStep(failing(thrown))).error);
  assert.deepEqual(errors, ["Error: text", 'Error: {"code":7}', "Error: undefined", "Error: 1", "TimeoutError: late"]);
});

test("a thrown object keeps its message and plain fields, and not the request that it holds", async () => {
  const request = { headers: { Authorization: "secret" } };
  assert.equal((await runStep(failing({ status: 401, request }))).error, 'Error: {"status":401}');
  const { error, thrown } = await runStep(failing({ message: "no", code: 402, request }));
  assert.deepEqual([error, { ...(thrown as object) }], ["Error: no", { code: 402 }]);
});

test("a result is read back from its JSON, as its type says", async () => {
  const { status } = await runAgent(async (turn) => {
    const result: { at: string; list: number[] } = await turn.step("date", () => ({ at: new Date(0), list: [1] }));
    const nothing: null = await turn.step("nothing", () => undefined);
    assert.deepEqual([result, nothing], [{ at: "1970-01-01T00:00:00.000Z", list: [1] }, null]);
    // @ts-expect-error The arguments must fit the function.
    await turn.step("typed", (count: number) => count, { args: ["one"] });
  });
  assert.equal(status, "completed");
});

test("a result that JSON would lose fails its step, which is not tried again", async () => {
  const circular: unknown[] = [];
  circular.push(circular);
  for (const value of [new Map(), { a: new Set() }, [NaN], 1n, Buffer.from("x"), () => 1, circular, new Response(), "é".repeat(2 << 20)]) {
    const { error, runs } = await runStep(() => value, { idempotent: true, retries: 2 });
    assert.match(error ?? "", /step "it" ran, but its result cannot be stored/);
    assert.deepEqual(runs, { it: 1 });
  }
});

test("retries back off under one key, take back their text, and stop where they are told to", async () => {
  const steps: Step[] = [];
  const outcome = await runAgent((turn) => {
    const work = async (step: Step) => {
      steps.push(step);
      await turn.text(`try ${step.attempt}`);
      throw step.attempt < 5 ? new Error("busy") : new Declined("no");
    };
    return turn.step("it", work, { retries: { attempts: 9, maxDelay: 5, when: (error) => !(error instanceof Declined) } });
  });
  assert.deepEqual([outcome.error, outcome.text, outcome.slept, outcome.runs], ["Declined: no", "try 5", 1 + 2 + 4 + 5, { it: 5 }]);
  assert.equal(new Set(steps.map(({ key }) => key)).size, 1);
});

test("a timeout aborts the step, and only an idempotent one is tried again", async () => {
  let aborted = 0;
  const hang = ({ signal }: Step) => once(signal, "abort").then(() => Promise.reject(new Error(`late ${++aborted}`)));
  const unsafe = await runStep(hang, { timeout: 0.01, retries: 2 });
  const safe = await runStep(hang, { timeout: { milliseconds: 10 }, retries: 2, idempotent: true });
  assert.match(unsafe.error ?? "", /^OutcomeUnknown: step "it" took over 0.01 s/);
  assert.match(safe.error ?? "", /^StepTimeout/);
  assert.deepEqual([unsafe.runs, safe.runs, aborted], [{ it: 1 }, { it: 3 }, 4]);
  assert.equal((await runStep(() => setTimeout(5, "in time"), { timeout: { days: 365 } })).result, "in time");
});

test("a canceled step has an unknown outcome only if it had begun", async () => {
  const cancel = new AbortController();
  const work = () => new Promise(() => cancel.abort());
  const begun = await runStep(work, { signal: cancel.signal, retries: 2 });
  const unbegun = await runStep(work, { signal: cancel.signal });
  assert.deepEqual(
    [begun.error?.split(":")[0], begun.runs, unbegun.error?.split(":")[0], unbegun.runs],
    ["OutcomeUnknown", { it: 1 }, "AbortError", {}],
  );
});

test("a step that fails before it is awaited is no unhandled rejection", async () => {
  const { result } = await runAgent(async (turn) => {
    const early = turn.step("early", failing(new Error("first")));
    await turn.step("late", () => setTimeout(10));
    return early.catch((error: Error) => error.message);
  });
  assert.equal(result, "first");
});

test("a mistake gets a message that names it", async () => {
  const mistakes: [(turn: Turn) => unknown, RegExp][] = [
    [(turn) => turn.step("outer", () => turn.step("inner", () => 1)), /step "inner" was called inside step "outer"/],
    [(turn) => turn.step("outer", () => turn.sleep(1)), /sleep was called inside step "outer"/],
    [(turn) => turn.step("it", Promise.resolve() as never), /pass \(\) => work\(\)/],
    [(turn) => turn.step("it", () => 1, "order-17" as never), /write turn.step\("it", fn, \{ args: \[/],
    [(turn) => turn.step("it", () => 1, { idempotant: true } as never), /no option "idempotant".* options are/],
    [(turn) => turn.step("x".repeat(129), () => 1), /1 to 128 characters/],
    [(turn) => turn.sleep("3d" as never), /number of seconds/],
    [(turn) => turn.sleep({ day: 3 } as never), /number of seconds/],
    [(turn) => turn.approve("pay", [1]), /must be an object/],
    [(turn) => turn.text(undefined as never), /must be a string/],
    [(turn) => turn.usage({ inputTokens: -1 }), /inputTokens must be/],
    [(turn) => turn.files.write("big", new Uint8Array(3 << 20)).then(() => turn.files.read("big")), /read it inside a step/],
    [() => new Map(), /a Map has no JSON/],
  ];
  for (const [agent, message] of mistakes) assert.match((await runAgent(agent)).error ?? "", message);
});
