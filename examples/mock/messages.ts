/** Between Anthropic's wire format and the little that the mock's rules need. */
import { randomUUID } from 'node:crypto';
import type Anthropic from '@anthropic-ai/sdk';
import type { ToolResult } from 'perdure';

export interface Call {
  name: string;
  input: object;
}

export interface Turn {
  /** The user's latest message. */
  question: string;
  /** The tool calls answered since. */
  results: { name: string; result: ToolResult<unknown> }[];
  /** Those of the turn before. */
  earlierResults: Turn['results'];
}

/** An answer, or the tools to call. */
export type Reply = string | Call[];

export function readTurn(messages: Anthropic.MessageParam[]): Turn {
  const toolNames = new Map<string, string>();
  let turn: Turn = { question: '', results: [], earlierResults: [] };
  for (const { role, content } of messages) {
    if (role === 'user' && textOf(content))
      turn = { question: textOf(content), results: [], earlierResults: turn.results };
    for (const block of typeof content === 'string' ? [] : content) {
      if (block.type === 'tool_use') toolNames.set(block.id, block.name);
      if (block.type === 'tool_result') {
        turn.results.push({
          name: toolNames.get(block.tool_use_id)!,
          result: JSON.parse(textOf(block.content)),
        });
      }
    }
  }
  return turn;
}

function textOf(content: string | { type: string; text?: string }[] = ''): string {
  return typeof content === 'string' ? content : content.map((block) => block.text ?? '').join('');
}

export function* replyEvents(
  model: string,
  reply: Reply,
): Generator<{ type: string; [key: string]: unknown }> {
  // An estimate, so that a model with a price has a cost.
  const usage = { input_tokens: 0, output_tokens: Math.ceil(JSON.stringify(reply).length / 4) };
  yield {
    type: 'message_start',
    message: { id: `msg_${randomUUID()}`, type: 'message', role: 'assistant', model, content: [], usage },
  };
  const blocks = typeof reply === 'string' ? [textBlock(reply)] : reply.map(callBlock);
  for (const [index, { start, deltas }] of blocks.entries()) {
    yield { type: 'content_block_start', index, content_block: start };
    for (const delta of deltas) yield { type: 'content_block_delta', index, delta };
    yield { type: 'content_block_stop', index };
  }
  yield {
    type: 'message_delta',
    delta: { stop_reason: typeof reply === 'string' ? 'end_turn' : 'tool_use' },
    usage,
  };
  yield { type: 'message_stop' };
}

function textBlock(text: string) {
  return {
    start: { type: 'text', text: '' },
    deltas: text.split(/(?<= )/).map((word) => ({ type: 'text_delta', text: word })),
  };
}

function callBlock({ name, input }: Call) {
  return {
    start: { type: 'tool_use', id: `toolu_${randomUUID()}`, name, input: {} },
    deltas: [{ type: 'input_json_delta', partial_json: JSON.stringify(input) }],
  };
}
