import { createClient } from '@redis/client';
import { randomBytes, randomUUID } from 'node:crypto';
import { inspect } from 'node:util';
import { defineAgent } from 'perdure';
import { collectEvents, createWords, getEventTypes, getShownText } from '../streaming/support';
import {
  afterTest,
  call,
  createDeferred,
  createTaskQueue,
  delay,
  logs,
  startMockProvider,
  tool,
  waitUntil,
} from '../support/harness';
import { startValkey } from '../support/valkey';

let valkey;
beforeEach(async () => {
  valkey = await startValkey();
  afterTest(valkey.kill);
});

async function setUpWithRedis(script, { tools = [], worker = {}, client = {}, both = {} } = {}) {
  const provider = await startMockProvider(script);
  const shared = { redisUrl: valkey.url, ...both };
  const fixture = await createTaskQueue({ ...shared, ...client });
  const agent = defineAgent({ name: 'agent', model: provider.anthropic(), tools });
  await fixture.work([agent], { ...shared, ...worker });
  const connectReader = async (options = {}) =>
    (await createTaskQueue({ ...shared, ...options, taskQueue: fixture.taskQueue })).client;
  return { ...fixture, provider, connectReader, chat: fixture.client.conversation('agent', randomUUID()) };
}

const getDeltas = (events) => events.filter(({ type }) => type === 'text-delta');

test.each([
  ['killed and restarted', () => valkey.kill(), () => valkey.restart()],
  ['frozen and resumed', () => valkey.suspend(), () => valkey.resume()],
])('with Valkey %s in mid-stream, every reader gets the committed text, live', async (_, begin, end) => {
  const words = createWords('w', 400);
  // The provider reads `chunkDelayMs` before each chunk. A slow restart must not use up the stream.
  const reply = { text: words, chunkDelayMs: 150 };
  const { chat, connectReader } = await setUpWithRedis([reply]);
  const clients = await Promise.all([connectReader(), connectReader(), connectReader({ redisUrl: '' })]);
  const turn = await chat.send('Go', { stream: true });
  const deltaCounts = [0, 0, 0];
  const readings = clients.map((client, index) =>
    collectEvents(client.open(chat.id).turn(turn.id).events(), ({ type }) => {
      if (type === 'text-delta') deltaCounts[index]++;
    }),
  );
  const waitForDeltas = (count) => {
    const [first, second] = deltaCounts;
    return waitUntil(() => deltaCounts[0] >= first + count && deltaCounts[1] >= second + count);
  };
  await waitForDeltas(5);
  await begin();
  await waitForDeltas(4);
  await end();
  reply.chunkDelayMs = 30;
  // More than heartbeats could deliver in the rest of the stream.
  await waitForDeltas(60);
  reply.chunkDelayMs = 0;
  expect(await turn.result()).toMatchObject({ status: 'completed', text: words.join('') });
  for (const events of await Promise.all(readings)) {
    expect(getShownText(events)).toBe(words.join(''));
    expect(getEventTypes(events)).toEqual([
      'turn-start',
      'user-message',
      'text-delta',
      'step-end',
      'turn-end',
    ]);
  }
  expect(inspect(logs, { depth: null, maxArrayLength: null })).not.toContain(valkey.password);
});

test.each([
  ['only the worker has Redis', () => ({ client: { redisUrl: '' } })],
  ['only the client has Redis', () => ({ worker: { redisUrl: '' } })],
  ['the password is wrong', () => ({ both: { redisUrl: `redis://:wrong-secret@127.0.0.1:${valkey.port}` } })],
])('text is streamed when %s', async (_, getOptions) => {
  const words = createWords('w', 400);
  const reply = { text: words, chunkDelayMs: 50 };
  const { chat } = await setUpWithRedis([reply], getOptions());
  let deltaCount = 0;
  // The stream lasts until the reader has 3 deltas, or for 20 s.
  const events = await collectEvents((await chat.send('Go', { stream: true })).events(), ({ type }) => {
    if (type === 'text-delta' && ++deltaCount === 3) reply.chunkDelayMs = 0;
  });
  expect(getShownText(events)).toBe(words.join(''));
  expect(getDeltas(events).length).toBeGreaterThan(2);
  expect(inspect(logs, { depth: null, maxArrayLength: null })).not.toContain('wrong-secret');
});

test('a reader that joins in mid-answer gets all the text so far, and then rarely polls', async () => {
  const text = createWords('w', 2_000).join('');
  const { chat, connectReader } = await setUpWithRedis([{ text, fault: 'stall' }]);
  const turn = await chat.send('Go', { stream: true });
  const [early, late] = [[], []];
  const earlyReading = collectEvents(turn.events(), (event) => early.push(event));
  await waitUntil(() => getShownText(early).length > 8_000);
  const client = await connectReader();
  const lateReading = collectEvents(client.open(chat.id).events(), (event) => late.push(event));
  await waitUntil(() => getShownText(late) === getShownText(early));
  const describe = jest.spyOn(client.temporal.workflowService, 'describeWorkflowExecution');
  await delay(1_500);
  expect(describe.mock.calls.length).toBeLessThan(4);
  await chat.stop();
  await chat.close();
  expect((await Promise.all([earlyReading, lateReading])).map(getShownText)).toEqual(['', '']);
});

test('text and tool progress travel encrypted, on a channel of the namespace', async () => {
  const observer = await createClient({ url: valkey.url }).connect();
  afterTest(() => observer.destroy());
  const published = [];
  await observer.pSubscribe('*', (data, channel) => published.push({ data, channel }));
  const progressRead = createDeferred();
  const book = tool('book', async (_, { reportProgress }) => {
    reportProgress({ stage: 'confidential' });
    return progressRead.promise;
  });
  const { chat } = await setUpWithRedis(
    [{ calls: [call('book')] }, { text: createWords('confidential', 20), chunkDelayMs: 20 }],
    { tools: [book], both: { encryptionKeys: `a:${randomBytes(32).toString('base64')}` } },
  );
  const events = await collectEvents(
    (await chat.send('Go', { stream: true })).events(),
    ({ type }) => type === 'tool-progress' && progressRead.resolve(1),
  );
  expect(getEventTypes(events).slice(2, 7)).toEqual([
    'tool-call',
    'step-end',
    'tool-progress',
    'tool-result',
    'text-delta',
  ]);
  const messages = published.filter(({ channel }) => channel === `perdure:default:events:${chat.id}`);
  expect(messages.length).toBeGreaterThan(5);
  expect(messages.filter(({ data }) => !data.includes('encrypted'))).toEqual([]);
  expect(JSON.stringify(published)).not.toContain('confidential');
  expect(await observer.dbSize()).toBe(0);
});

test('200 readers that join one turn share their queries', async () => {
  const words = createWords('w', 40);
  const { chat, client } = await setUpWithRedis([{ text: words, chunkDelayMs: 30 }]);
  const turn = await chat.send('Go', { stream: true });
  const query = jest.spyOn(client.temporal.workflowService, 'queryWorkflow');
  const readings = [];
  for (let index = 0; index < 200; index++) {
    readings.push(collectEvents(turn.events()));
    await delay(1);
  }
  expect((await Promise.all(readings)).map(getShownText)).toEqual(Array(200).fill(words.join('')));
  expect(query.mock.calls.length).toBeLessThan(15);
});
