/** A length of time. A number is in seconds. */
export type Duration = number | { days?: number; hours?: number; minutes?: number; seconds?: number; milliseconds?: number };

const units = new Map(Object.entries({ days: 86_400, hours: 3600, minutes: 60, seconds: 1, milliseconds: 0.001 }));

export function toSeconds(duration: Duration, what: string): number {
  const parts =
    typeof duration === "number" ? [["seconds", duration] as const] : Object.entries(Object(duration) as Record<string, number>);
  const seconds = parts.reduce((sum, [unit, count]) => sum + count * (units.get(unit) ?? NaN), parts.length > 0 ? 0 : NaN);
  if (!Number.isFinite(seconds)) {
    throw new TypeError(`${what} must be a number of seconds, or an object with any of ${[...units.keys()].join(", ")}`);
  }
  return Math.max(seconds, 0);
}

/** A timer that is given more than about 24 days fires at once. */
export function toTimer(seconds: number): number {
  return Math.min(seconds * 1000, 2 ** 31 - 1);
}
