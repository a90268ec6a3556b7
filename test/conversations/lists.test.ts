import { defineAgent } from 'perdure';
import { createLostWrite, repeatRefund, runTurn, write } from '../effects/support';
import { generateKey } from '../encryption/support';
import {
  call,
  callThenReport,
  createTaskQueue,
  setUp,
  startMockProvider,
  waitUntil,
} from '../support/harness';

const pay = write('pay', () => 'paid', { approval: true });
const createPayments = (count, note = '') =>
  Array.from({ length: count }, (_, index) => call('pay', { index, note }));
const getIds = (items) => items.map(({ id }) => id);

async function readPages(read, options) {
  const pages = [];
  let cursor;
  do {
    const page = await read({ ...options, cursor });
    pages.push(page.items);
    cursor = page.nextCursor;
  } while (cursor && pages.length < 100);
  return pages;
}

const waitForInbox = (client, count) =>
  waitUntil(async () => {
    const items = await client.inbox();
    return items.length === count && items;
  });

test('pages have every item once, with no worker, and with or without search attributes', async () => {
  const { client, worker, id } = await setUp(callThenReport(...createPayments(3, 'x'.repeat(600))), {
    tools: [pay],
  });
  const ids = ['a', `b'"\\`, 'c'].map((suffix) => `${id}-${suffix}`);
  for (const id of ids) await client.start('agent', 'Pay', { id, context: { tenant: 'acme' } });
  const full = await waitForInbox(client, 9);
  expect(full.map((item) => JSON.parse(item.arguments).note.length)).toEqual(Array(9).fill(600));
  expect((await client.listInboxPage({ fullArguments: true })).items).toEqual(expect.arrayContaining(full));
  await worker.stop();

  for (const searchable of [true, false]) {
    client.transport.options.searchable = searchable;
    const inboxPages = await readPages((options) => client.listInboxPage(options), {
      limit: 2,
      tenant: 'acme',
    });
    expect(inboxPages.map((page) => page.length)).toEqual([2, 2, 2, 2, 1]);
    expect(getIds(inboxPages.flat()).sort()).toEqual(getIds(full).sort());
    expect(inboxPages.flat().filter((item) => item.truncated && !item.error)).toHaveLength(9);
    const pages = await readPages((options) => client.listPage(options), {
      limit: 1,
      state: 'awaiting_approval',
    });
    expect(pages.map(getIds)).toEqual(ids.toReversed().map((id) => [id]));
    expect(await client.listInboxPage({ tenant: 'globex' })).toEqual({ items: [] });
  }

  const { nextCursor } = await client.listPage({ limit: 1 });
  for (const cursor of ['', 'x', 7, nextCursor, nextCursor.slice(1)])
    await expect(client.listInboxPage({ cursor })).rejects.toMatchObject({
      code: 'invalid_input',
      message: expect.stringContaining('"cursor"'),
    });
});

test('deciding the items of one page skips none of the next', async () => {
  const { client } = await setUp(callThenReport(...createPayments(2)), { tools: [pay] });
  await Promise.all([1, 2, 3].map(() => client.start('agent', 'Pay')));
  const all = await waitForInbox(client, 6);
  const first = await client.listInboxPage({ limit: 3 });
  for (const { conversationId, id } of first.items)
    await client.open(conversationId).decide(id, { approved: false, by: 'ops-1' });
  await waitUntil(async () => (await client.listInboxPage()).items.length === 3);
  const second = await client.listInboxPage({ cursor: first.nextCursor });
  expect(getIds([...first.items, ...second.items]).sort()).toEqual(getIds(all).sort());
});

test('lastTurnStatus finds failed turns, and never a run that was retried', async () => {
  let isFailing = true;
  const { client, chat, id } = await setUp(() => (isFailing ? { error: { status: 401 } } : { text: 'Done' }));
  const startedAt = new Date();
  const [retriedId, failedId] = [`${id}'retried`, `${id}-failed`];
  await Promise.all([
    runTurn(chat, 'Hi'),
    ...[retriedId, failedId].map((id) => client.run('agent', 'Hi', { id })),
  ]);
  await (await client.open(failedId).retry()).result();
  isFailing = false;
  await (await client.open(retriedId).retry()).result();
  const find = async (filter) =>
    (await readPages((options) => client.listPage(options), { limit: 1, ...filter })).flat();
  await waitUntil(async () => (await find({ lastTurnStatus: 'completed' })).length === 1);
  await waitUntil(async () => (await find({ lastTurnStatus: 'failed' })).length >= 2);
  expect(getIds(await find())).toEqual([id, retriedId, failedId]);
  const failed = await find({ lastTurnStatus: 'failed', lastTurnEndedSince: startedAt });
  expect(getIds(failed)).toEqual([id, failedId]);
  for (const { lastTurnEndedAt } of await find())
    expect(Date.parse(lastTurnEndedAt)).toBeGreaterThan(+startedAt);
  expect(await find({ lastTurnEndedSince: new Date().toISOString() })).toEqual([]);
});

test("the inbox has all 105 outcomes of a one-turn run, and the run's count follows a resolution", async () => {
  const script = (seen) =>
    seen.step < 7
      ? { calls: Array.from({ length: 15 }, (_, index) => call('refund', { index, step: seen.step })) }
      : { text: 'Done' };
  const { client, id } = await setUp(script, { tools: [createLostWrite().refund], maxIterations: 10 });
  await client.run('agent', 'Refund', { id });
  const [first] = await waitForInbox(client, 105);
  await client.open(id).dismiss(first.id);
  expect(await client.inbox()).toHaveLength(104);
  await waitUntil(async () => (await client.list({ needsAttention: true }))[0]?.unknownOutcomes === 104);
  expect((await client.open(id).info()).unknownOutcomes).toBe(104);
  const pages = await readPages((options) => client.listInboxPage(options), { state: 'closed' });
  expect(pages.map((page) => page.length)).toEqual([100, 4]);
});

test('an outcome stays in the inbox after its conversation has expired, also if the id is used again', async () => {
  const { client, chat, id } = await setUp(
    (seen) => (seen.raw.includes('Refund') ? repeatRefund()(seen) : { text: 'Hello' }),
    { tools: [createLostWrite().refund] },
  );
  await runTurn(chat, 'Refund');
  const [outcome] = await waitForInbox(client, 1);
  await client.temporal.workflowService.deleteWorkflowExecution({
    namespace: client.namespace,
    workflowExecution: { workflowId: id },
  });
  await waitUntil(() =>
    chat.info().then(
      () => false,
      (error) => error.code === 'not_found',
    ),
  );
  expect(await client.inbox()).toEqual([outcome]);
  await runTurn(chat, 'Hi');
  expect((await client.listInboxPage()).items).toEqual([outcome]);
  await chat.dismiss(outcome.id);
  expect(await client.inbox()).toEqual([]);
});

test('a conversation with a retired key is marked by id, and the others are listed', async () => {
  const provider = await startMockProvider(callThenReport(...createPayments(1)));
  const agent = defineAgent({
    name: 'agent',
    model: provider.anthropic(),
    instructions: 'Help.',
    tools: [pay],
  });
  let queue;
  for (const name of ['retired', 'current']) {
    const encryptionKeys = generateKey(name);
    await queue?.worker.stop();
    queue = await createTaskQueue({ taskQueue: queue?.taskQueue, encryptionKeys });
    queue.worker = await queue.work([agent], { encryptionKeys });
    const id = `${queue.taskQueue}-${name}`;
    await queue.client.start('agent', 'Pay', { id, context: { tenant: 'acme', user: 'u1' } });
    await waitUntil(async () => (await queue.client.list({ idPrefix: id }))[0]?.pendingApprovals);
  }
  const { client, taskQueue } = queue;
  const error = { code: 'encryption_key', message: expect.stringContaining('"retired"') };
  const conversations = await client.list({ tenant: 'acme', user: 'u1' });
  expect(conversations).toMatchObject([
    { id: `${taskQueue}-current` },
    { id: `${taskQueue}-retired`, agent: 'agent', error },
  ]);
  expect(conversations[0].error).toBeUndefined();
  expect(await client.list({ tenant: 'globex' })).toEqual([]);
  expect(await client.list({ idPrefix: `${taskQueue}-retired` })).toMatchObject([{ error }]);
  const entries = [
    { type: 'approval' },
    { type: 'unreadable', conversationId: `${taskQueue}-retired`, error },
  ];
  expect((await client.listInboxPage()).items).toMatchObject(entries);
});
