import { constants } from 'node:os';
import { printNotice } from './terminal';

/** `npm run` forwards the Ctrl-C that the terminal has already delivered. */
const DUPLICATE_SIGNAL_WINDOW_MS = 1_000;

/**
 * Calls `stop` on the first of `signals`. A later signal exits the process. Dispose the result to stop
 * listening.
 */
export function onStopSignal(signals: NodeJS.Signals[], stop: () => void): Disposable {
  let firstAt: number | undefined;
  const listener = (signal: NodeJS.Signals): void => {
    if (firstAt === undefined) {
      firstAt = Date.now();
      printNotice('Stopping. Running tools may finish first; press Ctrl-C again to quit at once.');
      stop();
    } else if (Date.now() - firstAt > DUPLICATE_SIGNAL_WINDOW_MS) {
      process.exit(128 + constants.signals[signal]);
    }
  };
  for (const signal of signals) process.on(signal, listener);
  return { [Symbol.dispose]: () => signals.forEach((signal) => process.off(signal, listener)) };
}

/** Resolves at the first SIGINT or SIGTERM, so that the caller can drain. */
export function waitForStopSignal(): Promise<void> {
  return new Promise((resolve) => onStopSignal(['SIGINT', 'SIGTERM'], resolve));
}
