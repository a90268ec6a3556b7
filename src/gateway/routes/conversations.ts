import { setTimeout as delay } from 'node:timers/promises';
import { z } from 'zod';
import { isOutcomeUnknown } from '../../core/tool-result';
import { isPerdureError, type Conversation, type Resolution } from '../../sdk';
import { NO_CONTENT, defineRoute } from '../route';
import {
  conversation,
  conversationDetails,
  idParams,
  listQuery,
  message,
  nextCursor,
  userQuery,
} from '../schemas';
import { getCallKey, toInfoView, toMessageView } from '../views';

const conversationSchemas = { params: idParams, query: userQuery };

const STATUS_TIMEOUT_MS = 5_000;

/** Returns undefined if no worker answers, since the rest of a conversation's state needs none. */
async function readStatusDetails(chat: Conversation): Promise<object | undefined> {
  const timeout = delay(STATUS_TIMEOUT_MS, undefined, { ref: false });
  const status = await Promise.race([chat.status(), timeout]).catch((error: unknown) => {
    if (!isPerdureError(error) || error.code !== 'no_worker') throw error;
  });
  if (!status) return undefined;
  const { activeAgent, externalCalls, usage, paused, reminders, unknownOutcomes } = status;
  return { activeAgent, externalCalls, usage, paused, reminders, unresolvedOutcomes: unknownOutcomes };
}

export const conversationRoutes = [
  defineRoute({
    name: 'listConversations',
    method: 'get',
    path: '/v1/conversations',
    summary: "List your conversations or, as an operator, the tenant's",
    right: 'chat',
    query: listQuery,
    replies: {
      200: {
        description: 'Open ones first. The list lags by a moment.',
        json: z.object({ conversations: z.array(conversation), nextCursor }),
      },
    },
    async handle({ caller, query }) {
      const { items, nextCursor } = await caller.listConversations(query);
      return { json: { conversations: items.map((info) => toInfoView(info, caller)), nextCursor } };
    },
  }),
  defineRoute({
    name: 'getConversation',
    method: 'get',
    path: '/v1/conversations/{id}',
    summary: "Read a conversation's state",
    right: 'chat',
    ...conversationSchemas,
    replies: { 200: { description: 'The conversation.', json: conversationDetails } },
    async handle({ caller, params: { id }, query }) {
      const { chat, info } = await caller.open(id, query.user);
      const details = caller.isOperator && !info.error ? await readStatusDetails(chat) : undefined;
      const temporalUiUrl = caller.isOperator ? caller.getTemporalUiUrl(chat) : undefined;
      return { json: { ...toInfoView({ ...info, id }, caller), ...details, temporalUiUrl } };
    },
  }),
  defineRoute({
    name: 'getTranscript',
    method: 'get',
    path: '/v1/conversations/{id}/transcript',
    summary: 'Read the messages, about a megabyte at a time',
    right: 'chat',
    params: idParams,
    query: userQuery.extend({ from: z.string().optional().describe('The `next` of the page before') }),
    replies: {
      200: {
        description: 'A page. The last has no `next`.',
        json: z.object({ messages: z.array(message), next: z.string().optional() }),
      },
    },
    async handle({ caller, params, query }) {
      const { chat } = await caller.open(params.id, query.user);
      const { messages, next } = await chat.transcriptPage({ from: query.from });
      const resolutions = new Map<string, Resolution>();
      if (messages.some((item) => item.role === 'tool' && isOutcomeUnknown(item.result))) {
        for await (const event of caller.readRecordedEvents(chat))
          if (event.type === 'outcome-resolved')
            resolutions.set(getCallKey(event.tool, event.callId), event.resolution);
      }
      return {
        json: { messages: messages.flatMap((item) => toMessageView(item, caller, resolutions) ?? []), next },
      };
    },
  }),
  defineRoute({
    name: 'stop',
    method: 'post',
    path: '/v1/conversations/{id}/stop',
    summary: 'End the current turn',
    right: 'chat',
    ...conversationSchemas,
    replies: { 204: { description: 'The turn has ended, or there was none.' } },
    async handle({ caller, params, query }) {
      await (await caller.open(params.id, query.user)).chat.stop();
      return NO_CONTENT;
    },
  }),
  defineRoute({
    name: 'close',
    method: 'post',
    path: '/v1/conversations/{id}/close',
    summary: 'Take no more messages, and withdraw open approvals',
    right: 'chat',
    ...conversationSchemas,
    replies: { 204: { description: 'The accepted turns and the conversation have ended.' } },
    async handle({ caller, params, query }) {
      await (await caller.open(params.id, query.user)).chat.close();
      return NO_CONTENT;
    },
  }),
  defineRoute({
    name: 'delete',
    method: 'delete',
    path: '/v1/conversations/{id}',
    summary: 'Erase a conversation',
    // It also erases the record of what was done and who approved it.
    right: 'operate',
    ...conversationSchemas,
    replies: { 204: { description: 'It is erased, with its files and subagents.' } },
    async handle({ caller, params, query }) {
      await (await caller.open(params.id, query.user)).chat.delete();
      return NO_CONTENT;
    },
  }),
];
