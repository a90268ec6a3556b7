import { CancelledFailure, type Context } from '@temporalio/activity';

const POLL_INTERVAL_MS = 100;

/**
 * A worker's shutdown cancels only ordinary activities, and waits for local ones. This gives `runTask` a view
 * of the local `activity` that is cancelled by a shutdown too.
 */
export async function runUntilShutdown<Result>(
  activity: Context,
  isWorkerRunning: () => boolean,
  runTask: (activity: Context) => Promise<Result>,
): Promise<Result> {
  const shutdown = new AbortController();
  using _timer = setInterval(() => {
    if (!isWorkerRunning()) shutdown.abort(new CancelledFailure('WORKER_SHUTDOWN'));
  }, POLL_INTERVAL_MS);
  const getDetails = (): Partial<Context['cancellationDetails']> =>
    activity.cancellationDetails ?? (shutdown.signal.aborted ? { workerShutdown: true } : undefined);
  const view = Object.create(activity, {
    cancellationSignal: { value: AbortSignal.any([activity.cancellationSignal, shutdown.signal]) },
    cancellationDetails: { get: getDetails },
  }) as Context;
  return await runTask(view);
}
