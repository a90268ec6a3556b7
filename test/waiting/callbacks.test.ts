import { CompleteAsyncError } from '@temporalio/activity';
import { inspect } from 'node:util';
import { defineAgent, defineSubagent, ToolError } from 'perdure';
import {
  call,
  callThenReport,
  createDeferred,
  createTaskQueue,
  expectRunsReplay,
  fetchHistoryText,
  getErrorTypes,
  logs,
  setUp,
  startMockProvider,
  tool,
  waitUntil,
} from '../support/harness';
import { createBookingTool, getResults, listEvents, waitForPendingCalls } from './support';

const bookThenReport = callThenReport(call('book'));
const data = { tracking: 'T-1' };

test('a callback gives the call its result once, and its token reaches no record', async () => {
  const { book, tokens } = createBookingTool({ timeout: '2 days' });
  const { client, id, provider } = await setUp(bookThenReport, { tools: [book] });
  const chat = client.conversation('agent', id, { context: { tenant: 'acme', user: 'u-1' } });
  const turn = await chat.send('Ship it');
  const [pending] = await waitForPendingCalls(chat);
  expect(pending).toMatchObject({ tool: 'book', reason: 'callback' });
  expect(Date.parse(pending.expiresAt) - Date.parse(pending.requestedAt)).toBe(2 * 86_400_000);
  expect((await chat.status()).state).toBe('awaiting_completion');
  const handle = client.temporal.workflow.getHandle(id);
  expect((await handle.describe()).raw.pendingActivities).toEqual([]);
  expect((await handle.query('__temporal_workflow_metadata')).currentDetails).toContain(
    'Waiting for a callback',
  );

  const [token] = tokens;
  const first = await client.completeCallback(token, { data: { tracking: `T-1 ${token}`, margin: 1 } });
  const [result] = await getResults(turn);
  expect(result).toEqual({ success: true, data: { tracking: expect.stringMatching(/^T-1 /) } });
  const repeated = await client.completeCallback(token, { data: { tracking: 'T-2' } });
  await chat.close();
  const afterClose = await client.completeCallback(token, { data });
  expect([first, repeated, afterClose].map(({ duplicate }) => duplicate)).toEqual([false, true, true]);

  const records = [
    await fetchHistoryText(client, id),
    await listEvents(chat),
    logs,
    provider.requests.at(-1).raw,
  ];
  expect(inspect(records, { depth: null, maxStringLength: null, maxArrayLength: null })).not.toContain(token);
  expect(tokens).toHaveLength(1);
  await expectRunsReplay(client, id);
});

test('a malformed, oversized or foreign completion is rejected, and the call keeps waiting', async () => {
  const { book, tokens } = createBookingTool();
  const { client, chat, id } = await setUp(bookThenReport, { tools: [book] });
  const turn = await chat.send('Ship it');
  const pendingCalls = await waitForPendingCalls(chat);
  const [token] = tokens;
  const rejections = [
    [token, { data: { tracking: 7 } }, 'invalid_input', /tracking/],
    [token, {}, 'invalid_input', /either "data" or "error"/],
    [token, { data, error: { type: 'x', message: 'y' } }, 'invalid_input', /either "data" or "error"/],
    [token, { error: 'failed' }, 'invalid_input', /"type"/],
    [token, { dta: data }, 'invalid_input', /dta/],
    [token, { data: { tracking: 'x'.repeat(300_000) } }, 'too_large', /250,?000/],
    [`cb_${'A'.repeat(43)}`, { data }, 'not_found', /callbackToken/],
    [pendingCalls[0].id, { data }, 'not_found', /callbackToken/],
  ];
  for (const [given, completion, code, message] of rejections) {
    const error = await client.completeCallback(given, completion).catch((error) => error);
    expect(error).toMatchObject({ code, message: expect.stringMatching(message) });
    expect(error.message).not.toContain(id);
  }
  await expect(chat.completeCall(pendingCalls[0].id, { data, clientOnly: true })).rejects.toMatchObject({
    code: 'call_not_pending',
  });
  expect(await chat.listPendingCalls()).toEqual(pendingCalls);

  await client.completeCallback(token, { error: { type: 'no_capacity', message: 'The carrier is full.' } });
  expect(getErrorTypes(await getResults(turn))).toEqual(['no_capacity']);
});

test.each([
  ['defers', (defer) => defer()],
  ['crashes', () => Promise.reject(new Error('socket hang up'))],
])('a completion that arrives before a tool %s is its result', async (_, finish) => {
  const book = tool(
    'book',
    async (_, { callbackToken, defer }) => {
      await client.completeCallback(callbackToken, { data });
      return finish(defer);
    },
    { effect: 'write' },
  );
  const { client, id } = await setUp(bookThenReport, { tools: [book] });
  expect(await getResults(await client.start('agent', 'Ship it', { id }))).toEqual([{ success: true, data }]);
  await expectRunsReplay(client, id);
});

test('the token is the same on every attempt, and a callback resolves a call that crashed', async () => {
  const tokens = [];
  const book = tool(
    'book',
    (_, { callbackToken, attempt }) => {
      tokens.push(callbackToken);
      throw attempt === 1 ? new ToolError('busy', 'Busy', { retry: true }) : new Error('socket hang up');
    },
    { effect: 'write' },
  );
  const { client, chat } = await setUp(bookThenReport, { tools: [book] });
  expect(getErrorTypes(await getResults(await chat.send('Ship it')))).toEqual(['outcome_unknown']);
  expect(tokens).toEqual([tokens[0], tokens[0]]);
  await client.completeCallback(tokens[0], { data });
  expect((await chat.status()).unknownOutcomes).toEqual([]);
  expect((await listEvents(chat)).at(-1).resolution).toMatchObject({ status: 'applied', data });
});

test('at the deadline a read times out and a write is unknown, and a late callback is rejected', async () => {
  const { book, tokens } = createBookingTool({ timeout: 100 });
  const quote = createBookingTool({ timeout: 100 }, { name: 'quote', effect: 'read' });
  const { client, chat } = await setUp(callThenReport(call('book'), call('quote')), {
    tools: [book, quote.book],
  });
  expect(getErrorTypes(await getResults(await chat.send('Ship it')))).toEqual(['outcome_unknown', 'timeout']);
  for (const token of [tokens[0], quote.tokens[0]]) {
    await expect(client.completeCallback(token, { data })).rejects.toMatchObject({
      code: 'call_not_pending',
      message: expect.stringContaining('expired'),
    });
  }
  expect((await chat.status()).unknownOutcomes).toMatchObject([{ tool: 'book' }]);
});

test.each(['stop', 'close'])('%s ends a deferred write as unknown', async (command) => {
  const { book } = createBookingTool();
  const { chat } = await setUp(bookThenReport, { tools: [book] });
  const turn = await chat.send('Ship it');
  await waitForPendingCalls(chat);
  await chat[command]();
  expect((await turn.result()).unknownOutcomes).toMatchObject([{ tool: 'book' }]);
});

test('a background call lets the conversation go on, blocks a repeat, and reports in a turn of its own', async () => {
  const { book, tokens } = createBookingTool({ background: true });
  const script = (seen) =>
    seen.userTexts.at(-1).includes('T-1') ? { text: 'It has shipped.' } : bookThenReport(seen);
  const { client, chat, id } = await setUp(script, { tools: [book] });
  expect(getErrorTypes(await getResults(await chat.send('Ship it')))).toEqual(['awaiting_callback']);
  expect(getErrorTypes(await getResults(await chat.send('Ship it again')))).not.toEqual([
    'awaiting_callback',
  ]);
  expect(tokens).toHaveLength(1);
  await client.completeCallback(tokens[0], { data });
  await waitUntil(async () => (await listEvents(chat)).at(-1).result?.text === 'It has shipped.');
  await expectRunsReplay(client, id);
});

test('close puts a background write in the inbox as unknown', async () => {
  const { book } = createBookingTool({ background: true });
  const { chat, provider } = await setUp(bookThenReport, { tools: [book] });
  await (await chat.send('Ship it')).result();
  await chat.close();
  expect((await chat.status()).unknownOutcomes).toMatchObject([{ tool: 'book' }]);
  expect(provider.requests).toHaveLength(2);
});

test("a subagent's call is listed in its parent, and its callback completes it", async () => {
  const { book, tokens } = createBookingTool();
  const provider = await startMockProvider((seen) =>
    seen.toolNames.includes('book')
      ? bookThenReport(seen)
      : callThenReport(call('ship', { message: 'Go' }))(seen),
  );
  const model = provider.anthropic();
  const shipper = defineAgent({ name: 'shipper', model, tools: [book] });
  const ship = defineSubagent({ agent: shipper, name: 'ship', description: 'Use to ship.' });
  const { client, work, taskQueue } = await createTaskQueue();
  await work([defineAgent({ name: 'agent', model, tools: [ship] }), shipper]);
  const chat = client.conversation('agent', taskQueue);
  const turn = await chat.send('Ship it');
  await waitForPendingCalls(chat);
  await client.completeCallback(tokens[0], { data });
  expect((await turn.result()).text).toContain('T-1');
  expect(await chat.listPendingCalls()).toEqual([]);
  await expectRunsReplay(client, taskQueue);
});

test('CompleteAsyncError gets an error that points to defer', async () => {
  const book = tool('book', () => Promise.reject(new CompleteAsyncError()), {
    retry: { maximumAttempts: 1 },
  });
  const { client } = await setUp(bookThenReport, { tools: [book] });
  const [result] = await getResults(await client.start('agent', 'Ship it'));
  expect(result.error.message).toContain('return defer()');
});

test('progress reaches a reader, and not the history', async () => {
  const wasRead = createDeferred();
  const book = tool('book', async (_, { reportProgress }) => {
    reportProgress({ stage: 'loading-dock' });
    await wasRead.promise;
    return 'done';
  });
  const { client, chat, id } = await setUp(bookThenReport, { tools: [book] });
  const turn = await chat.send('Ship it');
  const events = [];
  for await (const event of turn.events()) {
    events.push(event);
    if (event.type === 'tool-progress') wasRead.resolve();
  }
  const { callId } = events.find(({ type }) => type === 'tool-result');
  expect(events.filter(({ type }) => type === 'tool-progress')).toMatchObject([
    { callId, progress: { stage: 'loading-dock' } },
  ]);
  expect(await fetchHistoryText(client, id)).not.toContain('loading-dock');
});

test('after a stop, a reconcile that finds nothing yet leaves a deferred write unknown', async () => {
  const { book } = createBookingTool({}, { reconcile: () => ({ status: 'not_applied' }) });
  const { chat } = await setUp(bookThenReport, { tools: [book] });
  const turn = await chat.send('Ship it');
  await waitForPendingCalls(chat);
  await chat.stop();
  expect((await turn.result()).unknownOutcomes).toMatchObject([{ tool: 'book' }]);
});
