import path from 'node:path';
import { connect } from 'perdure/client';
import { closeDatabase, openDatabase, query } from '../../examples/erp/database';
import { createCommandShell, ROOT } from '../support/command';
import { waitUntil } from '../support/harness';

const shell = createCommandShell();
const startScript = (name: string, ...args: string[]) =>
  shell.start('node_modules/jiti/lib/jiti-cli.mjs', [
    path.join(ROOT, 'examples/erp/fulfilment', name),
    ...args,
  ]);
const getStock = (sku: string) =>
  query<{ in_stock: number }>('SELECT in_stock FROM products WHERE sku = :sku', { sku })[0].in_stock;
const listCharges = (cents: number) =>
  query('SELECT status FROM charges WHERE amount_cents = :cents', { cents });
let client, orderWorker;

beforeAll(async () => {
  orderWorker = startScript('worker.ts');
  await Promise.all([
    shell.npmRun('worker').waitFor(/Worker ready/),
    orderWorker.waitFor(/Order worker ready/),
  ]);
  openDatabase(path.join(shell.directory, '.perdure/erp.db'));
  client = await connect({ address: process.env.TEST_TEMPORAL_ADDRESS, taskQueue: shell.taskQueue });
});

afterAll(async () => {
  closeDatabase();
  await client.close();
});

test("a shipment waits for the carrier's webhook, and is booked once", async () => {
  const run = shell.npmRun('client', ['--agent', 'fulfilment', 'Ship order 125']);
  await run.waitFor(/book_shipment waits for a callback/);
  expect((await client.run('fulfilment', 'Ship order 125')).text).toContain('booked already');
  expect((await startScript('carrier.ts', '125').ended).stdout).toBe('The pickup is confirmed.\n');
  expect((await run.ended).stdout).toContain('TRK-125');
});

test('the saga reserves, charges and ships', async () => {
  const { text } = await client.run('fulfilment', 'Order 2 FU-210 for freight@example.com');
  const [, orderId] = /#(\d+) \(\$578\.00\)/.exec(text);
  expect((await client.run('support', `Order ${orderId}`)).text).toContain('$578.00) is shipped');
  expect(getStock('FU-210')).toBe(9);
  expect(listCharges(57_800)).toEqual([{ status: 'captured' }]);
});

test.each([
  ['EL-120', 'freight@example.com', 'are in stock', 0],
  ['FU-200', 'bakery@example.com', 'overdue invoice', 6],
])('a failed order of %s for %s has no effect', async (sku, email, cause, stock) => {
  const { text, unknownOutcomes } = await client.run('fulfilment', `Order 1 ${sku} for ${email}`);
  expect(text).toContain(cause);
  expect(unknownOutcomes).toBeUndefined();
  expect(getStock(sku)).toBe(stock);
});

test('a stop refunds the charge and releases the stock', async () => {
  // The saga ships 3 s after its charge, so its worker is suspended until the cancellation is recorded.
  orderWorker.child.kill('SIGSTOP');
  const turn = await client.start('fulfilment', 'Order 1 FU-220 for freight@example.com');
  const chat = client.open(turn.conversationId);
  const sagaId = await waitUntil(async () => (await chat.status()).externalCalls[0]?.workflowId);
  const saga = client.temporal.workflow.getHandle(sagaId);
  await waitUntil(() => saga.describe().catch(() => undefined));
  const stopped = chat.stop();
  await waitUntil(async () => (await saga.describe()).raw.workflowExtendedInfo.cancelRequested);
  orderWorker.child.kill('SIGCONT');
  await stopped;
  expect((await chat.transcript()).at(-1).result.error.error_type).toBe('OrderCancelled');
  expect(listCharges(7_900)).toEqual([{ status: 'refunded' }]);
  expect(getStock('FU-220')).toBe(25);
});
