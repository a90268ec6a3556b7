/** For agent hooks, `approval.when`, `approval.preview`, asynchronous schema checks and `notify`. */
export const HOOK_TIMEOUT_MS = 10_000;

/** A timer that fires later than this was delayed by a blocked event loop. */
const MAX_TIMER_LAG_MS = 250;
const BLOCKED_LOOP_GRACE_MS = 2_000;

/**
 * Settles like `promise`, or with the result of `onTimeout` after `timeoutMs`. If the event loop was
 * blocked at that time, `promise` gets a short extension to process the I/O that has arrived since.
 */
export async function raceTimeout<Result>(
  promise: Promise<Result>,
  timeoutMs: number,
  onTimeout: () => Result,
): Promise<Result> {
  const deadline = performance.now() + timeoutMs;
  const timedOut = Promise.withResolvers<Result>();
  const expire = (): void => {
    try {
      timedOut.resolve(onTimeout());
    } catch (error) {
      timedOut.reject(error);
    }
  };
  let timer = setTimeout(() => {
    if (performance.now() - deadline < MAX_TIMER_LAG_MS) expire();
    else timer = setTimeout(expire, Math.min(timeoutMs, BLOCKED_LOOP_GRACE_MS));
  }, timeoutMs);
  try {
    return await Promise.race([timedOut.promise, promise]);
  } finally {
    clearTimeout(timer);
  }
}

/** Runs user code that has no timeout option. `name` is for the error message. */
export function runHook<Result>(
  name: string,
  hook: () => Result,
  timeoutMs = HOOK_TIMEOUT_MS,
): Promise<Awaited<Result>> {
  return raceTimeout(Promise.try(hook), timeoutMs, () => {
    throw new Error(`${name} did not finish within ${timeoutMs} ms.`);
  });
}
