import { useEffect, useRef, useState } from 'preact/hooks';
import { isTransientError } from '../api';
import { RETRY_DELAY_MS, sleep, waitUntilVisible } from '../timers';

export interface Resource<Data> {
  /** The last loaded value. It is retained while `error` is set. */
  data?: Data;
  error?: Error;
  reload: () => void;
}

/** Keeps a burst of `reload` calls within the gateway's rate limit. */
const MIN_INTERVAL_MS = 1_000;
const MAX_INTERVAL_MS = 15_000;

/** Calls the latest `load` on mount, every `pollIntervalMs`, on `reload` and after a transient error. */
export function useResource<Data>(
  load: (signal: AbortSignal) => Promise<Data>,
  pollIntervalMs?: number,
): Resource<Data> {
  const [state, setState] = useState<{ data?: Data; error?: Error }>({});
  const latest = useRef({ load, pollIntervalMs });
  latest.current = { load, pollIntervalMs };
  const trigger = useRef(() => {});

  useEffect(() => {
    const controller = new AbortController();
    const { signal } = controller;
    const poll = async (): Promise<void> => {
      while (!signal.aborted) {
        const isDue = new Promise<void>((resolve) => (trigger.current = resolve));
        const minInterval = sleep(MIN_INTERVAL_MS);
        const startedAt = performance.now();
        let delayMs = latest.current.pollIntervalMs;
        try {
          setState({ data: await latest.current.load(signal) });
        } catch (error) {
          setState(({ data }) => ({ data, error: error as Error }));
          if (isTransientError(error)) delayMs = RETRY_DELAY_MS;
        }
        // A slow request is repeated less often.
        const backoffMs = Math.min(MAX_INTERVAL_MS, 3 * (performance.now() - startedAt));
        const timer = delayMs && setTimeout(trigger.current, Math.max(delayMs, backoffMs));
        await Promise.all([isDue, minInterval]);
        clearTimeout(timer);
        await waitUntilVisible();
      }
    };
    void poll();
    return () => controller.abort();
  }, []);

  return { ...state, reload: () => trigger.current() };
}
