import { inspect } from 'node:util';
import { defineAgent } from 'perdure';
import { scriptedModel } from 'perdure/testing';
import { call, logs, createTaskQueue, fetchRuns, tool, waitUntil } from '../support/harness';
import { connectWithKeys, matchKeyError, generateKey, createPdf } from './support';

const [oldKey, recentKey] = [generateKey('old'), generateKey('recent')];

/** Replies with all user messages, concatenated. */
const echoAgent = defineAgent({
  name: 'agent',
  model: scriptedModel(({ messages }) =>
    messages
      .filter(({ role }) => role === 'user')
      .map(({ text }) => text)
      .join(' '),
  ),
});

const sendMessage = async (client, id, message) =>
  (await (await client.conversation('agent', id).send(message)).result()).text;

test('a conversation started in plaintext continues under one key and then a rotated key', async () => {
  const queue = await createTaskQueue();
  const id = queue.taskQueue;
  const answers = [];
  for (const [message, keys] of [
    ['one', undefined],
    ['two', oldKey],
    ['three', `${recentKey},${oldKey}`],
  ]) {
    const worker = await queue.work([echoAgent], { encryptionKeys: keys });
    // The client is a step behind: it knows the next key, and does not yet write with it.
    const client = await connectWithKeys(queue, keys && `${oldKey},${recentKey}`);
    answers.push(await sendMessage(client, id, message));
    await worker.stop();
  }
  expect(answers).toEqual(['one', 'one two', 'one two three']);
  const { events } = (await fetchRuns(await connectWithKeys(queue, `${recentKey},${oldKey}`), id))[0];
  const keyIds = events
    .flatMap((event) => event.activityTaskCompletedEventAttributes?.result.payloads ?? [])
    .map(({ metadata }) => metadata['encryption-key-id']?.toString());
  expect(keyIds).toEqual([undefined, 'old', 'recent']);
});

test('a run with a file can be repeated after a rotation', async () => {
  const queue = await createTaskQueue();
  const id = queue.taskQueue;
  await queue.work([echoAgent], { encryptionKeys: `${oldKey},${recentKey}` });
  const [before, after] = await Promise.all(
    [oldKey, `${recentKey},${oldKey}`].map((keys) => connectWithKeys(queue, keys)),
  );
  for (const client of [before, after])
    expect((await client.run('agent', 'Read', { id, files: [createPdf('a')] })).text).toBe('Read');
  await expect(after.run('agent', 'Read', { id, files: [createPdf('b')] })).rejects.toMatchObject({
    code: 'id_conflict',
  });
});

test('a client with wrong keys is rejected before it stores anything, blocks no other client, and can still delete', async () => {
  const queue = await createTaskQueue({ encryptionKeys: oldKey });
  const id = queue.taskQueue;
  await queue.work([echoAgent], { encryptionKeys: oldKey });
  await sendMessage(queue.client, id, 'one');
  // An empty list has nothing to decrypt, and visibility is eventually consistent.
  await waitUntil(async () => (await queue.client.list()).length > 0);
  const cases = [
    [undefined, 'old'],
    [recentKey, 'old'],
    [generateKey('old'), 'old'],
    [`${recentKey},${oldKey}`, 'recent'],
  ];
  await Promise.all(
    cases.map(async ([keys, expectedKeyId], index) => {
      const client = await connectWithKeys(queue, keys);
      const attempts = [
        client.run('agent', 'Hi', { id: `${id}-${index}` }),
        sendMessage(client, id, 'lost'),
        client.open(id).transcript(),
      ];
      if (expectedKeyId === 'old')
        attempts.push(client.open(id).info(), client.list(), client.open(id).events().next());
      await Promise.all(
        attempts.map((attempt) => expect(attempt).rejects.toMatchObject(matchKeyError(expectedKeyId))),
      );
      await expect(queue.client.open(`${id}-${index}`).info()).rejects.toMatchObject({ code: 'not_found' });
    }),
  );
  // Past that check, the worker refuses the update or the query itself.
  const unchecked = await connectWithKeys(queue, `${recentKey},${oldKey}`, { requireWorker: false });
  await expect(sendMessage(unchecked, id, 'lost')).rejects.toMatchObject(matchKeyError('recent'));
  await expect(unchecked.open(id).transcript()).rejects.toMatchObject(matchKeyError('recent'));
  expect(await sendMessage(queue.client, id, 'two')).toBe('one two');

  await (await connectWithKeys(queue, undefined)).open(id).delete();
  await expect(queue.client.open(id).info()).rejects.toMatchObject({ code: 'not_found' });
});

test('a worker with a missing or wrong key reports its id, and the conversation continues with the right key', async () => {
  const runWithWrongKey = async (wrongKeys) => {
    const notices = [];
    const queue = await createTaskQueue({
      encryptionKeys: oldKey,
      requireWorker: false,
      onWaiting: (notice) => notices.push(notice),
    });
    const { client, taskQueue: id } = queue;
    const handle = await client.temporal.workflow.start('agentConversation', {
      workflowId: id,
      taskQueue: id,
      args: [{ agent: 'agent', keepOpen: true }],
      workflowTaskTimeout: '1s',
    });
    const validWorker = await queue.work([echoAgent], { encryptionKeys: oldKey });
    await sendMessage(client, id, 'one');
    await validWorker.stop();

    const worker = await queue.work([echoAgent], { encryptionKeys: wrongKeys });
    await expect(client.open(id).status()).rejects.toMatchObject(matchKeyError('old'));
    await handle.signal('send', { message: 'two', requestId: 'second' });
    const result = client.open(id).turn('second').result();
    await waitUntil(() => notices.some((notice) => notice.includes('key "old"')));
    await worker.stop();
    await queue.work([echoAgent], { encryptionKeys: oldKey });
    expect((await result).text).toBe('one two');
  };
  await Promise.all([undefined, generateKey('old')].map(runWithWrongKey));
  expect(inspect(logs, { depth: 4, maxArrayLength: null })).toMatch(/decrypt with key \W+old/);
});

test('activities that reach a worker without the key are rescheduled, and a write runs once', async () => {
  const queue = await createTaskQueue({ encryptionKeys: oldKey });
  const { client, taskQueue: id } = queue;
  let payments = 0;
  const agent = defineAgent({
    name: 'agent',
    model: scriptedModel([{ calls: [call('pay')] }, 'Paid']),
    tools: [tool('pay', () => ++payments, { effect: 'write', approval: true })],
  });
  const activitiesOnly = {
    temporal: {
      plugins: [
        { name: 'no workflows', configureWorker: (options) => ({ ...options, workflowBundle: undefined }) },
      ],
    },
  };
  await queue.work([agent], { encryptionKeys: oldKey, temporal: { enableNonLocalActivities: false } });
  const turn = await client.start('agent', 'Pay', { id });
  const hasKeyFailure = async (activity) => {
    const [{ events }] = await fetchRuns(client, id);
    return events.some(
      ({ activityTaskFailedEventAttributes: failed }) =>
        failed?.failure.message.includes('key "old"') &&
        events[Number(failed.scheduledEventId) - 1].activityTaskScheduledEventAttributes.activityType.name ===
          activity,
    );
  };
  const runActivities = async (encryptionKeys, done) => {
    const worker = await queue.work([agent], { ...activitiesOnly, encryptionKeys });
    const outcome = await waitUntil(done);
    await worker.stop();
    return outcome;
  };
  await runActivities(undefined, () => hasKeyFailure('scripted'));
  const approval = await runActivities(oldKey, async () => (await client.open(id).approvals())[0]);
  await client.open(id).decide(approval.id, { approved: true, by: 'ops' });
  await runActivities(recentKey, () => hasKeyFailure('pay'));
  expect(payments).toBe(0);
  expect(await runActivities(oldKey, () => turn.result())).toMatchObject({
    status: 'completed',
    text: 'Paid',
  });
  expect(payments).toBe(1);
  // The worker with the wrong key has left nothing that a replay would need that key for.
  expect((await client.open(id).transcript()).at(-2).result).toEqual({ success: true, data: 1 });
  expect(inspect(await fetchRuns(client, id), { depth: null })).not.toContain(inspect(Buffer.from('recent')));
});
