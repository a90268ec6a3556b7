import { createGoogle } from '@ai-sdk/google';
import { fromAiSdkModel } from 'perdure/ai-sdk';
import { API_KEY, startMockVendor, VENDOR_NAMES } from './mock-vendors';

const inputSchema = { type: 'object', properties: { id: { type: 'string' } } };
const tools = [{ name: 'get_order', description: 'Reads an order.', inputSchema }];
const output = { type: 'object', properties: { total: { type: 'number' } }, required: ['total'] };
const userMessage = { role: 'user', text: 'Go' };
const toolStep = [
  {
    role: 'assistant',
    content: [{ type: 'tool-call', id: 'call_1', name: 'get_order', arguments: '{"id":"1"}' }],
  },
  { role: 'tool', callId: 'call_1', name: 'get_order', result: { success: true, data: 'shipped' } },
];

function generate(model, request = {}, call = {}) {
  return model.generate(
    {
      instructions: 'Help.',
      messages: [userMessage],
      tools: [],
      toolChoice: 'auto',
      parallelToolCalls: true,
      cacheKey: 'key',
      readFile: ({ name }) => btoa(`content of ${name}`),
      ...request,
    },
    { signal: new AbortController().signal, onText: () => {}, ...call },
  );
}

describe.each(VENDOR_NAMES)('%s', (vendor) => {
  test('text is streamed without the reasoning, and cached tokens are counted separately', async () => {
    const { model } = await startMockVendor(vendor, () => ({ thinking: 'Hm.', text: ['Hel', 'lo'] }));
    const onText = jest.fn();
    expect(await generate(model, {}, { onText })).toMatchObject({
      content: [{ type: 'reasoning' }, { type: 'text', text: 'Hello' }],
      stop: 'complete',
      usage: { inputTokens: 60, cacheReadTokens: 40, cacheWriteTokens: 0, outputTokens: 25 },
    });
    expect(onText.mock.calls).toEqual([['Hel'], ['lo']]);
  });

  test.each(['cut', 'drop', 'stall'])('a stream with the fault "%s" is no reply', async (fault) => {
    const reply = { calls: [{ name: 'get_order', args: {} }], fault };
    const { model } = await startMockVendor(
      vendor,
      () => reply,
      fault === 'stall' ? { idleTimeout: 500 } : {},
    );
    const onOutput = jest.fn();
    await expect(generate(model, { tools }, { onOutput })).rejects.toMatchObject({
      code: 'provider_unavailable',
      retryable: true,
    });
    if (fault === 'cut') expect(onOutput).toHaveBeenCalled();
  });

  test('an abort rejects with its reason', async () => {
    const { model } = await startMockVendor(vendor, () => ({ text: 'Hel', fault: 'stall' }));
    const [controller, reason] = [new AbortController(), new Error('Stopped')];
    const call = { signal: controller.signal, onText: () => controller.abort(reason) };
    await expect(generate(model, {}, call)).rejects.toBe(reason);
  });

  test.each([
    [
      { status: 429, headers: { 'retry-after': '7' } },
      { code: 'rate_limited', retryAfterMs: 7_000 },
    ],
    [{ status: 503 }, { code: 'provider_unavailable', retryable: true }],
    [{ status: 403 }, { code: 'authentication', retryable: false }],
    [{ status: 404 }, { code: 'model_not_found' }],
    [{ status: 400 }, { code: 'bad_request', retryable: false }],
    [{ status: 400, message: 'Input is too long for requested model.' }, { code: 'context_overflow' }],
  ])('the response %j is classified after one request', async (error, expected) => {
    const { model, requests } = await startMockVendor(vendor, () => ({ error: { message: 'No', ...error } }));
    const onOutput = jest.fn();
    await expect(generate(model, {}, { onOutput })).rejects.toMatchObject(expected);
    expect(requests).toHaveLength(1);
    expect(onOutput).not.toHaveBeenCalled();
  });

  test('a refused connection is an outage', async () => {
    const { model, close } = await startMockVendor(vendor, () => ({}));
    close();
    await expect(generate(model)).rejects.toMatchObject({
      code: 'provider_unavailable',
      message: expect.stringContaining('ECONNREFUSED'),
    });
  });

  test("the user's files and a tool's files are sent", async () => {
    const { model, requests } = await startMockVendor(vendor, () => ({ text: 'Ok' }));
    const messages = [
      { ...userMessage, files: [{ name: 'a.pdf', mediaType: 'application/pdf' }] },
      toolStep[0],
      { ...toolStep[1], files: [{ name: 'b.png', mediaType: 'image/png' }] },
    ];
    await generate(model, { tools, messages });
    expect(JSON.stringify(requests[0])).toContain(btoa('content of a.pdf'));
    expect(JSON.stringify(requests[0])).toContain(btoa('content of b.png'));
  });

  test.each([{ tools, toolChoice: 'none' }, { tools: [] }])(
    'tool results are kept with %j',
    async (request) => {
      const { model, requests } = await startMockVendor(vendor, () => ({ text: 'Ok' }));
      await generate(model, { ...request, messages: [userMessage, ...toolStep] });
      expect(JSON.stringify(requests[0])).toContain('shipped');
    },
  );
});

test.each([
  ['gemini', 'MAX_TOKENS', { stop: 'length', content: [{ type: 'text' }] }],
  ['gemini', 'SAFETY', { stop: 'refusal', content: [] }],
  ['gemini', 'MALFORMED_FUNCTION_CALL', { code: 'invalid_reply' }],
  ['bedrock', 'max_tokens', { stop: 'length', content: [{ type: 'text' }] }],
  ['bedrock', 'guardrail_intervened', { stop: 'refusal', content: [] }],
  ['bedrock', 'new_reason', { code: 'unexpected_stop' }],
])("%s's stop reason %s yields no call", async (vendor, stop, expected) => {
  const { model } = await startMockVendor(vendor, () => ({
    text: 'A',
    calls: [{ name: 'get_order', args: {} }],
    stop,
  }));
  expect(await generate(model, { tools }).catch((error) => error)).toMatchObject(expected);
});

test.each([
  [{ status: 400, message: 'API key not valid. Please pass a valid API key.' }, { code: 'authentication' }],
  [
    {
      status: 400,
      message: 'The input token count (1200) exceeds the maximum number of tokens allowed (1000).',
    },
    { code: 'context_overflow' },
  ],
  [{ status: 429, message: 'Slow down', details: [{ retryDelay: '34s' }] }, { retryAfterMs: 34_000 }],
])("Gemini's response %j is classified", async (error, expected) => {
  const { model } = await startMockVendor('gemini', () => ({ error }));
  await expect(generate(model)).rejects.toMatchObject(expected);
});

test("a number that Gemini's provider has rounded never reaches a tool", async () => {
  const replies = [JSON.rawJSON('9471000000000003'), '9471000000000003'].map((id) => ({
    calls: [{ name: 'get_order', args: { id } }],
  }));
  const { model } = await startMockVendor('gemini', () => replies.shift());
  await expect(generate(model, { tools })).rejects.toMatchObject({
    code: 'invalid_reply',
    message: expect.stringContaining('Declare that field as a string'),
  });
  expect((await generate(model, { tools })).content).toMatchObject([
    { arguments: '{"id":"9471000000000003"}' },
  ]);
});

test('the tool choice and the call settings are sent', async () => {
  const settings = {
    temperature: 0.5,
    providerOptions: { google: { thinkingConfig: { includeThoughts: true } } },
  };
  const { model, requests } = await startMockVendor('gemini', () => ({ text: 'Ok' }), settings);
  await generate(model, { tools, toolChoice: { name: 'get_order' }, maxOutputTokens: 99 });
  expect(requests[0]).toMatchObject({
    generationConfig: { temperature: 0.5, maxOutputTokens: 99, thinkingConfig: { includeThoughts: true } },
    toolConfig: { functionCallingConfig: { mode: 'ANY', allowedFunctionNames: ['get_order'] } },
  });
});

test('the output schema is enforced only while no tool can be called', async () => {
  const { model, requests } = await startMockVendor('gemini', () => ({ text: '{"total":1}' }));
  await generate(model, { output });
  await generate(model, { output, tools });
  expect(requests[0].generationConfig).toMatchObject({ responseJsonSchema: output });
  expect(requests[1].generationConfig).not.toHaveProperty('responseMimeType');
  expect(requests[1].systemInstruction.parts[0].text).toContain(JSON.stringify(output));
});

test('the API key is a secret, and is redacted from an error', async () => {
  const { model, url } = await startMockVendor('gemini', () => ({
    error: { status: 403, message: `Bad ${API_KEY}` },
  }));
  await expect(generate(model)).rejects.toThrow('HTTP 403: Bad [redacted]');
  expect(model.getSecrets()).toContain(API_KEY);
  expect(model.endpoint).toBe(url);
});

test('a missing key and an unknown setting are problems', () => {
  jest.replaceProperty(process, 'env', {});
  const model = fromAiSdkModel(createGoogle({ baseURL: 'http://127.0.0.1:1' })('gemini'), { temprature: 1 });
  const problems = model.problems({ tools: [] });
  jest.restoreAllMocks();
  expect(problems).toEqual([
    { kind: 'credentials', message: expect.stringContaining('GOOGLE_GENERATIVE_AI_API_KEY') },
    { kind: 'options', message: expect.stringContaining('Did you mean "temperature"?') },
  ]);
});

describe('a custom model', () => {
  const createModel = (specificationVersion, doStream, settings?) =>
    fromAiSdkModel({ specificationVersion, provider: 'custom', modelId: 'one', doStream }, settings);
  const streamParts = (parts) => async () => ({ stream: ReadableStream.from(parts) });
  const textDelta = { type: 'text-delta', id: '1', delta: 'Hi' };

  test('of specification v2 is upgraded, and its truncated stream is no reply', async () => {
    const finish = { type: 'finish', finishReason: 'stop', usage: { inputTokens: 3, outputTokens: 2 } };
    expect(await generate(createModel('v2', streamParts([textDelta, finish])))).toMatchObject({
      content: [{ text: 'Hi' }],
      usage: { inputTokens: 3, outputTokens: 2 },
    });
    const truncated = createModel('v2', streamParts([textDelta, { ...finish, finishReason: 'unknown' }]));
    await expect(generate(truncated)).rejects.toMatchObject({ code: 'provider_unavailable' });
  });

  test('of Mistral gets short call ids, exact digits, and no user message after a tool message', async () => {
    const doStream = jest.fn(streamParts([]));
    const model = fromAiSdkModel({
      specificationVersion: 'v4',
      provider: 'custom',
      modelId: 'mistral-large',
      doStream,
    });
    const reply = {
      role: 'assistant',
      content: [{ ...toolStep[0].content[0], arguments: '{"id":9471000000000003}' }],
    };
    const messages = [userMessage, reply, toolStep[1], userMessage];
    await expect(generate(model, { tools, messages })).rejects.toThrow('the stream ended');
    const { prompt } = doStream.mock.calls[0][0];
    expect(prompt.map(({ role }) => role).join()).toBe('system,user,assistant,tool,assistant,user');
    expect(prompt[2].content).toMatchObject([
      { toolCallId: expect.stringMatching(/^[a-z\d]{9}$/i), input: { id: '9471000000000003' } },
    ]);
  });

  test('fails with the error in its stream', async () => {
    const parts = [textDelta, { type: 'error', error: { type: 'rate_limit_error', message: 'Slow down' } }];
    await expect(generate(createModel('v4', streamParts(parts)))).rejects.toMatchObject({
      code: 'rate_limited',
    });
  });

  test.each([
    ['doStream', () => new Promise(() => {})],
    ['stream', async () => ({ stream: new ReadableStream() })],
  ])('whose %s ignores the signal reaches the idle timeout', async (_name, doStream) => {
    await expect(generate(createModel('v4', doStream, { idleTimeout: 20 }))).rejects.toThrow('idleTimeout');
  });

  test('of specification v1, or a model id, is rejected', () => {
    expect(() => createModel('v1', () => {})).toThrow('specificationVersion of custom/one is "v1"');
    expect(() => fromAiSdkModel('google/gemini')).toThrow('gateway(id)');
  });
});
