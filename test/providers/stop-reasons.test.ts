import { anthropic, openai, openaiCompatible } from 'perdure';
import { formatDataEvent, formatNamedEvent } from '../support/mock-provider/wire';
import { ask, getFailure, serve, serveEvents } from './helpers';

type Event = Parameters<typeof formatNamedEvent>[0];

const serveConnection = async (events: string) => ({
  baseURL: await serveEvents(events),
  apiKey: 'test-key',
});
const createAnthropicModel = async (...events: Event[]) =>
  anthropic('model', await serveConnection(events.map(formatNamedEvent).join('')));
const createResponsesModel = async (...events: Event[]) =>
  openai('model', await serveConnection(events.map(formatNamedEvent).join('')));
const createChatModel = async (deltas: object[], finish_reason = 'stop') => {
  const choices = [...deltas.map((delta) => ({ delta })), { finish_reason }];
  return openaiCompatible(
    'model',
    await serveConnection(choices.map((choice) => formatDataEvent({ choices: [choice] })).join('')),
  );
};

describe('Anthropic', () => {
  test.each([
    ['model_context_window_exceeded', 'context_overflow', false],
    ['schema_enforcement_failed', 'invalid_reply', true],
    ['server_timeout', 'unexpected_stop', false],
  ])('%s is %s', async (stop_reason, code, retryable) => {
    const model = await createAnthropicModel(
      { type: 'message_delta', delta: { stop_reason } },
      { type: 'message_stop' },
    );
    expect(await getFailure(model)).toMatchObject({ code, retryable });
  });

  test.each([
    ['rate_limit_error', 'rate_limited'],
    ['api_error', 'provider_unavailable'],
    ['invalid_request_error', 'bad_request'],
    ['billing_error', 'quota_exhausted'],
  ])('an in-stream %s is %s', async (type, code) => {
    expect(
      (await getFailure(await createAnthropicModel({ type: 'error', error: { type, message: 'No' } }))).code,
    ).toBe(code);
  });

  test('a stop reason without the end marker is not a reply', async () => {
    const model = await createAnthropicModel({ type: 'message_delta', delta: { stop_reason: 'end_turn' } });
    expect((await getFailure(model)).code).toBe('provider_unavailable');
  });

  test('keeps redacted thinking, and counts cache writes', async () => {
    const block = { type: 'redacted_thinking', data: 'opaque' };
    const model = await createAnthropicModel(
      { type: 'message_start', message: { usage: { input_tokens: 3, cache_creation_input_tokens: 40 } } },
      { type: 'content_block_start', index: 0, content_block: block },
      { type: 'message_delta', delta: { stop_reason: 'end_turn' }, usage: { output_tokens: 2 } },
      { type: 'message_stop' },
    );
    expect(await ask(model)).toMatchObject({
      content: [{ type: 'reasoning', native: block }],
      usage: { inputTokens: 3, cacheWriteTokens: 40, outputTokens: 2 },
    });
  });
});

describe('Responses', () => {
  const incomplete = (reason: string) => ({
    type: 'response.incomplete',
    response: { incomplete_details: { reason } },
  });

  test.each([
    ['server_error', 'provider_unavailable'],
    ['rate_limit_exceeded', 'rate_limited'],
    ['invalid_prompt', 'bad_request'],
    ['context_length_exceeded', 'context_overflow'],
  ])('a response that failed with %s is %s', async (vendorCode, code) => {
    const model = await createResponsesModel({
      type: 'response.failed',
      response: { error: { code: vendorCode, message: 'No' } },
    });
    expect((await getFailure(model)).code).toBe(code);
  });

  test('a filtered reply is a refusal, and other incomplete ones are not used', async () => {
    expect((await ask(await createResponsesModel(incomplete('content_filter')))).stop).toBe('refusal');
    expect((await getFailure(await createResponsesModel(incomplete('steered')))).code).toBe(
      'unexpected_stop',
    );
  });

  test('keeps the text of a message that the output limit truncated', async () => {
    const model = await createResponsesModel(
      { type: 'response.output_text.delta', delta: 'So' },
      incomplete('max_output_tokens'),
    );
    expect(await ask(model)).toMatchObject({ stop: 'length', text: 'So' });
  });

  test('streams text that came only in the last event', async () => {
    const output = [{ type: 'message', content: [{ type: 'output_text', text: 'Late' }] }];
    const model = await createResponsesModel({ type: 'response.completed', response: { output } });
    expect(await ask(model)).toMatchObject({ text: 'Late', pieces: ['Late'] });
  });
});

describe('Chat', () => {
  const piece = (fields: object, name: string | undefined, args: unknown) => ({
    tool_calls: [{ ...fields, function: { name, arguments: args } }],
  });
  const [head, tail, second] = ['{"n":', '1}', '{"n":2}'];

  test.each([
    [
      'interleaved pieces',
      [
        piece({ index: 0 }, 'f', head),
        piece({ index: 1 }, 'f', second),
        piece({ index: 0 }, undefined, tail),
      ],
    ],
    [
      'no indexes',
      [piece({ id: 'a' }, 'f', head), piece({}, undefined, tail), piece({ id: 'b' }, 'f', second)],
    ],
    [
      'one index',
      [piece({ index: 0, id: 'a' }, 'f', head + tail), piece({ index: 0, id: 'b' }, 'f', second)],
    ],
    ['blank ids and no indexes', [piece({ id: '' }, 'f', head + tail), piece({ id: '' }, 'f', second)]],
    [
      'the name in every piece',
      [piece({ index: 0 }, 'f', head), piece({ index: 0 }, 'f', tail), piece({ index: 1 }, 'f', second)],
    ],
    ['objects as arguments', [piece({ index: 0 }, 'f', { n: 1 }), piece({ index: 1 }, 'f', { n: 2 })]],
  ])('separates calls with %s, though the reply ends as "stop"', async (_, deltas) => {
    expect((await ask(await createChatModel(deltas))).calls).toMatchObject([
      { name: 'f', arguments: head + tail },
      { name: 'f', arguments: second },
    ]);
  });

  test('reads a legacy function call', async () => {
    const model = await createChatModel(
      [{ function_call: { name: 'f', arguments: second } }],
      'function_call',
    );
    expect((await ask(model)).calls).toMatchObject([{ name: 'f', arguments: second }]);
  });

  test.each([
    ['error', 'provider_unavailable'],
    ['something_new', 'unexpected_stop'],
  ])('the finish reason %s is %s', async (reason, code) => {
    expect((await getFailure(await createChatModel([{ content: 'Hi' }], reason))).code).toBe(code);
  });

  test('reads a status from the code of an in-stream error', async () => {
    const model = openaiCompatible(
      'model',
      await serveConnection(formatDataEvent({ error: { code: 429, message: 'Busy' } })),
    );
    expect((await getFailure(model)).code).toBe('rate_limited');
  });

  test("a proxy's error page is retryable", async () => {
    const baseURL = await serve((_, response) => response.writeHead(502).end('<h1>Bad Gateway</h1>'));
    const error = await getFailure(openaiCompatible('model', { baseURL }));
    expect(error).toMatchObject({ retryable: true, message: expect.stringContaining('Bad Gateway') });
  });
});
