// Tools that act on the conversation itself: asking the user, setting a reminder, and handing off.
import { z } from 'zod';
import { parseDuration, toMilliseconds, type Duration } from '../core/duration';
import { isObject } from '../core/json';
import { createOptionsSchema, optionalString } from '../core/options-schema';
import type { AnyAgent, Handoff } from './agent';
import { createExecutorTool } from './executor-tool';
import { TOOL_SHAPE } from './options';
import { findSettingsProblem } from './schema';
import type { Tool } from './tool';

interface NamingOptions {
  name?: string;
  description?: string;
}

const NAMING_SHAPE = { name: optionalString, description: optionalString };
const QUESTION_OPTIONS = createOptionsSchema({ ...NAMING_SHAPE, timeout: TOOL_SHAPE.timeout });
const REMINDER_OPTIONS = createOptionsSchema({ ...NAMING_SHAPE, approval: TOOL_SHAPE.approval });

const questionInput = z.object({
  question: z.string().min(1).max(4_000).describe('The question, as the user will read it.'),
  choices: z
    .array(z.string().min(1).max(200))
    .max(20)
    .optional()
    .describe('Suggested answers, if there are only a few.'),
});

/** `ask_user`: a client tool whose result is the user's answer. Their next message answers it too. */
export function defineQuestionTool(
  options: NamingOptions & { timeout?: Duration } = {},
): Tool<typeof questionInput, string> {
  const defaults = {
    name: 'ask_user',
    description: 'Use when you need an answer from the user before you can continue. Returns their answer.',
  };
  return createExecutorTool(
    { ...defaults, ...options, input: questionInput, effect: 'read' },
    'question',
    findSettingsProblem("defineQuestionTool's options", QUESTION_OPTIONS, options),
  );
}

const reminderInput = z.object({
  message: z.string().min(1).max(1_000).describe('What you must do then. You get this text back.'),
  delay: z
    .string()
    .max(40)
    .refine(
      (text) => /[a-z]/.test(text) && toMilliseconds(text as Duration) >= 1,
      'Expected a duration with a unit, such as "2 days"',
    )
    .describe('How long from now, such as "30 minutes" or "2 days".'),
});

/** `set_reminder`: wakes the conversation later, with a turn of its own. */
export function defineReminderTool(
  options: NamingOptions & { approval?: boolean } = {},
): Tool<typeof reminderInput, { reminder_id: string; due_at: string }> {
  const defaults = {
    name: 'set_reminder',
    description: 'Use to follow up later. When the reminder is due, you get its message and can act on it.',
  };
  return createExecutorTool(
    { ...defaults, ...options, input: reminderInput },
    ({ message, delay }) => ({
      type: 'reminder',
      text: message,
      delayMs: parseDuration('delay', delay as Duration),
    }),
    findSettingsProblem("defineReminderTool's options", REMINDER_OPTIONS, options),
  );
}

const handoffInput = z.object({});
const handoffTools = new WeakMap<readonly Handoff[], Tool[]>();

export function getHandoffTarget(handoff: Handoff): string {
  const agent = isObject(handoff) && 'agent' in handoff ? handoff.agent : handoff;
  return String(typeof agent === 'string' ? agent : (agent as { name: string } | undefined)?.name);
}

/** Adds one `transfer_to_<agent>` tool for each of the agent's `handoffs`. Invalid `tools` are left for their check. */
export function addHandoffTools<Item>(
  { handoffs }: AnyAgent,
  tools: readonly Item[],
): readonly (Item | Tool)[] {
  const untypedTools: unknown = tools;
  return Array.isArray(handoffs) && Array.isArray(untypedTools)
    ? [...tools, ...getHandoffTools(handoffs)]
    : tools;
}

function getHandoffTools(handoffs: readonly Handoff[]): Tool[] {
  return handoffTools.getOrInsertComputed(handoffs, () =>
    handoffs.map((handoff) => {
      const agent = getHandoffTarget(handoff);
      const name = `transfer_to_${agent.replaceAll('.', '_')}`;
      const description =
        (isObject(handoff) && 'agent' in handoff && handoff.description) ||
        `Use when the "${agent}" agent should handle the request. It sees this conversation, and answers from then on.`;
      return createExecutorTool({ name, description, input: handoffInput, effect: 'read' }, () => ({
        type: 'handoff',
        agent,
      })) as Tool;
    }),
  );
}
