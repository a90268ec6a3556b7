import { expectBatchDelivered } from '../lifecycle/nightly-batch';
import { createCommandShell } from '../support/command';
import { setUp, waitUntil } from '../support/harness';
import { setUpProcesses } from '../support/worker-processes';

const shell = createCommandShell();
const setUpHook = () =>
  setUpProcesses(() => ({ text: 'Done' }), { hooksModule: require.resolve('./lifecycle-hooks-module.js') });
const waitForSecondWorker = (effects) =>
  waitUntil(() => effects().find((line) => line.startsWith('2 ')), 90_000);

test('onTurnEnd is called if the worker is killed as soon as the result arrives', async () => {
  const { chat, spawnWorker, effects } = await setUpHook();
  const worker = await spawnWorker({ version: 1 });
  await (await chat.send('Hi')).result();
  await worker.kill();
  await spawnWorker({ version: 2 });
  expect(await waitForSecondWorker(effects)).toMatch(/^2 hook_\w+ Done$/);
}, 150_000);

test('a worker that is killed in onTurnEnd leaves the event, with its id, to the next one', async () => {
  const { client, spawnWorker, effects } = await setUpHook();
  const worker = await spawnWorker({ version: 1 });
  await client.start('agent', 'Hi');
  await worker.exited;
  await spawnWorker({ version: 2 });
  await waitForSecondWorker(effects);
  const [, id] = effects()[0].split(' ');
  expect(effects()).toEqual([`1 ${id} Done`, `2 ${id} Done`]);
}, 150_000);

test('the nightly batch receives 300 results', () => expectBatchDelivered(shell, 300), 400_000);

test('delete erases every run of a failed hook', async () => {
  const onTurnEnd = () => Promise.reject(new Error('The service is down.'));
  const { client, chat, id } = await setUp(() => ({ text: 'Done' }), {
    workerOptions: { onTurnEnd, hookRetryMs: 0 },
  });
  await chat.send('Hi');
  const item = await waitUntil(async () => (await client.inbox())[0]);
  await chat.delete();
  await expect(client.temporal.workflow.getHandle(`${id}/hook/${item.id}`).describe()).rejects.toThrow(
    /not found/i,
  );
  await waitUntil(
    async () => (await client.temporal.workflow.count(`WorkflowId STARTS_WITH '${id}'`)).count === 0,
  );
}, 250_000);
