import { defineAgent, defineSubagent } from 'perdure';
import {
  call,
  callThenReport,
  createTaskQueue,
  expectRunsReplay,
  fetchRuns,
  getErrorTypes,
  setUp,
  startMockProvider,
  waitUntil,
} from '../support/harness';
import { createRefundTool, getTexts, refundOnRequest, runTurn } from './support';

const getErrors = ({ text }) => getErrorTypes(JSON.parse(text));

test('a rewind drops turns from the transcript and from requests, and keeps them in the events', async () => {
  const { client, chat, id } = await setUp(refundOnRequest, { workerOptions: { rolloverEvents: 20 } });
  for (const turn of ['one', 'two', 'three']) await runTurn(chat, turn);
  const { usage } = await chat.status();
  await chat.rewind({ beforeTurn: 'two', by: 'ops-1' });
  expect((await chat.status()).usage).toEqual(usage);
  expect(JSON.parse((await runTurn(chat, 'four')).text)).toEqual(['one', 'four']);
  await chat.rewind({ beforeTurn: 'two' });

  expect(getTexts(await chat.transcript())).toEqual(['one', 'four']);
  expect(await chat.transcriptPage()).toEqual({ messages: await chat.transcript() });
  const events = await Array.fromAsync(chat.events({ wait: false }));
  expect(events.filter(({ type }) => type === 'user-message')).toHaveLength(4);
  expect(events.filter(({ type }) => type === 'rewind')).toMatchObject([{ beforeTurn: 'two', by: 'ops-1' }]);
  const times = events.map(({ at }) => Date.parse(at));
  expect(times).toEqual(times.filter((time) => time > Date.now() - 120_000).sort());
  for (const beforeTurn of ['three', 'five'])
    await expect(chat.rewind({ beforeTurn })).rejects.toMatchObject({ code: 'invalid_input' });
  expect((await fetchRuns(client, id)).length).toBeGreaterThan(1);
  await expectRunsReplay(client, id);
});

test('the model is told of a dropped write, which the next turn cannot repeat after any number of rewinds', async () => {
  const { refund, refunds } = createRefundTool();
  const { chat, provider } = await setUp(refundOnRequest, { tools: [refund] });
  await runTurn(chat, 'refund-1');
  for (const [dropped, next] of [
    ['refund-1', 'refund-2'],
    ['refund-2', 'refund-3'],
  ]) {
    await chat.rewind({ beforeTurn: dropped });
    expect(getErrors(await runTurn(chat, next))).toEqual(['duplicate_call']);
  }
  expect(provider.requests.at(-1).userTexts[0]).toMatch(/not undone.*refund {"order":"O-1"}.*R-1/s);
  expect(refunds).toHaveLength(1);
  expect(getErrors(await runTurn(chat, 'refund-4'))).toEqual(['ok']);
});

test("a subagent's dropped write is guarded too", async () => {
  const { refund, refunds } = createRefundTool();
  const provider = await startMockProvider((seen) =>
    seen.toolNames.includes('refund')
      ? refundOnRequest(seen)
      : callThenReport(call('delegate', { message: seen.userTexts.at(-1) }))(seen),
  );
  const model = provider.anthropic();
  const clerk = defineAgent({ name: 'clerk', model, tools: [refund] });
  const delegate = defineSubagent({ agent: clerk, name: 'delegate', description: 'Use to refund.' });
  const { client, work, taskQueue } = await createTaskQueue();
  await work([defineAgent({ name: 'agent', model, tools: [delegate] }), clerk]);
  const chat = client.conversation('agent', taskQueue);
  await runTurn(chat, 'refund-1');
  await chat.rewind({ beforeTurn: 'refund-1' });
  expect((await runTurn(chat, 'refund-2')).text).toContain('duplicate_call');
  expect(refunds).toHaveLength(1);
});

test('a rewind past a summary restores what the summary covered', async () => {
  const script = (seen) => ({ text: seen.system.includes('running summary') ? 'Summary.' : 'Done.' });
  const { chat, provider } = await setUp(script, { modelOptions: { contextWindow: 4_000 } });
  const hasSummary = () => provider.requests.some(({ system }) => system.includes('running summary'));
  for (let index = 0; index < 10 && !hasSummary(); index++)
    await runTurn(chat, `turn-${index}`, `${index} ${'x'.repeat(3_000)}`);
  expect(hasSummary()).toBe(true);
  await chat.rewind({ beforeTurn: 'turn-1' });
  await runTurn(chat, 'next');
  expect(provider.requests.at(-1).userTexts.map((text) => text.slice(0, 4))).toEqual(['0 xx', 'next']);
});

test('a rewind withdraws a dropped background approval, and is rejected during a turn', async () => {
  const { refund } = createRefundTool();
  const script = (seen) =>
    seen.userTexts.at(-1) === 'stall' ? { text: 'Wait', fault: 'stall' } : refundOnRequest(seen);
  const { chat, provider } = await setUp(script, { tools: [{ ...refund, approval: { background: true } }] });
  await runTurn(chat, 'refund-1');
  expect(await chat.approvals()).toHaveLength(1);
  await chat.send('stall');
  await waitUntil(() => provider.requests.length === 3);
  await expect(chat.rewind({ beforeTurn: 'refund-1' })).rejects.toMatchObject({ code: 'busy' });
  await chat.stop();
  await chat.rewind({ beforeTurn: 'refund-1' });
  expect([await chat.approvals(), await chat.transcript()]).toEqual([[], []]);
});

test('concurrent duplicates of a rewind both succeed, and are recorded once', async () => {
  const { chat } = await setUp(refundOnRequest);
  await runTurn(chat, 'one');
  await Promise.all([chat.rewind({ beforeTurn: 'one' }), chat.rewind({ beforeTurn: 'one' })]);
  const events = await Array.fromAsync(chat.events({ wait: false }));
  expect(events.filter(({ type }) => type === 'rewind')).toHaveLength(1);
});
