// The agents under test. Their tools have their effects in backend.ts.
const { setTimeout: delay } = require('node:timers/promises');
const perdure = require('perdure');
const { mcpServer } = require('perdure/mcp');
const { z } = require('zod');
const { postJson } = require('../support/post-json');
const limits = require('./limits.json');

const { defineAgent, definePlannedTool, defineSubagent, defineTool, defineWorkflowTool, ToolError } = perdure;
const {
  CHAOS_BACKEND: backendUrl,
  CHAOS_CARRIER: carrierUrl,
  CHAOS_MCP: mcpUrl,
  CHAOS_PROVIDER: providerUrl,
  CHAOS_SABOTAGE: sabotage,
} = process.env;

const retry = { initialInterval: 50, maximumInterval: 500 };
/** `op` identifies an action, which must have its effect at most once. */
const input = z.object({ op: z.string(), ms: z.number(), failures: z.array(z.string()).optional() });

/**
 * Ignores the abort signal, and waits before and after the effect, so that a fault can occur on either side.
 */
const createEffect =
  (tool) =>
  async ({ op, ms, failures }, { idempotencyKey: key, conversationId }) => {
    await delay(ms / 2);
    const status = await postJson(`${backendUrl}/effects`, { tool, op, key, conversationId, failures });
    if (status === 'refuse' || status === 'fenced') throw new ToolError('declined', 'Not this one.');
    if (status === 'busy') throw new ToolError('busy', 'Try again.', { retry: true });
    if (status !== 'applied') throw new Error('The connection broke after the request.');
    await delay(ms / 2);
    return key;
  };

// Sabotage reports `not_applied` without asking the backend.
const reconcile = (_input, { idempotencyKey: key }) =>
  sabotage ? { status: 'not_applied' } : postJson(`${backendUrl}/reconcile`, { key });

const tool = (name, options) =>
  defineTool({ name, description: `Use to ${name}.`, input, retry, run: createEffect(name), ...options });

const tools = [
  tool('look', { effect: 'read', run: ({ op, ms }) => delay(ms, op) }),
  tool('peek', { effect: 'read', quick: true, run: ({ op }) => op }),
  tool('sync', { effect: 'idempotent' }),
  // Sabotage has Temporal retry a payment, as a runtime without the at-most-once rule would.
  tool('pay', { effect: sabotage ? 'idempotent' : 'write' }),
  // Sabotage turns off the guard against a second success.
  tool('print', { concurrency: 1, repeatable: Boolean(sabotage) }),
  // The slowest calls of these two exceed `timeout`, and have their effect afterwards.
  tool('post', { timeout: '500ms' }),
  tool('charge', { timeout: '500ms', reconcile }),
  tool('upsert', { effect: 'idempotent', reconcile }),
  ...(mcpUrl ? [mcpServer({ name: 'shop', url: mcpUrl, trustHints: true, retry })] : []),
  tool('refund', { approval: true }),
  tool('wire', { approval: { timeout: '1500ms' } }),
  tool('ship', { approval: { background: true } }),
  ...definePlannedTool({
    plan: { name: 'plan_move', description: 'Use to plan a move.', input, run: (move) => move },
    commit: { name: 'move', description: 'Use to move.', retry, run: createEffect('move') },
  }),
];
const dump = tool('dump', {
  effect: 'read',
  maxResultChars: 70_000,
  run: ({ op }) => op.padEnd(60_000, '.'),
});

const createBooking =
  (tool, deferOptions) =>
  async ({ op, ms, failures }, { idempotencyKey: key, callbackToken: token, defer }) => {
    await delay(ms / 2);
    const { status, timeout } = await postJson(`${carrierUrl}/bookings`, { tool, op, key, failures, token });
    if (status === 'fenced') throw new ToolError('declined', 'Not this one.');
    if (status === 'busy') throw new ToolError('busy', 'Try again.', { retry: true });
    if (status !== 'accepted') throw new Error('The connection broke after the request.');
    await delay(ms / 2);
    return defer({ timeout, ...deferOptions });
  };

const waitingTools = [
  tool('book', { run: createBooking('book') }),
  tool('dispatch', { run: createBooking('dispatch', { background: true }) }),
  defineTool({ name: 'sign', description: 'Use to sign.', input, executor: 'client', timeout: '10s' }),
  defineWorkflowTool({
    name: 'fulfil',
    description: 'Use to fulfil.',
    input,
    workflowType: 'fulfilOrder',
    taskQueue: 'orders',
  }),
];

function createModelSelector(options) {
  const shared = { apiKey: 'mock-key', idleTimeout: '3s', price: { input: 3, output: 15 } };
  const v1 = { ...shared, ...options, baseURL: `${providerUrl}/v1` };
  const models = {
    anthropic: perdure.anthropic('claude-sonnet-5-6', { ...v1, baseURL: providerUrl }),
    responses: perdure.openai('gpt-6.2-sol', v1),
    chat: perdure.openaiCompatible('qwen3', v1),
  };
  return ({ api = 'anthropic' }) => models[api];
}

const model = createModelSelector({});
/** Returns the agent, and a copy named `quick_<name>` with `quick: true`. */
function defineAgentPair(name, options) {
  const shared = { instructions: 'Do as asked.', model, tools, ...limits[name], ...options };
  return [defineAgent({ ...shared, name }), defineAgent({ ...shared, name: `quick_${name}`, quick: true })];
}

module.exports = [
  ...defineAgentPair('clerk'),
  ...defineAgentPair('helper'),
  ...defineAgentPair('thrifty'),
  ...defineAgentPair('backed', {
    model: createModelSelector({ headers: { 'x-unreliable': 'yes' } }),
    fallback: ({ api }) => [model({ api: api === 'anthropic' ? 'responses' : 'anthropic' })],
  }),
  ...defineAgentPair('lead', {
    tools: [...tools, defineSubagent({ agent: 'helper', description: 'Use to delegate.' })],
  }),
  ...defineAgentPair('dispatcher', { tools: [...tools, ...waitingTools] }),
  ...defineAgentPair('reader', { model: createModelSelector({ contextWindow: 80_000 }), tools: [dump] }),
];
