import { defineAgent, definePlannedTool, ModelError, ToolError } from 'perdure';
import { runTool, scriptedModel, startTestEnvironment } from 'perdure/testing';
import { z } from 'zod';
import { address, afterTest, call, startMockProvider, tool } from '../support/harness';

const createFailingRun = (error) => () => Promise.reject(error);

describe('runTool', () => {
  test('parses the input once, passes the context on, and applies the output schema', async () => {
    const double = tool(
      'double',
      ({ n }, { context, idempotencyKey }) => ({ n, idempotencyKey, ...context }),
      {
        input: z.object({ n: z.number().transform((n) => 2 * n) }),
        output: z.object({ n: z.number(), tenant: z.string(), idempotencyKey: z.string() }),
      },
    );
    const options = { context: { tenant: 'acme', user: 'dropped' }, idempotencyKey: 'key' };
    expect(await runTool(double, { n: 2 }, options)).toEqual({
      success: true,
      data: { n: 4, tenant: 'acme', idempotencyKey: 'key' },
    });
  });

  test.each([
    ['invalid_arguments', () => 1, { input: z.object({ n: z.number() }) }],
    ['invalid_output', () => 1, { output: z.string() }],
    ['sold_out', createFailingRun(new ToolError('sold_out', 'None left.')), { effect: 'write' }],
    ['tool_failed', createFailingRun(new Error('Broken.')), {}],
    ['timeout', () => new Promise(() => {}), { timeout: 5 }],
    ['outcome_unknown', createFailingRun(new Error('Broken.')), { effect: undefined }],
    ['outcome_unknown', createFailingRun(new Error('Broken.')), { effect: 'idempotent' }],
  ])('reports %s as a conversation would', async (type, run, options) => {
    expect((await runTool(tool('tool', run, options), {})).error.error_type).toBe(type);
  });

  test('commits a plan', async () => {
    const [, commit] = definePlannedTool({
      plan: { name: 'plan', description: '', input: z.object({}), run: () => ({ to: 'a' }) },
      commit: { name: 'send', description: '', run: ({ to }) => `Sent to ${to}` },
    });
    expect((await runTool(commit, { plan_id: 'any' }, { plan: { to: 'b' } })).data).toBe('Sent to b');
  });
});

describe('startTestEnvironment', () => {
  async function clientFor(model, ...agents) {
    const vendor = await startMockProvider([]);
    const { client, stop } = await startTestEnvironment({
      address,
      model,
      agents: agents.map((agent) =>
        defineAgent({ model: vendor.anthropic(), fallback: [vendor.openai()], ...agent }),
      ),
    });
    afterTest(stop);
    return client;
  }

  test('runs real tools on a script, records the requests, and reports an exhausted script', async () => {
    const model = scriptedModel([{ calls: [call('look')], usage: { outputTokens: 7 } }, 'Seen.']);
    const client = await clientFor(model, { name: 'agent', tools: [tool('look', () => 'a cat')] });
    expect(await client.run('agent', 'Look')).toMatchObject({ text: 'Seen.', usage: { outputTokens: 7 } });
    expect(model.requests.map(({ messages }) => messages.length)).toEqual([1, 3]);
    expect(model.requests[1].messages[2].result.data).toBe('a cat');
    expect((await client.run('agent', 'Again')).error.message).toMatch(/no reply number 3/);
  });

  test('gives each agent its own model, and never falls back to a vendor', async () => {
    const scripts = {
      object: [{ output: { n: 1 } }],
      list: [{ output: { value: [1] } }],
      down: createFailingRun(new ModelError('rate_limited', 'Slow down.')),
    };
    const client = await clientFor(
      ({ name }) => scriptedModel(scripts[name]),
      { name: 'object', output: z.object({ n: z.number() }) },
      { name: 'list', output: z.array(z.number()) },
      { name: 'down' },
    );
    expect(await client.extract('object', 'Go')).toEqual({ n: 1 });
    expect(await client.extract('list', 'Go')).toEqual([1]);
    expect((await client.run('down', 'Go')).error.code).toBe('rate_limited');
  });

  test('rejects an agent that a worker would reject', async () => {
    const starting = clientFor(scriptedModel([]), { name: 'agent', tools: [tool('not a name', () => 1)] });
    await expect(starting).rejects.toMatchObject({ code: 'invalid_agent' });
  });

  test('requires a model', async () => {
    await expect(clientFor(undefined, { name: 'agent' })).rejects.toThrow(/needs a model.*scriptedModel/);
  });
});
