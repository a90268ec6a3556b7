import { getBlocks, checkAnthropic, computeSignature } from './anthropic-rules';
import type { Frames, FullReply, MockApi, Turn, WireJson } from './types';
import { splitInHalf, formatNamedEvent, extractText } from './wire';

const ERROR_TYPES: Record<number, string> = {
  400: 'invalid_request_error',
  401: 'authentication_error',
  402: 'billing_error',
  403: 'permission_error',
  404: 'not_found_error',
  413: 'request_too_large',
  429: 'rate_limit_error',
  529: 'overloaded_error',
};
const STOP_REASONS = { length: 'max_tokens', refusal: 'refusal', pause: 'pause_turn' };

export const anthropicApi: MockApi = {
  name: 'anthropic',
  path: /\/v1\/messages$/,
  check: checkAnthropic,
  read: (body) => ({
    system: extractText(body.system),
    toolNames: (body.tools ?? []).map((tool: WireJson) => tool.name),
    turns: body.messages.flatMap(toTurns),
  }),
  createFrames: createFrames,
  createErrorBody: ({ status, type, code, message }) => ({
    type: 'error',
    error: {
      type: type ?? ERROR_TYPES[status] ?? 'api_error',
      message,
      details: code && { error_code: code },
    },
  }),
  overloadedEvent: formatNamedEvent({
    type: 'error',
    error: { type: 'overloaded_error', message: 'Overloaded' },
  }),
  createAuthError: () => ({ status: 401, message: 'Invalid bearer token' }),
  createOverflowError: (tokens, limit) => ({
    status: 400,
    message: `prompt is too long: ${tokens} tokens > ${limit} maximum`,
  }),
};

function toTurns(message: WireJson): Turn[] {
  if (message.role === 'assistant') return [{ role: 'assistant' }];
  const results = getBlocks(message).filter((block) => block.type === 'tool_result');
  const turns: Turn[] = results.map((block) => ({ role: 'tool', text: extractText(block.content) }));
  if (results.length < getBlocks(message).length)
    turns.push({ role: 'user', text: extractText(message.content) });
  return turns;
}

function createFrames({ chunks, thinking, calls, stop, usage, tag }: FullReply, body: WireJson): Frames {
  let index = -1;
  const start = (block: object) =>
    formatNamedEvent({ type: 'content_block_start', index: ++index, content_block: block });
  const delta = (piece: object) => formatNamedEvent({ type: 'content_block_delta', index, delta: piece });
  const end = () => formatNamedEvent({ type: 'content_block_stop', index });

  const counts = { input_tokens: usage.input, cache_read_input_tokens: usage.cacheRead, output_tokens: 1 };
  const message = { id: `msg_${tag}`, type: 'message', role: 'assistant', model: body.model, content: [] };
  const opening = [
    formatNamedEvent({ type: 'message_start', message: { ...message, usage: counts } }),
    formatNamedEvent({ type: 'ping' }),
  ];
  if (thinking !== undefined) {
    opening.push(
      start({ type: 'thinking', thinking: '', signature: '' }),
      delta({ type: 'thinking_delta', thinking }),
      delta({ type: 'signature_delta', signature: computeSignature(thinking, body, body.messages.length) }),
      end(),
    );
  }
  if (chunks.length > 0) opening.push(start({ type: 'text', text: '' }));
  const text = chunks.map((chunk) => delta({ type: 'text_delta', text: chunk }));

  const closing = chunks.length > 0 ? [end()] : [];
  calls.forEach(({ id, name, args }, position) => {
    closing.push(
      start({ type: 'tool_use', id: id ?? `toolu_${tag}${position}`, name, input: {} }),
      ...splitInHalf(args).map((piece) => delta({ type: 'input_json_delta', partial_json: piece })),
      end(),
    );
  });
  if (stop === 'pause') {
    closing.push(
      start({ type: 'server_tool_use', id: `srvtoolu_${tag}`, name: 'web_search', input: {} }),
      end(),
    );
  }
  const ending = {
    stop_reason: stop ? STOP_REASONS[stop] : calls.length > 0 ? 'tool_use' : 'end_turn',
    stop_details: stop === 'refusal' ? { type: 'refusal', explanation: chunks.join('') || null } : null,
  };
  closing.push(
    formatNamedEvent({
      type: 'message_delta',
      delta: ending,
      usage: { input_tokens: null, output_tokens: usage.output },
    }),
    formatNamedEvent({ type: 'message_stop' }),
  );
  return { opening, text, closing };
}
