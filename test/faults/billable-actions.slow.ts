// Counts billable actions with the Temporal server's own metrics.
import { tsToMs } from '@temporalio/common';
import { spawn } from 'node:child_process';
import { defineAgent } from 'perdure';
import { connect } from 'perdure/client';
import { collectEvents, createWords, getShownText } from '../streaming/support';
import {
  call,
  createTaskQueue,
  delay,
  fetchRuns,
  startMockProvider,
  tool,
  waitUntil,
} from '../support/harness';
import { findFreePort, startValkey } from '../support/valkey';

/** The server publishes its counters once a second. */
const METRICS_LAG_MS = 1_500;
const HEARTBEAT_INTERVAL_MS = 4_250;

let server, address, metricsPort, valkey;
beforeAll(async () => {
  valkey = await startValkey();
  const port = await findFreePort();
  [address, metricsPort] = [`127.0.0.1:${port}`, await findFreePort()];
  const flags = ['--headless', '--ip=127.0.0.1', `--port=${port}`, `--metrics-port=${metricsPort}`];
  server = spawn(process.env.TEST_TEMPORAL_BINARY, ['server', 'start-dev', ...flags], { stdio: 'ignore' });
  await using client = await waitUntil(() => connect({ address }).catch(() => undefined));
  await client.registerSearchAttributes();
});
afterAll(() => {
  server.kill('SIGKILL');
  return valkey.kill();
});

async function fetchActionCount() {
  await delay(METRICS_LAG_MS);
  const metrics = await (await fetch(`http://127.0.0.1:${metricsPort}/metrics`)).text();
  const counters = metrics.matchAll(/^action\{.*\bnamespace="default".*\} (\S+)$/gm);
  return counters.reduce((sum, [, count]) => sum + Number(count), 0);
}

async function fetchActivityDurationsMs(client, id) {
  const [{ events }] = await fetchRuns(client, id);
  const getTimeMs = ({ eventTime }) => tsToMs(eventTime);
  return events.flatMap((event) => {
    const startedEventId = event.activityTaskCompletedEventAttributes?.startedEventId;
    return startedEventId ? getTimeMs(event) - getTimeMs(events[Number(startedEventId) - 1]) : [];
  });
}

/** An activity that a busy machine prolongs sends more heartbeats, so this also returns `durationsMs`. */
async function countActions(script, redisUrl, runTurn) {
  const provider = await startMockProvider(script);
  const { client, work, taskQueue: id } = await createTaskQueue({ address, redisUrl });
  const tools = [tool('look', () => 1)];
  await work([defineAgent({ name: 'agent', model: provider.anthropic(), tools })], { redisUrl });
  const countBefore = await fetchActionCount();
  await runTurn(client, id);
  const actionCount = (await fetchActionCount()) - countBefore;
  return { actionCount, durationsMs: await fetchActivityDurationsMs(client, id) };
}

test.each([
  ['with Redis', 10, () => valkey.url],
  ['without Redis', 50, () => ''],
])('a streamed answer of 8 s %s takes at most %i actions', async (_, maxActionCount, getRedisUrl) => {
  const words = createWords('w', 80);
  const script = [{ text: words, chunkDelayMs: 100 }];
  const { actionCount, durationsMs } = await countActions(script, getRedisUrl(), async (client, id) => {
    const turn = await client.start('agent', 'Go', { id, stream: true });
    const events = await collectEvents(turn.events());
    expect(getShownText(events)).toBe(words.join(''));
    expect(events.length).toBeGreaterThan(20);
  });
  expect(actionCount).toBeGreaterThan(3);
  const streamSeconds = Math.floor(Math.max(8_000, ...durationsMs) / 1_000);
  expect(actionCount).toBeLessThanOrEqual((maxActionCount * streamSeconds) / 8);
});

test('a turn of 3 model calls of 3 s and 6 tool calls takes at most 12 actions', async () => {
  const script = async ({ step }) => {
    await delay(3_000);
    return step < 2 ? { calls: [0, 1, 2].map((index) => call('look', { step, index })) } : { text: 'Done' };
  };
  const { actionCount, durationsMs } = await countActions(script, '', async (client, id) => {
    expect((await client.run('agent', 'Go', { id })).text).toBe('Done');
  });
  expect(actionCount).toBeGreaterThan(9);
  const heartbeatCount = durationsMs.reduce(
    (sum, durationMs) => sum + Math.floor(durationMs / HEARTBEAT_INTERVAL_MS),
    0,
  );
  expect(actionCount).toBeLessThanOrEqual(12 + heartbeatCount);
});
