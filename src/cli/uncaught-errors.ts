import type { Logger } from '@temporalio/worker';
import { types } from 'node:util';
import { getSafeMessage } from '../core/redaction';

/**
 * Logs each unhandled rejection and uncaught exception, and keeps the process running. Node's default exits,
 * which would interrupt the writes of every other conversation on the worker.
 */
export function logUncaughtErrors(logger: Logger): void {
  const createListener = (message: string) => (error: unknown) => {
    const frame = types.isNativeError(error) ? /^\s+at (.+)$/m.exec(error.stack ?? '')?.[1] : undefined;
    logger.error(message, { error: getSafeMessage(error), ...(frame && { at: getSafeMessage(frame) }) });
  };
  process.on('unhandledRejection', createListener('Unhandled promise rejection'));
  process.on('uncaughtException', createListener('Uncaught exception'));
}
