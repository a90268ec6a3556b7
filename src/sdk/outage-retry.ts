import { isBlobStoreOutage } from '../core/errors';
import { isTransientError } from '../temporal/errors';
import { retry } from '../temporal/retry';
import type { ClientTransport } from './transport';
import { findWorkerKeyError } from './worker-check';

const OUTAGE_TIMEOUT_MS = 120_000;
const RETRY_INTERVAL_MS = 500;

/** Retries an idempotent `action` during a restart of the server or the workers. Calls `onWaiting` once per outage. */
export function retryTransientErrors<Result>(
  transport: ClientTransport,
  conversationId: string,
  action: () => Promise<Result>,
  signal?: AbortSignal,
  isTransient = isTransientError,
): Promise<Result> {
  let outageStartedAt = 0;
  let lastErrorAt = 0;
  const getDelayMs = async (error: unknown): Promise<number | undefined> => {
    const now = Date.now();
    // A long poll can succeed for hours between two errors, which then belong to separate outages.
    const isNewOutage = now - lastErrorAt > OUTAGE_TIMEOUT_MS;
    if (isNewOutage) outageStartedAt = now;
    lastErrorAt = now;
    if (!isTransient(error) || transport.isClosed || now - outageStartedAt > OUTAGE_TIMEOUT_MS)
      return undefined;
    if (isNewOutage) {
      const cause = isBlobStoreOutage(error)
        ? (error as Error)
        : await findWorkerKeyError(transport.temporal, conversationId);
      transport.options.onWaiting(
        cause?.message ?? `Waiting for Temporal or a worker to answer for conversation "${conversationId}".`,
      );
    }
    return RETRY_INTERVAL_MS;
  };
  return transport.call(conversationId, () => retry(action, { getDelayMs, signal }));
}
