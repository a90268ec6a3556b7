import { AnthropicBedrock } from '@anthropic-ai/bedrock-sdk';
import { AnthropicVertex } from '@anthropic-ai/vertex-sdk';
import { text } from 'node:stream/consumers';
import { crc32 } from 'node:zlib';
import { AzureOpenAI } from 'openai';
import { anthropic, openai, openaiCompatible } from 'perdure';
import { appendReply, ask, serve, startMockProvider } from './helpers';

const script = ({ step }) =>
  step === 0 ? { calls: [{ name: 'get_order', args: '{"id":9471000000000003}' }] } : { text: 'Shipped' };

async function expectToolLoop(model) {
  const messages = [{ role: 'user', text: 'Where is it?' }];
  const first = await ask(model, { messages });
  expect((await ask(model, { messages: appendReply(messages, first) })).text).toBe('Shipped');
}

function encodeUint32(value) {
  const bytes = Buffer.alloc(4);
  bytes.writeUInt32BE(value);
  return bytes;
}

/** One message of AWS's binary event stream. */
function encodeAwsEvent(json) {
  const headers = Buffer.from('\x0b:event-type\x07\x00\x05chunk\x0d:message-type\x07\x00\x05event');
  const payload = Buffer.from(JSON.stringify({ bytes: Buffer.from(json).toString('base64') }));
  const prelude = Buffer.concat([16 + headers.length + payload.length, headers.length].map(encodeUint32));
  const message = Buffer.concat([prelude, encodeUint32(crc32(prelude)), headers, payload]);
  return Buffer.concat([message, encodeUint32(crc32(message))]);
}

/** Serves Bedrock's and Vertex's routes, and passes each request to the strict Messages mock. */
async function startCloudServer() {
  const provider = await startMockProvider(script, { vendor: 'bedrock' });
  const requests = [];
  const baseURL = await serve(async (request, response) => {
    const raw = await text(request);
    requests.push({ url: request.url, headers: request.headers, raw });
    const { anthropic_version, ...fields } = JSON.parse(raw);
    const body = JSON.stringify({ ...fields, model: 'claude-sonnet-4-6', stream: true });
    const upstream = await fetch(`${provider.url}/v1/messages`, { method: 'POST', body });
    const events = await upstream.text();
    const isBinary = upstream.ok && request.url.endsWith('/invoke-with-response-stream');
    response.writeHead(upstream.status, {
      'content-type': isBinary ? 'application/vnd.amazon.eventstream' : upstream.headers.get('content-type'),
    });
    response.end(isBinary ? Buffer.concat(events.match(/(?<=^data: ).*/gm).map(encodeAwsEvent)) : events);
  });
  return { provider, requests, baseURL };
}

const createBedrockClient = (baseURL) =>
  new AnthropicBedrock({
    baseURL,
    apiKey: null,
    awsRegion: 'us-east-1',
    awsAccessKey: 'test',
    awsSecretKey: 'test',
  });

function expectLastBlockCached({ requests, refusals }) {
  expect(refusals).toEqual([]);
  for (const { body } of requests) {
    const blocks = body.messages.flatMap(({ content }) => content);
    expect(blocks.filter((block) => block.cache_control)).toEqual([blocks.at(-1)]);
  }
}

test('Bedrock', async () => {
  const { provider, requests, baseURL } = await startCloudServer();
  await expectToolLoop(anthropic('us.anthropic.claude-sonnet-4-6', { client: createBedrockClient(baseURL) }));
  expectLastBlockCached(provider);
  expect(requests[1].url).toBe('/model/us.anthropic.claude-sonnet-4-6/invoke-with-response-stream');
  expect(requests[1].headers.authorization).toMatch(/^AWS4-HMAC-SHA256 Credential=test/);
  expect(requests[1].raw).toContain('9471000000000003');
});

test('Bedrock behind a proxy, with an alias as the model id', async () => {
  const provider = await startMockProvider(script, { vendor: 'bedrock' });
  await expectToolLoop(provider.anthropic({}, 'alias'));
  expect(provider.refusals).toHaveLength(1);
  expect(provider.requests[1].raw).toContain('"id":9471000000000003');
});

test('Vertex', async () => {
  const { provider, requests, baseURL } = await startCloudServer();
  const authClient = { getRequestHeaders: async () => new Headers({ authorization: 'Bearer test' }) };
  const client = new AnthropicVertex({ baseURL, region: 'us-east5', projectId: 'shop', authClient });
  await expectToolLoop(anthropic('claude-haiku-4-5@20251001', { client }));
  expectLastBlockCached(provider);
  expect(requests[1].url).toMatch(/^\/projects\/shop\/locations\/us-east5\/.*:streamRawPredict$/);
  expect(requests[1].raw).toContain('9471000000000003');
});

test.each([
  ['Responses', openai],
  ['Chat Completions', openaiCompatible],
])('Azure with %s', async (_, createModel) => {
  const provider = await startMockProvider(script);
  const client = new AzureOpenAI({
    baseURL: `${provider.url}/openai`,
    apiKey: 'test',
    apiVersion: 'preview',
  });
  await expectToolLoop(createModel('my-deployment', { client }));
  expect(provider.requests[1].headers['api-key']).toBe('test');
  expect(provider.refusals).toEqual([]);
});
