import { setTimeout as delay } from 'node:timers/promises';

/** The errors that a caller may get while workers or the server are down. */
const TRANSIENT_ERROR_CODES = ['server_unreachable', 'no_worker'];
const MAX_ATTEMPTS = 200;

export async function retryTransientErrors<Result>(
  action: () => Promise<Result>,
  onRetry?: (code: string) => void,
) {
  for (let attempt = 1; ; attempt++) {
    try {
      return await action();
    } catch (error) {
      if (!TRANSIENT_ERROR_CODES.includes(error.code) || attempt === MAX_ATTEMPTS) throw error;
      onRetry?.(error.code);
      await delay(500);
    }
  }
}
