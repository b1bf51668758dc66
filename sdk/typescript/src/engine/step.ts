import { clearTimeout, setTimeout } from "node:timers";
import { mustBeOptions } from "../client/options.js";
import { type Attempt, context, type Step } from "./context.js";
import { type Duration, toSeconds, toTimer } from "./duration.js";
import { type ErrorClass, OutcomeUnknown, StepTimeout, toFailure } from "./errors.js";
import type { Outbox } from "./outbox.js";
import type { End, Host, Start } from "./protocol.js";
import type { Turn } from "./turn.js";
import { encode } from "./values.js";

export interface Retry {
  /** How many there may be in all, the first included. */
  attempts: number;
  /** The first pause. The default is 1 s. */
  delay?: Duration;
  /** Each pause is this many times the last. The default is 2. */
  factor?: number;
  /** The default is 60 s. */
  maxDelay?: Duration;
  /** Which errors are tried again. The default is all. */
  when?: (error: unknown) => boolean;
}

export interface StepOptions {
  /** Running it twice does no harm, so it runs again after a crash. Any other step then throws `OutcomeUnknown`. */
  idempotent?: boolean | undefined;
  /** How often it is tried again after it throws. The default is 0. */
  retries?: number | Retry | undefined;
  /** For each attempt. An idempotent step then throws `StepTimeout`, and any other `OutcomeUnknown`. */
  timeout?: Duration | undefined;
  /** Keeps the step out of the mission's stream. */
  hidden?: boolean | undefined;
  /** Cancels the step. If it has begun, it throws `OutcomeUnknown`. */
  signal?: AbortSignal | undefined;
  /** Your classes that a stored error should be an instance of again. Any other keeps its `name`. */
  errors?: readonly ErrorClass[] | undefined;
}

type GivenOptions = StepOptions & { args?: readonly unknown[] };

const optionFits = {
  args: Array.isArray,
  idempotent: (value: unknown) => typeof value === "boolean",
  retries: (value: unknown) => typeof value === "number" || typeof value === "object",
  timeout: (value: unknown) => typeof value === "number" || typeof value === "object",
  hidden: (value: unknown) => typeof value === "boolean",
  signal: (value: unknown) => "aborted" in Object(value),
  errors: (value: unknown) => Array.isArray(value) && value.every((item) => typeof item === "function"),
};
const optionNames = Object.keys(optionFits) as (keyof GivenOptions)[];

/** Checks what follows a step's function, where people who know Python's SDK put the function's arguments. */
export function mustBeStepOptions(name: string, [given = {}, ...more]: unknown[]): GivenOptions {
  const form = `turn.step("${name}", fn, { args: [first, second], idempotent: true })`;
  if (more.length > 0) throw new TypeError(`a step's arguments go among its options: write ${form}`);
  const options = mustBeOptions(given as GivenOptions, optionNames, form);
  const misfit = optionNames.find((key) => options[key] !== undefined && !optionFits[key](options[key]));
  if (misfit) throw new TypeError(`the option "${misfit}" has the wrong type: write ${form}`);
  return options;
}

export interface StepPlan {
  work: (step: Step) => unknown;
  idempotent: boolean;
  timeout: number | undefined;
  signal: AbortSignal | undefined;
  retry: { attempts: number; delay: number; factor: number; maxDelay: number; when: (error: unknown) => boolean };
}

export function planStep(work: (step: Step) => unknown, { idempotent = false, retries = 0, timeout, signal }: StepOptions): StepPlan {
  const {
    attempts,
    delay = 1,
    factor = 2,
    maxDelay = 60,
    when = () => true,
  }: Retry = typeof retries === "number"
    ? { attempts: retries + 1 }
    : mustBeOptions(retries, ["attempts", "delay", "factor", "maxDelay", "when"], "retries: { attempts: 3 }");
  if (!(attempts >= 1 && factor >= 1)) throw new RangeError("retries must be a number from 0, or have attempts and a factor from 1");
  const retry = { attempts, factor, when, delay: toSeconds(delay, "delay"), maxDelay: toSeconds(maxDelay, "maxDelay") };
  return { work, idempotent, signal, retry, timeout: timeout === undefined ? undefined : toSeconds(timeout, "timeout") };
}

/** What a step needs of its run. */
export interface Stage {
  readonly host: Host;
  readonly outbox: Outbox;
  readonly turn: Turn;
  /** Aborts when the function is abandoned. */
  readonly signal: AbortSignal;
  /** Aborts then too, and when the worker drains. */
  readonly leaving: AbortSignal;
  /** These are called when `signal` aborts. To add a listener to that takes longer the more it has. */
  readonly onAbandon: Set<() => void>;
}

type Outcome = { value: unknown } | { error: unknown; final?: boolean };

export const largestResult = 4 << 20;

/** Runs a step that has had so many attempts, and gives its end. It gives none if the step is left to another worker. */
export async function runStep(stage: Stage, start: Start, plan: StepPlan, attempts: number): Promise<End | undefined> {
  const failed = (error: unknown): End => ({ id: start.id, failure: toFailure(error) });
  if (attempts > 0 && (!plan.idempotent || plan.signal?.aborted)) return failed(unknown(start, "was cut short when its worker stopped"));
  for (let number = attempts + 1; ; number++) {
    if (plan.idempotent) stage.outbox.add({ start });
    else await stage.outbox.store({ start });
    if (plan.signal?.aborted) return failed(plan.signal.reason);
    stage.host.attempting?.(start, plan.idempotent);
    if (stage.signal.aborted) return undefined;

    const outcome = await attempt(stage, start, plan, number);
    if ("value" in outcome) return ended(start, outcome.value);
    const { retry } = plan;
    try {
      if (outcome.final || number >= retry.attempts || !retry.when(outcome.error)) return failed(outcome.error);
    } catch (error) {
      return failed(error);
    }
    // To another worker, a step that is left between attempts looks cut short. Only an idempotent one can bear that.
    const stop = plan.idempotent ? stage.leaving : stage.signal;
    try {
      const seconds = Math.min(retry.delay * retry.factor ** Math.min(number - 1, 64), retry.maxDelay);
      await stage.host.pause(seconds, plan.signal ? AbortSignal.any([stop, plan.signal]) : stop);
    } catch {
      return stop.aborted ? undefined : failed(outcome.error);
    }
  }
}

function attempt(stage: Stage, start: Start, plan: StepPlan, number: number): Promise<Outcome> {
  return new Promise((resolve) => {
    const controller = new AbortController();
    const step: Attempt = { name: start.name ?? "", key: start.id, attempt: number, signal: controller.signal, over: false, draws: 0 };
    const decide = (outcome: Outcome) => {
      step.over = true;
      clearTimeout(timer);
      stage.onAbandon.delete(abandoned);
      plan.signal?.removeEventListener("abort", canceled);
      resolve(outcome);
    };
    const cutShort = (error: unknown, final: boolean) => {
      decide({ error, final });
      controller.abort(error);
    };
    const abandoned = () => cutShort(stage.signal.reason, true);
    const canceled = () => cutShort(unknown(start, "was canceled"), true);
    const timedOut = () => {
      const late = `took over ${String(plan.timeout)} s`;
      cutShort(plan.idempotent ? new StepTimeout(`step "${step.name}" ${late}`) : unknown(start, late), !plan.idempotent);
    };
    const timer = plan.timeout === undefined ? undefined : setTimeout(timedOut, toTimer(plan.timeout));
    stage.onAbandon.add(abandoned);
    plan.signal?.addEventListener("abort", canceled);
    context
      .run({ turn: stage.turn, attempt: step }, async () => await plan.work(step))
      .then(
        (value) => decide({ value }),
        (error: unknown) => decide({ error, final: error instanceof OutcomeUnknown && !plan.idempotent }),
      );
  });
}

function ended({ id, name = "" }: Start, value: unknown): End {
  try {
    const result = encode(value);
    const size = Buffer.byteLength(result);
    if (size > largestResult) throw new RangeError(`its JSON is too large: ${size} bytes, and the limit is 4 MiB`);
    return { id, result };
  } catch (error) {
    const { type, message } = toFailure(error);
    return { id, failure: { type, message: `step "${name}" ran, but its result cannot be stored as JSON: ${message}` } };
  }
}

function unknown({ name = "" }: Start, why: string): OutcomeUnknown {
  return new OutcomeUnknown(`step "${name}" ${why}, so it may or may not have taken effect`);
}
