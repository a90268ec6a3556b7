import { createErrorBody, OVERLOADED, createAuthError } from './openai-common';
import { checkResponses, encryptReasoning } from './responses-rules';
import type { Frames, FullReply, MockApi, Turn, WireJson } from './types';
import { splitInHalf, formatNamedEvent, extractText } from './wire';

export const responsesApi: MockApi = {
  name: 'responses',
  path: /\/responses$/,
  check: checkResponses,
  read: (body) => ({
    system: body.instructions ?? '',
    toolNames: (body.tools ?? []).map((tool: WireJson) => tool.name),
    // The items of one reply count as one assistant message.
    turns: (body.input as WireJson[])
      .map(toTurn)
      .filter((turn, index, turns) => turn.role !== 'assistant' || turns[index - 1]?.role !== 'assistant'),
  }),
  createFrames: createFrames,
  createErrorBody: createErrorBody,
  overloadedEvent: formatNamedEvent({ ...OVERLOADED, type: 'error' }),
  createAuthError: createAuthError,
  createOverflowError: () => ({
    status: 400,
    code: 'context_length_exceeded',
    message: 'Your input exceeds the context window of this model. Please adjust your input and try again.',
  }),
};

function toTurn(item: WireJson): Turn {
  if (item.type === 'function_call_output') return { role: 'tool', text: extractText(item.output) };
  return item.role === 'user' ? { role: 'user', text: extractText(item.content) } : { role: 'assistant' };
}

function createFrames({ chunks, thinking, calls, stop, usage, tag }: FullReply, body: WireJson): Frames {
  if (stop === 'pause') throw new Error('The Responses API cannot pause.');
  const output: object[] = [];
  const itemId = (kind: string) => `${kind}_${thinking === undefined ? '' : 'r'}${tag}_${output.length}`;
  const event = (type: string, fields: object) =>
    formatNamedEvent({ type: `response.${type}`, output_index: output.length, ...fields });
  const done = (item: object) => {
    const frame = event('output_item.done', { item });
    output.push(item);
    return frame;
  };

  const response = { id: `resp_${tag}`, object: 'response', model: body.model };
  const opening = [
    formatNamedEvent({
      type: 'response.created',
      response: { ...response, status: 'in_progress', output: [] },
    }),
  ];
  if (thinking !== undefined) {
    const item = { type: 'reasoning', id: `rs_${tag}`, summary: [{ type: 'summary_text', text: thinking }] };
    opening.push(
      event('output_item.added', { item: { ...item, encrypted_content: 'unfinished' } }),
      done({ ...item, encrypted_content: encryptReasoning(body.model, item.id) }),
    );
  }

  const refused = stop === 'refusal';
  const text = chunks.map((delta) => event(refused ? 'refusal.delta' : 'output_text.delta', { delta }));
  const closing: string[] = [];
  if (chunks.length > 0 || refused) {
    const item = { type: 'message', id: itemId('msg'), role: 'assistant' };
    const whole = chunks.join('');
    const part = refused
      ? { type: 'refusal', refusal: whole }
      : { type: 'output_text', text: whole, annotations: [] };
    const phase = calls.length > 0 ? 'commentary' : 'final_answer';
    opening.push(event('output_item.added', { item: { ...item, status: 'in_progress', content: [] } }));
    closing.push(done({ ...item, status: 'completed', content: [part], phase }));
  }
  calls.forEach(({ id, name, args }, position) => {
    const item = { type: 'function_call', id: itemId('fc'), call_id: id ?? `call_${tag}${position}`, name };
    closing.push(
      event('output_item.added', { item: { ...item, arguments: '' } }),
      ...splitInHalf(args).map((delta) => event('function_call_arguments.delta', { delta })),
      done({ ...item, arguments: args, status: 'completed' }),
    );
  });

  const status = stop === 'length' ? 'incomplete' : 'completed';
  const ending = {
    status,
    output,
    incomplete_details: stop === 'length' ? { reason: 'max_output_tokens' } : null,
    usage: {
      input_tokens: usage.input + usage.cacheRead,
      input_tokens_details: { cached_tokens: usage.cacheRead },
      output_tokens: usage.output,
    },
  };
  closing.push(formatNamedEvent({ type: `response.${status}`, response: { ...response, ...ending } }));
  return { opening, text, closing };
}
