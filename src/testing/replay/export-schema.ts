// Validates the parts of an export that a replay reads. People edit these files by hand.
import { z } from 'zod';
import { PerdureError } from '../../core/errors';
import { isObject } from '../../core/json';
import { TURN_STATUSES } from '../../core/turn-result';
import { EXPORT_VERSION, type ConversationExport } from '../../sdk/audit/export-format';

const files = z.array(z.object({ name: z.string(), data: z.base64().optional() })).optional();
const call = z.object({ id: z.string(), name: z.string(), arguments: z.string() });
const part = z.discriminatedUnion('type', [
  z.object({ type: z.literal('text'), text: z.string() }),
  z.object({ type: z.literal('reasoning') }),
  call.extend({ type: z.literal('tool-call') }),
]);
const amendment = z.object({ arguments: z.string(), reason: z.string().optional() }).optional();
const toolResult = z.discriminatedUnion('success', [
  z.object({ success: z.literal(true), amendment }),
  z.object({
    success: z.literal(false),
    amendment,
    error: z.object({ error_type: z.string(), message: z.string() }),
  }),
]);
const message = z.discriminatedUnion('role', [
  z.object({ role: z.literal('user'), text: z.string(), files }),
  z.object({ role: z.literal('assistant'), content: z.array(part) }),
  z.object({ role: z.literal('tool'), callId: z.string(), result: toolResult, files }),
]);
const turnResult = z.object({
  status: z.enum(TURN_STATUSES),
  text: z.string(),
  usage: z.object({
    inputTokens: z.number(),
    cacheReadTokens: z.number(),
    cacheWriteTokens: z.number(),
    outputTokens: z.number(),
    cost: z.number().optional(),
  }),
});
const tool = z.object({ name: z.string(), description: z.string(), inputSchema: z.object({}) });

const EXPORT_SCHEMA = z.object({
  id: z.string(),
  agent: z.string(),
  context: z.object({}),
  prompts: z.array(z.object({ tools: z.array(tool) })),
  messages: z.array(message),
  turns: z.array(
    z.object({
      id: z.string(),
      calls: z.array(call.extend({ step: z.int() })),
      result: turnResult.optional(),
    }),
  ),
});

export function parseExport(value: unknown): ConversationExport {
  if (!isObject(value) || typeof value.version !== 'number')
    throw createExportError(
      'expected an object with a numeric "version", as chat.export() and `perdure export` return.',
    );
  if (value.version !== EXPORT_VERSION)
    throw createExportError(
      `its "version" is ${value.version}, and this release reads version ${EXPORT_VERSION}. Upgrade Perdure.`,
    );
  const issue = EXPORT_SCHEMA.safeParse(value).error?.issues[0];
  if (issue) throw createExportError(`at ${z.core.toDotPath(issue.path)}: ${issue.message}.`);
  return value as unknown as ConversationExport;
}

export function createExportError(problem: string): PerdureError {
  return new PerdureError('invalid_input', `Invalid export: ${problem}`);
}
