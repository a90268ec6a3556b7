import { setTimeout as sleep } from 'node:timers/promises';
import OpenAI from 'openai';
import { anthropic, openai, openaiCompatible } from 'perdure';
import { z } from 'zod';
import { computeCost, getContextWindow } from '../../src/agents/prices';
import { formatDataEvent, formatNamedEvent } from '../support/mock-provider/wire';
import {
  appendReply,
  ask,
  createTool,
  getFailure,
  serve,
  serveEvents,
  startMockProvider,
  useSteppedClock,
} from './helpers';

const DONE = 'data: [DONE]\n\n';
const formatDelta = (delta, finish_reason?) => formatDataEvent({ choices: [{ delta, finish_reason }] });
const formatUsage = (usage) => formatDataEvent({ choices: [], usage });
const STOP = formatDelta({}, 'stop');
const USAGE = formatUsage({ prompt_tokens: 5, completion_tokens: 1 });
const createChatModel = async (...events) =>
  openaiCompatible('model', { baseURL: await serveEvents(events.join('')) });
const serveJson = (status, body) =>
  serve((request, response) => {
    request.resume();
    response.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify(body));
  });
const getErrorFor = async (status, error) =>
  getFailure(openaiCompatible('model', { baseURL: await serveJson(status, { error }) }));

describe('streamed tool calls', () => {
  const formatCall = (text, fields = {}) =>
    formatDelta({
      tool_calls: [{ index: 0, id: 'a', function: { name: 'pay', arguments: text }, ...fields }],
    });
  const formatFragment = (text) => formatDelta({ tool_calls: [{ index: 0, function: { arguments: text } }] });
  const readArguments = async (events) =>
    (await ask(await createChatModel(...events, STOP))).calls.map((call) => call.arguments);
  const ARGUMENTS = '{"a":1,"b":2}';

  test.each([
    ['a placeholder first', [formatCall('{}'), formatCall(ARGUMENTS)]],
    ['a placeholder last', [formatCall(ARGUMENTS), formatCall('{}')]],
    [
      'a placeholder, then fragments',
      [formatCall('{}'), formatFragment('{"a":1,'), formatFragment('"b":2}')],
    ],
    ['a placeholder at another index', [formatCall('{}'), formatCall(ARGUMENTS, { index: 1 })]],
    ['a placeholder without an id', [formatCall('{}', { id: '' }), formatCall(ARGUMENTS, { id: '' })]],
    [
      'fragments, then all arguments',
      [formatCall('{"a":1,'), formatFragment('"b":2}'), formatCall(ARGUMENTS)],
    ],
    ['cumulative text', ['{"a"', '{"a":1,', ARGUMENTS].map((text) => formatCall(text))],
    ['cumulative objects', [formatCall('{"a":1}'), formatCall(ARGUMENTS)]],
  ])('%s is one call', async (_, events) => {
    expect(await readArguments(events)).toEqual([ARGUMENTS]);
  });

  test('distinct calls and nested objects are preserved', async () => {
    expect(await readArguments([formatCall('{}'), formatCall(ARGUMENTS, { id: 'b' })])).toEqual([
      '{}',
      ARGUMENTS,
    ]);
    expect(await readArguments([formatCall('{"a":2}'), formatCall(ARGUMENTS)])).toHaveLength(2);
    expect(await readArguments(['{"a":', '{"a":', '{}', '}}'].map((text) => formatCall(text)))).toEqual([
      '{"a":{"a":{}}}',
    ]);
  });

  test('arguments sent as an object keep their digits', async () => {
    const event = formatCall({ id: 0 }).replace('{"id":0}', '{"id":9471000000000003}');
    expect(await readArguments([event])).toEqual(['{"id":9471000000000003}']);
  });

  test("removing strict mode's nulls keeps the digits", async () => {
    const args = '{"id":9471000000000003,"note":null}';
    const provider = await startMockProvider([{ calls: [{ name: 'pay', args }] }]);
    const tools = [createTool('pay', z.object({ id: z.number(), note: z.string().optional() }))];
    const model = openai('model', { baseURL: provider.url, apiKey: 'key', strict: true });
    const { calls } = await ask(model, { tools });
    expect(calls[0].arguments).toBe('{"id":9471000000000003}');
  });
});

describe('reasoning in the text', () => {
  test.each([
    ['<think>Plan</think>\n\nAnswer', 'Answer'],
    ['\n <think></think> <thought>a < b</thought>Use <think>x</think>', 'Use <think>x</think>'],
    ['[THINK]Plan[/THINK]{"a":1}', '{"a":1}'],
    ['<think>Plan</think>', ''],
    ...['Use <think>x</think>.', ' <think> is a tag', '<thin', '<table>', ' '].map((text) => [text, text]),
  ])('%j is read as %j at every chunk size', async (text, expected) => {
    for (const size of [1, 2, 5, 100]) {
      const chunks = text.match(new RegExp(`[^]{1,${size}}`, 'g')).map((content) => formatDelta({ content }));
      const reply = await ask(await createChatModel(...chunks, STOP));
      expect([reply.text, reply.pieces.join('')]).toEqual([expected, expected]);
    }
  });

  test.each([
    ['Plan\n</think>\n\nAnswer', 'Answer'],
    ['Plan.</think>{"a":1}', '{"a":1}'],
    ['Plan. </think>\n\nUse `</think>`', 'Use `</think>`'],
    ...[
      'End it with </think> and answer.',
      'Use `</think>`.',
      'Like this:\n```\nPlan\n</think>\nAnswer\n```',
      '{"text":"Plan</think>Answer"}',
      'The tag is:\n</think>',
    ].map((text) => [text, text]),
  ])('with only a closing tag, %j is stored as %j', async (content, expected) => {
    expect((await ask(await createChatModel(formatDelta({ content }), STOP))).text).toBe(expected);
  });

  test('a closing tag is text if the server separates reasoning', async () => {
    const delta = formatDelta({ reasoning_content: 'Plan', content: 'a</think>b' });
    expect((await ask(await createChatModel(delta, STOP))).text).toBe('a</think>b');
  });

  test('truncated reasoning is not text', async () => {
    const reply = await ask(await createChatModel(formatDelta({ content: '<think>Plan' }, 'length')));
    expect(reply).toMatchObject({ stop: 'length', text: '', pieces: [] });
  });

  test.each([anthropic, openai, openaiCompatible])(
    '%p stores it as reasoning, and does not send it',
    async (createModel) => {
      const provider = await startMockProvider([{ text: ['<thi', 'nk>Scheme</think>Hi'] }, { text: 'Bye' }]);
      const model = createModel('model', { baseURL: provider.url, apiKey: 'key' });
      const reply = await ask(model);
      expect(reply.content).toMatchObject([{ type: 'reasoning' }, { text: 'Hi' }]);
      const messages = appendReply([{ role: 'user', text: 'Hello' }], reply);
      await ask(model, { messages: [...messages, { role: 'user', text: 'Bye' }] });
      expect(provider.requests[1].raw).not.toContain('Scheme');
    },
  );
});

describe('the end of a stream', () => {
  const TEXT = formatDelta({ content: 'Hi' });

  test.each([
    ['end', 'complete'],
    ['STOP', 'complete'],
    ['end_turn', 'complete'],
    ['model_length', 'length'],
    ['MAX_TOKENS', 'length'],
    ['SAFETY', 'refusal'],
  ])('finish_reason %s is %s', async (reason, stop) => {
    expect((await ask(await createChatModel(TEXT, formatDelta({}, reason)))).stop).toBe(stop);
  });

  test("usage and [DONE] complete a reply, also with the user's client", async () => {
    const client = new OpenAI({ baseURL: await serveEvents(TEXT + USAGE + DONE), apiKey: 'key' });
    expect(await ask(openaiCompatible('model', { client }))).toMatchObject({ stop: 'complete', text: 'Hi' });
  });

  test.each([
    ['no usage', [TEXT, DONE]],
    ['no [DONE]', [TEXT, USAGE]],
    ['usage before the text', [USAGE, TEXT, DONE]],
    [
      'half a call',
      [formatDelta({ tool_calls: [{ function: { name: 'pay', arguments: '{"a' } }] }), USAGE, DONE],
    ],
  ])('no finish_reason and %s is a truncated stream', async (_, events) => {
    expect((await getFailure(await createChatModel(...events))).code).toBe('provider_unavailable');
  });

  test('comments reset the idle timeout', async () => {
    useSteppedClock();
    const baseURL = await serve(async (_, response) => {
      response.writeHead(200, { 'content-type': 'text/event-stream' });
      for (let count = 0; count < 26; count++) await sleep(50, response.write(': PROCESSING\n\n'));
      response.end(TEXT + STOP);
    });
    expect((await ask(openaiCompatible('model', { baseURL, idleTimeout: '1s' }))).text).toBe('Hi');
  });
});

describe('errors', () => {
  test.each([
    'The input token count (1200) exceeds the maximum number of tokens allowed (1000).',
    "This model's maximum prompt length is 131072 but the request contains 140000 tokens.",
    'Prompt contains 40000 tokens, too large for model with 32768 maximum context length',
    'Please reduce the length of the messages or completion.',
    'Your request exceeded model token limit: 262144',
    "The input (9000 tokens) is longer than the model's context length (8192 tokens).",
    'Input validation error: `inputs` tokens + `max_new_tokens` must be <= 4096.',
    'Range of input length should be [1, 30720]',
    'invalid params, context window exceeds limit',
    'prompt token count of 130000 exceeds the limit of 128000',
  ])('"%s" is a context overflow', async (message) => {
    expect((await getErrorFor(400, { message })).code).toBe('context_overflow');
  });

  test.each([
    [500, 'the request exceeds the available context size', 'context_overflow'],
    [500, 'timeout exceeded: context deadline exceeded', 'provider_unavailable'],
    [500, 'max retries exceeded: context canceled', 'provider_unavailable'],
    [400, 'Corrupted thought signature.', 'reasoning_rejected'],
    [400, 'Thought signature is not valid', 'reasoning_rejected'],
    [400, "Invalid value at 'contents[1].parts[0].thought_signature' (TYPE_BYTES)", 'reasoning_rejected'],
    [400, 'Too many input tokens. Max input tokens: 8192', 'context_overflow'],
    [400, "'tool_choice' must be 'auto' when thinking is on", 'forcing_rejected'],
    [400, 'The tool_choice parameter does not support being set to required', 'forcing_rejected'],
    [400, 'API key not valid. Please pass a valid API key.', 'authentication'],
    [400, 'Incorrect API key provided: xa***', 'authentication'],
    [400, 'max_tokens is too large: 100000', 'bad_request'],
    [400, "tool_choice 'specified' is incompatible with thinking enabled", 'forcing_rejected'],
  ])('HTTP %d "%s" is %s', async (status, message, code) => {
    expect((await getErrorFor(status, { message })).code).toBe(code);
  });

  test.each([
    [JSON.stringify({ error: { message: 'Too much', code: 'context_length_exceeded' } }), 'Too much'],
    ['prompt is too long', 'prompt is too long'],
  ])("a router's upstream error %s is shown and classified", async (raw, cause) => {
    expect(await getErrorFor(400, { message: 'Provider returned error', metadata: { raw } })).toMatchObject({
      code: 'context_overflow',
      message: expect.stringContaining(`Provider returned error: ${cause}`),
    });
  });

  test.each([anthropic, openai, openaiCompatible])(
    '%p reads a JSON error with HTTP 200',
    async (createModel) => {
      const baseURL = await serveJson(200, { error: { code: 402, message: 'Insufficient credits' } });
      expect(await getFailure(createModel('model', { baseURL, apiKey: 'key' }))).toMatchObject({
        code: 'quota_exhausted',
        retryable: false,
        message: expect.stringContaining('Insufficient credits'),
      });
    },
  );
});

describe('usage and cost', () => {
  const MILLION_WRITES = { inputTokens: 0, cacheReadTokens: 0, cacheWriteTokens: 1e6, outputTokens: 0 };

  test.each([
    [{ total_tokens: 1020 }, { inputTokens: 100, outputTokens: 920 }],
    [{ prompt_cache_hit_tokens: 90 }, { inputTokens: 10, cacheReadTokens: 90 }],
    [{ cached_tokens: 90 }, { inputTokens: 10, cacheReadTokens: 90 }],
    [{ cost: 0.25, is_byok: true, cost_details: { upstream_inference_cost: 5 } }, { cost: 5.25 }],
  ])('%j is read as %j', async (counts, expected) => {
    const usage = formatUsage({ prompt_tokens: 100, completion_tokens: 20, ...counts });
    expect((await ask(await createChatModel(STOP, usage))).usage).toMatchObject(expected);
  });

  test('the options select the rate', () => {
    const getCost = (options) => computeCost(anthropic('claude-opus-5', options), MILLION_WRITES);
    expect([{}, { cache: '1h' }, { speed: 'fast' }].map(getCost)).toEqual([6.25, 10, 12.5]);
    expect(getCost({ cache: '1h', price: { input: 1, output: 1 } })).toBe(2);
  });

  test('the reported rate overrides the requested rate', async () => {
    const cache_creation = { ephemeral_1h_input_tokens: 5e5, ephemeral_5m_input_tokens: 5e5 };
    const usage = { cache_creation_input_tokens: 1e6, cache_creation, speed: 'standard' };
    const events = [
      { type: 'message_delta', delta: { stop_reason: 'end_turn' }, usage },
      { type: 'message_stop' },
    ];
    const baseURL = await serveEvents(events.map(formatNamedEvent).join(''));
    const model = anthropic('claude-opus-5', { baseURL, apiKey: 'key', speed: 'fast' });
    const reply = await ask(model);
    expect(computeCost(model, reply.usage, reply.billing)).toBeCloseTo(8.125);
  });

  test('the catalogue supplies the context window of a model at its own vendor', () => {
    const models = [
      openai('gpt-4o'),
      openai('gpt-4o', { contextWindow: 500 }),
      openaiCompatible('grok-3-mini', { baseURL: 'https://api.x.ai/v1' }),
      openaiCompatible('grok-3-mini', { baseURL: 'https://localhost/v1' }),
    ];
    expect(models.map(getContextWindow)).toEqual([128_000, 500, 131_072, undefined]);
  });
});
