// Loopback servers for Gemini's and Bedrock's streaming APIs, which reject what the real ones reject.
import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { json } from 'node:stream/consumers';
import { crc32 } from 'node:zlib';
import { createAmazonBedrock } from '@ai-sdk/amazon-bedrock';
import { createGoogle } from '@ai-sdk/google';
import { fromAiSdkModel } from 'perdure/ai-sdk';

export const API_KEY = 'AIzaSyTest0123456789-key';
const SIGNATURE_PLACEHOLDER = 'skip_thought_signature_validator';

const gemini = {
  createModel: (baseURL) => createGoogle({ baseURL, apiKey: API_KEY })('gemini-3-pro-preview'),
  contentType: 'text/event-stream',
  createErrorBody: ({ status, message, details }) => ({
    error: { code: status, message, status: 'ERROR', details },
  }),
  getResults: ({ contents }) =>
    contents.flatMap(({ parts }) => parts.flatMap((part) => part.functionResponse?.response ?? [])),
  findViolation({ contents }, signatures) {
    for (const [index, { parts }] of contents.entries()) {
      const calls = parts.filter((part) => part.functionCall);
      const responses = contents[index + 1]?.parts.filter((part) => part.functionResponse) ?? [];
      if (calls.length !== responses.length) return 'Each function call needs one function response';
      if (calls.length > 0 && !calls[0].thoughtSignature)
        return 'Function call is missing a thought_signature';
      const isCorrupted = ({ thoughtSignature: signature }) =>
        signature && signature !== SIGNATURE_PLACEHOLDER && !signatures.has(signature);
      if (parts.some(isCorrupted)) return 'Corrupted thought signature';
    }
  },
  encode({ thinking, text = [], calls = [], stop = 'STOP' }, thoughtSignature) {
    const parts = [
      ...(thinking ? [{ text: thinking, thought: true }] : []),
      ...[text].flat().map((chunk) => ({ text: chunk })),
      ...calls.map((functionCall, index) => ({ functionCall, ...(index === 0 && { thoughtSignature }) })),
    ];
    const usageMetadata = {
      promptTokenCount: 100,
      cachedContentTokenCount: 40,
      candidatesTokenCount: 20,
      thoughtsTokenCount: 5,
    };
    const encodeEvent = (event) => `data: ${JSON.stringify(event)}\r\n\r\n`;
    return {
      content: parts.map((part) =>
        encodeEvent({ candidates: [{ content: { role: 'model', parts: [part] } }] }),
      ),
      end: [encodeEvent({ candidates: [{ finishReason: stop }], usageMetadata })],
    };
  },
};

const bedrock = {
  createModel: (baseURL) =>
    createAmazonBedrock({ baseURL, region: 'us-east-1', accessKeyId: 'test-id', secretAccessKey: API_KEY })(
      'us.anthropic.claude-sonnet-4-5-20250929-v1:0',
    ),
  contentType: 'application/vnd.amazon.eventstream',
  createErrorBody: ({ message }) => ({ message }),
  getResults: ({ messages }) =>
    messages.flatMap(({ content }) => content.flatMap((block) => block.toolResult?.content ?? [])),
  findViolation({ messages, toolConfig }, signatures) {
    for (const [index, { role, content }] of messages.entries()) {
      if (role !== (index % 2 ? 'assistant' : 'user')) return 'Roles must alternate';
      const callIds = content.flatMap((block) => block.toolUse?.toolUseId ?? []);
      const resultIds =
        messages[index + 1]?.content.flatMap((block) => block.toolResult?.toolUseId ?? []) ?? [];
      if (callIds.join() !== resultIds.join()) return 'Each toolUse needs its toolResult';
      if (callIds.length > 0 && !toolConfig) return 'The toolConfig field must be defined';
      if (content.some((block) => block.text?.trim() === '')) return 'The text field is blank';
      const reasoning = content.flatMap((block) => block.reasoningContent?.reasoningText ?? []);
      if (reasoning.some(({ signature }) => !signatures.has(signature))) return 'Invalid signature';
    }
  },
  encode({ thinking, text = [], calls = [], stop = calls.length > 0 ? 'tool_use' : 'end_turn' }, signature) {
    const blocks: { start?: object; deltas: object[] }[] = [
      {
        deltas: thinking
          ? [{ reasoningContent: { text: thinking } }, { reasoningContent: { signature } }]
          : [],
      },
      { deltas: [text].flat().map((chunk) => ({ text: chunk })) },
      ...calls.map(({ name, args }, index) => ({
        start: { toolUse: { toolUseId: `tooluse_${signature}_${index}`, name } },
        deltas: [{ toolUse: { input: JSON.stringify(args) } }],
      })),
    ].filter(({ deltas }) => deltas.length > 0);
    const usage = { inputTokens: 60, cacheReadInputTokens: 40, outputTokens: 25, totalTokens: 125 };
    return {
      content: blocks.flatMap(({ start, deltas }, contentBlockIndex) => [
        ...(start ? [encodeFrame('contentBlockStart', { contentBlockIndex, start })] : []),
        ...deltas.map((delta) => encodeFrame('contentBlockDelta', { contentBlockIndex, delta })),
        encodeFrame('contentBlockStop', { contentBlockIndex }),
      ]),
      end: [encodeFrame('messageStop', { stopReason: stop }), encodeFrame('metadata', { usage })],
    };
  },
};

/** Encodes one message of AWS's binary event stream. */
function encodeFrame(eventType, payload) {
  const encodeUint32 = (value) => Buffer.from(value.toString(16).padStart(8, '0'), 'hex');
  const appendChecksum = (bytes) => Buffer.concat([bytes, encodeUint32(crc32(bytes))]);
  const headers = Buffer.concat(
    Object.entries({ ':message-type': 'event', ':event-type': eventType }).map(([name, value]) =>
      Buffer.from([name.length, ...Buffer.from(name), 7, 0, value.length, ...Buffer.from(value)]),
    ),
  );
  const body = Buffer.from(JSON.stringify(payload));
  const lengths = [16 + headers.length + body.length, headers.length].map(encodeUint32);
  return appendChecksum(Buffer.concat([appendChecksum(Buffer.concat(lengths)), headers, body]));
}

const VENDORS = { gemini, bedrock };
export const VENDOR_NAMES = Object.keys(VENDORS);

const cleanups = [];
afterEach(() => cleanups.splice(0).forEach((cleanup) => cleanup()));

/** `getReply` receives the number of tool results in the request. An invalid request fails the test. */
export async function startMockVendor(name, getReply, settings?) {
  const vendor = VENDORS[name];
  const [requests, violations, signatures] = [[], [], new Set()];
  const server = createServer(async (request, response) => {
    const body = await json(request);
    requests.push(body);
    const violation = vendor.findViolation(body, signatures);
    if (violation) violations.push(violation);
    const reply = violation
      ? { error: { status: 400, message: violation } }
      : getReply(vendor.getResults(body).length);
    if (reply.error) {
      response.writeHead(reply.error.status, reply.error.headers);
      return void response.end(JSON.stringify(vendor.createErrorBody(reply.error)));
    }
    const signature = `signature${requests.length}`;
    signatures.add(signature);
    const { content, end } = vendor.encode(reply, signature);
    response.writeHead(200, { 'content-type': vendor.contentType });
    for (const event of reply.fault ? content : [...content, ...end]) response.write(event);
    if (reply.fault === 'drop') response.socket.destroySoon();
    else if (reply.fault !== 'stall') response.end();
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const close = () => server.close().closeAllConnections();
  cleanups.push(() => {
    close();
    expect(violations).toEqual([]);
  });
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  return { url, requests, close, model: fromAiSdkModel(vendor.createModel(url), settings) };
}
