import { defineAgent } from 'perdure';
import { connect } from 'perdure/client';
import { scriptedModel } from 'perdure/testing';
import { toConversationInfo } from '../../src/sdk/conversation-info';
import { listPollerKeyErrors } from '../../src/sdk/worker-check';
import { runTurn } from '../effects/support';
import { createPdf, generateKey, matchKeyError } from '../encryption/support';
import {
  address,
  call,
  callThenReport,
  createDeferred,
  createTaskQueue,
  setUp,
  tool,
  waitUntil,
} from '../support/harness';

test('an unknown option is rejected with the nearest valid key, and a wrong value with its key', async () => {
  const { client } = await createTaskQueue();
  const chat = client.conversation('agent', 'unused');
  const cases = [
    [(options) => connect({ address, ...options }).then((other) => other.close()), 'taskqueue', 'taskQueue'],
    ...['run', 'start', 'extract'].map((method) => [
      (options) => client[method]('agent', 'Hi', options),
      'contxt',
      'context',
    ]),
    [(options) => client.conversation('agent', 'unused', options), 'histroy', 'history'],
    ...['list', 'listPage', 'inbox', 'listInboxPage'].map((method) => [
      (options) => client[method](options),
      'tenantId',
      'tenant',
    ]),
    [(options) => chat.send('Hi', options), 'requestID', 'requestId'],
    [(options) => chat.retry(options), 'steam', 'stream'],
    ...['decide', 'dismiss', 'resolveOutcome'].map((method) => [
      (options) => chat[method]('id', options),
      'reasons',
      'reason',
    ]),
    [(options) => chat.events(options).next(), 'form', 'from'],
    [(options) => chat.turn('id').events(options).next(), 'form', 'from'],
    [(options) => chat.turn('id').result(options), 'abortSignal', 'signal'],
    [(options) => chat.transcriptPage(options), 'form', 'from'],
  ];
  for (const [invoke, key, nearestKey] of cases)
    await expect(Promise.try(invoke, { [key]: 'x' })).rejects.toThrow(
      `"${key}". Did you mean "${nearestKey}"?`,
    );
  for (const filter of [
    { state: 'failed' },
    { limit: 0 },
    { tenant: null },
    { lastTurnEndedSince: '1 hour' },
  ])
    await expect(client.list(filter)).rejects.toThrow(`"${Object.keys(filter)[0]}" must be`);
  await expect(client.list('acme')).rejects.toThrow('expected an object');
});

test('onWaiting reports a wait for the model to run, result and events, and only a few times for a batch', async () => {
  let isDown = true;
  const { taskQueue } = await setUp(() => (isDown ? { error: { status: 503 } } : { text: 'Done' }), {
    modelOptions: { retry: { initialInterval: 1_000, maximumInterval: 1_000 } },
  });
  const send = (client, id) => client.conversation('agent', `${taskQueue}-${id}`).send('Hi');
  const readers = [
    (client) => Promise.all(Array.from({ length: 8 }, () => client.run('agent', 'Hi'))),
    async (client) => (await send(client, 'result')).result(),
    async (client) => Array.fromAsync((await send(client, 'events')).events()),
  ];
  const notices = readers.map(() => []);
  const pending = readers.map(async (read, index) =>
    read((await createTaskQueue({ taskQueue, onWaiting: (notice) => notices[index].push(notice) })).client),
  );
  const expectedCounts = [3, 1, 1];
  await waitUntil(() => notices.every(({ length }, index) => length >= expectedCounts[index])).finally(
    () => (isDown = false),
  );
  await Promise.all(pending);
  expect(notices.map(({ length }) => length)).toEqual(expectedCounts);
  expect(notices[1][0]).toMatch(/-result" is waiting for its model \(provider_unavailable\)/);
});

test.each([true, false])(
  'a client without the key stores nothing once the workers have one (requireWorker: %s)',
  async (requireWorker) => {
    const agent = defineAgent({ name: 'agent', instructions: 'Help.', model: scriptedModel(() => 'Done') });
    const { client, work, taskQueue: id } = await createTaskQueue({ requireWorker });
    const keylessWorker = await work([agent]);
    await client.run('agent', 'Hi');
    const encryptionKeys = generateKey('first');
    await work([agent], { encryptionKeys });
    await keylessWorker.stop();
    // `work` resolves before the server has the worker's first poll.
    await waitUntil(async () => (await listPollerKeyErrors(client.temporal, id)).some(Boolean));
    const { client: keyedClient } = await createTaskQueue({ taskQueue: id, encryptionKeys });
    await expect(client.run('agent', 'Secret', { id })).rejects.toMatchObject(matchKeyError('first'));
    await expect(client.conversation('agent', id).send('Secret')).rejects.toMatchObject(
      matchKeyError('first'),
    );
    await expect(keyedClient.open(id).info()).rejects.toMatchObject({ code: 'not_found' });
  },
);

test("a rejected message's files are removed, except those of an accepted message", async () => {
  const gate = createDeferred();
  const { client, chat, id } = await setUp(callThenReport(call('hold')), {
    tools: [tool('hold', () => gate.promise)],
  });
  const [shared, rejected] = [createPdf('shared'), createPdf('rejected')];
  const waitForSegments = (conversationId, count) => {
    const query = `WorkflowId STARTS_WITH '${conversationId}/segment/'`;
    return waitUntil(async () => (await client.temporal.workflow.count(query)).count === count);
  };
  const turn = await chat.send('Read', { files: [shared] });
  const sendRejected = () =>
    expect(chat.send('Again', { files: [shared, rejected], whenBusy: 'reject' })).rejects.toMatchObject({
      code: 'busy',
    });
  await sendRejected().finally(gate.resolve);
  await expect(
    client.start('agent', 'Other', { id, files: [shared, createPdf('conflict')] }),
  ).rejects.toMatchObject({ code: 'id_conflict' });
  const unknownAgentRun = await client.run('missing', 'Read', { id: `${id}-missing`, files: [shared] });
  expect(unknownAgentRun.error.code).toBe('unknown_agent');
  const countOpen = async () =>
    (
      await client.temporal.workflow.count(
        `WorkflowId STARTS_WITH '${id}' AND WorkflowType = 'conversationSegment' AND ExecutionStatus = 'Running'`,
      )
    ).count;
  await waitUntil(async () => (await countOpen()) === 1);
  await waitForSegments(id, 1);
  await turn.result();
  expect((await runTurn(chat, 'Now', { files: [rejected] })).status).toBe('completed');
  const files = (await chat.transcript()).flatMap((message) => message.files ?? []);
  expect(await Promise.all(files.map((file) => chat.readFile(file)))).toEqual([shared.data, rejected.data]);
});

test('a file survives the rejection of a concurrent message with the same content', async () => {
  const { client, chat, id } = await setUp(() => ({ text: 'Done' }));
  await runTurn(chat, 'Hi');
  const pdfs = Array.from({ length: 5 }, (_, index) => createPdf(`scan ${index}`));
  for (const pdf of pdfs) {
    const rejection = client.start('agent', 'Other', { id, files: [pdf] }).catch(({ code }) => code);
    const [code, { status }] = await Promise.all([rejection, runTurn(chat, 'Read', { files: [pdf] })]);
    expect([code, status]).toEqual(['id_conflict', 'completed']);
  }
  const files = (await chat.transcript()).flatMap((message) => message.files ?? []);
  expect(await Promise.all(files.map((file) => chat.readFile(file)))).toEqual(pdfs.map(({ data }) => data));
});

test("a turn's events end at once from its own turn-end, and from any later cursor", async () => {
  const { chat } = await setUp(() => ({ text: 'Done' }));
  const turn = await chat.send('One');
  await runTurn(chat, 'Two');
  const events = await Array.fromAsync(chat.events({ wait: false }));
  const endIndex = events.findIndex(({ type }) => type === 'turn-end');
  const readFrom = ({ cursor }) => Array.fromAsync(turn.events({ from: cursor }));
  expect(await readFrom(events[endIndex - 1])).toEqual([events[endIndex]]);
  for (const event of events.slice(endIndex)) expect(await readFrom(event)).toEqual([]);
});

test('a paused workflow is not closed', () => {
  const memo = {
    perdure: { agent: 'agent', state: 'awaiting_approval', pendingApprovals: 1, unknownOutcomes: 0 },
  };
  const info = toConversationInfo({
    workflowId: 'id',
    memo,
    status: { name: 'PAUSED' },
    startTime: new Date(),
  });
  expect(info).toMatchObject(memo.perdure);
});

test("client.codec passes the serialization context to the application's codecs", async () => {
  const passThrough = jest.fn(async (payloads) => payloads);
  const { client } = await createTaskQueue({ payloadCodecs: [{ encode: passThrough, decode: passThrough }] });
  const context = { type: 'workflow', namespace: 'default', workflowId: 'id' };
  await client.codec.decode(await client.codec.encode([], context), context);
  expect(passThrough.mock.calls).toEqual([
    [[], context],
    [[], context],
  ]);
});
