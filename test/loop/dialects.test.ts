import { z } from 'zod';
import { call, setUp, tool } from '../support/harness';

describe('output with tools on a compatible server', () => {
  const output = z.object({ status: z.string() });
  /** Like Ollama and vLLM, cannot call a tool under `response_format`. */
  const createScript =
    (unconstrainedAnswer) =>
    ({ body, results }) => {
      if (body.response_format) return { text: JSON.stringify({ status: results[0]?.data ?? 'invented' }) };
      return results.length > 0 ? { text: unconstrainedAnswer } : { calls: [call('lookup')] };
    };

  test.each([
    ['{"status":"shipped"}', 2],
    ['It has shipped.', 4],
  ])('runs the tool, and gets valid output from a model that answers %j', async (answer, iterations) => {
    const tools = [tool('lookup', () => 'shipped')];
    const { client } = await setUp(createScript(answer), { api: 'compatible', output, tools });
    expect(await client.run('agent', 'Go')).toMatchObject({ output: { status: 'shipped' }, iterations });
  });

  test('does not enforce the schema on a model that has called no tool', async () => {
    const script = ({ body }) => ({ text: body.response_format ? '{"status":"invented"}' : 'Let me check.' });
    const { client } = await setUp(script, { api: 'compatible', output, tools: [tool('lookup', () => '')] });
    expect(await client.run('agent', 'Go')).toMatchObject({ error: { code: 'invalid_output' } });
  });
});

test('Mistral accepts a turn after max_iterations', async () => {
  const { chat } = await setUp([{ calls: [call('lookup')] }, { text: 'Done' }], {
    api: 'compatible',
    providerOptions: { vendor: 'mistral' },
    modelId: 'mistral-large-latest',
    maxIterations: 1,
    tools: [tool('lookup', () => '')],
  });
  expect((await (await chat.send('Go')).result()).status).toBe('max_iterations');
  expect((await (await chat.send('Continue')).result()).text).toBe('Done');
});
