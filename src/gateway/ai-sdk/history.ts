import type { FileReference } from '../../core/messages';
import type { ConversationEvent, QueuedMessage } from '../../sdk';
import { omitDroppedEvents } from '../../sdk/recorded-events';
import { getCallKey, isUserMessageVisible, toAuthorView, toResolvedView } from '../views';
import type { Chunk } from './chunk';
import { ChunkWriter, type ChunkViewer } from './chunk-writer';
import { toReplyId, toUserMessageId } from './message-ids';

type Part = { type: string; text?: string; toolCallId?: string; approval?: { id: string } } & Record<
  string,
  unknown
>;

export interface UiMessage {
  id: string;
  role: 'user' | 'assistant' | 'system';
  parts: Part[];
  metadata?: object;
}

const ROLES_BY_AUTHOR = { user: 'user', staff: 'assistant', system: 'system' } as const;

export interface UiHistory {
  messages: UiMessage[];
  /** The messages that wait for their turn. */
  queued: UiMessage[];
  /** Of the last event that was read. */
  cursor?: string;
}

interface HistoryOptions {
  viewer: ChunkViewer;
  getFileUrl: (file: FileReference) => string;
  /** Must be read before the events, so that a message whose turn starts in between is not missed. */
  queued: QueuedMessage[];
  /** Otherwise the latest reply, which the resume route streams, is omitted unless an appended message follows it. */
  includesLatest: boolean;
}

export async function readUiHistory(
  events: AsyncIterable<ConversationEvent>,
  options: HistoryOptions,
): Promise<UiHistory> {
  const queued = new Map(options.queued.map((message) => [message.requestId, message]));
  let cursor: string | undefined;
  async function* trackEvents(): AsyncGenerator<ConversationEvent> {
    for await (const event of events) {
      cursor = event.cursor;
      if (event.type === 'user-message' && event.requestId) queued.delete(event.requestId);
      yield event;
    }
  }
  const messages = toUiMessages(await omitDroppedEvents(trackEvents()), options);
  const visible = queued.values().filter((message) => isUserMessageVisible(message, options.viewer));
  return {
    messages,
    queued: visible.map((message) => toUiMessage(`queued-${message.requestId}`, message, options)).toArray(),
    cursor,
  };
}

function toUiMessage(
  id: string,
  message: Omit<QueuedMessage, 'requestId'>,
  { viewer, getFileUrl }: HistoryOptions,
): UiMessage {
  const { text, files = [], author } = message;
  return {
    id,
    role: ROLES_BY_AUTHOR[author ?? 'user'],
    metadata: author && toAuthorView(message, viewer),
    parts: [
      ...files.map((file) => ({
        type: 'file',
        mediaType: file.mediaType,
        filename: file.name,
        url: getFileUrl(file),
      })),
      { type: 'text', text },
    ],
  };
}

function toUiMessages(events: ConversationEvent[], options: HistoryOptions): UiMessage[] {
  const { viewer, includesLatest } = options;
  const messages: UiMessage[] = [];
  let writer = new ChunkWriter(viewer);
  let reply: UiMessage | undefined;
  let turnReply: UiMessage | undefined;
  let isInTurn = false;
  const endReply = (): void => {
    if (reply && (reply === turnReply || reply.parts.length > 0)) messages.push(reply);
    reply = undefined;
    writer = new ChunkWriter(viewer);
  };
  for (const event of events) {
    if (event.type === 'turn-start' || event.type === 'turn-end') isInTurn = event.type === 'turn-start';
    // A retry continues its reply, also after an appended message.
    if (event.type === 'turn-start' && event.retryOf && turnReply && reply !== turnReply) {
      reply = turnReply;
      if (messages.includes(reply)) messages.splice(messages.indexOf(reply), 1);
    }
    if (event.type === 'turn-start' && event.retryOf && reply)
      reply.metadata = { ...reply.metadata, status: undefined };
    if (event.type === 'turn-start' && !event.retryOf) {
      endReply();
      reply = turnReply = { id: toReplyId(event.turnId), role: 'assistant', parts: [] };
    }
    // A staff message within a turn is a part of the reply.
    if (event.type === 'user-message' && !(isInTurn && event.author === 'staff')) {
      if (!isUserMessageVisible(event, viewer)) continue;
      // Imported history and appended messages belong to no turn.
      if (!isInTurn) endReply();
      messages.push(toUiMessage(toUserMessageId(event.cursor), event, options));
      continue;
    }
    if (event.type === 'outcome-resolved') applyResolution(messages, event, viewer.isOperator);
    if (event.type === 'outcome-resolved' && !reply) continue;
    reply ??= { id: `imported-${event.cursor}`, role: 'assistant', parts: [] };
    for (const chunk of writer.write(event)) applyChunk(reply, chunk);
    if (event.type === 'turn-end') for (const chunk of writer.finish(event.result)) applyChunk(reply, chunk);
  }
  if (!turnReply || includesLatest) endReply();
  return messages;
}

/** Updates the parts of earlier replies that show the outcome. */
function applyResolution(
  messages: UiMessage[],
  { tool, callId, resolution }: ConversationEvent & { type: 'outcome-resolved' },
  isOperator: boolean,
): void {
  const view = toResolvedView(resolution, { isOperator });
  for (const part of messages.flatMap(({ parts }) => parts)) {
    if (part.id === getCallKey(tool, callId)) part.data = { tool, callId, ...view };
    if (part.toolCallId === callId && part.type === `tool-${tool}` && part.state === 'output-available')
      part.output = view;
  }
}

/** Builds what `useChat` would build from the same chunks. */
function applyChunk(message: UiMessage, chunk: Chunk): unknown {
  const { parts } = message;
  const call =
    'toolCallId' in chunk ? parts.findLast((part) => part.toolCallId === chunk.toolCallId) : undefined;
  const update = (fields: object): unknown => call && Object.assign(call, fields);
  switch (chunk.type) {
    case 'start-step':
      return parts.push({ type: 'step-start' });
    case 'text-start':
      return parts.push({ type: 'text', text: '', state: 'done' });
    case 'text-delta':
      return (parts.findLast(({ type }) => type === 'text')!.text += chunk.delta);
    case 'tool-input-available': {
      const { toolName, ...fields } = chunk;
      const part = { ...fields, type: `tool-${toolName}`, state: 'input-available' };
      return update(part) ?? parts.push(part);
    }
    case 'tool-approval-request':
      return update({
        state: 'approval-requested',
        approval: { id: chunk.approvalId, descriptor: chunk.approvalDescriptor },
      });
    case 'tool-approval-response': {
      const { approvalId, approved, reason } = chunk;
      const part = parts.findLast(({ approval }) => approval?.id === approvalId)!;
      return Object.assign(part, {
        state: 'approval-responded',
        approval: { ...part.approval, approved, reason },
      });
    }
    case 'tool-output-available':
      return update({ state: 'output-available', output: chunk.output });
    case 'tool-output-error':
      return update({ state: 'output-error', errorText: chunk.errorText });
    case 'tool-output-denied':
      return update({ state: 'output-denied' });
    case 'data-message':
    case 'data-outcome': {
      const part = parts.find(({ id }) => id === chunk.id);
      return part ? Object.assign(part, chunk) : parts.push(chunk);
    }
    case 'message-metadata':
    case 'finish':
      return (message.metadata = { ...message.metadata, ...chunk.messageMetadata });
    default:
      return undefined;
  }
}
