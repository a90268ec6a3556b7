import { getText, type FileReference, type Message, type UserMessage } from '../core/messages';
import { isOutcomeUnknown, type ToolResult } from '../core/tool-result';
import type {
  ApprovalRecord,
  ConversationEvent,
  ConversationInfo,
  ModelRetry,
  PendingCall,
  Reminder,
  Resolution,
  TurnResult,
} from '../sdk';
import type { TranscriptMessage } from '../sdk/transcript';
import { computeFileId } from './files';

// A chat user's view names each field that it shows, so that a new field is hidden until it is added here.

interface Viewer {
  isOperator: boolean;
}

export const TOOL_OUTCOMES = [
  'succeeded',
  'failed',
  'denied',
  'awaiting_approval',
  'unknown',
  'duplicate',
  'invalid_output',
] as const;
export type ToolOutcome = (typeof TOOL_OUTCOMES)[number];

/** `failed` suggests a repeat, so it is not used for a call whose action may have had its effect. */
const OUTCOMES_BY_ERROR_TYPE = new Map<string, ToolOutcome>([
  ['denied', 'denied'],
  ['approval_expired', 'denied'],
  ['awaiting_approval', 'awaiting_approval'],
  ['outcome_unknown', 'unknown'],
  ['duplicate_call', 'duplicate'],
  ['invalid_output', 'invalid_output'],
]);

const OUTCOMES_BY_RESOLUTION = { applied: 'succeeded', not_applied: 'failed', dismissed: 'unknown' } as const;

export function getToolOutcome(result: ToolResult): ToolOutcome {
  return result.success ? 'succeeded' : (OUTCOMES_BY_ERROR_TYPE.get(result.error.error_type) ?? 'failed');
}

/** A subagent's call can have the `callId` of one of the conversation's own calls, so the key includes the tool. */
export function getCallKey(tool: string, callId: string): string {
  return `${tool}:${callId}`;
}

export function toResolvedView(
  resolution: Resolution,
  { isOperator }: Viewer,
): { outcome: ToolOutcome; resolution: Partial<Resolution> } {
  const { status, at } = resolution;
  return { outcome: OUTCOMES_BY_RESOLUTION[status], resolution: isOperator ? resolution : { status, at } };
}

export function toModelRetryView(
  { code, message, attempt, nextAttemptAt }: ModelRetry,
  { isOperator }: Viewer,
): Partial<ModelRetry> {
  return isOperator ? { code, message, attempt, nextAttemptAt } : { attempt, nextAttemptAt };
}

export function toResultView(result: TurnResult<unknown>, { isOperator }: Viewer): object {
  if (isOperator) return result;
  const { status, text, output } = result;
  const unknownOutcomes = result.unknownOutcomes?.map(({ callId, tool, at }) => ({ callId, tool, at }));
  return { status, text, output, unknownOutcomes };
}

export function toInfoView(info: ConversationInfo, { isOperator }: Viewer): object {
  const { id, user, agent, state, pendingApprovals, startedAt, closedAt, unknownOutcomes } = info;
  const { lastTurnStatus, lastTurnEndedAt, error } = info;
  const visible = {
    id,
    user,
    agent,
    state,
    pendingApprovals,
    startedAt,
    closedAt,
    lastTurnStatus,
    lastTurnEndedAt,
    modelRetry: info.modelRetry && toModelRetryView(info.modelRetry, { isOperator }),
  };
  return isOperator
    ? { ...visible, unknownOutcomes, error }
    : { ...visible, error: error && { code: error.code } };
}

export function toApprovalView(approval: ApprovalRecord, viewer: Viewer): Partial<ApprovalRecord> {
  if (viewer.isOperator) return approval;
  const { id, callId, tool, background, requestedAt, expiresAt, decision } = approval;
  const decided = decision && { outcome: decision.outcome, at: decision.at };
  const visible = { id, callId, tool, background, requestedAt, expiresAt, decision: decided };
  const { approver, preview } = approval;
  return approver === 'user' ? { ...visible, approver, arguments: approval.arguments, preview } : visible;
}

export function toPendingCallView(call: PendingCall, { isOperator }: Viewer): Partial<PendingCall> {
  if (isOperator) return call;
  const { id, callId, tool, reason, background, requestedAt, expiresAt } = call;
  const visible = { id, callId, tool, reason, background, requestedAt, expiresAt };
  return reason === 'client' || reason === 'question' ? { ...visible, arguments: call.arguments } : visible;
}

/** Returns undefined if the reminder is hidden from the viewer. */
export function toReminderView(reminder: Reminder, { isOperator }: Viewer): Reminder | undefined {
  if (isOperator) return reminder;
  const { id, message, author, dueAt } = reminder;
  return author === 'user' ? { id, message, author, dueAt } : undefined;
}

/** System messages and notes are written for the model. */
export function isUserMessageVisible(
  { author, note }: Pick<UserMessage, 'author' | 'note'>,
  { isOperator }: Viewer,
): boolean {
  return isOperator || (!note && (author === undefined || author === 'staff'));
}

export function toAuthorView(
  { author, by }: Pick<UserMessage, 'author' | 'by'>,
  { isOperator }: Viewer,
): Pick<UserMessage, 'author' | 'by'> {
  return isOperator ? { author, by } : { author };
}

/** Returns undefined if the event is hidden from `viewer`. */
export function toEventView(event: ConversationEvent, viewer: Viewer): object | undefined {
  const fields = selectEventFields(event, viewer);
  return fields && { ...fields, at: event.at };
}

function selectEventFields(event: ConversationEvent, viewer: Viewer): object | undefined {
  const { type, cursor } = event;
  if (type === 'tool-result') {
    const visible = {
      type,
      cursor,
      callId: event.callId,
      name: event.name,
      outcome: getToolOutcome(event.result),
    };
    return viewer.isOperator ? { ...event, ...visible } : visible;
  }
  if (type === 'user-message') {
    if (!isUserMessageVisible(event, viewer)) return undefined;
    const { text, requestId, files } = event;
    return { type, cursor, text, requestId, files: files?.map(toFileView), ...toAuthorView(event, viewer) };
  }
  if (type === 'outcome-resolved')
    return {
      type,
      cursor,
      callId: event.callId,
      tool: event.tool,
      ...toResolvedView(event.resolution, viewer),
    };
  if (viewer.isOperator) return event;
  switch (type) {
    case 'turn-start':
      return { type, cursor, turnId: event.turnId, retryOf: event.retryOf };
    case 'model-retry':
      return { type, cursor, ...toModelRetryView(event, viewer) };
    case 'text-delta':
      return { type, cursor, text: event.text };
    case 'step-reset':
      return { type, cursor, discard: event.discard };
    case 'step-end':
      return { type, cursor };
    case 'tool-call':
      return { type, cursor, callId: event.callId, name: event.name };
    case 'approval-requested':
      return { type, cursor, approval: toApprovalView(event.approval, viewer) };
    case 'approval-decided':
      return {
        type,
        cursor,
        id: event.id,
        decision: { outcome: event.decision.outcome, at: event.decision.at },
      };
    case 'tool-progress':
      return { type, cursor, callId: event.callId };
    case 'call-suspended':
      return { type, cursor, call: toPendingCallView(event.call, viewer) };
    case 'call-resumed': {
      const { id, callId, outcome, requestId } = event;
      return { type, cursor, id, callId, outcome, requestId };
    }
    case 'reminder-set': {
      const reminder = toReminderView(event.reminder, viewer);
      return reminder && { type, cursor, reminder };
    }
    case 'reminder-cancelled':
      return { type, cursor, id: event.id };
    case 'paused':
    case 'resumed':
      return { type, cursor };
    case 'rewind':
      return { type, cursor, beforeTurn: event.beforeTurn };
    case 'handoff':
      return { type, cursor, from: event.from, to: event.to };
    case 'turn-end': {
      const { turnId, requestIds, result } = event;
      return { type, cursor, turnId, requestIds, result: toResultView(result, viewer) };
    }
    default:
      return undefined;
  }
}

/** Returns undefined if the message is hidden from the viewer. `resolutions` is keyed by `getCallKey`. */
export function toMessageView(
  message: TranscriptMessage,
  viewer: Viewer,
  resolutions: ReadonlyMap<string, Resolution>,
): object | undefined {
  const fields = selectMessageFields(message, viewer, resolutions);
  return fields && { ...fields, at: message.at };
}

function selectMessageFields(
  message: Message,
  { isOperator }: Viewer,
  resolutions: ReadonlyMap<string, Resolution>,
): object | undefined {
  const { role } = message;
  if (role === 'user') {
    const files = message.files?.map(toFileView);
    if (isOperator) return { ...message, files };
    return isUserMessageVisible(message, { isOperator })
      ? { role, text: message.text, files, author: message.author }
      : undefined;
  }
  if (role === 'tool') {
    const resolution =
      isOutcomeUnknown(message.result) && resolutions.get(getCallKey(message.name, message.callId));
    const visible = {
      role,
      callId: message.callId,
      name: message.name,
      outcome: getToolOutcome(message.result),
      ...(resolution && toResolvedView(resolution, { isOperator })),
    };
    return isOperator ? { ...message, ...visible, files: message.files?.map(toFileView) } : visible;
  }
  const text = getText(message);
  if (isOperator) return { ...message, text };
  const content = message.content.flatMap((part): object[] => {
    if (part.type === 'text') return [{ type: part.type, text: part.text }];
    return part.type === 'tool-call' ? [{ type: part.type, id: part.id, name: part.name }] : [];
  });
  return { role, text, content };
}

function toFileView(file: FileReference): Omit<FileReference, 'parts'> & { id: string } {
  const { name, mediaType, bytes } = file;
  return { id: computeFileId(file), name, mediaType, bytes };
}
