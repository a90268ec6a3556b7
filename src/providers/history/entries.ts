import type { z } from 'zod';
import type { Json } from '../../core/json';
import type { TextPart, ToolCallPart, UserMessage } from '../../core/messages';
import { createToolFailure, type ToolResult } from '../../core/tool-result';
import { tryParseArguments } from '../shared/content';
import * as schemas from './schemas';

/** The content of one imported message. Call ids are still those of the source format. */
export type Entry =
  | UserMessage
  | { role: 'assistant'; content: (TextPart | ToolCallPart)[]; continuesReply?: true }
  | { role: 'tool'; callId: string; result: ToolResult };

type Item = z.infer<typeof schemas.anyItem>;
type Content = z.infer<typeof schemas.content>;
type Part = Exclude<Content, string>[number];

const SUPPORTED_FORMATS_HINT =
  'Use Anthropic messages, OpenAI Chat messages, OpenAI Responses items or a Perdure transcript.';
const TEXT_TYPES = ['text', 'input_text', 'output_text'];
const REASONING_TYPES = ['thinking', 'redacted_thinking', 'reasoning'];
const UNSUPPORTED_FIELDS = ['files', 'images', 'audio', 'attachments', 'parts', 'function_call'];

/** `importHistory` prefixes `message` with `history[index]`, the subject of the sentence. */
export class HistoryImportError extends Error {}

export function parseEntries(value: unknown): Entry[] {
  const item = parseWithSchema(schemas.anyItem, value);
  const field = UNSUPPORTED_FIELDS.find((name) => Object.keys(item[name] ?? {}).length > 0);
  if (field) throw createDataLossError(`\`${field}\``);

  switch (item.type ?? 'message') {
    case 'message':
      return parseMessage(item);
    case 'reasoning':
      return [];
    case 'function_call': {
      const { call_id: id, ...call } = parseWithSchema(schemas.functionCall, item);
      return [{ role: 'assistant', content: [{ type: 'tool-call', id, ...call }], continuesReply: true }];
    }
    case 'function_call_output': {
      const { call_id: callId, output } = parseWithSchema(schemas.functionCallOutput, item);
      return [{ role: 'tool', callId, result: parseToolResult(extractText(output)) }];
    }
    default:
      throw createDataLossError(`an item of type "${item.type}"`);
  }
}

function parseMessage(item: Item): Entry[] {
  switch (item.role) {
    case 'user':
      return 'text' in item && !('content' in item)
        ? [{ role: 'user', ...parseWithSchema(schemas.ownUserMessage, item) }]
        : parseUserContent(parseWithSchema(schemas.userMessage, item).content);
    case 'assistant':
      return [parseAssistantMessage(item)];
    case 'tool':
      return [parseToolMessage(item)];
    case 'system':
    case 'developer':
      throw new HistoryImportError(
        `is a ${item.role} message. Move its text into the agent's \`instructions\`.`,
      );
    default:
      throw new HistoryImportError(
        `has ${item.role ? `the unknown role "${item.role}"` : 'no role'}. ${SUPPORTED_FORMATS_HINT}`,
      );
  }
}

/** Anthropic sends tool results in a user message. They must precede its text. */
function parseUserContent(content: Content): Entry[] {
  const parts = toParts(content);
  const results = parts
    .filter((part) => part.type === 'tool_result')
    .map((part): Entry => {
      const block = parseWithSchema(schemas.toolResult, part);
      const result = parseToolResult(extractText(block.content ?? ''), block.is_error);
      return { role: 'tool', callId: block.tool_use_id, result };
    });
  return [
    ...results,
    { role: 'user', text: extractText(parts.filter((part) => part.type !== 'tool_result')) },
  ];
}

function parseAssistantMessage(item: Item): Entry {
  if (!['content', 'refusal', 'tool_calls'].some((field) => field in item)) {
    throw new HistoryImportError(`has no \`content\`. ${SUPPORTED_FORMATS_HINT}`);
  }
  const { content, refusal, tool_calls: calls } = parseWithSchema(schemas.assistantMessage, item);
  const parts = toParts(content ?? []).filter((part) => !REASONING_TYPES.includes(part.type));
  if (refusal) parts.push({ type: 'refusal', refusal });
  const chatCalls = (calls ?? []).map(({ id, function: call }): ToolCallPart => ({
    type: 'tool-call',
    id,
    ...call,
  }));
  return { role: 'assistant', content: [...parts.map(parseAssistantPart), ...chatCalls] };
}

function parseAssistantPart(part: Part): TextPart | ToolCallPart {
  switch (part.type) {
    case 'tool-call':
      return { type: 'tool-call', ...parseWithSchema(schemas.ownToolCall, part) };
    case 'tool_use': {
      const { id, name, input } = parseWithSchema(schemas.toolUse, part);
      return { type: 'tool-call', id, name, arguments: input };
    }
    case 'refusal':
      return { type: 'text', text: parseWithSchema(schemas.refusalPart, part).refusal };
    default:
      return { type: 'text', text: extractText([part]) };
  }
}

function parseToolMessage(item: Item): Entry {
  if ('callId' in item) {
    const { callId, result } = parseWithSchema(schemas.ownToolMessage, item);
    return { role: 'tool', callId, result: parseEnvelope(result) ?? createSuccessResult(result) };
  }
  const { tool_call_id: callId, content } = parseWithSchema(schemas.chatToolMessage, item);
  return { role: 'tool', callId, result: parseToolResult(extractText(content ?? '')) };
}

/** Other JSON stays text, since parsing it could round its numbers. */
function parseToolResult(text: string, isError?: boolean | null): ToolResult {
  const envelope = parseEnvelope(tryParseArguments(text));
  if (envelope && !(isError && envelope.success)) return envelope;
  return isError ? createToolFailure('tool_error', text || 'The tool failed.') : createSuccessResult(text);
}

function parseEnvelope(value: unknown): ToolResult | undefined {
  return schemas.envelope.safeParse(value).data;
}

function createSuccessResult(data: Json): ToolResult {
  return { success: true, data };
}

function toParts(content: Content): Part[] {
  return typeof content === 'string' ? [{ type: 'text', text: content }] : content;
}

function extractText(content: Content): string {
  return toParts(content)
    .map((part) => {
      if (!TEXT_TYPES.includes(part.type)) throw createDataLossError(`a part of type "${part.type}"`);
      return parseWithSchema(schemas.textPart, part).text;
    })
    .join('\n\n');
}

function createDataLossError(description: string): HistoryImportError {
  return new HistoryImportError(
    `holds ${description}, which would be lost. Remove it, or put what it says into text.`,
  );
}

function parseWithSchema<Schema extends z.ZodType>(schema: Schema, value: unknown): z.infer<Schema> {
  const parsed = schema.safeParse(value);
  if (parsed.success) return parsed.data;
  const issues = parsed.error.issues.map(({ path, message }) => [...path.map(String), message].join(': '));
  throw new HistoryImportError(`has an unknown shape (${issues[0]}). ${SUPPORTED_FORMATS_HINT}`);
}
