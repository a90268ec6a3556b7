// The four formats overlap, so each message and part is parsed independently. Unlisted keys are dropped.
import { z } from 'zod';

const rawArguments = z.union([
  z.string(),
  z.record(z.string(), z.json()).transform((value) => JSON.stringify(value)),
]);

export const content = z.union([z.string(), z.array(z.looseObject({ type: z.string() }))], {
  error: 'expected text, or a list of parts that each have a `type`',
});

export const anyItem = z.looseObject({ type: z.string().optional(), role: z.string().optional() });

export const ownUserMessage = z.object({
  text: z.string(),
  note: z.literal(true).optional(),
  author: z.enum(['staff', 'system']).optional(),
  by: z.string().optional(),
});

export const userMessage = z.object({ content });

export const assistantMessage = z.object({
  content: content.nullish(),
  refusal: z.string().nullish(),
  tool_calls: z
    .array(
      z.object({
        id: z.string().default(''),
        function: z.object({ name: z.string(), arguments: rawArguments.default('') }),
      }),
    )
    .nullish(),
});

export const ownToolMessage = z.object({ callId: z.string(), result: z.json() });

export const chatToolMessage = z.object({ tool_call_id: z.string(), content: content.nullable() });

export const functionCall = z.object({ call_id: z.string(), name: z.string(), arguments: rawArguments });

export const functionCallOutput = z.object({ call_id: z.string(), output: content });

export const textPart = z.object({ text: z.string() });

export const refusalPart = z.object({ refusal: z.string() });

export const toolUse = z.object({ id: z.string(), name: z.string(), input: rawArguments });

export const ownToolCall = z.object({ id: z.string(), name: z.string(), arguments: z.string() });

export const toolResult = z.object({
  tool_use_id: z.string(),
  content: content.nullish(),
  is_error: z.boolean().nullish(),
});

/** Strict, so that a result which only resembles an envelope is wrapped whole. */
export const envelope = z.union([
  z.strictObject({ success: z.literal(true), data: z.json() }),
  z.strictObject({
    success: z.literal(false),
    error: z.strictObject({ error_type: z.string(), message: z.string(), retry_suggested: z.boolean() }),
  }),
]);
