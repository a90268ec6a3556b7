import { Readable } from 'node:stream';
import { anthropic, defineAgent, definePlannedTool, defineSubagent, openai, openaiCompatible } from 'perdure';
import { apiKeys, createGateway, jwt } from 'perdure/gateway';
import { mcpServer } from 'perdure/mcp';
import { runTool, scriptedModel, startTestEnvironment } from 'perdure/testing';
import { startEmbeddedServer, startWorker } from 'perdure/worker';
import { z } from 'zod';
import { write } from '../effects/support';
import { address, afterTest, createTaskQueue, tool } from '../support/harness';

const run = () => 'done';
const createAgent = (options) => defineAgent({ name: 'agent', model: scriptedModel(() => 'Hi'), ...options });
const withTool = (options) => ({ tools: [write('pay', run, options)] });
const withPlannedTool = ({ plan, commit, ...options }) => ({
  tools: definePlannedTool({
    plan: { name: 'plan', description: 'Plans.', input: z.object({}), run, ...plan },
    commit: { name: 'commit', description: 'Commits.', run, ...commit },
    ...options,
  }),
});
const connection = { apiKey: 'test-key', baseURL: 'http://127.0.0.1:1' };
const withModel = (create, options) => ({ model: create('model', { ...connection, ...options }) });
const suggests = (key, nearest) => new RegExp(`"${key}"\\. Did you mean "${nearest}"`);
const stopAfterTest = (resource) => afterTest(() => resource.stop());
const start = (options) =>
  startWorker({ address, taskQueue: 'options', agents: [createAgent()], ...options }).then(stopAfterTest);

test.each([
  [suggests('aproval', 'approval'), withTool({ aproval: true })],
  [suggests('needsApproval', 'approval'), withTool({ needsApproval: true })],
  [suggests('role', 'roles'), withTool({ approval: { role: ['finance'] } })],
  [suggests('maxAttempts', 'maximumAttempts'), withTool({ retry: { maxAttempts: 1 } })],
  [/retry: .*expected object/, withTool({ retry: 5 })],
  [/approval\.when: Expected a function/, withTool({ approval: { when: false } })],
  [/repeatable: .*expected boolean/, withTool({ repeatable: 'false' })],
  [/key: An async/, withTool({ key: async () => 'key' })],
  [/output: Expected a Standard Schema/, withTool({ output: { type: 'string' } })],
  [/no outcome to reconcile/, withTool({ effect: 'read', reconcile: run })],
  [/run: A generator/, withTool({ async *run() {} })],
  [/run: A generator/, withTool({ *run() {} })],
  [/commit\.run: A generator/, withPlannedTool({ commit: { async *run() {} } })],
  [suggests('aproval', 'approval'), withPlannedTool({ commit: { aproval: true } })],
  [/Unknown key "when"/, withPlannedTool({ commit: { approval: { when: run } } })],
  [suggests('expires', 'expiresIn'), withPlannedTool({ expires: '1h' })],
  [/Unknown key "timeout"/, { tools: [defineSubagent({ agent: 'agent', description: 'Use.', timeout: 5 })] }],
  [suggests('maxIteration', 'maxIterations'), { maxIteration: 3 }],
  [/parallelToolCalls: .*expected boolean/, { parallelToolCalls: 'no' }],
  [/fallback: Expected an array/, { fallback: scriptedModel([]) }],
  [suggests('token', 'tokens'), { budget: { turn: { token: 5 } } }],
  [/turn: .*expected object/, { budget: { turn: 5 } }],
  ...['budget', 'model', 'fallback', 'tools', 'instructions'].map((option) => [
    new RegExp(`${option}: An async`),
    { [option]: async () => ({}) },
  ]),
  [suggests('baseUrl', 'baseURL'), withModel(anthropic, { baseUrl: 'http://127.0.0.1:2' })],
  [suggests('reasonning', 'reasoning'), withModel(openai, { reasonning: {} })],
  [suggests('timout', 'timeout'), withModel(openaiCompatible, { timout: 5 })],
  [suggests('maxDuration', 'maximumDuration'), withModel(openai, { retry: { maxDuration: 5 } })],
  [/cache: Invalid/, withModel(anthropic, { cache: '2h' })],
  [suggests('contextwindow', 'contextWindow'), { model: scriptedModel([], { contextwindow: 5 }) }],
])('a worker rejects an agent with %s', async (expected, options) => {
  await expect(start({ agents: [createAgent(options)] })).rejects.toThrow(expected);
});

test("a compatible server's own request fields are accepted", () => {
  const { model } = withModel(openaiCompatible, { top_k: 5, min_p: 0.1, reasoning: {} });
  expect(model.problems({ tools: [] })).toEqual([]);
});

const url = 'http://127.0.0.1:1';
const gatewayOptions = { client: { conversation: run }, agents: [], authenticate: 'none' };
test.each([
  [suggests('taskqueue', 'taskQueue'), () => start({ taskqueue: 'orders' })],
  [suggests('maxCachedWorkflow', 'maxCachedWorkflows'), () => start({ temporal: { maxCachedWorkflow: 5 } })],
  [suggests('ration', 'ratio'), () => start({ telemetry: { traces: { ration: 1 } } })],
  [suggests('datafile', 'dataFile'), () => startEmbeddedServer({ datafile: 'db' }).then(stopAfterTest)],
  [
    suggests('models', 'model'),
    () => startTestEnvironment({ address, agents: [createAgent()], models: scriptedModel([]) }),
  ],
  [suggests('contxt', 'context'), () => runTool(tool('look', run), {}, { contxt: {} })],
  [suggests('aproval', 'approval'), () => runTool(write('pay', run, { aproval: true }), {})],
  [suggests('call', 'calls'), () => scriptedModel([{ call: [] }]).generate({}, {})],
  [
    suggests('needsApproval', 'approval'),
    () => mcpServer({ name: 'shop', url, writes: { needsApproval: true } }),
  ],
  [
    suggests('role', 'roles'),
    () => mcpServer({ name: 'shop', url, tools: { pay: { approval: { role: [] } } } }),
  ],
  [suggests('origin', 'origins'), () => createGateway({ ...gatewayOptions, origin: [] })],
  [/agents: An async/, () => createGateway({ ...gatewayOptions, agents: async () => [] })],
  [suggests('right', 'rights'), () => apiKeys([{ key: 'k'.repeat(24), tenant: 't', user: 'u', right: [] }])],
  [suggests('identity', 'identify'), () => jwt({ jwksUrl: url, issuer: 'i', audience: 'a', identity: run })],
])('other options are rejected with %s', async (expected, action) => {
  await expect(Promise.try(action)).rejects.toThrow(expected);
});

test('a function of the context with a wrong result fails the turn before any model call', async () => {
  const cases = [
    [{ budget: () => Promise.resolve({ turn: { tokens: 1 } }) }, /budget function returned a promise/],
    [{ budget: () => 5 }, /the budget: .*expected object/],
    [{ fallback: () => Promise.reject(new Error('No model')) }, /fallback function returned a promise/],
    [{ tools: () => withTool({ aproval: true }).tools }, suggests('aproval', 'approval')],
  ];
  const agents = cases.map(([options], index) => createAgent({ ...options, name: `agent-${index}` }));
  const { client, work } = await createTaskQueue();
  await work(agents);
  for (const [index, [, expected]] of cases.entries()) {
    const error = await client.run(`agent-${index}`, 'Hi').then(
      (result) => result.error,
      (thrown) => thrown,
    );
    expect([error?.code, error?.message]).toEqual(['invalid_agent', expect.stringMatching(expected)]);
    expect(agents[index].model.requests).toEqual([]);
  }
});

test.each([
  ['a generator', () => (function* () {})()],
  ['an async generator', async () => (async function* () {})()],
  ['an async iterable', () => ({ async *[Symbol.asyncIterator]() {} })],
  ['a Node stream', () => Readable.from(['row'])],
  ['a web stream', () => new ReadableStream()],
])('a run that returns %s is no success', async (_, lazyRun) => {
  const message = expect.stringContaining('returned an iterator or a stream');
  expect((await runTool(tool('look', lazyRun), {})).error).toMatchObject({
    error_type: 'tool_failed',
    message,
  });
  expect((await runTool(write('pay', lazyRun), {})).error).toMatchObject({
    error_type: 'outcome_unknown',
    message,
  });
});
