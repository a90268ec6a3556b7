import { z } from 'zod';
import { computeDigest } from '../../agents/digest';
import type { FileReference } from '../../core/messages';
import { isPerdureError, type Conversation } from '../../sdk';
import { isHistoryMessageId, toReplyId, toTurnId } from '../ai-sdk/message-ids';
import { readUiHistory } from '../ai-sdk/history';
import { findLatestReply, listReplies, type ReplyList, type ReplySummary } from '../ai-sdk/replies';
import { createReplyStream } from '../ai-sdk/reply-stream';
import {
  listApprovalResponses,
  listDelegatedCalls,
  submitCompletions,
  submitDecisions,
  uiPart,
} from '../ai-sdk/responses';
import {
  computeInputRequestId,
  findLoggedInput,
  loadInputFiles,
  parseUserInput,
  type LoggedInput,
  type UserInput,
} from '../ai-sdk/user-message';
import { getFilePath } from '../files';
import { Problem } from '../problem';
import { NO_CONTENT, defineRoute, type RouteRequest, type Reply } from '../route';
import { conversationId, scopedIdParams, keyHeader, name, userQuery } from '../schemas';

const uiMessage = z.object({
  id: name,
  role: z.enum(['user', 'assistant', 'system']),
  parts: z.array(uiPart),
});
type UiMessage = z.infer<typeof uiMessage>;

const chatBody = z.object({
  id: conversationId,
  messages: z
    .array(uiMessage)
    .min(1)
    .describe(
      'Only the text and files of the last are read, and the approval responses and tool outputs of the latest reply',
    ),
  trigger: z
    .string()
    .optional()
    .describe('With `regenerate-message`, a failed reply is retried, and any other is replaced'),
  messageId: name.nullish().describe('The message that is edited or regenerated'),
});

type ChatRequest = RouteRequest<
  { agent: string },
  { user?: string },
  z.infer<typeof keyHeader>,
  z.infer<typeof chatBody>
>;
const conversationSchemas = { params: scopedIdParams.extend({ agent: name }), query: userQuery };
const uiStream = {
  description: "The AI SDK's UI message stream.",
  events: z.looseObject({ type: z.string() }),
};

export const aiSdkRoutes = [
  defineRoute({
    name: 'chat',
    method: 'post',
    path: '/v1/agents/{agent}/chat',
    summary: "Take a message, a regeneration, tool outputs or approval responses from the AI SDK's useChat",
    right: 'chat',
    params: z.object({ agent: name }),
    query: userQuery,
    headers: keyHeader,
    body: chatBody,
    takesFiles: true,
    longLived: true,
    replies: { 200: uiStream },
    async handle(request) {
      const last = request.body.messages.at(-1)!;
      if (last.role === 'user') return handleUserMessage(request, last);
      if (!isRegeneration(request)) return handleResponses(request, last);
      // The reply to a background approval follows another reply.
      const { chat, live: replies } = await readReplies(request);
      const reply = replies.find(
        (_, index) => index > 0 && toReplyId(replies[index - 1]!.turnId) === last.id,
      );
      if (!chat || !reply) throw new Problem('not_found');
      return repeatReply(request, chat, reply, reply === replies.at(-1));
    },
  }),
  defineRoute({
    name: 'resumeChat',
    method: 'get',
    path: '/v1/agents/{agent}/chat/{id}/stream',
    summary: 'Replay the latest reply, and follow it if it is under way',
    right: 'chat',
    ...conversationSchemas,
    longLived: true,
    replies: { 200: uiStream, 204: { description: 'The conversation has no turn yet.' } },
    async handle(request) {
      const chat = await findChat(request, request.params.id);
      // A reply that has ended is replayed too: it may have ended since the page read the messages.
      const turns = chat && (await findLatestReply(chat, request.signal));
      if (request.signal.aborted) throw new Problem('reconnect');
      return chat && turns
        ? createReplyStream(request, { chat, ...turns, owner: getOwner(request) })
        : NO_CONTENT;
    },
  }),
  defineRoute({
    name: 'chatMessages',
    method: 'get',
    path: '/v1/agents/{agent}/chat/{id}/messages',
    summary: "Read a conversation as useChat's initial messages",
    right: 'chat',
    params: conversationSchemas.params,
    query: userQuery.extend({
      latest: z.enum(['true', 'false']).optional().describe('Include the latest reply, as far as it has got'),
    }),
    longLived: true,
    replies: {
      200: {
        description: 'By default all but the latest reply, which a resume brings.',
        json: z.object({
          messages: z.array(uiMessage),
          queued: z.array(uiMessage).describe('The messages that wait for their turn'),
          cursor: z.string().optional().describe('Pass it to the events route as `from` to learn of changes'),
        }),
      },
    },
    async handle(request) {
      const chat = await findChat(request, request.params.id);
      if (!chat) return { json: { messages: [], queued: [] } };
      const { caller, query, signal } = request;
      const queued = await chat.listQueuedMessages();
      const history = await readUiHistory(caller.readRecordedEvents(chat, { signal }), {
        viewer: caller,
        getFileUrl: (file) => getFileUrl(request, file),
        queued,
        includesLatest: query.latest === 'true',
      });
      if (signal.aborted) throw new Problem('reconnect');
      return { json: history };
    },
  }),
];

async function handleUserMessage(request: ChatRequest, { id, parts }: UiMessage): Promise<Reply> {
  const input = parseUserInput(id, parts);
  const isReplacement = request.body.messageId === id || isRegeneration(request);
  if (!isReplacement && !isHistoryMessageId(id)) return sendInput(request, input);
  const { chat, all, live } = await readReplies(request);
  const logged = findLoggedInput(all, input);
  if (!chat || !logged) {
    if (isReplacement && isHistoryMessageId(id))
      throw new Problem('invalid_input', 'Only a message that started a turn can be edited or regenerated.');
    return sendInput(request, input);
  }
  if (!isReplacement)
    return logged.hasSameContent && !logged.reply.dropped
      ? repeatReply(request, chat, logged.reply, false)
      : sendInput(request, input, { replies: all });
  return replaceReply(request, input, logged, { chat, all, live });
}

/** An edit or a regeneration: rewinds to the message's turn, and sends the message again. */
async function replaceReply(
  request: ChatRequest,
  input: UserInput,
  logged: LoggedInput,
  { chat, all, live }: ReplyList & { chat: Conversation },
): Promise<Reply> {
  const { body, headers } = request;
  // Another tab may have replaced the reply.
  let { reply } = logged;
  while (reply.replacement) reply = reply.replacement;
  if (reply.dropped === 'later') throw new Problem('message_dropped');
  const isLatest = reply === live.at(-1);
  const isUnchanged = logged.hasSameContent && reply === logged.reply;
  if (logged.requestId !== logged.reply.turnId) {
    if (!isUnchanged || !isLatest)
      throw new Problem('invalid_input', 'Only a message that started a turn can be edited or regenerated.');
    return repeatReply(request, chat, { ...reply, turnId: logged.requestId }, true);
  }

  const namedReplyId = body.messageId === input.id ? undefined : body.messageId;
  const replacementKey = headers['idempotency-key'] ?? namedReplyId ?? toReplyId(reply.turnId);
  const requestId = computeInputRequestId(input, replacementKey);
  const retryId = computeRetryId(request, reply.lastTurnId);
  const duplicate = all.find(({ turnId, lastTurnId }) => turnId === requestId || lastTurnId === retryId);
  if (duplicate) return repeatReply(request, chat, duplicate, false);
  // The request may be a duplicate of the one that started the running turn. A retry keeps the reply's id.
  const isReconnect = reply.status === undefined && (!namedReplyId || reply.lastTurnId !== reply.turnId);
  if (isLatest && isUnchanged && (!isRegeneration(request) || isReconnect || reply.status === 'failed'))
    return repeatReply(request, chat, reply, true);
  // If the reply is dropped, an earlier request failed between its rewind and its send.
  const beforeTurn = reply.dropped ? undefined : reply.turnId;
  return sendInput(request, input, { requestId, replies: all, beforeTurn });
}

async function sendInput(
  request: ChatRequest,
  input: UserInput,
  {
    requestId = computeInputRequestId(input),
    replies = [],
    beforeTurn,
  }: { requestId?: string; replies?: ReplySummary[]; beforeTurn?: string } = {},
): Promise<Reply> {
  const { caller, params, body, limits } = request;
  const owner = getOwner(request);
  if (owner !== caller.principal.user)
    throw new Problem('not_allowed', 'Only the owner of a conversation can send messages to it.');
  const chat = await caller.getOwnConversation(body.id, { agent: params.agent });
  const files = await loadInputFiles(input, { chat, replies, maxBytes: limits.fileBytes });
  // `useChat` holds back the outputs of a step while its question is open, and this message may answer that.
  const calls = listDelegatedCalls(body.messages.at(-2)?.parts ?? []);
  if (beforeTurn !== undefined) {
    // A rejected message must not drop any turn.
    await caller.checkSend(body.id, params.agent, input.text, files);
    await stopAndRewind(request, chat, beforeTurn);
  } else if (calls.length > 0) await submitCompletions(caller, (await caller.open(body.id)).chat, calls);
  const turn = await chat.send(input.text, { requestId, stream: true, files });
  return createReplyStream(request, { chat, owner, turnId: turn.id });
}

async function stopAndRewind(request: ChatRequest, chat: Conversation, beforeTurn: string): Promise<void> {
  const rewind = (): Promise<void> => request.caller.rewind(request.body.id, undefined, beforeTurn);
  await rewind().catch(async (error: unknown) => {
    if (!isPerdureError(error) || error.code !== 'busy') throw error;
    // The running turn may be the one that a duplicate of this request has started.
    if (!(await readReplies(request)).live.some(({ turnId }) => turnId === beforeTurn)) return;
    await chat.stop();
    await rewind();
  });
}

function isRegeneration({ body }: ChatRequest): boolean {
  return body.trigger === 'regenerate-message';
}

async function readReplies(request: ChatRequest): Promise<ReplyList & { chat?: Conversation }> {
  const chat = await findChat(request, request.body.id);
  const replies = chat ? await listReplies(chat, request.signal) : { all: [], live: [] };
  if (request.signal.aborted) throw new Problem('reconnect');
  return { chat, ...replies };
}

/** Streams an existing reply from its start. A regeneration continues the latest reply if it has failed. */
async function repeatReply(
  request: ChatRequest,
  chat: Conversation,
  { turnId, lastTurnId, status }: ReplySummary,
  isLatest: boolean,
): Promise<Reply> {
  const source = { chat, owner: getOwner(request), turnId };
  if (!isRegeneration(request) || !isLatest || status !== 'failed') return createReplyStream(request, source);
  const input = { requestId: computeRetryId(request, lastTurnId), stream: true };
  const turn = await request.caller.retry(request.body.id, request.query.user, input);
  return createReplyStream(request, { ...source, retry: { turnId: turn.id, retryOf: lastTurnId } });
}

/** Without an Idempotency-Key, concurrent regenerations of one failed turn share one retry. */
function computeRetryId({ headers }: ChatRequest, failedTurnId: string): string {
  return computeDigest('retry', headers['idempotency-key'] ?? failedTurnId);
}

async function handleResponses(request: ChatRequest, { id, parts }: UiMessage): Promise<Reply> {
  const { caller, query, body } = request;
  const responses = listApprovalResponses(parts);
  const calls = listDelegatedCalls(parts);
  if (responses.length === 0 && !calls.some(({ completion }) => completion))
    throw new Problem(
      'invalid_input',
      'The last message must have the role "user", or contain an approval response or the output of a client tool.',
    );
  const { chat } = await caller.open(body.id, query.user);
  await submitDecisions(caller, chat, responses);
  await submitCompletions(caller, chat, calls);
  const receivedIds = [...parts.flatMap(({ approval }) => approval ?? []), ...calls].map((item) => item.id);
  return createReplyStream(request, { chat, owner: getOwner(request), turnId: toTurnId(id), receivedIds });
}

/** `useChat` asks about a conversation before its first message. */
async function findChat(
  { caller, query }: RouteRequest<unknown, { user?: string }>,
  id: string,
): Promise<Conversation | undefined> {
  try {
    return (await caller.open(id, query.user)).chat;
  } catch (error) {
    if ((error instanceof Problem || isPerdureError(error)) && error.code === 'not_found') return undefined;
    throw error;
  }
}

function getFileUrl(
  { options, params, query }: RouteRequest<{ id: string }, { user?: string }>,
  file: FileReference,
): string {
  const owner = query.user === undefined ? '' : `?user=${encodeURIComponent(query.user)}`;
  return `${(options.basePath ?? '').replace(/\/$/, '')}${getFilePath(params.id, file)}${owner}`;
}

function getOwner({ caller, query }: RouteRequest<unknown, { user?: string }>): string {
  return query.user ?? caller.principal.user;
}
