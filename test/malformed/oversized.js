// Run under a small heap. Prints how each oversized input ended.
const { once } = require('node:events');
const { createServer, request } = require('node:http');
const { Readable } = require('node:stream');
const { json } = require('node:stream/consumers');
const { anthropic, defineAgent, openai, openaiCompatible } = require('perdure');
const { connect } = require('perdure/client');
const { serveGateway } = require('perdure/gateway');
const { startWorker } = require('perdure/worker');

const [address, taskQueue] = process.argv.slice(2);
// Longer than the heap, and held as a rope: copying it even once would end the process.
const HUGE = 'x'.repeat(400_000_000);
const CHUNK = 'x'.repeat(10_000);

function* flood(first, piece) {
  yield first;
  for (let bytes = 0; bytes < HUGE.length; bytes += piece.length) yield piece;
}

const event = (data) => `event: ${data.type}\ndata: ${JSON.stringify(data)}\n\n`;
const FLOODS = {
  '/v1/messages': () =>
    flood(
      event({ type: 'content_block_start', index: 0, content_block: { type: 'text', text: '' } }),
      event({ type: 'content_block_delta', index: 0, delta: { type: 'text_delta', text: CHUNK } }),
    ),
  '/responses': () => flood('', event({ type: 'response.output_text.delta', delta: CHUNK })),
  '/chat/completions': () =>
    flood('', `data: ${JSON.stringify({ choices: [{ delta: { content: CHUNK } }] })}\n\n`),
};

async function postFlood(url, headers) {
  const sending = request(url, {
    method: 'POST',
    headers: { 'content-type': 'application/json', ...headers },
  });
  Readable.from(flood('{"message":"', CHUNK)).pipe(sending.on('error', () => undefined));
  const [response] = await once(sending, 'response');
  return json(response).finally(() => sending.destroy());
}

async function main() {
  const provider = createServer((incoming, response) => {
    incoming.resume();
    Readable.from(FLOODS[incoming.url]()).pipe(
      response.writeHead(200, { 'content-type': 'text/event-stream' }),
    );
  });
  await once(provider.listen(0, '127.0.0.1'), 'listening');
  const options = { baseURL: `http://127.0.0.1:${provider.address().port}`, apiKey: 'test-key' };
  const agents = Object.entries({ anthropic, openai, openaiCompatible }).map(([name, create]) =>
    defineAgent({ name, model: create('model', options) }),
  );
  await startWorker({ address, taskQueue, agents });
  const client = await connect({ address, taskQueue });
  const gateway = await serveGateway({ client, agents: ['openai'], authenticate: 'none', port: 0 });
  const chat = client.conversation('openai', taskQueue);
  const run = (more) => client.run('openai', 'Hi', more);
  const file = (bytes) => ({ data: Buffer.alloc(bytes) });
  let doubled = ['x'];
  for (let depth = 0; depth < 60; depth++) doubled = [doubled, doubled];

  const cases = {
    id: () => run({ id: HUGE }),
    agent: () => client.run(HUGE, 'Hi'),
    requestId: () => chat.send('Hi', { requestId: HUGE }),
    decider: () => chat.decide('a', { approved: true, by: HUGE }),
    outcomeId: () => chat.dismiss(HUGE),
    tenant: () => run({ context: { tenant: HUGE } }),
    message: () => chat.send(HUGE),
    context: () => run({ context: { note: HUGE } }),
    contextKey: () => run({ context: { [CHUNK.repeat(100)]: 1 } }),
    sharedContext: () => run({ context: { doubled } }),
    history: () => run({ history: Array(1_000_000).fill({ role: 'user', content: CHUNK }) }),
    start: () =>
      client.run('openai', CHUNK.repeat(95), { history: Array(95).fill({ role: 'user', content: CHUNK }) }),
    reason: () => chat.decide('a', { approved: true, by: 'me', reason: HUGE }),
    fileCount: () => run({ files: Array(21).fill(file(1)) }),
    fileBytes: () => run({ files: [file(400_000_000)] }),
    declaredBody: () => postFlood(`${gateway.url}/v1/runs`, { 'content-length': HUGE.length }),
    chunkedBody: () => postFlood(`${gateway.url}/v1/runs`),
    ...Object.fromEntries(
      agents.map(({ name }) => [`${name}Reply`, async () => (await client.run(name, 'Hi')).error]),
    ),
  };
  for (const [name, attempt] of Object.entries(cases)) {
    const { code, message } = await attempt().catch((error) => error);
    console.log(name, code ?? message);
  }
  process.exit();
}

void main();
