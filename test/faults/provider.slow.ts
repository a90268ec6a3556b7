import { write } from '../effects/support';
import { call, callThenReport, createDeferred, delay, setUp } from '../support/harness';

const defaultRetry = { modelOptions: { retry: undefined } };

/** Returns the results of the runs that did not complete. */
async function runAll(client, count, onStarted) {
  const turns = await Promise.all(Array.from({ length: count }, () => client.start('agent', 'Hi')));
  onStarted?.();
  const results = await Promise.all(turns.map((turn) => turn.result()));
  return results.filter(({ status }) => status !== 'completed');
}

test('with default settings, a turn completes after 20 s of 503s that follow a write', async () => {
  const paidAt = [];
  const script = (seen) =>
    Date.now() < paidAt[0] + 20_000 ? { error: { status: 503 } } : callThenReport(call('pay'))(seen);
  const { client } = await setUp(script, {
    tools: [write('pay', () => paidAt.push(Date.now()))],
    ...defaultRetry,
  });
  expect([(await client.run('agent', 'Pay')).status, paidAt.length]).toEqual(['completed', 1]);
}, 120_000);

test('60 runs drain against a limit of 2 requests a second', async () => {
  const acceptedAt = [];
  const script = () => {
    if (Date.now() - acceptedAt.at(-2) < 1_000)
      return { error: { status: 429, headers: { 'retry-after': '1' } } };
    acceptedAt.push(Date.now());
    return { text: 'Hello' };
  };
  const { client, provider } = await setUp(script, defaultRetry);
  expect(await runAll(client, 60)).toEqual([]);
  expect(provider.requests.length).toBeLessThan(3 * 60);
}, 180_000);

test('300 runs drain against a limit of 10 concurrent requests', async () => {
  let runningCount = 0;
  const allStarted = createDeferred();
  const script = async () => {
    if (runningCount === 10) return { error: { status: 429 } };
    runningCount++;
    // The first requests end only once every run has started, however slow the machine is.
    await allStarted.promise;
    await delay(1_200);
    runningCount--;
    return { text: 'Hello' };
  };
  const { client, provider } = await setUp(script, defaultRetry);
  expect(await runAll(client, 300, allStarted.resolve)).toEqual([]);
  expect(provider.requests.length).toBeLessThan(2 * 300);
}, 180_000);
