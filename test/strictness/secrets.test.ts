import Anthropic from '@anthropic-ai/sdk';
import { inspect } from 'node:util';
import { anthropic, defineAgent, ToolError } from 'perdure';
import { runTool } from 'perdure/testing';
import { write } from '../effects/support';
import {
  afterTest,
  call,
  callThenReport,
  createTaskQueue,
  fetchHistoryText,
  startMockProvider,
  tool,
  waitForApprovals,
} from '../support/harness';

const throwError = (message) => {
  throw new ToolError('failed', message);
};
const getStoredMessage = async (message) =>
  (
    await runTool(
      tool('look', () => throwError(message)),
      {},
    )
  ).error.message;

function setVariable(name, value) {
  const previous = process.env[name];
  process.env[name] = value;
  afterTest(() => (previous === undefined ? delete process.env[name] : (process.env[name] = previous)));
}

test.each([
  'Not in the Basic subscription',
  'No issue with key: PROJ-1234',
  'Bearer authentication failed',
  'The Basic plan-2027-annual has ended',
  'Duplicate key: customer_email',
  'idempotency_key=refund-20270107 was used',
  '{"issueKey":"PROJ-1234","key":"order-123456"}',
  'Unexpected token: semicolon',
  'password: required, token: expired, signature: mismatch',
  'No page at https://shop.example:8443?user=ann@shop.example',
  'No issue in PAYMENTS',
])('"%s" is not redacted', async (message) => {
  setVariable('JIRA_PROJECT_KEY', 'PAYMENTS');
  expect(await getStoredMessage(message)).toBe(message);
});

test.each([
  ['Sent Basic %', 'dXNlcjpwYXNzd29yZA=='],
  ['Authorization: Basic %', 'abcdefghijklmnop'],
  ['Sent Bearer %', 'abcdefghijklmnop'],
  ['Invalid API key: %', 'abcdef'],
  ['{"apiKey":"%"}', 'abcdef'],
  ['STRIPE_KEY=%', 'abcdef'],
  ['GET /maps?key=%&q=1', 'abcdef'],
  ['Invalid key: %', '9f8e7d6c5b4a39281706'],
  ['password: %', 'hunter'],
  ['access_token=%', 'abc123'],
  ['postgres://%@db', 'ann:1234'],
])('the credential in "%s" is redacted', async (template, secret) => {
  expect(await getStoredMessage(template.replace('%', secret))).toBe(template.replace('%', '[redacted]'));
});

const KEY = 'planted-4711-model';
test.each([
  ['an option', (baseURL) => anthropic('claude-sonnet-5-6', { baseURL, apiKey: KEY })],
  [
    'the environment',
    (baseURL) => (setVariable('ANTHROPIC_API_KEY', KEY), anthropic('claude-sonnet-5-6', { baseURL })),
  ],
  [
    "a user's client, for each context",
    (baseURL) => () => anthropic('claude-sonnet-5-6', { client: new Anthropic({ baseURL, apiKey: KEY }) }),
  ],
])("a model's key from %s stays out of history", async (_, createModel) => {
  const tools = [
    tool('object', () => ({ [KEY]: [`Uses ${KEY}`] })),
    tool('text', () => `12345${KEY}`, { maxResultChars: 20 }),
    tool('error', () => throwError(`Rejected ${KEY}`)),
    write('lost', () => Promise.reject(new Error(KEY)), {
      reconcile: () => ({ status: 'applied', data: KEY }),
    }),
    write('gated', () => 'done', { approval: { preview: () => `With ${KEY}` } }),
  ];
  const provider = await startMockProvider(callThenReport(...tools.map(({ name }) => call(name))), {
    apiKey: KEY,
  });
  const model = createModel(provider.url);
  const { client, work, taskQueue: id } = await createTaskQueue();
  await work([defineAgent({ name: 'agent', model, tools })]);
  const chat = client.conversation('agent', id);
  const turn = await chat.send('Go');
  const [approval] = await waitForApprovals(chat);
  await chat.decide(approval.id, { approved: true, by: 'ops' });
  const results = JSON.parse((await turn.result()).text);
  expect([approval.preview, ...results.map(({ data, error }) => data ?? error.message)]).toEqual([
    'With [redacted]',
    { '[redacted]': ['Uses [redacted]'] },
    '12345[redacted]',
    'Rejected [redacted]',
    '[redacted]',
    'done',
  ]);
  expect(await fetchHistoryText(client, id)).not.toContain('planted');
  expect(inspect(model, { depth: null, getters: true, showHidden: true })).not.toContain('planted');
});
