const { anthropic, defineAgent, defineTool } = require('perdure');
const { runTool, scriptedModel, startTestEnvironment } = require('perdure/testing');
const { z } = require('zod');

const lookTool = defineTool({
  name: 'look',
  description: 'Use to look.',
  input: z.object({}),
  run: () => 'a cat',
});
const agents = [defineAgent({ name: 'agent', model: anthropic('claude-sonnet-5-6'), tools: [lookTool] })];
const model = scriptedModel([{ calls: [{ name: 'look' }] }, 'A cat.']);
let environment;

beforeAll(async () => {
  environment = await startTestEnvironment({ agents, model });
}, 60_000);
afterAll(() => environment?.stop(), 60_000);

test('the tool', async () => {
  expect(await runTool(lookTool, {})).toEqual({ success: true, data: 'a cat' });
});

test('the agent', async () => {
  expect(await environment.client.run('agent', 'Look')).toMatchObject({ text: 'A cat.', toolCalls: 1 });
}, 60_000);
