/**
 * Turns a throw into a rejection, and marks that as handled. A function may await a call long after it failed, or never,
 * and Node would end the process for it, with every other turn.
 */
export function guarded<T>(work: () => T | PromiseLike<T>): Promise<T> {
  const promise = new Promise<T>((resolve) => resolve(work()));
  promise.catch(() => undefined);
  return promise;
}
