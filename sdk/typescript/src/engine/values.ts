import { createHash } from "node:crypto";
import { isPlain } from "../client/options.js";

export type Json = string | number | boolean | null | Json[] | { [key: string]: Json };

/** What a value is once it has been stored as JSON: a Date is a string, undefined is null, and methods are gone. */
export type Stored<T> = unknown extends T
  ? T
  : T extends Json
    ? T
    : T extends { toJSON(): infer Form }
      ? Form
      : T extends readonly unknown[]
        ? { [K in keyof T]: Stored<T[K]> }
        : T extends object
          ? { [K in keyof T as T[K] extends (...args: never[]) => unknown ? never : K]: StoredField<T[K]> }
          : null;

type StoredField<T> = T extends undefined ? undefined : Stored<T>;

const longestArgs = 64 * 1024;

/** Like JSON.stringify, but throws where that would silently lose the value, as with a Map or NaN. */
export function encode(value: unknown): string {
  if (typeof value === "function" || typeof value === "symbol") throw new TypeError(`a ${typeof value} has no JSON`);
  return JSON.stringify(value ?? null, function (this: Record<string, unknown>, key, item: unknown) {
    const given = this[key];
    const opaque = typeof item === "object" && item !== null && !["[object Object]", "[object Array]"].includes(tagOf(item));
    const infinite = typeof item === "number" && !Number.isFinite(item);
    if (opaque || infinite || typeof item === "bigint" || ArrayBuffer.isView(given)) {
      throw new TypeError(`${infinite ? String(item) : `a ${typeName(given)}`}${key && ` in the field "${clip(key, 100)}"`} has no JSON`);
    }
    return item;
  });
}

/** JSON that is the same for equal values in every process. What has no JSON counts by its type's name. */
export function canonical(value: unknown, above = new Set<object>()): string {
  if (typeof value === "bigint" || (typeof value === "number" && !Number.isFinite(value))) return `"${String(value)}"`;
  if (typeof value === "function" || typeof value === "symbol") return `"<${typeof value}>"`;
  if (typeof value !== "object" || value === null) return JSON.stringify(value ?? null);
  if (above.has(value)) return `"<circular>"`;
  above.add(value);
  const form = canonicalObject(value, (item) => canonical(item, above));
  above.delete(value);
  return form;
}

function canonicalObject(value: object, inner: (item: unknown) => string): string {
  if (Array.isArray(value)) return `[${Array.from(value, inner).join()}]`;
  if (value instanceof Set || value instanceof Map) return `[${[...(value as Iterable<unknown>)].map(inner).sort().join()}]`;
  if ("toJSON" in value && typeof value.toJSON === "function" && !ArrayBuffer.isView(value))
    return inner((value.toJSON as () => unknown)());
  if (!isPlain(value)) return JSON.stringify(`<${typeName(value)}>`);
  const fields = Object.entries(value).filter(([, item]) => item !== undefined);
  return `{${fields
    .map(([key, item]) => `${JSON.stringify(key)}:${inner(item)}`)
    .sort()
    .join()}}`;
}

/** The JSON object that the stream shows for a step, from its arguments' canonical form. */
export function shownArgs(args: readonly unknown[], form: string): string {
  if (args.length === 0) return "{}";
  const shown = args.length === 1 && form.startsWith("[{") ? form.slice(1, -1) : `{"args":${form}}`;
  return Buffer.byteLength(shown) <= longestArgs ? shown : JSON.stringify({ preview: clip(shown, 4000) });
}

export function digest(...parts: (string | number)[]): Buffer {
  return createHash("sha256").update(JSON.stringify(parts)).digest();
}

export function clip(text: string, length: number): string {
  return text.length <= length ? text : `${text.slice(0, length - 1).toWellFormed()}…`;
}

/** Callers in JavaScript have no compiler to tell them. */
export function mustBeText(value: unknown, what: string): string {
  if (typeof value !== "string") throw new TypeError(`${what} must be a string, not ${typeName(value)}`);
  return value;
}

export function mustBeName(value: unknown, what: string): string {
  const name = mustBeText(value, what);
  if (name.trim() === "" || name.length > 128) throw new RangeError(`${what} must have 1 to 128 characters: "${clip(name, 140)}"`);
  return name;
}

function tagOf(value: unknown): string {
  return Object.prototype.toString.call(value);
}

function typeName(value: unknown): string {
  if (typeof value !== "object" || value === null) return value === null ? "null" : typeof value;
  return (value as { constructor?: { name: string } }).constructor?.name ?? "Object";
}
