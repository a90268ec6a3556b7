import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { json } from 'node:stream/consumers';
import { anthropic, type Message, openai, openaiCompatible } from 'perdure';
import type { WireJson } from '../support/mock-provider/types';
import { formatDataEvent, formatNamedEvent } from '../support/mock-provider/wire';
import { appendReply, ask, getFailure, serve } from './helpers';
import { RECORDED, TO_EVENTS } from './recordings';

const DIRECTORY = `${RECORDED}-vendors`;
const ADAPTERS = { anthropic, responses: openai, chat: openaiCompatible };

const createUsage = (inputTokens, cacheReadTokens, outputTokens, cost?) => ({
  inputTokens,
  cacheReadTokens,
  cacheWriteTokens: 0,
  outputTokens,
  cost,
});

/** `resent` matches the request that follows the first reply. */
const EXPECTED: Record<string, WireJson> = {
  'anthropic-compaction.json': {
    text: 'Hello! 👋',
    usage: createUsage(281, 55_096, 91),
    resent: /"type":"compaction","content":"The user provided a very long context/,
  },
  'deepseek-responses-reasoning.json': {
    calls: ['{"city": "Tokyo"}'],
    usage: createUsage(110, 256, 63),
    resent: /I should call the get_temperature tool\.","type":"reasoning_text"/,
  },
  'groq-tool-use-failed.json': { code: 'invalid_reply' },
  'mistral-content-array.json': { text: '2 + 2 = 4', usage: createUsage(10, 0, 46) },
  'openrouter-cache-double-count.json': {
    stop: 'length',
    text: expect.stringMatching(/^The CAP theorem/),
    usage: createUsage(7, 2161, 100, 0.0004970133333333333),
  },
  'openrouter-reasoning-details.json': {
    text: '2 + 2 = 4',
    usage: createUsage(43, 0, 36, 0.000669),
    resent:
      /"reasoning_details":\[\{"type":"reasoning.text","text":"This is a simple arithmetic question. 2\+2 equals 4.","signature":"Et0B[^{]+\}\]/,
  },
  'snowflake-empty-function-call.json': { text: '4', usage: createUsage(21, 0, 2) },
  'snowflake-no-finish-reason.json': { text: '4', usage: createUsage(22, 0, 5) },
  'xai-reasoning-tokens.json': {
    calls: ['{"location":"San Francisco"}'],
    usage: createUsage(1, 290, 222, 0.00013305),
  },
};

function convertToStream({ api, body }) {
  return api === 'chat'
    ? TO_EVENTS['openai-chat'](body).map(formatDataEvent).join('')
    : TO_EVENTS['openai-responses'](body).map(formatNamedEvent).join('');
}

(existsSync(DIRECTORY) ? describe : describe.skip)('recordings of other vendors', () => {
  test('every file has an expectation', () => {
    expect(readdirSync(DIRECTORY).filter((name) => name.endsWith('.json'))).toEqual(Object.keys(EXPECTED));
  });

  describe.each(['as recorded', 'as a stream'])('%s', (format) => {
    test.each(Object.entries(EXPECTED))('%s', async (file, expected) => {
      const [exchange] = JSON.parse(readFileSync(`${DIRECTORY}/${file}`, 'utf8')).exchanges;
      const { api, status, body } = exchange;
      const sse = exchange.sse ?? (status === 200 && format === 'as a stream' && convertToStream(exchange));
      let lastRequest;
      const baseURL = await serve(async (request, response) => {
        lastRequest = JSON.stringify(await json(request));
        response.writeHead(status, { 'content-type': sse ? 'text/event-stream' : 'application/json' });
        response.end(sse || JSON.stringify(body));
      });
      const model = ADAPTERS[api]('model', { baseURL, apiKey: 'key' });
      const { code, stop = 'complete', text = '', calls = [], usage, resent } = expected;
      if (code) return expect(await getFailure(model)).toMatchObject({ code });

      const reply = await ask(model);
      expect(reply).toMatchObject({ stop, text });
      expect(reply.pieces.join('')).toBe(reply.text);
      expect(reply.calls.map((call) => call.arguments)).toEqual(calls);
      expect(reply.usage).toEqual(usage);
      if (!resent) return;
      const messages: Message[] = appendReply([{ role: 'user', text: 'Hello' }], reply);
      await ask(model, { messages: [...messages, { role: 'user', text: 'Go on' }] });
      expect(lastRequest).toMatch(resent);
    });
  });
});
