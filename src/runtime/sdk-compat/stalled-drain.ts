import type { Worker } from '@temporalio/worker';

/** By then Temporal has timed out every task that the worker could still hold. */
const DRAIN_IDLE_TIMEOUT_MS = 10_000;
const CHECK_INTERVAL_MS = 250;

/**
 * Runs the worker until it has drained. The SDK's core can wait indefinitely for a task that it never
 * delivers, so an idle drain is terminated. The SDK's `shutdownForceTime` would abort a running write.
 */
export async function runUntilDrained(worker: Worker): Promise<void> {
  const stallError = new Error('The drain was ended, since no task had run for 10 s. No work is lost.');
  let idleMs = 0;
  const interval = setInterval(() => {
    const { runState, numInFlightActivities, numInFlightWorkflowActivations } = worker.getStatus();
    const isIdle = runState === 'DRAINING' && numInFlightActivities + numInFlightWorkflowActivations === 0;
    idleMs = isIdle ? idleMs + CHECK_INTERVAL_MS : 0;
    if (idleMs === DRAIN_IDLE_TIMEOUT_MS) worker['instantTerminateErrorSubject'].error(stallError);
  }, CHECK_INTERVAL_MS).unref();
  try {
    await worker.run();
  } catch (error) {
    if (error !== stallError) throw error;
  } finally {
    clearInterval(interval);
  }
}
