import type { SSEMessage } from 'hono/streaming';
import type { Conversation, ConversationEvent, PendingApproval, TurnResult } from '../../sdk';
import type { Caller } from '../caller';
import { Problem } from '../problem';
import type { RouteRequest, Reply } from '../route';
import type { Chunk } from './chunk';
import { ChunkWriter, isClientCall } from './chunk-writer';
import { toReplyId } from './message-ids';
import { readReplyEvents, type ReplyTurns } from './replies';

export interface ReplySource extends ReplyTurns {
  chat: Conversation;
  /** The conversation's user. */
  owner: string;
  /** Ids of the approvals and pending calls that the browser has received. Only the chunks after them are sent. */
  receivedIds?: string[];
}

const toSseMessage = (chunk: Chunk): SSEMessage => ({ data: JSON.stringify(chunk) });

/** `useChat` sends decisions only if every other call of the step has an output. The result replaces this one. */
const toRunningChunk = (toolCallId: string): Chunk => ({
  type: 'tool-output-available',
  toolCallId,
  output: { outcome: 'running' },
  providerExecuted: true,
});

/** One reply as a UI message stream. */
export function createReplyStream(request: RouteRequest, source: ReplySource): Reply {
  return {
    stream: {
      headers: { 'x-vercel-ai-ui-message-stream': 'v1' },
      messages: generateMessages(request, source),
      createErrorEvent: (problem) => toSseMessage({ type: 'error', errorText: JSON.stringify(problem) }),
    },
  };
}

async function* generateMessages(
  { caller, signal }: RouteRequest,
  source: ReplySource,
): AsyncGenerator<SSEMessage, boolean> {
  const { chat, turnId, receivedIds = [] } = source;
  const writer = new ChunkWriter(caller);
  const unseen = new Set(receivedIds);
  yield toSseMessage({ type: 'start', messageId: toReplyId(turnId) });
  let result: TurnResult | undefined;
  for await (const event of readReplyEvents({ caller, signal }, chat, source)) {
    if (event.type === 'turn-start') result = undefined;
    if (event.type === 'turn-end') result = event.result;
    const chunks = [...writer.write(event)];
    if (unseen.size === 0) yield* chunks.map(toSseMessage);
    if (event.type === 'approval-requested') unseen.delete(event.approval.id);
    if (event.type === 'call-suspended') unseen.delete(event.call.id);
    const delegableIds = unseen.size === 0 ? await listDelegableIds(writer, caller, source) : [];
    for (const id of delegableIds) if (!receivedIds.includes(id)) yield toSseMessage(writer.delegateCall(id));
    // `useChat` sends its outputs and decisions only once the stream has ended.
    const isBlocked =
      unseen.size === 0 &&
      delegableIds.length === 0 &&
      (await isBlockedOnCaller(writer, caller, source)) &&
      (await isLastLoggedEvent(chat, event, signal));
    if (isBlocked) yield* writer.listRunningCallIds().map(toRunningChunk).map(toSseMessage);
    if (isBlocked || delegableIds.length > 0) {
      yield toSseMessage({ type: 'finish', finishReason: 'tool-calls' });
      break;
    }
  }
  if (signal.aborted) return false;
  // Without an error, `sendAutomaticallyWhen` would repeat the request indefinitely.
  if (result && unseen.size > 0) throw new Problem('call_not_pending');
  if (result) yield* [...writer.finish(result)].map(toSseMessage);
  yield { data: '[DONE]' };
  return true;
}

async function isLastLoggedEvent(
  chat: Conversation,
  { cursor }: ConversationEvent,
  signal: AbortSignal,
): Promise<boolean> {
  for await (const { type } of chat.events({ from: cursor, wait: false, signal }))
    if (type !== 'tool-progress') return false;
  return true;
}

/** Returns the client calls that are still pending, once `writer` has all of them. Only the owner's browser runs them. */
async function listDelegableIds(
  { clientCalls }: ChunkWriter,
  { principal }: Caller,
  { chat, owner }: ReplySource,
): Promise<string[]> {
  if (clientCalls.size === 0 || principal.user !== owner) return [];
  const pendingIds = (await chat.listPendingCalls()).filter(isClientCall).map(({ id }) => id);
  return pendingIds.every((id) => clientCalls.has(id)) ? pendingIds : [];
}

/** Whether `caller` may decide every pending approval, and no result is imminent. Other callers keep streaming. */
async function isBlockedOnCaller(
  writer: ChunkWriter,
  { isOperator, principal }: Caller,
  { chat, owner }: ReplySource,
): Promise<boolean> {
  const mayDecide = ({ roles, approver }: PendingApproval): boolean =>
    (approver === 'user' && principal.user === owner) ||
    (isOperator &&
      (!roles || (principal.user !== owner && roles.some((role) => principal.roles.includes(role)))));
  const approvals = [...writer.approvals.values()];
  if (approvals.length === 0 || !approvals.every(({ approval }) => mayDecide(approval))) return false;
  const hasSubagentApproval = approvals.some(({ approval, toolCallId }) => toolCallId === approval.id);
  if (!hasSubagentApproval && writer.listRunningCallIds().length > writer.callbackIds.size) return false;
  // A replay includes approvals that have since been decided, and may not have reached every pending one.
  const pending = (await chat.approvals()).filter(({ background }) => !background);
  return pending.length === approvals.length && pending.every(({ id }) => writer.approvals.has(id));
}
