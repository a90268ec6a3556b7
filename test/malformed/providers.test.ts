import fc from 'fast-check';
import { anthropic, openai, openaiCompatible } from 'perdure';
import { ask, serve } from '../providers/helpers';
import { anthropicApi } from '../support/mock-provider/anthropic';
import { chatApi } from '../support/mock-provider/chat';
import { responsesApi } from '../support/mock-provider/responses';
import { INTERNAL_ERROR_PATTERN, corruptJsonText, arbitraryJson, arbitraryText, runs } from './arbitraries';

const REPLY = {
  chunks: ['Hel', 'lo'],
  thinking: 'Hm.',
  calls: [{ name: 'get_order', args: '{"id":"1"}' }],
  usage: { input: 5, output: 3, cacheRead: 1 },
  tag: 'tag',
};

/** A whole stream, in which one event is damaged, dropped or sent twice. */
function corruptStreams(api) {
  const frames = Object.values(
    api.createFrames(REPLY, {
      model: 'model',
      messages: [],
      stream_options: { include_usage: true },
      include: [],
    }),
  ).flat();
  const withFrame = (index) => (frame) => frames.with(index, frame).join('');
  return fc.oneof(
    ...frames.map((frame, index) => {
      const [, data] = /^data: (.*)$/m.exec(frame);
      const texts = data === '[DONE]' ? arbitraryText : corruptJsonText(JSON.parse(data));
      return fc
        .oneof(
          { weight: 9, arbitrary: texts.map((text) => frame.replace(data, () => text)) },
          { weight: 1, arbitrary: fc.constantFrom('', frame + frame) },
        )
        .map(withFrame(index));
    }),
  );
}

const otherAnswers = fc.record({
  status: fc.constantFrom(200, 204, 400, 429, 500),
  headers: fc.record({
    'content-type': fc.constantFrom('text/html', 'application/json', 'text/event-stream'),
    'retry-after': fc.constantFrom('-1', 'soon', '1e999', ''),
  }),
  body: fc.oneof(
    arbitraryText,
    arbitraryJson.map((error) => JSON.stringify({ error })),
  ),
});

test.each([
  ['anthropic', anthropic, anthropicApi],
  ['openai', openai, responsesApi],
  ['openaiCompatible', openaiCompatible, chatApi],
])('%s turns a malformed response into a valid reply or a model error', async (_, create, api) => {
  // The SDKs print what they cannot parse.
  jest.spyOn(console, 'error').mockImplementation(() => undefined);
  let answer;
  const baseURL = await serve((request, response) => {
    request.resume();
    response.writeHead(answer.status, answer.headers).end(answer.body);
  });
  const model = create('model', { baseURL, apiKey: 'mock-key' });
  const streams = corruptStreams(api).map((body) => ({
    status: 200,
    headers: { 'content-type': 'text/event-stream' },
    body,
  }));
  const outcomes = new Set();
  await fc.assert(
    fc.property(
      fc.oneof({ weight: 7, arbitrary: streams }, { weight: 1, arbitrary: otherAnswers }),
      async (given) => {
        answer = given;
        const reply = await ask(model).catch((error) => error);
        outcomes.add(reply.name ?? 'reply');
        if (reply.name) return expect(reply.message).not.toMatch(INTERNAL_ERROR_PATTERN);

        expect(
          Object.values(reply.usage).filter((count) => !Number.isSafeInteger(count) || count < 0),
        ).toEqual([]);
        for (const text of [...reply.pieces, ...reply.calls.flatMap((call) => [call.name, call.arguments])])
          expect(typeof text).toBe('string');
        expect(reply.text).not.toMatch(/undefined|\[object Object\]/);
        expect(() => structuredClone(JSON.stringify(reply))).not.toThrow();
      },
    ),
    { ...runs(250), endOnFailure: true },
  );
  expect([...outcomes].sort()).toEqual(['ModelError', 'reply']);
});
