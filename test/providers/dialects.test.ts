import { openaiCompatible } from 'perdure';
import { z } from 'zod';
import type { Message } from '../../src/core/messages';
import { resolveDialect } from '../../src/providers/vendor-dialects';
import { ADAPTERS, ask, getFailure, serve, startMockProvider, toJsonSchema, useEnv } from './helpers';

const createHistory = (args = '{"id":"A"}'): Message[] => [
  { role: 'user', text: 'Where is A?' },
  { role: 'assistant', content: [{ type: 'tool-call', id: 'call_1_0', name: 'get_order', arguments: args }] },
  { role: 'tool', callId: 'call_1_0', name: 'get_order', result: { success: true, data: 'Shipped' } },
  { role: 'user', text: 'Continue' },
];
const messages = createHistory();
const reply = () => ({ text: 'Done' });

describe('dialect selection', () => {
  test.each([
    ['https://api.deepseek.com/v1', 'alias', { reasoningContent: 'required', responseFormat: 'never' }],
    ['https://openrouter.ai/api/v1', 'google/gemini-3-pro', { requiresThoughtSignature: true }],
    ['https://api.groq.com/openai/v1', 'moonshotai/kimi-k2', { reasoningContent: 'rejected' }],
    ['http://localhost:8000/v1', 'mistralai/Devstral-Small', { callIds: 'nine-alphanumerics' }],
    ['https://api.deepseek.com.example.com', 'alias', { reasoningContent: 'optional' }],
    ['https://api.openai.com/v1', 'gpt-6-luna', { responseFormat: 'always', acceptsCacheKey: true }],
  ])('%s with %s', (baseURL, modelId, expected) => {
    expect(resolveDialect({ baseURL, modelId, option: undefined })).toMatchObject(expected);
  });

  test.each([
    ['deepseek', 'deepseek-v4-pro'],
    ['kimi', 'kimi-k2.6'],
    ['mistral', 'mistral-large-latest'],
    ['gemini', 'gemini-3-pro'],
  ])('%s accepts a transcript without native data at once', async (vendor, modelId) => {
    const provider = await startMockProvider(reply, { vendor });
    await ask(provider.compatible({}, modelId), { messages });
    await ask(provider.compatible({ dialect: vendor }, 'alias'), { messages });
    expect(provider.refusals).toEqual([]);
  });

  test.each(['deepseek', 'kimi', 'gemini'])(
    '%s behind a proxy rejects only the first request',
    async (vendor) => {
      const provider = await startMockProvider(reply, { vendor });
      await ask(provider.compatible({}, 'alias'), { messages });
      await ask(provider.compatible({}, 'alias'), { messages });
      expect([provider.refusals.length, provider.requests.length]).toEqual([1, 2]);
    },
  );

  test('a rejection corrects a rule that the model id implied', async () => {
    const provider = await startMockProvider(reply, { vendor: 'groq' });
    expect((await ask(provider.compatible({}, 'kimi-k2'), { messages })).text).toBe('Done');
  });

  test("no placeholder replaces a signature in OpenRouter's reasoning_details", async () => {
    const provider = await startMockProvider(reply);
    const native = { reasoning_details: [{ type: 'reasoning.encrypted', data: 'signature' }] };
    const history = createHistory();
    history[1].content.unshift({ type: 'reasoning', native });
    await ask(provider.compatible({}, 'google/gemini-3-pro'), { messages: history });
    expect(provider.requests[0].body.messages[2]).toMatchObject(native);
    expect(provider.requests[0].raw).not.toContain('extra_content');
  });

  test('an explicit rule is never changed', async () => {
    const provider = await startMockProvider(reply, { vendor: 'kimi' });
    const model = provider.compatible({ dialect: { reasoningContent: 'optional' } });
    expect((await getFailure(model, { messages })).message).toContain('reasoning_content is missing');
    expect(provider.refusals).toHaveLength(1);
  });

  test('a rejection that no rule corrects is reported, and changes no later request', async () => {
    const error = { status: 400, message: 'Corrupted thought signature' };
    const provider = await startMockProvider([{ error }, { error }, reply()]);
    expect((await getFailure(provider.compatible(), { messages })).message).toContain(error.message);
    await ask(provider.compatible(), { messages });
    expect(provider.requests[2].raw).toBe(provider.requests[0].raw);
  });

  test.each(['mistrall', { callIds: 9 }, { callID: 'any' }])('the dialect %j is rejected', (dialect) => {
    const model = openaiCompatible('alias', { baseURL: 'http://127.0.0.1:1', dialect });
    expect(model.problems({ tools: [] })).toMatchObject([{ message: expect.stringContaining('dialect') }]);
  });
});

describe('output with tools on a compatible server', () => {
  const output = toJsonSchema(z.object({ status: z.string() }));

  test('the schema is an instruction while tools are offered, and is otherwise enforced', async () => {
    const provider = await startMockProvider(reply, { vendor: 'vllm' });
    for (const changes of [{}, { toolChoice: 'none' }, { tools: [] }])
      await ask(provider.compatible(), { output, ...changes });
    expect(provider.requests.map(({ body }) => 'response_format' in body)).toEqual([false, true, true]);
    expect(provider.requests[0].system).toContain('"required":["status"]');
  });

  test('a server without response_format gets the instruction', async () => {
    const provider = await startMockProvider(reply, { vendor: 'deepseek' });
    await ask(provider.compatible(), { output, tools: [] });
    expect(provider.requests[0].system).toContain('"required":["status"]');
  });
});

test.each(ADAPTERS)('%s sends large integers in earlier arguments unchanged', async (adapter) => {
  const provider = await startMockProvider(reply);
  await ask(provider[adapter](), {
    messages: createHistory('{"ids":[ -9471000000000003,1820447719305561123]}'),
  });
  expect(provider.requests[0].raw).toContain('-9471000000000003,1820447719305561123]');
});

describe('a proxy variable', () => {
  const proxy = { HTTPS_PROXY: 'http://user:secret@127.0.0.1:1', NODE_USE_ENV_PROXY: '', NODE_OPTIONS: '' };
  const getConnectionError = async (adapter) => {
    const provider = await startMockProvider([]);
    return getFailure(provider[adapter]({ baseURL: await serve((request) => request.socket.destroy()) }));
  };

  test.each(ADAPTERS)('adds its remedy to a connection failure of %s', async (adapter) => {
    useEnv(proxy);
    const error = await getConnectionError(adapter);
    expect(error).toMatchObject({ code: 'provider_unavailable', retryable: true });
    expect(error.message).toMatch(/HTTPS_PROXY is set.*NODE_USE_ENV_PROXY=1/);
    expect(error.message).not.toContain('secret');
  });

  test('adds nothing if Node uses it, or if the server responded', async () => {
    useEnv(proxy);
    const provider = await startMockProvider([{ error: { status: 503 } }]);
    expect((await getFailure(provider.openai())).message).not.toContain('PROXY');
    process.env.NODE_USE_ENV_PROXY = '1';
    expect((await getConnectionError('openai')).message).not.toContain('PROXY');
  });
});
