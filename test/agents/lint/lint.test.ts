import { z } from 'zod';
import { lintAgents } from '../../../src/agents/lint';

const validTool = {
  name: 'get_order',
  description: 'Use when the customer asks about one order.',
  input: z.object({}),
  output: z.object({}),
  effect: 'read',
  run: () => ({}),
};

const lintTools = (...changes) =>
  lintAgents([{ name: 'shop', tools: changes.map((change) => ({ ...validTool, ...change })) }]);
const getRules = (...changes) => lintTools(...changes).map((finding) => finding.rule);
const getFieldFindings = (shape) =>
  lintTools({ input: z.object(shape) }).map((finding) => `${finding.field} ${finding.rule}`);

test('a finding names the agent, tool, field and remedy', () => {
  expect(lintTools({ input: z.object({ limit: z.int().min(1).describe('How many.') }) })).toEqual([
    {
      agent: 'shop',
      tool: 'get_order',
      field: 'limit',
      rule: 'unbounded-number',
      message: expect.any(String),
      remedy: 'Add `.max()`.',
    },
  ]);
});

test.each([
  [{}, []],
  [{ description: undefined }, ['missing-description']],
  [{ description: '  ' }, ['missing-description']],
  [{ description: 'Gets an order.' }, ['no-usage-guidance']],
  [{ description: 'Returns an order. Call this to learn its status.' }, []],
  [{ description: 'Reads an order, before any refund.' }, []],
  [{ description: 'Für Fragen zu einer Bestellung.' }, []],
  [{ output: undefined }, ['missing-output']],
  [{ effect: undefined }, ['ungated-write']],
  [{ effect: 'write' }, ['ungated-write']],
  [{ effect: 'write', approval: true }, []],
  [{ effect: 'write', approval: false }, []],
  [{ effect: 'write', plan: {} }, []],
  [{ effect: 'idempotent' }, []],
  [{ input: z.object({ when: z.date() }) }, []],
])('a tool with %j gives %j', (change, rules) => {
  expect(getRules(change)).toEqual(rules);
});

test('finds fields inside arrays, unions and recursive types, once each', () => {
  const folder = z.object({
    title: z.string(),
    get folders() {
      return z.array(folder);
    },
  });
  expect(
    getFieldFindings({
      lines: z.array(z.object({ quantity: z.number().describe('Units.').nullable() })),
      payment: z.discriminatedUnion('type', [
        z.object({ type: z.literal('card'), last4: z.string() }),
        z.object({ type: z.literal('cash') }),
      ]),
      folder,
    }),
  ).toEqual([
    'lines[].quantity unbounded-number',
    'payment.last4 undescribed-field',
    'folder.title undescribed-field',
  ]);
});

test.each([
  ['amount', z.number(), 'In euros.', ['unbounded-number']],
  ['amount', z.number().positive().max(500), 'In euros.', []],
  ['orderId', z.int(), 'The order.', []],
  ['size', z.literal([10, 20]), 'Page size.', []],
  ['orderStatus', z.string(), 'Filter.', ['enum-like-string']],
  ['speed', z.string().optional(), 'One of: standard, express.', ['enum-like-string']],
  ['sort', z.string(), "'asc' or 'desc'", ['enum-like-string']],
  ['status', z.enum(['open', 'paid']), 'One of: open, paid.', []],
  ['category', z.string(), 'Any label, such as "tools" or "paint".', []],
  ['contentType', z.string(), 'The MIME type.', []],
  ['sku', z.string(), 'One of the products, or a bundle.', []],
])('field %s (case %#)', (name, schema, description, rules) => {
  expect(getFieldFindings({ [name]: schema.describe(description) })).toEqual(
    rules.map((rule) => `${name} ${rule}`),
  );
});

test.each([
  [{ name: 'fetchOrderDetails', description: 'Use when an order is wanted.' }, ['overlapping-tools']],
  [{ name: 'order_status' }, ['overlapping-tools']],
  [{ name: 'fetch_order', description: 'Use when get_order finds nothing: reads the archive.' }, []],
  [{ name: 'get_invoice', description: 'Use when the customer asks about one invoice.' }, []],
])('beside get_order, %j gives %j', (other, rules) => {
  expect(getRules({}, other)).toEqual(rules);
});

test('reports that context-dependent tools were not checked', () => {
  expect(lintAgents([{ name: 'shop', tools: () => [] }])).toMatchObject([
    { agent: 'shop', rule: 'unlisted-tools' },
  ]);
});
