import { z } from 'zod';
import { call, callThenReport, getErrorTypes, setUp, tool } from '../support/harness';

const echo = tool('echo', (input) => input);

describe('toolChoice', () => {
  const script = (seen) =>
    seen.results.length === 0 ? { thinking: 'Hm.', calls: [call('echo')] } : { text: 'Done' };

  test.each([
    ['required', { type: 'any' }],
    ['echo', { type: 'tool', name: 'echo' }],
  ])('%s forces only the first step', async (toolChoice, sent) => {
    const { client, provider } = await setUp(script, {
      tools: [echo],
      toolChoice,
      modelId: 'claude-haiku-5-5',
    });
    expect((await client.run('agent', 'Go')).text).toBe('Done');
    expect(provider.requests.map(({ body }) => body.tool_choice?.type ?? 'auto')).toEqual([
      sent.type,
      'auto',
    ]);
    expect(provider.requests[0].body.tool_choice).toMatchObject(sent);
  });

  test('a model that rejects forcing is instructed, checked, and keeps its thinking', async () => {
    const replies = [{ text: 'No tool' }, { thinking: 'Hm.', calls: [call('echo')] }, { text: 'Done' }];
    const { client, provider } = await setUp(replies, {
      tools: [echo],
      toolChoice: 'echo',
      modelId: 'claude-sonnet-5-6',
    });
    expect(await client.run('agent', 'Go')).toMatchObject({ text: 'Done', iterations: 2 });
    expect(provider.requests[0].raw).toContain('must call the echo tool');
    expect(provider.requests[2].raw).toContain('"thinking"');
  });

  test('none runs no tool, even if the model calls one', async () => {
    const run = jest.fn();
    const { client } = await setUp(callThenReport(call('work')), {
      api: 'compatible',
      tools: [tool('work', run)],
      toolChoice: 'none',
    });
    expect(getErrorTypes(JSON.parse((await client.run('agent', 'Go')).text))).toEqual(['not_started']);
    expect(run).not.toHaveBeenCalled();
  });
});

describe('structured output', () => {
  const output = z.object({ total: z.number().min(0), note: z.string().optional() });

  test.each(['anthropic', 'openai', 'compatible'])('is validated and repaired on %s', async (api) => {
    const { client, provider } = await setUp(
      [{ text: '{"total":-1}' }, { text: '{"total":5,"note":null}' }],
      { api, output },
    );
    expect(await client.run('agent', 'Go')).toMatchObject({
      status: 'completed',
      output: { total: 5 },
      iterations: 2,
    });
    expect(provider.requests[1].userTexts.at(-1)).toContain('total');
  });

  test('repair is bounded', async () => {
    const { client } = await setUp(() => ({ text: 'Not JSON' }), { output });
    expect(await client.run('agent', 'Go')).toMatchObject({
      status: 'failed',
      iterations: 3,
      error: { code: 'invalid_output' },
    });
    await expect(client.extract('agent', 'Go')).rejects.toMatchObject({ code: 'turn_failed' });
  });

  test('extract returns the value, of any shape, and runs no tool', async () => {
    const run = jest.fn();
    const { client } = await setUp([{ calls: [call('work')] }, { text: '{"value":["a"]}' }], {
      output: z.array(z.string()),
      tools: [tool('work', run)],
    });
    expect(await client.extract('agent', 'Text')).toEqual(['a']);
    expect(run).not.toHaveBeenCalled();
  });
});
