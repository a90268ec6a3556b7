import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { json } from 'node:stream/consumers';
import { anthropic, type Message, openai, openaiCompatible } from 'perdure';
import type { WireJson } from '../support/mock-provider/types';
import { appendReply, ask, getFailure, serve } from './helpers';
import { readRecording, RECORDED } from './recordings';

const matchPrefix = (text: string) => expect.stringMatching(new RegExp(`^${text}`));
const createUsage = (inputTokens: number, outputTokens: number) => ({ inputTokens, outputTokens });
const createCalculatorCalls = (a: number, b: number, op: string) => [['calculator', { a, b, op }]];

/** Unless said otherwise, a reply is complete and has no text, calls or reasoning. */
const EXPECTED: Record<string, WireJson[]> = {
  'anthropic/tool-call.sse': [
    {
      text: "I'll check the current weather in Paris for you.",
      calls: [['get_weather', { location: 'Paris' }]],
      ids: ['toolu_01NRLabsLyVHZPKxbKvkfSMn'],
      usage: createUsage(377, 65),
    },
  ],
  'anthropic/max-tokens-mid-tool.sse': [
    {
      stop: 'length',
      text: matchPrefix("I'll create a comprehensive tax guide"),
      usage: createUsage(450, 124),
    },
  ],
  'anthropic/tool-no-args.jsonl': [
    {
      text: "I'll update the issue list for you.",
      calls: [['updateIssueList', {}]],
      usage: createUsage(565, 48),
    },
  ],
  'anthropic/refusal.jsonl': [
    { stop: 'refusal', text: matchPrefix('This request triggered'), usage: createUsage(18, 5) },
  ],
  'anthropic/parallel-calls.json': [
    {
      text: matchPrefix("I'll help you find out who is the youngest"),
      calls: ['Alice', 'Bob', 'Charlie', 'Daisy'].map((name) => ['retrieve_entity_info', { name }]),
    },
    { text: matchPrefix('Based on the retrieved information') },
  ],
  'anthropic/thinking-tool.json': [
    {
      reasoned: true,
      text: matchPrefix("I'll help you find the largest city"),
      calls: [['get_user_country', {}]],
    },
    { text: expect.stringContaining('Mexico City') },
  ],
  'anthropic/error-400.json': [{ error: 'bad_request', says: 'xhigh' }],
  'openai-responses/reasoning-tool.json': [
    { reasoned: true, calls: [['get_weather', { city: 'Paris' }]], ids: ['call_E4xGYcmG4CvUzTabsGjXo6ba'] },
    { text: "Currently it's sunny in Paris with a temperature of 22°C." },
  ],
  'openai-responses/parallel-calls.json': [
    {
      calls: ['Londos', 'London'].map((name) => ['get_location', { loc_name: name }]),
      usage: createUsage(0, 0),
    },
    { text: matchPrefix('It seems "Londos" might be incorrect') },
  ],
  'openai-responses/orphan-reasoning-400.json': [
    { reasoned: true, text: matchPrefix('A single, final answer') },
    { error: 'reasoning_rejected', says: 'required following item' },
    { reasoned: true, text: matchPrefix('Plenty') },
  ],
  'openai-responses/reasoning-tool-loop.jsonl': [
    { reasoned: true, calls: createCalculatorCalls(12, 7, 'add') },
    { calls: createCalculatorCalls(19, 3, 'multiply') },
    { calls: createCalculatorCalls(57, 10, 'multiply') },
    { text: 'The final result is **570**.' },
  ],
  'openai-responses/quota-in-stream.jsonl': [{ error: 'quota_exhausted', says: 'Add credit' }],
  'openai-chat/parallel-calls.sse': [
    {
      calls: [
        ['GetWeatherArgs', { city: 'Edinburgh', country: 'GB', units: 'c' }],
        ['get_stock_price', { ticker: 'AAPL', exchange: 'NASDAQ' }],
      ],
      usage: createUsage(149, 60),
    },
  ],
  'openai-chat/refusal.sse': [
    { stop: 'refusal', text: "I'm sorry, I can't assist with that request.", usage: createUsage(79, 11) },
  ],
  'openai-chat/length.sse': [{ stop: 'length', text: '{"', usage: createUsage(79, 1) }],
  'openai-chat/tool-calls.json': [
    { calls: [['get_user_country', {}]] },
    { calls: [['final_result', { city: 'Mexico City', country: 'Mexico' }]] },
  ],
  'openai-chat/ollama-reasoning-tool.json': [
    { reasoned: true, text: 'Paris.' },
    { reasoned: true, calls: [['final_result', { city: 'Paris', country: 'France' }]] },
  ],
  'openai-chat/gemini-empty-call-id.json': [
    { reasoned: true, calls: [['get_current_time', {}]], ids: [''] },
    { reasoned: true, text: 'The current time is Noon.' },
  ],
  'openai-chat/deepseek-reasoning-tool.jsonl': [
    {
      reasoned: true,
      calls: [['weather', { location: 'San Francisco' }]],
      usage: { ...createUsage(19, 83), cacheReadTokens: 320 },
    },
  ],
  'openai-chat/error-400-body.json': [{ error: 'bad_request', says: 'max_completion_tokens' }],
};

async function replay(file: string) {
  const responses = readRecording(file);
  const bodies: WireJson[] = [];
  const baseURL = await serve(async (request, response) => {
    const { status, body } = responses[bodies.push(await json(request)) - 1]!;
    response.writeHead(status, { 'content-type': status === 200 ? 'text/event-stream' : 'application/json' });
    response.end(body);
  });
  const connection = { baseURL, apiKey: 'test-key' };
  const model = file.startsWith('anthropic')
    ? anthropic('recorded', connection)
    : (file.startsWith('openai-chat') ? openaiCompatible : openai)('recorded', connection);
  return { model, bodies, count: responses.length };
}

(existsSync(RECORDED) ? describe : describe.skip)(`recorded traffic in ${RECORDED}`, () => {
  test('every file has an expectation', () => {
    const files = readdirSync(RECORDED, { recursive: true, encoding: 'utf8' });
    expect(files.filter((file) => /\.(sse|jsonl?)$/.test(file)).sort()).toEqual(Object.keys(EXPECTED).sort());
  });

  test.each(Object.keys(EXPECTED))('%s through the SDK', async (file) => {
    const { model, count } = await replay(file);
    expect(EXPECTED[file]).toHaveLength(count);
    for (const { error, says, ...expected } of EXPECTED[file]!) {
      if (error) {
        const message = expect.stringContaining(says);
        expect(await getFailure(model)).toMatchObject({ code: error, retryable: false, message });
        continue;
      }
      const reply = await ask(model);
      expect({
        ...reply,
        calls: reply.calls.map((call) => [call.name, JSON.parse(call.arguments)]),
        ids: reply.calls.map((call) => call.native?.id),
        reasoned: reply.content.some((part) => part.type === 'reasoning'),
      }).toMatchObject({ stop: 'complete', text: '', calls: [], reasoned: false, ...expected });
      if (reply.stop !== 'refusal') expect(reply.pieces.join('')).toBe(reply.text);
    }
  });

  test.each([
    ['anthropic/thinking-tool.json', (body: WireJson) => body.messages[1]],
    ['openai-responses/reasoning-tool.json', (body: WireJson) => body.input.slice(1, 3)],
    [
      'openai-chat/ollama-reasoning-tool.json',
      (body: WireJson) => body.messages.find((each: WireJson) => each.reasoning),
    ],
  ])('the reply in %s is replayed in the format that the vendor accepted', async (file, replyIn) => {
    const { model, bodies } = await replay(file);
    const messages: Message[] = appendReply([{ role: 'user', text: 'Hello' }], await ask(model));
    await ask(model, { messages });
    const [, accepted] = JSON.parse(readFileSync(`${RECORDED}/${file}`, 'utf8'));
    expect(replyIn(accepted.request)).toBeDefined();
    expect(replyIn(bodies[1])).toEqual(replyIn(accepted.request));
  });
});
