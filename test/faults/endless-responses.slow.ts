import Anthropic from '@anthropic-ai/sdk';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { Readable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import OpenAI from 'openai';
import { anthropic, openai, openaiCompatible } from 'perdure';
import { runTool } from 'perdure/testing';
import { connectTo, createDefinition, createStdioServer, startHttpServer } from '../mcp/support';

const OFFERED_MEGABYTES = 120;

/** Sends one event that never ends. Resolves with the megabytes that the client took. */
async function sendEndlessEvent(response, { status = 200, lineEnd = '' } = {}) {
  const chunk = Buffer.from(`data: ${'x'.repeat(1_000_000)}${lineEnd}`);
  let megabytes = 0;
  function* createChunks() {
    for (; megabytes < OFFERED_MEGABYTES; megabytes++) yield chunk;
  }
  response.writeHead(status, { 'content-type': 'text/event-stream' });
  await pipeline(Readable.from(createChunks(), { objectMode: false }), response).catch(() => undefined);
  return megabytes;
}

const withAnthropicClient = (id, options) => anthropic(id, { client: new Anthropic(options) });
const withOpenAIClient = (id, options) => openai(id, { client: new OpenAI(options) });

test.each([
  ['anthropic', anthropic, {}, 'too_large'],
  ['openai', openai, {}, 'too_large'],
  ['openaiCompatible', openaiCompatible, {}, 'too_large'],
  ["a user's Anthropic client", withAnthropicClient, {}, 'too_large'],
  ["a user's OpenAI client", withOpenAIClient, {}, 'too_large'],
  ['an event of many lines', anthropic, { lineEnd: '\n' }, 'too_large'],
  ['an error body', openai, { status: 503 }, 'provider_unavailable'],
])('%s: an endless response is abandoned', async (_, createModel, responseOptions, code) => {
  const sent = Promise.withResolvers();
  await using server = createServer((_request, response) =>
    sent.resolve(sendEndlessEvent(response, responseOptions)),
  );
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const model = createModel('model', {
    apiKey: 'test-key',
    baseURL: `http://127.0.0.1:${server.address().port}`,
  });
  const request = {
    instructions: '',
    messages: [{ role: 'user', text: 'Hi' }],
    tools: [],
    toolChoice: 'auto',
  };
  const error = await model
    .generate(request, { signal: new AbortController().signal, onText() {} })
    .catch((thrown) => thrown);
  expect(await sent.promise).toBeLessThan(OFFERED_MEGABYTES / 2);
  expect(error.code).toBe(code);
  server.closeAllConnections();
});

test("an MCP server's endless event is abandoned", async () => {
  const server = await startHttpServer([createDefinition('pay')]);
  const [pay] = await connectTo({ url: server.url }).tools();
  let sent;
  server.intercept = (request, response) =>
    request.method === 'POST' && (sent ??= sendEndlessEvent(response));
  expect((await runTool(pay, {})).error.error_type).toBe('outcome_unknown');
  expect(await sent).toBeLessThan(OFFERED_MEGABYTES);
});

test("a stdio server's endless stderr line is not buffered", async () => {
  const { options } = createStdioServer();
  // The line exceeds V8's maximum string length, at which buffering it throws.
  const script = `const chunk = Buffer.alloc(1e6, 120); process.stderr._handle.setBlocking(true);
    for (let count = 0; count < 560; count++) process.stderr.write(chunk); process.stderr.write('\\n');`;
  const { tools, reports } = connectTo({
    ...options,
    args: ['-e', `${script} require(process.argv[1])`, ...options.args.toSpliced(1, 0, options.args[1])],
  });
  expect((await tools()).length).toBeGreaterThan(0);
  expect(reports).toContainEqual(expect.stringMatching(/printed: x{499}…$/));
});
