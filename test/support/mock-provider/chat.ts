import { checkChat } from './chat-rules';
import { createErrorBody, OVERLOADED, createAuthError } from './openai-common';
import type { Frames, FullReply, MockApi, Turn, WireJson } from './types';
import { formatDataEvent, splitInHalf, extractText } from './wire';

export const chatApi: MockApi = {
  name: 'chat',
  path: /\/chat\/completions$/,
  check: checkChat,
  read: (body) => ({
    system: body.messages[0].role === 'system' ? extractText(body.messages[0].content) : '',
    toolNames: (body.tools ?? []).map((tool: WireJson) => tool.function.name),
    turns: body.messages.flatMap(toTurns),
  }),
  createFrames: createFrames,
  createErrorBody: createErrorBody,
  overloadedEvent: formatDataEvent({ error: OVERLOADED }),
  createAuthError: createAuthError,
  createOverflowError: (tokens, limit) => ({
    status: 400,
    message: `This model's maximum context length is ${limit} tokens. However, you requested ${tokens} tokens.`,
  }),
};

function toTurns({ role, content }: WireJson): Turn[] {
  // The files of tool results are sent in a user message, which does not count as user text.
  const carriesResultFiles =
    Array.isArray(content) && content[0].text?.startsWith('Files returned by the tool');
  const isSeparator = content === '(Received.)' || content === '(Continue.)';
  if (role === 'system' || carriesResultFiles || isSeparator) return [];
  return [role === 'assistant' ? { role } : { role, text: extractText(content) }];
}

function createFrames({ chunks, thinking, calls, stop, usage, tag }: FullReply, body: WireJson): Frames {
  if (stop === 'pause') throw new Error('The Chat Completions API cannot pause.');
  const chunk = (fields: object) =>
    formatDataEvent({ id: `chatcmpl-${tag}`, object: 'chat.completion.chunk', model: body.model, ...fields });
  const delta = (piece: object, finishReason: string | null = null) =>
    chunk({ choices: [{ index: 0, delta: piece, finish_reason: finishReason }] });

  const opening = [delta({ role: 'assistant', content: '' })];
  if (thinking !== undefined) opening.push(delta({ reasoning_content: thinking }));
  const text = chunks.map((piece) => delta(stop === 'refusal' ? { refusal: piece } : { content: piece }));

  const closing = calls.flatMap(({ id, name, args }, index) => [
    delta({
      tool_calls: [
        { index, id: id ?? `call_${tag}${index}`, type: 'function', function: { name, arguments: '' } },
      ],
    }),
    ...splitInHalf(args).map((piece) => delta({ tool_calls: [{ index, function: { arguments: piece } }] })),
  ]);
  const filtered = stop === 'refusal' && chunks.length === 0;
  const usual = calls.length > 0 ? 'tool_calls' : 'stop';
  closing.push(delta({}, stop === 'length' ? 'length' : filtered ? 'content_filter' : usual));
  if (body.stream_options?.include_usage) {
    const counts = {
      prompt_tokens: usage.input + usage.cacheRead,
      prompt_tokens_details: { cached_tokens: usage.cacheRead },
      completion_tokens: usage.output,
    };
    closing.push(chunk({ choices: [], usage: counts }));
  }
  closing.push('data: [DONE]\n\n');
  return { opening, text, closing };
}
