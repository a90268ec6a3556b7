import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { runTool } from 'perdure/testing';
import { issueRefund, planEmail, sendEmail } from '../../examples/erp/actions';
import { closeDatabase, openDatabase, query } from '../../examples/erp/database';
import { getInvoice, getOrder, listProducts, searchProducts } from '../../examples/erp/tools';

const directory = mkdtempSync(path.join(tmpdir(), 'perdure-'));
const file = path.join(directory, 'erp.db');
const call = (tool, input, idempotencyKey = 'key') =>
  tool.output.parse(tool.run(tool.input.parse(input), { idempotencyKey }));
const skus = (input) => call(searchProducts, input).products.map((product) => product.sku);

beforeEach(() => openDatabase(file));
afterEach(closeDatabase);
afterAll(() => rmSync(directory, { recursive: true }));

test("an order's total is what its invoice asks", () => {
  expect(call(getOrder, { orderId: '124' }).total).toBe(564);
  expect(call(getInvoice, { invoiceId: '457' })).toMatchObject({ orderId: '124', amount: 564 });
});

test('search takes wildcards and quotes literally', () => {
  expect(skus({ query: '100' })).toEqual(['ST-300', 'ST-310']);
  expect(skus({ query: '100%' })).toEqual(['ST-300']);
  for (const text of ['_', '\\', "' OR 1=1 --"]) expect(skus({ query: text })).toEqual([]);
});

test('search filters by category, and lists say when they have more', () => {
  expect(skus({ query: 'desk', category: 'furniture' })).toEqual(['FU-200']);
  expect(call(searchProducts, { maxResults: 1 })).toMatchObject({
    products: [{ sku: 'EL-100' }],
    hasMore: true,
  });
  expect(call(listProducts, {}).products).toHaveLength(9);
  expect(call(listProducts, { page: 2 })).toEqual({ products: [], hasMore: false });
});

test('an email is planned only to a customer, and queued as it was planned', async () => {
  const email = { to: 'bakery@example.com', subject: 'Invoice 457', body: 'It is overdue.' };
  expect(() => call(planEmail, { ...email, to: 'other@example.com' })).toThrow(
    /not the address of a customer/,
  );
  const plan = call(planEmail, email);
  expect(query('SELECT id FROM outbox', {})).toEqual([]);

  await runTool(sendEmail, { plan_id: 'plan' }, { plan });
  expect(query('SELECT recipient AS "to", subject, body FROM outbox', {})).toEqual([email]);
});

test('a refund is paid once for each idempotency key, and never passes what was paid', () => {
  const refund = (orderId, amount, key) => call(issueRefund, { orderId, amount, reason: 'Damaged' }, key);
  expect(refund('123', 596.01, 'first')).toEqual(refund('123', 596.01, 'first'));
  expect(() => refund('123', 20, 'second')).toThrow(/no payment that large/);
  expect(refund('123', 19.99, 'third').amount).toBe(19.99);
  expect(() => refund('124', 1, 'unpaid')).toThrow(/no payment that large/);
  expect(query('SELECT amount_cents AS cents FROM refunds', {})).toEqual([{ cents: 59601 }, { cents: 1999 }]);
});

test('a refund whose response is lost is reconciled from its row', async () => {
  const input = { orderId: '123', amount: 25, reason: 'Damaged' };
  const runAndDisconnect = (run, idempotencyKey) => {
    const runThenThrow = (...args) => {
      run(...args);
      throw new Error('socket hang up');
    };
    return runTool({ ...issueRefund, run: runThenThrow }, input, { idempotencyKey });
  };
  query('DELETE FROM refunds', {});
  expect(await runAndDisconnect(issueRefund.run, 'paid')).toEqual({
    success: true,
    data: { refundId: 1, orderId: '123', amount: 25 },
  });
  expect((await runAndDisconnect(() => {}, 'unpaid')).error.error_type).toBe('not_applied');
  expect(query('SELECT idempotency_key AS key FROM refunds', {})).toEqual([{ key: 'paid' }]);
});

test('the database opens after a process was killed in mid-write', async () => {
  const script = `globalThis.database = new (require('node:sqlite').DatabaseSync)(process.argv[1]);
    database.exec("BEGIN EXCLUSIVE; UPDATE orders SET status = 'delivered'");
    process.kill(process.pid, 'SIGKILL')`;
  const writer = spawn(process.execPath, ['-e', script, file], { cwd: __dirname });
  expect(await once(writer, 'exit')).toEqual([null, 'SIGKILL']);

  closeDatabase();
  openDatabase(file);
  expect(call(getOrder, { orderId: '123' }).status).toBe('shipped');
});
