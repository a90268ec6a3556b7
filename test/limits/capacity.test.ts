import { setImmediate as flushPromises } from 'node:timers/promises';
import { CapacityLimiters } from '../../src/activities/model/limits/capacity-limiter';

const { signal } = new AbortController();

test('waiting calls start by priority, and tenants take turns', async () => {
  const limiters = new CapacityLimiters();
  const acquire = (tenant, priority = 3) =>
    limiters.acquire('model', { concurrency: 1 }, { tenant, priority, tokens: 1 }, signal);
  const first = await acquire('first');
  const started = [];
  const calls = [['late', 5], ['batch'], ['batch'], ['batch'], ['chat'], ['chat'], ['urgent', 1]].map(
    async ([tenant, priority]: [string, number?]) => {
      const permit = await acquire(tenant, priority);
      started.push(tenant);
      permit.release(0);
    },
  );
  await flushPromises();
  expect(started).toEqual([]);
  first.release(0);
  await Promise.all(calls);
  expect(started.join(' ')).toBe('urgent batch chat batch chat batch late');
});

describe('tokensPerMinute', () => {
  beforeEach(() => jest.useFakeTimers());
  afterEach(() => jest.useRealTimers());

  test('holds for any minute, by the tokens that calls used, and admits an oversized call alone', async () => {
    const limiters = new CapacityLimiters();
    const started = [];
    const startCall = async (tokens, usedTokens) => {
      const permit = await limiters.acquire(
        'model',
        { tokensPerMinute: 1_000 },
        { priority: 3, tokens },
        signal,
      );
      started.push(tokens);
      permit.release(usedTokens);
    };
    await startCall(900, 100);
    await jest.advanceTimersByTimeAsync(50_000);
    await startCall(500, 850);
    const waiting = Promise.all([startCall(200, 200), startCall(5_000, 5_000)]);
    await jest.advanceTimersByTimeAsync(59_000);
    expect(started).toEqual([900, 500]);
    await jest.advanceTimersByTimeAsync(8_000);
    expect(started).toEqual([900, 500, 200]);
    await jest.advanceTimersByTimeAsync(67_000);
    await waiting;
    expect(started).toEqual([900, 500, 200, 5_000]);
  });
});
