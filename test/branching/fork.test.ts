import { createLostWrite } from '../effects/support';
import { expectRunsReplay, getErrorTypes, setUp } from '../support/harness';
import { createRefundTool, getTexts, refundOnRequest, runTurn } from './support';

const getErrors = ({ text }) => getErrorTypes(JSON.parse(text));

test('a fork continues from an earlier turn, guards the omitted write, and leaves its source unchanged', async () => {
  const { refund, refunds } = createRefundTool();
  const { client, id } = await setUp(refundOnRequest, { tools: [refund] });
  const chat = client.conversation('agent', id, { context: { tenant: 'acme', user: 'u-1' } });
  for (const turn of ['one', 'refund-1', 'three']) await runTurn(chat, turn);
  const transcript = await chat.transcript();
  const options = { id: `${id}-b`, beforeTurn: 'refund-1' };
  const copy = await chat.fork(options);
  await chat.fork(options);
  expect(await copy.transcript()).toEqual(transcript.slice(0, 2));
  expect(await copy.info()).toMatchObject({ agent: 'agent', tenant: 'acme', user: 'u-1', state: 'idle' });
  expect(getErrors(await runTurn(copy, 'refund-1'))).toEqual(['duplicate_call']);
  expect([refunds.length, await chat.transcript()]).toEqual([1, transcript]);

  await expect(chat.fork({ id: copy.id })).rejects.toMatchObject({ code: 'id_conflict' });
  await expect(chat.fork({ id })).rejects.toMatchObject({ code: 'id_conflict' });
  await expect(chat.fork({ id: `${id}-c`, beforeTurn: 'none' })).rejects.toThrow(/"beforeTurn" is "none"/);
  expect(getTexts(await (await chat.fork({ id: `${id}-c` })).transcript())).toEqual([
    'one',
    'refund-1',
    'three',
  ]);
  await expectRunsReplay(client, copy.id);
});

test('a fork of a closed run has its own copy of an unknown outcome', async () => {
  const { refund, effects } = createLostWrite();
  const { client, id } = await setUp(refundOnRequest, { tools: [refund] });
  await client.run('agent', 'refund', { id });
  const copy = await client.open(id).fork({ beforeTurn: 'start' });
  expect(getErrors(await runTurn(copy, 'refund-2'))).toEqual(['duplicate_call']);
  const [outcome] = (await copy.status()).unknownOutcomes;
  await copy.resolveOutcome(outcome.id, { status: 'not_applied', by: 'ops-1' });
  await runTurn(copy, 'refund-3');
  expect(effects).toHaveLength(2);
});

test("a fork counts its source's usage against the budget, and reports only its own", async () => {
  const { refund, refunds } = createRefundTool();
  const { chat } = await setUp(refundOnRequest, {
    tools: [refund],
    budget: { conversation: { toolCalls: 1 } },
  });
  await runTurn(chat, 'refund-1');
  const copy = await (await chat.fork()).fork();
  expect((await copy.status()).usage.outputTokens).toBe(0);
  await runTurn(copy, 'refund-2');
  expect(refunds).toHaveLength(1);
});
