import { z } from 'zod';
import { AUTHORS, MEDIA_TYPES } from '../core/messages';
import { CONVERSATION_STATES } from '../core/status';
import { TURN_STATUSES } from '../core/turn-result';
import { PUBLIC_ID, PUBLIC_OR_UNSCOPED_ID } from './ids';
import { ownerName } from './principal';
import { TOOL_OUTCOMES } from './views';

// Requests.

export const name = z.string().min(1).max(256);
export const conversationId = z.string().regex(PUBLIC_ID).describe('Your own name for the conversation');
const anyConversationId = z
  .string()
  .regex(PUBLIC_OR_UNSCOPED_ID)
  .describe(
    'Your own name for the conversation or, for operators of a gateway with a console, `~` and its id in Temporal',
  );
export const idParams = z.object({ id: anyConversationId });
export const scopedIdParams = z.object({ id: conversationId });
export const userQuery = z.object({
  user: ownerName.optional().describe('The owner, if not the caller. For operators.'),
});

export const keyHeader = z.object({
  'idempotency-key': name
    .optional()
    .describe(
      'A repeat with the same key has no further effect, and gets the same turn. Another send with that key gets 409.',
    ),
});
export const authorName = name
  .optional()
  .describe("For operators: who wrote a staff or system message. Default: the credential's user.");

export const completionBody = z
  .strictObject({
    data: z.unknown().optional().describe("The call's result, which must pass the tool's `output` schema"),
    error: z
      .strictObject({ type: z.string(), message: z.string() })
      .optional()
      .describe('States that the call had no effect'),
  })
  .refine(
    ({ data, error }) => (data === undefined) !== (error === undefined),
    'Expected either "data" or "error"',
  );

const state = z.enum(CONVERSATION_STATES);
const timeBound = z.iso.datetime({ offset: true }).optional();
export const listQuery = userQuery.extend({
  agent: name.optional(),
  state: state.optional(),
  lastTurnStatus: z.enum(TURN_STATUSES).optional(),
  startedSince: timeBound,
  startedBefore: timeBound,
  closedSince: timeBound,
  closedBefore: timeBound,
  cursor: z.string().optional().describe('The `nextCursor` of the previous page'),
  limit: z.coerce.number().int().min(1).max(1_000).default(100),
});

// Replies. The optional fields that are marked come only to operators.

const markOperatorOnly = <Schema extends z.ZodType>(schema: Schema): z.ZodOptional<Schema> =>
  schema.optional().describe('For operators');
const time = z.iso.datetime();

export const completionReplies = {
  200: {
    description: 'The call is completed. With `duplicate`, an earlier completion stands.',
    json: z.object({ duplicate: z.boolean() }),
  },
};

export const pendingCall = z.object({
  id: z.string(),
  callId: z.string(),
  tool: z.string(),
  reason: z.enum(['callback', 'client', 'question']),
  arguments: z.string().optional().describe('JSON text. Those of a callback are for operators.'),
  background: z.boolean().optional(),
  requestedAt: time,
  expiresAt: time,
});

export const reminder = z.object({
  id: z.string(),
  message: z.string(),
  author: z.enum(AUTHORS),
  by: markOperatorOnly(z.string()),
  dueAt: time,
});

const authorFields = {
  author: z
    .enum(['staff', 'system'])
    .optional()
    .describe('Absent for the user. System messages are for operators.'),
  by: markOperatorOnly(z.string()),
};

const modelRetry = z.object({
  attempt: z.int(),
  nextAttemptAt: time,
  code: markOperatorOnly(z.string()),
  message: markOperatorOnly(z.string()),
});

const resolution = z.object({
  status: z.enum(['applied', 'not_applied', 'dismissed']),
  at: time,
  id: markOperatorOnly(z.string()),
  data: markOperatorOnly(z.unknown()),
  by: markOperatorOnly(z.string()),
  reason: markOperatorOnly(z.string()),
});

const unknownOutcome = z.object({
  callId: z.string(),
  tool: z.string(),
  at: time,
  id: markOperatorOnly(z.string()),
  arguments: markOperatorOnly(z.string()),
});

const result = z.object({
  status: z.enum(TURN_STATUSES),
  text: z.string(),
  output: z.unknown().optional(),
  unknownOutcomes: z.array(unknownOutcome).optional().describe('Those unresolved when the turn ended'),
  iterations: markOperatorOnly(z.int()),
  toolCalls: markOperatorOnly(z.int()),
  usage: markOperatorOnly(z.record(z.string(), z.unknown())),
  model: markOperatorOnly(z.string()),
  fallbacks: markOperatorOnly(
    z.array(z.object({ model: z.string(), code: z.string(), message: z.string() })),
  ),
  error: markOperatorOnly(z.object({ code: z.string(), message: z.string() })),
});

export const pendingTurn = z.object({ conversationId: anyConversationId, turnId: z.string() });
export const endedTurn = pendingTurn.extend({ result });

export const nextCursor = z
  .string()
  .optional()
  .describe('Pass it as `cursor` for the next page. The last page has none.');
const readError = z
  .object({ code: z.string(), message: markOperatorOnly(z.string()) })
  .describe('Why the conversation cannot be read');
const owner = z.string().optional().describe('Absent with `error`, or if the context names no user');

export const conversation = z.object({
  id: anyConversationId,
  user: owner,
  agent: z.string(),
  state,
  pendingApprovals: z.int(),
  startedAt: time,
  closedAt: time.optional(),
  lastTurnStatus: z.enum(TURN_STATUSES).optional(),
  lastTurnEndedAt: time.optional(),
  error: readError.optional(),
  modelRetry: modelRetry.optional().describe('Present while the turn waits for the model provider'),
  unknownOutcomes: markOperatorOnly(z.int()),
});

export const conversationDetails = conversation.extend({
  activeAgent: markOperatorOnly(z.string()),
  usage: result.shape.usage,
  paused: markOperatorOnly(z.object({ by: z.string(), at: time })),
  reminders: markOperatorOnly(z.array(reminder)),
  unresolvedOutcomes: markOperatorOnly(z.array(unknownOutcome)),
  temporalUiUrl: markOperatorOnly(z.string()),
  externalCalls: markOperatorOnly(z.array(z.looseObject({ callId: z.string(), tool: z.string() }))),
});

const decision = z.object({
  outcome: z.enum(['approved', 'denied', 'expired', 'withdrawn']),
  at: time,
  by: markOperatorOnly(z.string()),
  reason: markOperatorOnly(z.string()),
  arguments: markOperatorOnly(z.string()),
});

const approverText = z
  .string()
  .optional()
  .describe('For operators, and for the owner if `approver` is `user`');

export const approval = z.object({
  id: z.string(),
  callId: z.string(),
  tool: z.string(),
  background: z.boolean().optional(),
  requestedAt: time,
  expiresAt: time,
  decision: decision.optional(),
  approver: z.literal('user').optional().describe("The conversation's owner may decide it"),
  arguments: approverText,
  preview: approverText,
  roles: markOperatorOnly(z.array(z.string())),
});

const ownerFields = { conversationId: anyConversationId, agent: z.string(), tenant: z.string(), user: owner };
export const inboxItem = z.discriminatedUnion('type', [
  approval.extend({
    type: z.literal('approval'),
    truncated: z
      .literal(true)
      .optional()
      .describe(
        "`arguments` or `preview` is cut to 500 characters. The conversation's approvals have them in full.",
      ),
    ...ownerFields,
  }),
  z.object({ type: z.literal('unreadable'), id: z.string(), error: readError, ...ownerFields }),
  approval
    .pick({ id: true, callId: true, tool: true, arguments: true })
    .extend({ type: z.literal('unknown-outcome'), at: time, ...ownerFields }),
  approval
    .pick({ id: true, callId: true, tool: true, arguments: true })
    .extend({ type: z.literal('failed-hook'), reason: z.string(), at: time, ...ownerFields }),
]);

const files = z.array(
  z.object({ id: z.string(), name: z.string(), mediaType: z.enum(MEDIA_TYPES), bytes: z.int() }),
);

const toolResult = {
  callId: z.string(),
  name: z.string(),
  outcome: z.enum(TOOL_OUTCOMES),
  result: markOperatorOnly(z.looseObject({ success: z.boolean() })),
};

const loggedAt = time.optional().describe('Absent if release 0.1.0 stored it');

export const message = z.discriminatedUnion('role', [
  z.object({
    role: z.literal('user'),
    at: loggedAt,
    text: z.string(),
    files: files.optional(),
    ...authorFields,
    note: markOperatorOnly(z.boolean()),
  }),
  z.object({
    role: z.literal('assistant'),
    at: loggedAt,
    text: z.string(),
    content: z.array(z.looseObject({ type: z.enum(['text', 'tool-call', 'reasoning']) })),
    model: markOperatorOnly(z.string()),
  }),
  z.object({
    role: z.literal('tool'),
    at: loggedAt,
    ...toolResult,
    resolution: resolution.optional(),
    files: markOperatorOnly(files),
  }),
]);

const createEventSchema = (type: string, fields: z.ZodRawShape = {}): z.ZodObject =>
  z.object({ type: z.literal(type), cursor: z.string(), at: loggedAt, ...fields });

export const event = z.union([
  createEventSchema('turn-start', { turnId: z.string(), retryOf: z.string().optional() }),
  createEventSchema('user-message', {
    text: z.string(),
    requestId: z.string().optional(),
    ...authorFields,
    files: files.optional(),
  }),
  createEventSchema('text-delta', { text: z.string() }),
  createEventSchema('step-reset', { discard: z.int() }),
  createEventSchema('tool-call', {
    callId: z.string(),
    name: z.string(),
    arguments: markOperatorOnly(z.string()),
  }),
  createEventSchema('step-end', { model: markOperatorOnly(z.string()) }),
  createEventSchema('tool-result', { ...toolResult, durationMs: markOperatorOnly(z.number()) }),
  createEventSchema('approval-requested', { approval }),
  createEventSchema('approval-decided', { id: z.string(), decision }),
  createEventSchema('outcome-resolved', {
    callId: z.string(),
    tool: z.string(),
    outcome: toolResult.outcome,
    resolution,
  }),
  createEventSchema('model-retry', modelRetry.shape),
  createEventSchema('tool-progress', { callId: z.string(), progress: markOperatorOnly(z.unknown()) }),
  createEventSchema('call-suspended', { call: pendingCall }),
  createEventSchema('call-resumed', {
    id: z.string(),
    callId: z.string(),
    outcome: z.enum(['completed', 'expired', 'withdrawn']),
    requestId: z.string().optional(),
    by: authorFields.by,
  }),
  createEventSchema('reminder-set', { reminder }),
  createEventSchema('reminder-cancelled', { id: z.string() }),
  createEventSchema('paused', { at: time, by: authorFields.by }),
  createEventSchema('resumed', { at: time, by: authorFields.by }),
  createEventSchema('handoff', { from: z.string(), to: z.string() }),
  createEventSchema('rewind', { beforeTurn: z.string(), by: authorFields.by }),
  createEventSchema('compaction'),
  createEventSchema('turn-end', { turnId: z.string(), requestIds: z.array(z.string()), result }),
]);
