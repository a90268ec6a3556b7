import type { ServerResponse } from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';
import type { FullReply, HttpError, Reply, RecordedRequest, MockApi } from './types';
import { computeDigest } from './wire';

export function countTokens(text: string): number {
  return Math.ceil(text.length / 4);
}

export function sendError(response: ServerResponse, api: MockApi, error: HttpError): void {
  response.writeHead(error.status, { 'content-type': 'application/json', ...error.headers });
  response.end(
    JSON.stringify(api.createErrorBody({ ...error, message: error.message ?? 'The mock provider failed.' })),
  );
}

export async function sendReply(
  response: ServerResponse,
  api: MockApi,
  request: RecordedRequest,
  reply: Reply,
) {
  if (reply.error) return sendError(response, api, reply.error);
  const { opening, text, closing } = api.createFrames(applyDefaults(reply, request), request.body);
  response.writeHead(200, { 'content-type': 'text/event-stream' });
  response.write(opening.join(''));
  for (const [index, frame] of text.entries()) {
    if (reply.beforeChunk) await reply.beforeChunk(index);
    if (reply.chunkDelayMs) await sleep(reply.chunkDelayMs, undefined, { ref: false });
    if (response.destroyed) return;
    response.write(frame);
  }
  if (reply.endAfter) await reply.endAfter;

  if (!reply.fault) response.end(closing.join(''));
  if (reply.fault === 'cut') response.end();
  if (reply.fault === 'overloaded-event') response.end(api.overloadedEvent);
  // Ending the socket, unlike destroying it, delivers the text first.
  if (reply.fault === 'drop') response.socket?.end();
}

function applyDefaults(reply: Reply, request: RecordedRequest): FullReply {
  const chunks = [reply.text ?? []].flat();
  const calls = (reply.calls ?? []).map(({ name, args, id }) => ({
    name,
    id,
    args: typeof args === 'string' ? args : JSON.stringify(args),
  }));
  const outputText = chunks.join('') + calls.map(({ name, args }) => name + args).join('');
  const {
    input = countTokens(request.raw),
    output = countTokens(outputText),
    cacheRead = 0,
  } = reply.usage ?? {};
  const tag = computeDigest([
    request.raw.length,
    request.raw.slice(-2000),
    request.results.length,
    request.userTexts.length,
  ]);
  return {
    chunks,
    calls,
    thinking: reply.thinking,
    stop: reply.stop,
    usage: { input, output, cacheRead },
    tag,
  };
}
