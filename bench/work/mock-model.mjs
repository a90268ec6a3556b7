// The model: OpenAI's Responses API on loopback, streamed or not as the request asks.
import { once } from 'node:events';
import { createServer } from 'node:http';
import { buffer } from 'node:stream/consumers';
import { setTimeout as delay } from 'node:timers/promises';
import { getTimeMs } from '../harness/timing.mjs';
import { createReply } from './reply.mjs';
import { addTimestamp } from './script.mjs';

const BYTES_PER_TOKEN = 4;

let replyCount = 0;

export async function start() {
  const stepTimes = new Map();
  const server = createServer({ keepAliveTimeout: 600_000 }, async (request, response) => {
    // A worker that is stopped in mid-request leaves half a body.
    const bytes = await buffer(request).catch(() => undefined);
    if (!bytes) return;
    const body = { ...JSON.parse(bytes), inputTokens: Math.ceil(bytes.length / BYTES_PER_TOKEN) };
    const reply = createReply(body);
    // A vendor counts a PDF by its pages, not by its bytes.
    body.inputTokens -= Math.floor(((reply.script.fileBytes ?? 0) * 4) / 3 / BYTES_PER_TOKEN);
    const { id, timeSteps, modelMs } = reply.script;
    if (timeSteps) stepTimes.set(id, [...(stepTimes.get(id) ?? []), getTimeMs()]);
    if (modelMs > 0) await delay(modelMs);
    await (body.stream ? sendEvents : sendJson)(response, reply, body);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return {
    info: { url: `http://127.0.0.1:${server.address().port}/v1` },
    /** When each request arrived, for the last script that had `timeSteps`. */
    getStepTimes: () => [...stepTimes.values()].at(-1),
  };
}

function sendJson(response, { calls, tokens }, body) {
  const output = calls?.map(createCallItem) ?? [createMessageItem(`msg_${++replyCount}`, tokens.join(''))];
  response.setHeader('content-type', 'application/json').end(JSON.stringify(createResponse(body, output)));
}

async function sendEvents(response, { script, calls, tokens }, body) {
  const send = (type, fields) =>
    response.write(
      `event: response.${type}\ndata: ${JSON.stringify({ type: `response.${type}`, ...fields })}\n\n`,
    );
  response.setHeader('content-type', 'text/event-stream');
  send('created', { response: { ...createResponse(body, []), status: 'in_progress', usage: null } });

  const output = calls?.map(createCallItem) ?? [];
  for (const [output_index, item] of output.entries()) {
    send('output_item.added', { output_index, item: { ...item, status: 'in_progress', arguments: '' } });
    send('function_call_arguments.delta', { output_index, item_id: item.id, delta: item.arguments });
    send('output_item.done', { output_index, item });
  }
  if (tokens) {
    const [id, output_index] = [`msg_${++replyCount}`, output.length];
    send('output_item.added', { output_index, item: { ...createMessageItem(id), content: [] } });
    let text = '';
    for (const token of tokens) {
      const delta = script.tokenMs ? addTimestamp(token, getTimeMs()) : token;
      text += delta;
      send('output_text.delta', { output_index, content_index: 0, item_id: id, delta });
      if (script.tokenMs) await delay(script.tokenMs);
    }
    output.push(createMessageItem(id, text));
    send('output_item.done', { output_index, item: output.at(-1) });
  }
  send('completed', { response: createResponse(body, output) });
  response.end();
}

function createCallItem({ id, ...call }) {
  return { type: 'function_call', id: `fc_${id}`, call_id: `call_${id}`, status: 'completed', ...call };
}

function createMessageItem(id, text) {
  const content = [{ type: 'output_text', text, annotations: [] }];
  return { type: 'message', id, role: 'assistant', status: 'completed', content };
}

function createResponse({ model, inputTokens }, output) {
  return {
    id: `resp_${++replyCount}`,
    object: 'response',
    created_at: Math.floor(Date.now() / 1_000),
    status: 'completed',
    model,
    output,
    usage: {
      input_tokens: inputTokens,
      input_tokens_details: { cached_tokens: 0 },
      output_tokens: 20,
      output_tokens_details: { reasoning_tokens: 0 },
      total_tokens: inputTokens + 20,
    },
  };
}
