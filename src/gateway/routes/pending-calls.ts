import { z } from 'zod';
import { parseExactJson } from '../../core/exact-json';
import type { Completion } from '../../sdk';
import { defineRoute } from '../route';
import { completionBody, completionReplies, idParams, name, pendingCall, userQuery } from '../schemas';
import { toPendingCallView } from '../views';

export const pendingCallRoutes = [
  defineRoute({
    name: 'listPendingCalls',
    method: 'get',
    path: '/v1/conversations/{id}/pending-calls',
    summary: 'List the calls that wait for a result',
    right: 'chat',
    params: idParams,
    query: userQuery,
    replies: {
      200: {
        description: 'Client tools, questions and callbacks.',
        json: z.object({ calls: z.array(pendingCall) }),
      },
    },
    async handle({ caller, params, query }) {
      const calls = await (await caller.open(params.id, query.user)).chat.listPendingCalls();
      return { json: { calls: calls.map((call) => toPendingCallView(call, caller)) } };
    },
  }),
  defineRoute({
    name: 'completeCall',
    method: 'post',
    path: '/v1/conversations/{id}/pending-calls/{pendingCallId}',
    summary: 'Complete a client tool or a question or, as an operator, a callback too',
    right: 'chat',
    params: idParams.extend({ pendingCallId: name.describe('The `id` of the pending call') }),
    query: userQuery,
    body: completionBody,
    replies: completionReplies,
    async handle({ caller, params, query, readBodyText }) {
      const { chat } = await caller.open(params.id, query.user);
      const completion = parseExactJson(await readBodyText(), String) as Completion;
      return { json: await caller.completeCall(chat, params.pendingCallId, completion) };
    },
  }),
];
