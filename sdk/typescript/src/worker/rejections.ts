import { currentTurn } from "../engine/context.js";
import type { Logger } from "./pool.js";

const loggers: Logger[] = [];

/** Until the result is called, a rejection that one turn's code leaves unhandled is logged, and does not end all the others. */
export function containRejections(log: Logger): () => void {
  if (loggers.push(log) === 1) process.on("unhandledRejection", contain);
  return () => {
    loggers.splice(loggers.indexOf(log), 1);
    if (loggers.length === 0) process.off("unhandledRejection", contain);
  };
}

function contain(error: unknown): void {
  const turn = currentTurn();
  if (turn) {
    if (!turn.signal.aborted) loggers[0]?.warn(`houston: mission ${turn.missionId} has not handled a rejection:`, error);
  } else if (process.listenerCount("unhandledRejection") === 1) {
    throw error; // As Node would, without this listener.
  }
}
