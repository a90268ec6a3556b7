import { createLostWrite, getResults, write } from '../effects/support';
import { call, callThenReport, getErrorTypes, setUp, waitForApprovals, waitUntil } from '../support/harness';

const hang = () => new Promise(() => {});

test('an approval rule or a preview that hangs rejects its call, and costs no second model request', async () => {
  const run = jest.fn();
  const tools = [
    write('ruled', run, { approval: { when: hang } }),
    write('previewed', run, { approval: { preview: hang } }),
  ];
  const { client, provider } = await setUp(callThenReport(call('ruled'), call('previewed')), { tools });
  const results = getResults(await client.run('agent', 'Go'));
  expect(getErrorTypes(results)).toEqual(['not_started', 'not_started']);
  expect(results.map(({ error }) => /approval\.\w+/.exec(error.message)[0])).toEqual([
    'approval.when',
    'approval.preview',
  ]);
  expect([provider.requests.length, run.mock.calls.length]).toEqual([2, 0]);
});

test('a notify hook that hangs delays neither the result, continue-as-new nor the shutdown', async () => {
  const notified = new Set();
  const notify = ({ type, conversationId }) => (notified.add(`${type} ${conversationId}`), hang());
  const { client, chat, id, worker } = await setUp(callThenReport(call('refund')), {
    tools: [createLostWrite({ approval: true }).refund],
    workerOptions: { notify, rolloverEvents: 15 },
  });
  const turn = await client.start('agent', 'Refund', { id });
  await waitUntil(() => notified.size === 1);
  await chat.decide((await waitForApprovals(chat))[0].id, { approved: true, by: 'ops-1' });
  expect((await turn.result()).status).toBe('completed');
  await waitUntil(() => notified.size === 2);
  expect([...notified]).toEqual([`approval ${id}`, `unknown-outcome ${id}`]);
  await worker.stop();
});

test('a tool that blocks the event loop for 12 s leaves no other write unknown', async () => {
  let startedCount = 0;
  const pay = write(
    'pay',
    async () => {
      startedCount++;
      await waitUntil(() => isUnblocked);
    },
    { timeout: '8s' },
  );
  let isUnblocked = false;
  const block = write('block', async () => {
    await waitUntil(() => startedCount === 5);
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 12_000);
    isUnblocked = true;
  });
  const { client } = await setUp((seen) => callThenReport(call(seen.userTexts[0]))(seen), {
    tools: [pay, block],
  });
  const results = await Promise.all(
    ['pay', 'pay', 'pay', 'pay', 'pay', 'block'].map((name) => client.run('agent', name)),
  );
  expect(getErrorTypes(results.flatMap(getResults))).toEqual(Array(6).fill('ok'));
});
