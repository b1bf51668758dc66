/**
 * Refuses what is not an object of these options. Callers in JavaScript have no compiler to tell them, and an argument
 * that is dropped changes what a call does. The message shows no value, which may be a secret.
 */
export function mustBeOptions<Options extends object>(given: Options, names: readonly (keyof Options)[], form: string): Options {
  const unknown = isPlain(given) ? Object.keys(given).find((key) => !names.includes(key as keyof Options)) : "";
  if (unknown === undefined) return given;
  const fault = unknown ? `there is no option "${unknown.slice(0, 40)}"` : "options must be a plain object";
  throw new TypeError(`${fault}: write ${form}. Its options are ${names.join(", ")}`);
}

/** Holds for an object literal of any realm. */
export function isPlain(value: unknown): boolean {
  if (typeof value !== "object" || value === null) return false;
  const prototype: unknown = Object.getPrototypeOf(value);
  return prototype === null || Object.getPrototypeOf(prototype) === null;
}
