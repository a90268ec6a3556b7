import { anthropic, defineAgent, defineSubagent } from 'perdure';
import { startWorker } from 'perdure/worker';
import { countTotalTokens } from '../../src/core/usage';
import {
  address,
  call,
  callThenReport,
  delay,
  getErrorTypes,
  waitForApprovals,
  getToolResults,
  fetchRuns,
  setUp,
  tool,
  waitUntil,
} from '../support/harness';
import { setUpProcesses } from '../support/worker-processes';

const lookTool = tool('look', () => 1);
/** Writes 1,000 tokens a step, or as many as its cap allows. */
const spendTokens = (seen) => {
  const output = Math.min(1_000, seen.body.max_tokens ?? seen.body.max_output_tokens);
  return output < 1_000
    ? { text: 'Cut', stop: 'length', usage: { output } }
    : { calls: [call('look', { n: seen.step })], usage: { output } };
};

test.each(['anthropic', 'openai'])(
  'a token limit lowers the output cap on %s, and is never passed',
  async (api) => {
    const { client, provider } = await setUp(spendTokens, {
      api,
      tools: [lookTool],
      budget: { turn: { tokens: 9_000 } },
    });
    const result = await client.run('agent', 'Go');
    expect(result).toMatchObject({ status: 'budget_exceeded', error: { code: 'budget_tokens' } });
    expect(countTotalTokens(result.usage)).toBeLessThanOrEqual(9_000);
    expect(countTotalTokens(result.usage)).toBeGreaterThan(6_000);
    const caps = provider.requests.map(({ body }) => body.max_tokens ?? body.max_output_tokens);
    expect(caps[0]).toBeLessThan(9_000);
    expect(caps).toEqual([...caps].sort((a, b) => b - a));
  },
);

test('a token limit holds when the vendor counts framing that the request does not show', async () => {
  // In recorded traffic, Anthropic counts up to 316 tokens more than a third of the request's bytes.
  const writesToItsCap = ({ raw, body }) => ({
    text: 'Cut',
    stop: 'length',
    usage: { input: Math.ceil(raw.length / 3) + 316, output: body.max_tokens },
  });
  const { client } = await setUp(writesToItsCap, { tools: [lookTool], budget: { turn: { tokens: 3_000 } } });
  const { usage, error } = await client.run('agent', 'Go');
  expect(error.code).toBe('budget_tokens');
  expect(countTotalTokens(usage)).toBeLessThanOrEqual(3_000);
  expect(countTotalTokens(usage)).toBeGreaterThan(2_500);
});

test.each([
  ['its own price', { modelOptions: { price: { input: 3, output: 15 } } }],
  ['the list price', { modelId: 'claude-sonnet-4-6' }],
])('a money limit holds by %s', async (_, options) => {
  const { client } = await setUp(spendTokens, {
    ...options,
    tools: [lookTool],
    budget: { turn: { cost: 0.05 } },
  });
  const { usage, error } = await client.run('agent', 'Go');
  expect(error.code).toBe('budget_cost');
  expect(usage.cost).toBeCloseTo((3 * usage.inputTokens + 15 * usage.outputTokens) / 1e6, 8);
  expect(usage.cost).toBeLessThanOrEqual(0.05);
  expect(usage.cost).toBeGreaterThan(0.03);
});

test('an unknown price and a misspelt limit stop the worker', async () => {
  const [unpriced, priced] = ['claude-unlisted', 'claude-sonnet-4-6'].map((id) =>
    anthropic(id, { apiKey: 'key' }),
  );
  const budget = { turn: { cost: 1 } };
  const start = (...agents) =>
    startWorker({ address, agents: agents.map((agent, n) => defineAgent({ name: `a${n}`, ...agent })) });
  await expect(start({ model: priced, fallback: [unpriced], budget })).rejects.toThrow(
    /price of anthropic\/claude-unlisted/,
  );
  await expect(
    start(
      { model: priced, budget, tools: [defineSubagent({ agent: 'a1', description: '' })] },
      { model: unpriced },
    ),
  ).rejects.toThrow(/price of/);
  await expect(start({ model: priced, budget: { turn: { token: 5 } } })).rejects.toThrow(
    /Unknown key "token"/,
  );
});

test("a conversation's tool calls are counted across turns, and what does not fit is answered as not started", async () => {
  const { chat } = await setUp(callThenReport(call('look'), call('look')), {
    tools: [lookTool],
    budget: { conversation: { toolCalls: 3 } },
  });
  expect(await (await chat.send('one')).result()).toMatchObject({ status: 'completed', toolCalls: 2 });
  expect(await (await chat.send('two')).result()).toMatchObject({ status: 'budget_exceeded', toolCalls: 1 });
  expect(getErrorTypes(getToolResults(await chat.transcript()))).toEqual(['ok', 'ok', 'ok', 'not_started']);
});

test('a time limit ends a model call, and does not count the wait for an approval', async () => {
  const { chat, provider } = await setUp([{ calls: [call('gated')] }, { text: 'Slow', fault: 'stall' }], {
    tools: [tool('gated', () => 1, { approval: true })],
    budget: { turn: { time: '3s' } },
  });
  const turn = await chat.send('Go');
  const [pending] = await waitForApprovals(chat);
  await delay(3_000);
  await chat.decide(pending.id, { approved: true, by: 'ops' });
  expect((await turn.result()).error.code).toBe('budget_time');
  await provider.requests[1].closed;
});

test('a budget holds across a killed worker and rollovers', async () => {
  let stalled = false;
  const script = (seen) =>
    seen.step === 3 && !stalled ? ((stalled = true), { fault: 'stall' }) : spendTokens(seen);
  const { client, id, spawnWorker } = await setUpProcesses(script, {
    agent: { budget: { turn: { tokens: 12_000 } }, maxIterations: 50 },
    rolloverEvents: 20,
  });
  const workerToKill = await spawnWorker();
  const turn = await client.start('agent', 'Go', { id });
  await waitUntil(() => stalled);
  await Promise.all([workerToKill.kill(), spawnWorker()]);
  const result = await turn.result();
  expect(result.status).toBe('budget_exceeded');
  expect(result.usage.outputTokens).toBeGreaterThanOrEqual(result.iterations * 1_000);
  expect(countTotalTokens(result.usage)).toBeLessThanOrEqual(12_000);
  expect((await fetchRuns(client, id)).length).toBeGreaterThan(2);
});
