import { z } from 'zod';
import type { Conversation } from '../../sdk';
import type { Caller } from '../caller';
import { SUBAGENT_ID, toSubagentId } from '../ids';
import { defineRoute, type Reply } from '../route';
import { conversation, event, idParams, userQuery } from '../schemas';
import { toEventView } from '../views';

const subagentId = z.string().regex(SUBAGENT_ID);
const query = userQuery.extend({
  before: z.string().optional().describe('The `previous` of a later page. Default: the end.'),
});
const replies = {
  200: {
    description: 'Oldest first, without the events that a rewind has dropped.',
    json: z.object({
      events: z.array(event),
      previous: z.string().optional().describe('Absent at the start of the conversation'),
      next: z.string().describe('Pass it as `from` to the events route'),
    }),
  },
};

async function createPageReply(caller: Caller, chat: Conversation, before?: string): Promise<Reply> {
  const page = await chat.readEventPage({ before });
  return { json: { ...page, events: page.events.flatMap((item) => toEventView(item, caller) ?? []) } };
}

export const eventPageRoutes = [
  defineRoute({
    name: 'getEventPage',
    method: 'get',
    path: '/v1/conversations/{id}/event-page',
    summary: 'Read the newest events, or the page before another',
    right: 'chat',
    params: idParams,
    query,
    replies,
    async handle({ caller, params, query }) {
      const { chat } = await caller.open(params.id, query.user);
      return createPageReply(caller, chat, query.before);
    },
  }),
  defineRoute({
    name: 'listSubagents',
    method: 'get',
    path: '/v1/conversations/{id}/subagents',
    summary: "List up to 100 of a conversation's subagents, at any depth",
    right: 'operate',
    params: idParams,
    query: userQuery,
    replies: {
      200: {
        description: 'Running ones first. The list lags by a moment.',
        json: z.object({
          subagents: z.array(
            conversation
              .pick({ agent: true, state: true, startedAt: true, closedAt: true, lastTurnStatus: true })
              .extend({ id: subagentId }),
          ),
        }),
      },
    },
    async handle({ caller, params, query }) {
      const { chat } = await caller.open(params.id, query.user);
      const subagents = (await chat.listSubagents()).map((info) => {
        const { agent, state, startedAt, closedAt, lastTurnStatus } = info;
        return { id: toSubagentId(chat.id, info.id), agent, state, startedAt, closedAt, lastTurnStatus };
      });
      return { json: { subagents } };
    },
  }),
  defineRoute({
    name: 'getSubagentEventPage',
    method: 'get',
    path: '/v1/conversations/{id}/subagents/{subagentId}/event-page',
    summary: "Read a subagent's newest events, or the page before another",
    right: 'operate',
    params: idParams.extend({ subagentId }),
    query,
    replies,
    async handle({ caller, params, query }) {
      const chat = await caller.openSubagent(params.id, params.subagentId, query.user);
      return createPageReply(caller, chat, query.before);
    },
  }),
];
