import type { Failure } from "./protocol.js";
import { clip } from "./values.js";

/** A crash, a timeout or a cancel cut a step short, so its effect may or may not have happened. */
export class OutcomeUnknown extends Error {
  override name = "OutcomeUnknown";
}

/** An idempotent step ran out of time. */
export class StepTimeout extends Error {
  override name = "StepTimeout";
}

/** No signal came within the timeout of `waitForSignal`. */
export class SignalTimeout extends Error {
  override name = "SignalTimeout";
}

/** A message ended a steerable wait. `turn.messages()` has it. */
export class Steered extends Error {
  override name = "Steered";
}

/** A delegated mission failed, or could not start. */
export class DelegateFailed extends Error {
  override name = "DelegateFailed";
}

/** A file could not be read or changed. */
export class FileError extends Error {
  override name = "FileError";
}

/** The file does not exist. */
export class FileNotFound extends FileError {
  override name = "FileNotFound";
}

export type ErrorClass = abstract new (...args: never[]) => Error;

const known: Record<string, ErrorClass> = {
  OutcomeUnknown,
  StepTimeout,
  SignalTimeout,
  Steered,
  DelegateFailed,
  FileError,
  FileNotFound,
  TypeError,
  RangeError,
  SyntaxError,
  ReferenceError,
  URIError,
};

const longestText = 16_000;
const mostFields = 50;
const deepestCause = 3;

interface Details {
  /** The error's class and its ancestors. */
  classes?: string[];
  stack?: string;
  fields?: Record<string, unknown>;
  cause?: Failure;
}

/** What is stored of anything that was thrown. */
export function toFailure(thrown: unknown, depth = 0): Required<Failure> {
  try {
    if (!isError(thrown))
      return { type: "Error", message: clip(wordsOf(thrown), longestText), details: JSON.stringify({ fields: fieldsOf(thrown) }) };
    const details: Details = { classes: classesOf(thrown), stack: clip(thrown.stack ?? "", longestText), fields: fieldsOf(thrown) };
    if (thrown.cause !== undefined && depth < deepestCause) details.cause = toFailure(thrown.cause, depth + 1);
    const type = thrown.name === "Error" ? thrown.constructor.name || "Error" : thrown.name;
    return { type: clip(type, 128), message: clip(thrown.message, longestText), details: JSON.stringify(details) };
  } catch {
    return { type: "Error", message: "something was thrown that cannot be described", details: "" };
  }
}

/** Makes a stored error again, as an instance of the nearest of its classes that is known. */
export function fromFailure({ type = "Error", message = "", details }: Failure, given: readonly ErrorClass[] = []): Error {
  const { classes = [], stack, fields, cause } = JSON.parse(details || "{}") as Details;
  const error = new Error(message, cause && { cause: fromFailure(cause, given) });
  const nearest = [...classes, type]
    .map((name) => given.find((candidate) => candidate.name === name) ?? (Object.hasOwn(known, name) ? known[name] : undefined))
    .find(Boolean);
  if (nearest) Object.setPrototypeOf(error, nearest.prototype as object);
  // Assignment would trip over a class's getters.
  for (const [key, value] of Object.entries({ ...fields, name: type })) {
    Object.defineProperty(error, key, { value, writable: true, configurable: true, enumerable: key !== "name" });
  }
  error.stack = stack || `${type}: ${message}`;
  return error;
}

/** The error of a mission whose function threw. */
export function describe(thrown: unknown): string {
  const { type, message } = toFailure(thrown);
  return message ? `${type}: ${message}` : type;
}

// An error from another realm, as under Jest, is no instance of this one's Error.
function isError(value: unknown): value is Error {
  return value instanceof Error || Object.prototype.toString.call(value) === "[object Error]";
}

/** The message of what is no error. Clients see it. */
function wordsOf(thrown: unknown): string {
  if (typeof thrown !== "object" || thrown === null) return String(thrown);
  return "message" in thrown && typeof thrown.message === "string" ? thrown.message : JSON.stringify(fieldsOf(thrown));
}

function classesOf(error: Error): string[] {
  const names = [];
  for (let level: unknown = Object.getPrototypeOf(error); level; level = Object.getPrototypeOf(level)) names.push(level.constructor.name);
  return names;
}

// Objects are left out: those of HTTP libraries' errors hold whole requests, credentials included.
function fieldsOf(error: unknown): Record<string, unknown> {
  if (typeof error !== "object" || error === null) return {};
  const plain = (value: unknown) => ["number", "boolean"].includes(typeof value) || (typeof value === "string" && value.length <= 4000);
  const fields = Object.entries(error).filter(([key, value]) => plain(value) && !["name", "message", "stack", "cause"].includes(key));
  return Object.fromEntries(fields.slice(0, mostFields));
}
