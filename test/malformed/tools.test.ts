import fc from 'fast-check';
import { ToolError, withFiles } from 'perdure';
import { z } from 'zod';
import { call, expectRunsReplay, setUp, tool } from '../support/harness';
import { corruptValue, corruptJsonText, arbitraryValue, runs } from './arbitraries';

const unreadable = new Proxy({}, { get: (_, key) => (key === 'then' ? undefined : raise(unreadable)) });
const raise = (thrown) => {
  throw thrown;
};

const values = fc.oneof(
  { weight: 9, arbitrary: arbitraryValue },
  { weight: 1, arbitrary: fc.constant(0).map(() => [unreadable]) },
);
const behaviours = fc.oneof(
  values.map((value) => () => value),
  arbitraryValue.map((value) => () => raise(value)),
  fc.tuple(arbitraryValue, arbitraryValue).map(
    ([type, message]) =>
      () =>
        raise(new ToolError(type, message)),
  ),
  corruptValue([{ name: 'a.pdf', data: 'not bytes' }], arbitraryValue).map(
    (files) => () => withFiles('Here', files),
  ),
);

function expectEnvelopes(results, count) {
  expect(results).toHaveLength(count);
  for (const result of results) {
    const error = {
      error_type: expect.any(String),
      message: expect.any(String),
      retry_suggested: expect.any(Boolean),
    };
    expect(result).toEqual(result.success ? { success: true, data: result.data } : { success: false, error });
    expect(JSON.stringify(result).length).toBeLessThan(20_000);
  }
}

async function runCalls(calls, tools) {
  const { client, id, provider } = await setUp([{ calls }, { text: 'Done.' }], { tools });
  expect(await client.run('agent', 'Go', { id })).toMatchObject({ status: 'completed' });
  await expectRunsReplay(client, id);
  return provider.requests[1].results;
}

test('whatever a tool returns or throws, the model gets an envelope and the tool runs once', async () => {
  const cases = await fc.sample(behaviours, runs(80));
  const ran = [];
  const run = ({ n }) => (ran.push(n), cases[n]());
  const results = await runCalls(
    cases.map((_, n) => call('odd', { n })),
    [tool('odd', run, { retry: { maximumAttempts: 1 }, quick: true })],
  );
  expectEnvelopes(results, cases.length);
  expect(ran.sort((a, b) => a - b)).toEqual([...cases.keys()]);
});

test('whatever arguments a model writes, a tool runs only on those that fit its schema', async () => {
  const input = z.object({ id: z.string(), lines: z.array(z.object({ count: z.int() })), note: z.unknown() });
  // More would pass the limit on one reply.
  const texts = await fc.sample(corruptJsonText({ id: 'a', lines: [{ count: 1 }], note: 'Soon' }), {
    ...runs(1),
    numRuns: 60,
  });
  const results = await runCalls(
    texts.map((text) => call('order', text)),
    [tool('order', (given) => input.safeParse(given).success, { input, quick: true })],
  );
  expectEnvelopes(results, texts.length);
  expect(new Set(results.map((result) => result.error?.error_type ?? result.data))).toEqual(
    new Set([true, 'invalid_json', 'invalid_arguments']),
  );
});
