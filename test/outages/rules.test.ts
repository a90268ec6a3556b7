import fc from 'fast-check';
import { ModelError } from 'perdure';
import { ConcurrencyLimiter } from '../../src/activities/model/concurrency-limiter';
import { planModelRetry } from '../../src/workflows/model-retry';

test('each wait is at least Retry-After, and the waits end at maximumDuration', async () => {
  const property = fc.property(
    fc.nat(20_000),
    fc.double({ min: 0, max: 1, noNaN: true }),
    (retryAfterMs, random) => {
      const outage = { countedAttempts: 0, elapsedMs: 0, retryAfterMs, maximumDurationMs: 3_600_000 };
      const failures = [{ modelIndex: 0, code: 'rate_limited', message: '', outage }];
      let [retry, now] = [undefined, 0];
      for (let round = 0; round < 1_000; round++) {
        retry = planModelRetry(retry, failures, [{ retry: { maximumAttempts: 5 } }], { now, random });
        if (!retry) break;
        expect(Date.parse(retry.nextAttemptAt) - now).toBeGreaterThanOrEqual(Math.max(1, retryAfterMs));
        now = Date.parse(retry.nextAttemptAt);
      }
      expect(retry).toBeUndefined();
      expect(now).toBeLessThanOrEqual(3_600_000);
      expect(now).toBeGreaterThanOrEqual(3_600_000 - retryAfterMs);
    },
  );
  await fc.assert(property, { seed: 11, numRuns: 30 });
});

describe('the concurrency limiter', () => {
  const signal = new AbortController().signal;
  const rateLimited = new ModelError('rate_limited', '429');

  /** Runs `count` calls, and returns how many ran at once at the start of each. */
  async function runCalls(limiter, count, getError = () => undefined) {
    const concurrencies = [];
    let runningCount = 0;
    const call = async () => {
      const error = getError(concurrencies.push(++runningCount));
      await new Promise((resolve) => setTimeout(resolve, error ? 1 : 5));
      runningCount--;
      if (error) throw error;
    };
    await Promise.allSettled(Array.from({ length: count }, () => limiter.run(call, signal, true)));
    return concurrencies;
  }

  test('has no limit before a 429, lowers it after one, and raises it gradually', async () => {
    const limiter = new ConcurrencyLimiter();
    expect(
      Math.max(...(await runCalls(limiter, 100, (number) => (number > 10 ? rateLimited : undefined)))),
    ).toBe(100);
    const concurrencies = await runCalls(limiter, 300);
    expect(Math.max(...concurrencies.slice(0, 20))).toBeLessThanOrEqual(13);
    expect(Math.max(...concurrencies)).toBeGreaterThan(20);
    expect(Math.max(...concurrencies)).toBeLessThan(40);
  });

  test('removes an aborted call from its queue', async () => {
    const limiter = new ConcurrencyLimiter();
    await runCalls(limiter, 1, () => new ModelError('rate_limited', '429', { retryAfterMs: 50 }));
    const call = jest.fn();
    await expect(limiter.run(call, AbortSignal.abort('stopped'), true)).rejects.toBe('stopped');
    expect([await runCalls(limiter, 1), call.mock.calls]).toEqual([[1], []]);
  });
});
