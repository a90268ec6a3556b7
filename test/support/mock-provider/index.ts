import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';
import { anthropic, type AnthropicOptions } from '../../../src/providers/anthropic';
import type { Model } from '../../../src/providers/contract';
import { openaiCompatible, type OpenAICompatibleOptions } from '../../../src/providers/openai-chat';
import { openai, type OpenAIOptions } from '../../../src/providers/openai-responses';
import { anthropicApi } from './anthropic';
import { chatApi } from './chat';
import { sendError, sendReply, countTokens } from './respond';
import { responsesApi } from './responses';
import type { HttpError, Script, RecordedRequest, MockApi, Turn } from './types';
import { type MockVendor, VENDOR_RULES } from './vendor-rules';
import { hasLoneSurrogate, isJsonObject, type InvalidRequestError, rejectIf } from './wire';

export type { Reply, Script, RecordedRequest } from './types';

export interface MockProviderOptions {
  /** When set, any other key gets a 401. */
  apiKey?: string;
  /** A token is four characters of the request body. */
  contextTokens?: number;
  /** Adds this vendor's rules to those of the API. */
  vendor?: MockVendor;
}

export interface MockProvider {
  /** Has no path. OpenAI clients may add `/v1` or not. */
  url: string;
  /** The requests that reached the script. */
  requests: RecordedRequest[];
  /** Requests that a real vendor would reject as malformed, and scripts that threw or had no reply left. */
  refusals: string[];
  /** Well-formed requests that had the wrong key or exceeded `contextTokens`. */
  rejectedRequests: string[];
  anthropic(options?: AnthropicOptions, modelId?: string): Model;
  openai(options?: OpenAIOptions, modelId?: string): Model;
  compatible(options?: OpenAICompatibleOptions, modelId?: string): Model;
  close(): Promise<void>;
}

const APIS = [anthropicApi, responsesApi, chatApi];

/** Starts a loopback server that implements all three APIs, and rejects the requests that the vendors reject. */
export async function startMockServer(
  script: Script,
  options: MockProviderOptions = {},
): Promise<MockProvider> {
  const requests: RecordedRequest[] = [];
  const refusals: string[] = [];
  const rejectedRequests: string[] = [];

  async function handleRequest(api: MockApi, request: IncomingMessage, response: ServerResponse) {
    const closed = new Promise<void>((resolve) => {
      response.on('close', () => response.writableFinished || resolve());
    });
    const raw = await text(request).catch(() => undefined);
    if (raw === undefined) return;

    const body = JSON.parse(raw);
    rejectIf(
      raw.includes('\\ud') && hasLoneSurrogate(body),
      'The request body is not valid JSON: no low surrogate in string',
    );
    rejectIf(body.stream !== true, 'The mock provider requires stream: true.');
    api.check(body);
    if (options.vendor) VENDOR_RULES[options.vendor](body);
    const rejection = findRejection(api, request, raw, options);
    if (rejection) {
      rejectedRequests.push(`${api.name}: ${rejection.message}`);
      return sendError(response, api, rejection);
    }

    const { turns, ...prompt } = api.read(body);
    const { headers } = request;
    const recordedRequest = {
      api: api.name,
      model: body.model,
      body,
      raw,
      headers,
      closed,
      ...prompt,
      turns,
      ...summariseTurns(turns),
    };
    requests.push(recordedRequest);
    const reply = Array.isArray(script) ? script[requests.length - 1] : await script(recordedRequest);
    if (!reply) throw new Error(`The script has no reply for request ${requests.length}.`);
    await sendReply(response, api, recordedRequest, reply);
  }

  const server = createServer((request, response) => {
    const api = APIS.find(({ path }) => path.test(request.url?.split('?')[0] ?? ''));
    if (!api) return sendError(response, chatApi, { status: 404, message: `No route ${request.url}` });
    handleRequest(api, request, response).catch(({ message, code }: InvalidRequestError) => {
      refusals.push(`${api.name}: ${message}`);
      sendError(response, api, { status: 400, message, code });
    });
  });
  // Clients close idle connections first, so that none is closed under a request.
  server.keepAliveTimeout = 120_000;
  await once(server.listen(0, '127.0.0.1'), 'listening');

  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  const apiKey = options.apiKey ?? 'mock-provider-key';
  return {
    url,
    requests,
    refusals,
    rejectedRequests: rejectedRequests,
    anthropic: (given, id = 'claude-sonnet-5-6') =>
      preloadSdk('@anthropic-ai/sdk', anthropic(id, { baseURL: url, apiKey, ...given })),
    openai: (given, id = 'gpt-6.2-sol') =>
      preloadSdk('openai', openai(id, { baseURL: `${url}/v1`, apiKey, ...given })),
    compatible: (given, id = 'qwen3') =>
      preloadSdk('openai', openaiCompatible(id, { baseURL: `${url}/v1`, apiKey, ...given })),
    async close() {
      const stopped = new Promise((resolve) => server.close(resolve));
      server.closeAllConnections();
      await stopped;
    },
  };
}

/** Returns `model`. Its first request would load the SDK, which blocks the event loop while the activity's timeouts run. */
function preloadSdk(packageName: string, model: Model): Model {
  // eslint-disable-next-line @typescript-eslint/no-require-imports -- only the SDK that the test uses
  require(packageName);
  return model;
}

function findRejection(
  api: MockApi,
  request: IncomingMessage,
  raw: string,
  { apiKey, contextTokens = Infinity }: MockProviderOptions,
): HttpError | undefined {
  const key = request.headers.authorization?.replace('Bearer ', '') ?? '';
  if (apiKey !== undefined && key !== apiKey) return api.createAuthError(key);
  return countTokens(raw) > contextTokens
    ? api.createOverflowError(countTokens(raw), contextTokens)
    : undefined;
}

function summariseTurns(
  turns: Turn[],
): Pick<RecordedRequest, 'userTexts' | 'results' | 'lastResults' | 'step'> {
  const getTurnsAfter = (role: Turn['role']) =>
    turns.slice(turns.findLastIndex((turn) => turn.role === role) + 1);
  const getTexts = (role: Turn['role'], among: Turn[]) =>
    among.flatMap((turn) => (turn.role === role && 'text' in turn ? [turn.text] : []));
  const parseEnvelopes = (among: Turn[]) =>
    getTexts('tool', among).map((result) => {
      rejectIf(!isJsonObject(result), `A tool result is not an envelope: ${result.slice(0, 80)}`);
      return JSON.parse(result);
    });
  return {
    userTexts: getTexts('user', turns),
    results: parseEnvelopes(turns),
    lastResults: parseEnvelopes(getTurnsAfter('assistant')),
    step: getTurnsAfter('user').filter((turn) => turn.role === 'assistant').length,
  };
}
