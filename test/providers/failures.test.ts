import { getEventListeners } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import Anthropic from '@anthropic-ai/sdk';
import OpenAI from 'openai';
import { anthropic } from 'perdure';
import type { ModelSettings } from '../../src/providers/contract';
import type { MockProvider } from '../support/mock-provider';
import type { HttpError } from '../support/mock-provider/types';
import { formatNamedEvent } from '../support/mock-provider/wire';
import {
  ADAPTERS,
  ask,
  getFailure,
  createRequest,
  serve,
  startMockProvider,
  useSteppedClock,
} from './helpers';

const KEY = 'planted-secret-4711';
const createClientOptions = (url: string) => ({ baseURL: url, apiKey: KEY, maxRetries: 3 });

type Build = (
  provider: MockProvider,
  settings?: ModelSettings & { baseURL?: string },
) => ReturnType<MockProvider['openai']>;
const withClient =
  (adapter: (typeof ADAPTERS)[number], Sdk: new (options: object) => object): Build =>
  (provider, settings) =>
    provider[adapter]({
      ...settings,
      client: new Sdk(createClientOptions(settings?.baseURL ?? provider.url)) as never,
    });

const MODELS: [string, Build][] = [
  ...ADAPTERS.map((adapter): [string, Build] => [
    adapter,
    (provider, settings) => provider[adapter]({ apiKey: KEY, ...settings }),
  ]),
  ["anthropic with the user's client", withClient('anthropic', Anthropic)],
  ["openai with the user's client", withClient('openai', OpenAI)],
  ["compatible with the user's client", withClient('compatible', OpenAI)],
];

describe.each(MODELS)('%s', (_, build) => {
  test.each(['cut', 'drop', 'overloaded-event'] as const)(
    'a %s after some text is retryable',
    async (fault) => {
      const provider = await startMockProvider([{ text: 'Half an ans', fault }]);
      expect(await getFailure(build(provider))).toMatchObject({
        code: 'provider_unavailable',
        retryable: true,
      });
      expect(provider.requests).toHaveLength(1);
    },
  );

  test('a stalled stream is retryable, and its connection is closed', async () => {
    const provider = await startMockProvider([{ text: 'Half', fault: 'stall' }]);
    const error = await getFailure(build(provider, { idleTimeout: 500 }));
    expect(error).toMatchObject({
      code: 'provider_unavailable',
      message: expect.stringMatching(/idleTimeout/i),
    });
    await provider.requests[0]?.closed;
  });

  test('a server that never answers is retryable', async () => {
    const provider = await startMockProvider(() => new Promise(() => {}));
    const error = await getFailure(build(provider, { idleTimeout: '50ms' }));
    expect(error).toMatchObject({
      retryable: true,
      message: expect.stringContaining('nothing arrived for 0.05s'),
    });
  });

  test('a connection closed before any answer is retryable, and names its cause', async () => {
    const baseURL = await serve((incoming) => incoming.socket.destroy());
    const error = await getFailure(build(await startMockProvider([]), { baseURL }));
    expect(error).toMatchObject({
      retryable: true,
      message: expect.stringMatching(/closed|ECONNRESET|EPIPE/),
    });
  });

  test("an abort during the stream throws the signal's reason and closes the connection", async () => {
    const provider = await startMockProvider([{ text: 'Half', fault: 'stall' }]);
    const controller = new AbortController();
    const reason = new Error('Stopped');
    const call = { signal: controller.signal, onText: () => controller.abort(reason) };

    await expect(build(provider).generate(createRequest(), call)).rejects.toBe(reason);
    await provider.requests[0]?.closed;
    await expect(build(provider).generate(createRequest(), call)).rejects.toBe(reason);
    expect(provider.requests).toHaveLength(1);
    expect(getEventListeners(controller.signal, 'abort')).toEqual([]);
  });

  test.each<[HttpError, string, boolean]>([
    [{ status: 400 }, 'bad_request', false],
    [{ status: 400, message: 'Your credit balance is too low.' }, 'quota_exhausted', false],
    [{ status: 400, type: 'exceed_context_size_error' }, 'context_overflow', false],
    [{ status: 402 }, 'quota_exhausted', false],
    [{ status: 403 }, 'authentication', false],
    [{ status: 404 }, 'model_not_found', false],
    [{ status: 408 }, 'provider_unavailable', true],
    [{ status: 409 }, 'provider_unavailable', true],
    [{ status: 413 }, 'context_overflow', false],
    [{ status: 422 }, 'bad_request', false],
    [{ status: 429 }, 'rate_limited', true],
    [{ status: 429, type: 'insufficient_quota' }, 'quota_exhausted', false],
    [{ status: 429, code: 'enforced_spend_limit_reached' }, 'quota_exhausted', false],
    [{ status: 500 }, 'provider_unavailable', true],
    [{ status: 500, headers: { 'x-should-retry': 'false' } }, 'provider_unavailable', false],
    [{ status: 400, headers: { 'x-should-retry': 'true' } }, 'bad_request', true],
    [{ status: 529 }, 'provider_unavailable', true],
  ])('%j is %s, after one request', async (error, code, retryable) => {
    const provider = await startMockProvider(() => ({ error }));
    expect(await getFailure(build(provider))).toMatchObject({ name: 'ModelError', code, retryable });
    expect(provider.requests).toHaveLength(1);
  });

  test('reads the retry delay from the response', async () => {
    const getRetryDelay = async (headers: Record<string, string>) =>
      (await getFailure(build(await startMockProvider([{ error: { status: 429, headers } }])))).retryAfterMs;

    expect(await getRetryDelay({ 'retry-after': '7' })).toBe(7000);
    expect(await getRetryDelay({ 'retry-after': '7', 'retry-after-ms': '250' })).toBe(250);
    expect(
      await getRetryDelay({ 'retry-after': new Date(Date.now() + 3_600_000).toUTCString() }),
    ).toBeGreaterThan(3e6);
    expect(await getRetryDelay({ 'retry-after': 'soon' })).toBeUndefined();
  });

  test('a wrong key names the remedy', async () => {
    const error = await getFailure(build(await startMockProvider([], { apiKey: 'right' })));
    expect(error).toMatchObject({ code: 'authentication', message: expect.stringContaining('`apiKey`') });
    expect(error.message).not.toContain(KEY);
  });

  test('echoed credentials are redacted, and a long message is truncated', async () => {
    const message = `Sent ${KEY} and sk-proj-ab****yz to https://me:hunter2@proxy. ${'x'.repeat(5000)}`;
    const error = await getFailure(build(await startMockProvider([{ error: { status: 400, message } }])));
    expect(error.message).toContain('HTTP 400: Sent [redacted] and [redacted] to https://[redacted]@proxy.');
    expect(error.message.length).toBeLessThan(1000);
    expect(error.cause).toBeUndefined();
  });

  test('too much input is a context overflow', async () => {
    const provider = await startMockProvider([], { contextTokens: 10 });
    expect(await getFailure(build(provider))).toMatchObject({ code: 'context_overflow', retryable: false });
  });
});

test.each(ADAPTERS)('%s resets the idle timeout on each event', async (adapter) => {
  useSteppedClock();
  const provider = await startMockProvider([{ text: Array(30).fill('.'), chunkDelayMs: 50 }]);
  expect((await ask(provider[adapter]({ idleTimeout: '1s' }))).text).toHaveLength(30);
});

test("Anthropic's pings reset the idle timeout", async () => {
  useSteppedClock();
  const baseURL = await serve(async (_, response) => {
    response.writeHead(200, { 'content-type': 'text/event-stream' });
    for (let ping = 0; ping < 30; ping++) await sleep(50, response.write(formatNamedEvent({ type: 'ping' })));
    response.write(formatNamedEvent({ type: 'message_delta', delta: { stop_reason: 'end_turn' } }));
    response.end(formatNamedEvent({ type: 'message_stop' }));
  });
  const reply = await ask(anthropic('claude-sonnet-5-6', { baseURL, apiKey: KEY, idleTimeout: '1s' }));
  expect(reply.stop).toBe('complete');
});

test('a rejected forced tool choice is forcing_rejected', async () => {
  const provider = await startMockProvider([]);
  const budget = provider.anthropic(
    { thinking: { type: 'enabled', budget_tokens: 2000 } },
    'claude-haiku-4-5',
  );
  expect((await getFailure(provider.anthropic(), { toolChoice: 'required' })).code).toBe('forcing_rejected');
  expect((await getFailure(budget, { toolChoice: { name: 'get_order' } })).code).toBe('forcing_rejected');
});
