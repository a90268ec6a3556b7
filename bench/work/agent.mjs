// The agent that every side defines with its own API. Workflows import this, so it imports nothing.
export const AGENT = 'bench';
export const MODEL = 'gpt-4o-mini';
export const API_KEY = 'mock-key';
export const TASK_QUEUE = 'perdure';
export const INSTRUCTIONS = 'You look up records for a customer, then answer briefly.';
export const MAX_STEPS = 10_000;
export const TOOL_DESCRIPTION = 'Use when the customer asks about a record.';
export const TOOL_NAMES = createToolNames(3);

export const TOOL_PARAMETERS = {
  type: 'object',
  properties: { key: { type: 'string' }, bytes: { type: 'number' }, delayMs: { type: 'number' } },
  required: ['key', 'bytes', 'delayMs'],
  additionalProperties: false,
};

/** The same schema, for the sides that take zod. */
export function createToolSchema(z) {
  return z.object({ key: z.string(), bytes: z.number(), delayMs: z.number() });
}

export function createToolNames(count) {
  return Array.from({ length: count }, (_, index) => `look_up_${index}`);
}
