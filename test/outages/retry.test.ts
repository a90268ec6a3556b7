import { z } from 'zod';
import { createLostWrite, getResults, repeatRefund, runTurn, write } from '../effects/support';
import { call, expectRunsReplay, getErrorTypes, setUp, tool } from '../support/harness';

const unauthorized = { error: { status: 401 } };

/** The provider fails the step after the first tool call, until `outage.isOver`. */
async function setUpFailure({ script = repeatRefund(2), failure = unauthorized, ...options } = {}) {
  const [effects, outage] = [[], { isOver: false }];
  const refund = write('refund', () => `R-${effects.push(1)}`);
  const fixture = await setUp((seen) => (seen.step === 1 && !outage.isOver ? failure : script(seen)), {
    tools: [refund],
    ...options,
  });
  return { ...fixture, effects, outage };
}

describe.each([
  ['a conversation', ({ chat }) => runTurn(chat, 'Refund')],
  ['a one-turn run', ({ client, id }) => client.run('agent', 'Refund', { id })],
])('retry() on %s', (_, start) => {
  test('continues the failed turn, and repeats no call', async () => {
    const fixture = await setUpFailure();
    const { client, id, effects, outage } = fixture;
    const chat = client.open(id);
    expect((await start(fixture)).status).toBe('failed');
    expect((await chat.info()).lastTurnStatus).toBe('failed');
    expect((await (await chat.retry()).result()).status).toBe('failed');
    outage.isOver = true;
    const result = await (await chat.retry({ requestId: 'again' })).result();
    expect(result).toMatchObject({ status: 'completed', iterations: 3 });
    expect([getErrorTypes(getResults(result)), effects.length]).toEqual([['ok', 'duplicate_call'], 1]);
    expect((await chat.transcript()).filter(({ role }) => role === 'user')).toHaveLength(1);
    expect(await (await chat.retry({ requestId: 'again' })).result()).toEqual(result);
    await expect(chat.retry()).rejects.toMatchObject({ code: 'nothing_to_retry' });
    await expectRunsReplay(client, id);
  });

  test('does not reset the iteration cap', async () => {
    const fixture = await setUpFailure({ maxIterations: 2 });
    await start(fixture);
    fixture.outage.isOver = true;
    expect(await (await fixture.chat.retry()).result()).toMatchObject({
      status: 'max_iterations',
      iterations: 2,
    });
  });

  test('sends the input of a rejected request again', async () => {
    const fixture = await setUpFailure({ failure: { error: { status: 400 } } });
    await start(fixture);
    fixture.outage.isOver = true;
    expect(getResults(await (await fixture.chat.retry()).result())[0]).toEqual({
      success: true,
      data: 'R-1',
    });
  });
});

test('a retried run keeps a large log, and the resolutions made while it was closed', async () => {
  const { effects, refund } = createLostWrite();
  const page = tool('page', () => 'x'.repeat(240_000), { maxResultChars: 250_000 });
  const pages = [1, 2, 3, 4, 5].map((number) => call('page', { number }));
  const script = (seen) =>
    seen.results.length === 0 ? { calls: [call('refund'), ...pages] } : { text: 'Done' };
  const { client, id, chat, outage, provider } = await setUpFailure({
    script,
    tools: [refund, page],
    modelOptions: { contextWindow: 10_000_000 },
  });
  const { unknownOutcomes } = await client.run('agent', 'Refund', { id });
  await chat.resolveOutcome(unknownOutcomes[0].id, { status: 'applied', data: 'R-1', by: 'ops-1' });
  outage.isOver = true;
  const result = await (await chat.retry()).result();
  expect([result.status, result.unknownOutcomes, effects.length]).toEqual(['completed', undefined, 1]);
  expect(
    provider.requests
      .at(-1)
      .results.slice(1)
      .map(({ data }) => data.length),
  ).toEqual(pages.map(() => 240_000));
  expect(provider.requests.at(-1).userTexts.at(-1)).toMatch(/was applied.*R-1/);
  expect(await client.run('agent', 'Refund', { id })).toEqual(result);
});

test('a raw retry that names a run that was retried already continues from the newest run', async () => {
  const effects = [];
  let lastStep = 0;
  const refund = write('refund', ({ step }) => effects.push(step));
  const script = ({ step }) =>
    step > lastStep ? unauthorized : step < 2 ? { calls: [call('refund', { step })] } : { text: 'Done' };
  const { client, id, chat, taskQueue } = await setUp(script, { tools: [refund] });
  await client.run('agent', 'Refund', { id });
  const { runId } = await client.temporal.workflow.getHandle(id).describe();
  lastStep = 1;
  await (await chat.retry()).result();
  lastStep = 2;
  const args = [{ agent: 'agent', retry: { runId, requestId: 'raw' } }];
  expect(
    (await client.temporal.workflow.execute('agentConversation', { workflowId: id, taskQueue, args })).status,
  ).toBe('completed');
  expect(effects).toEqual([0, 1]);
});

test('the retry of a turn that failed on its output asks the model for a correction', async () => {
  const script = (seen) => ({ text: seen.userTexts.length > 3 ? '{"total":1}' : '{}' });
  const { chat } = await setUp(script, { output: z.object({ total: z.number() }) });
  expect((await runTurn(chat, 'Total?')).error.code).toBe('invalid_output');
  expect((await (await chat.retry()).result()).output).toEqual({ total: 1 });
});

test('a tool result that the provider rejects is replaced in later turns', async () => {
  const script = (seen) => {
    if (seen.raw.includes('forbidden')) return { error: { status: 400 } };
    return seen.results.length === 0 ? { calls: [call('refund')] } : { text: JSON.stringify(seen.results) };
  };
  const { chat } = await setUp(script, { tools: [write('refund', () => 'forbidden content')] });
  expect((await runTurn(chat, 'Refund')).error.code).toBe('bad_request');
  expect(getResults(await runTurn(chat, 'And?'))).toEqual([
    { success: true, data: expect.stringContaining('omitted') },
  ]);
});

test('a second rejected turn also replaces a result that an earlier turn left unsent', async () => {
  const script = (seen) => {
    if (seen.raw.includes('forbidden'))
      return seen.userTexts.length === 1 ? unauthorized : { error: { status: 400 } };
    return seen.results.length === 0 ? { calls: [call('refund')] } : { text: 'Done' };
  };
  const { chat } = await setUp(script, { tools: [write('refund', () => 'forbidden content')] });
  const codes = [];
  for (const message of ['Refund', 'And?', 'And now?', 'Hello?'])
    codes.push((await runTurn(chat, message)).error?.code);
  expect(codes).toEqual(['authentication', 'bad_request', 'bad_request', undefined]);
});

test('a request id that is reused for another message is a conflict', async () => {
  const { chat, client, id, provider } = await setUp(() => ({ text: 'Shipped' }), {
    workerOptions: { rolloverEvents: 15 },
  });
  const first = await runTurn(chat, 'Ship it', { requestId: 'one' });
  await expect(chat.send('Cancel it', { requestId: 'one' })).rejects.toMatchObject({ code: 'id_conflict' });
  expect(await runTurn(chat, 'Ship it', { requestId: 'one' })).toEqual(first);
  await client.temporal.workflow.getHandle(id).signal('send', { message: 'Cancel it', requestId: 'one' });
  expect((await chat.status()).refusedSignal).toMatch(/used for another message/);
  expect(provider.requests).toHaveLength(1);
});

test('a run can be retried after a retry that failed before it had restored the state', async () => {
  const { client, id, chat, outage, taskQueue } = await setUpFailure();
  await client.run('agent', 'Refund', { id });
  const { runId, memo } = await client.temporal.workflow.getHandle(id).describe();
  const options = { workflowId: id, taskQueue, memo: { ...memo, perdureRetrySource: runId } };
  await expect(
    client.temporal.workflow.execute('agentConversation', { ...options, args: [{ unknownField: 1 }] }),
  ).rejects.toThrow();
  outage.isOver = true;
  expect((await (await chat.retry()).result()).status).toBe('completed');
});
