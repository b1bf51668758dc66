import { AsyncLocalStorage } from "node:async_hooks";
import type { Turn } from "./turn.js";

/** One attempt of a step. */
export interface Step {
  readonly name: string;
  /** The same in every attempt, on every worker. Give it to outside services as an idempotency key. */
  readonly key: string;
  /** Counts from 1. */
  readonly attempt: number;
  /** Aborts when the attempt times out or is canceled, and when this worker no longer has the turn. */
  readonly signal: AbortSignal;
}

export interface Attempt extends Step {
  /** Its outcome is decided, so what it still says or does no longer counts. */
  over: boolean;
  /** How many random values it has drawn. */
  draws: number;
}

export const context = new AsyncLocalStorage<{ turn: Turn; attempt?: Attempt }>();

/** The turn whose function, or one of whose steps, is running. */
export function currentTurn(): Turn | undefined {
  return context.getStore()?.turn;
}

/** The step that is running, or undefined outside steps. */
export function currentStep(): Step | undefined {
  return context.getStore()?.attempt;
}
