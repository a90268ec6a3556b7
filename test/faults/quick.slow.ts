import { summarizeHistory } from '../quick/history';
import {
  call,
  createDeferred,
  delay,
  expectRunsReplay,
  getErrorTypes,
  getToolResults,
  setUp,
  tool,
} from '../support/harness';
import { setUpProcesses } from '../support/worker-processes';

test('kills repeat unrecorded model calls, and never a write', async () => {
  let worker;
  const killedSteps = new Set();
  // Each request asks for another payment, so the duplicate guard could not hide a second write.
  const { chat, client, id, provider, spawnWorker, effects } = await setUpProcesses(
    async ({ step }) => {
      const n = provider.requests.length;
      if ((step === 1 || step === 3) && !killedSteps.has(step)) {
        killedSteps.add(step);
        await worker.kill();
        worker = await spawnWorker();
      }
      if (step === 4) return { text: 'Done' };
      return { calls: step === 1 ? [call('pay', { n }), call('look', { n })] : [call('look', { n })] };
    },
    { agent: { quick: true } },
  );
  worker = await spawnWorker();
  expect((await (await chat.send('Go')).result()).text).toBe('Done');
  expect(provider.requests.map(({ step }) => step)).toEqual([0, 1, 0, 1, 2, 3, 2, 3, 4]);
  expect(effects().filter((line) => line.startsWith('pay'))).toEqual(['pay 4']);
  await expectRunsReplay(client, id);
}, 120_000);

test('a write whose reply was not recorded has not started', async () => {
  const { chat, provider, spawnWorker, effects } = await setUpProcesses(
    ({ step }) => {
      const n = provider.requests.length;
      return step > 0 ? { text: 'Done' } : { calls: [call('pay', { n }), call('look', { n, die: n === 1 })] };
    },
    { agent: { quick: true } },
  );
  const { exited } = await spawnWorker();
  const result = chat.send('Go').then((turn) => turn.result());
  await exited;
  await spawnWorker();
  expect((await result).text).toBe('Done');
  expect(effects().toSorted()).toEqual(['look 1', 'look 2', 'pay 2']);
}, 120_000);

test('a call that outlasts two workflow tasks runs once, and stop closes its connection', async () => {
  const { chat, client, id, provider } = await setUp(
    (seen) => (seen.userTexts.length === 1 ? createDeferred().promise : { text: 'Done' }),
    { quick: true },
  );
  const turn = await chat.send('Go');
  expect((await chat.status()).state).toBe('running');
  await chat.stop();
  await provider.requests[0].closed;
  expect((await turn.result()).status).toBe('stopped');
  expect(provider.requests).toHaveLength(1);
  expect(await summarizeHistory(client, id)).toMatchObject({ failedTaskCount: 0, activityTypes: [] });
  await expectRunsReplay(client, id);
}, 120_000);

test('a time budget interrupts a model call', async () => {
  const { chat } = await setUp(() => delay(4_000, { text: 'Late' }), {
    quick: true,
    budget: { turn: { time: '1s' } },
  });
  expect((await (await chat.send('Go')).result()).status).toBe('budget_exceeded');
});

test('a signal that fails the last workflow task repeats its model call as an ordinary activity', async () => {
  const { client, id, provider } = await setUp(
    async () => {
      await client.temporal.workflow.getHandle(id).signal('dismiss', { id: 'none' });
      return { text: 'Done' };
    },
    { quick: true },
  );
  expect((await (await client.start('agent', 'Go', { id })).result()).text).toBe('Done');
  expect(provider.requests).toHaveLength(2);
  await expectRunsReplay(client, id);
});

test.each(['results', 'replies'])(
  '6 MB of %s fail no workflow task',
  async (kind) => {
    const dump = tool('dump', ({ length }) => 'x'.repeat(length), { maxResultChars: 250_000 });
    const calls =
      kind === 'results'
        ? Array(4).fill(call('dump', { length: 240_000 }))
        : [call('dump', { length: 1, padding: 'x'.repeat(1_000_000) })];
    const { chat, client, id } = await setUp(
      ({ step }) => ({ ...(step < 6 ? { calls } : { text: 'Done' }), usage: { input: 10, output: 10 } }),
      {
        quick: true,
        tools: [dump],
        modelOptions: { contextWindow: 10_000_000 },
      },
    );
    expect((await (await chat.send('Go')).result()).text).toBe('Done');
    expect(getErrorTypes(getToolResults(await chat.transcript()))).toEqual(
      Array(6 * calls.length).fill('ok'),
    );
    expect((await summarizeHistory(client, id)).failedTaskCount).toBe(0);
    await expectRunsReplay(client, id);
  },
  120_000,
);
