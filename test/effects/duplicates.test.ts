import { defineAgent, definePlannedTool, defineSubagent, ToolError } from 'perdure';
import { z } from 'zod';
import {
  call,
  callThenReport,
  createDeferred,
  createTaskQueue,
  expectRunsReplay,
  fastRetry,
  fetchRuns,
  getErrorTypes,
  setUp,
  startMockProvider,
  waitUntil,
} from '../support/harness';
import { createLostWrite, getResults, repeatRefund, runTurn, write } from './support';

function createRefund(options) {
  const effects = [];
  return { effects, refund: write('refund', () => ({ id: `R-${effects.push(1)}` }), options) };
}

test.each(['write', 'idempotent'])(
  'a successful %s call is not repeated in its turn, also across continue-as-new',
  async (effect) => {
    const { effects, refund } = createRefund({ effect });
    const { chat, client, id } = await setUp(repeatRefund(4), {
      tools: [refund],
      workerOptions: { rolloverEvents: 15 },
    });
    const results = getResults(await runTurn(chat, 'Refund'));
    expect(getErrorTypes(results)).toEqual(['ok', 'duplicate_call', 'duplicate_call', 'duplicate_call']);
    expect(results[3].error.message).toContain('{"success":true,"data":{"id":"R-1"}}');
    expect((await fetchRuns(client, id)).length).toBeGreaterThan(1);
    await runTurn(chat, 'Refund it once more');
    expect(effects).toHaveLength(2);
    await expectRunsReplay(client, id);
  },
);

test.each([
  [
    'failed its output schema is not repeated',
    { output: z.object({ total: z.number() }) },
    ['invalid_output', 'duplicate_call'],
  ],
  ['is repeatable runs again', { repeatable: true }, ['ok', 'ok']],
  [
    'threw a ToolError runs again',
    { run: () => Promise.reject(new ToolError('declined', 'No')) },
    ['declined', 'declined'],
  ],
])('a write that %s', async (_, options, expected) => {
  const { client } = await setUp(repeatRefund(2), { tools: [createRefund(options).refund] });
  expect(getErrorTypes(getResults(await client.run('agent', 'Refund')))).toEqual(expected);
});

test('two equal idempotent calls in one reply have one effect', async () => {
  const { effects, refund } = createRefund({ effect: 'idempotent' });
  const { client } = await setUp(callThenReport(call('refund'), call('refund')), { tools: [refund] });
  expect(getErrorTypes(getResults(await client.run('agent', 'Refund')))).toEqual(['ok', 'duplicate_call']);
  expect(effects).toHaveLength(1);
});

test('a new plan from the same input does not get past an unknown outcome', async () => {
  const { effects, refund } = createLostWrite();
  const tools = definePlannedTool({
    plan: { name: 'plan', description: 'Plan.', input: z.object({}), run: () => ({ to: 'billing' }) },
    commit: { name: 'send', description: 'Send.', run: refund.run },
  });
  const script = (seen) => {
    const planned =
      seen.userTexts.at(-1) === 'Plan'
        ? call('plan')
        : call('send', { plan_id: seen.results.at(-1).data?.plan_id });
    return callThenReport(planned)(seen);
  };
  const { chat } = await setUp(script, { tools });
  const results = [];
  for (const message of ['Plan', 'Yes', 'Plan', 'Yes'])
    results.push(...getResults(await runTurn(chat, message)));
  expect(getErrorTypes(results)).toEqual(['ok', 'outcome_unknown', 'ok', 'duplicate_call']);
  expect(effects).toHaveLength(1);
});

describe('a tree of subagents', () => {
  /** A message is an agent's steps, such as "refund a:refund,b:a:refund". "a:" delegates the rest, with "+" as its space. */
  async function setUpTree(refund) {
    const results = [];
    const provider = await startMockProvider((seen) => {
      results.push(...seen.lastResults.filter(({ data }) => data !== 'Done'));
      const step = seen.userTexts
        .at(-1)
        .replace(/^\w\) /, '')
        .split(' ')[seen.step];
      const toCall = (text) =>
        text === 'refund'
          ? call('refund')
          : call('agent', { message: `${text[0]}) ${text.slice(2).replace('+', ' ')}` });
      return step ? { calls: step.split(',').map(toCall) } : { text: 'Done' };
    });
    const tools = [refund, defineSubagent({ agent: 'agent', description: 'Use to delegate.' })];
    const { client, work, taskQueue: id } = await createTaskQueue();
    await work([defineAgent({ name: 'agent', model: provider.anthropic({ retry: fastRetry }), tools })]);
    return { client, id, results, chat: client.conversation('agent', id) };
  }

  test.each([
    ['siblings', 'a:refund,b:refund,c:refund'],
    ['the root, then a subagent', 'refund a:refund'],
    ['a subagent, then the root', 'a:refund refund'],
    ['subagents at different depths', 'a:b:refund,c:refund'],
  ])('makes one write when %s call it', async (_, message) => {
    const { effects, refund } = createRefund();
    const { chat, client, id, results } = await setUpTree(refund);
    await runTurn(chat, message);
    expect(effects).toHaveLength(1);
    const rejections = results.filter(({ success }) => !success);
    expect(rejections).toHaveLength(message.match(/refund/g).length - 1);
    for (const { error } of rejections)
      expect(error).toMatchObject({ error_type: 'duplicate_call', message: expect.stringContaining('R-1') });
    await expectRunsReplay(client, id);
  });

  test("lets a sibling run the write after the first one's ToolError", async () => {
    let runCount = 0;
    const { chat, results } = await setUpTree(
      write('refund', () => (runCount++ ? 'ok' : Promise.reject(new ToolError('declined', 'No')))),
    );
    await runTurn(chat, 'a:refund,b:refund');
    expect(getErrorTypes(results).sort()).toEqual(['declined', 'ok']);
  });

  test("blocks a sibling after an unknown outcome, which the root's turn lists", async () => {
    const { effects, refund } = createLostWrite();
    const { chat, results } = await setUpTree(refund);
    const { unknownOutcomes } = await runTurn(chat, 'a:b:refund,c:d:refund');
    expect(getErrorTypes(results).sort()).toEqual(['duplicate_call', 'outcome_unknown']);
    expect([effects.length, unknownOutcomes.length]).toEqual([1, 1]);
  });

  test('reports the running write of a terminated subagent as unknown', async () => {
    const finish = createDeferred();
    let childId;
    const { chat, client } = await setUpTree(
      write('refund', (_, { conversationId }) => ((childId = conversationId), finish.promise)),
    );
    const turn = await chat.send('a:refund');
    await client.temporal.workflow.getHandle(await waitUntil(() => childId)).terminate();
    expect((await turn.result()).unknownOutcomes.map(({ tool }) => tool)).toEqual(['refund', 'agent']);
    finish.resolve('R-1');
    await waitUntil(async () => (await chat.status()).unknownOutcomes.length === 1);
  });

  test('does not wait for the claim of a nested subagent that was terminated', async () => {
    const finish = createDeferred();
    let childId;
    const { chat, client, results } = await setUpTree(
      write('refund', (_, { conversationId }) => ((childId = conversationId), finish.promise)),
    );
    const turn = await chat.send('a:b:refund+refund');
    await client.temporal.workflow.getHandle(await waitUntil(() => childId)).terminate();
    await turn.result();
    finish.resolve();
    expect(getErrorTypes(results)).toEqual(['outcome_unknown', 'duplicate_call']);
  });

  test("records a late success in the root, after a subagent's reconcile found no effect", async () => {
    const finish = createDeferred();
    const run = jest.fn(() => finish.promise);
    const { chat } = await setUpTree(
      write('refund', run, { timeout: 100, reconcile: () => ({ status: 'not_applied' }) }),
    );
    await runTurn(chat, 'a:b:refund');
    finish.resolve('R-1');
    for await (const { type } of chat.events()) if (type === 'outcome-resolved') break;
    await runTurn(chat, 'refund');
    expect(run).toHaveBeenCalledTimes(1);
  });
});
