import { z } from 'zod';
import { parseExactJson } from '../../core/exact-json';
import { NO_CONTENT, defineRoute } from '../route';
import { approval, idParams, inboxItem, listQuery, name, nextCursor, userQuery } from '../schemas';
import { toApprovalView } from '../views';

export const approvalRoutes = [
  defineRoute({
    name: 'listApprovals',
    method: 'get',
    path: '/v1/conversations/{id}/approvals',
    summary: "List a conversation's pending approvals",
    right: 'chat',
    params: idParams,
    query: userQuery.extend({ all: z.enum(['true', 'false']).optional().describe('Include decided ones') }),
    replies: { 200: { description: 'Oldest first.', json: z.object({ approvals: z.array(approval) }) } },
    async handle({ caller, params, query }) {
      const { chat } = await caller.open(params.id, query.user);
      const approvals = await (query.all === 'true' ? chat.approvalRecord() : chat.approvals());
      return { json: { approvals: approvals.map((item) => toApprovalView(item, caller)) } };
    },
  }),
  defineRoute({
    name: 'decide',
    method: 'post',
    path: '/v1/conversations/{id}/approvals/{approvalId}',
    summary:
      'Approve, amend or deny a call. Without `operate`, only approve or deny one whose approver is the user',
    right: 'chat',
    params: idParams.extend({ approvalId: name }),
    query: userQuery,
    body: z.strictObject({
      approved: z.boolean(),
      reason: z.string().optional(),
      arguments: z
        .union([z.record(z.string(), z.unknown()), z.string()])
        .optional()
        .describe("For operators: replaces all of the model's arguments. An object, or its JSON text."),
    }),
    replies: { 204: { description: "The decision is recorded under the credential's user." } },
    async handle({ caller, params, query, body, readBodyText }) {
      const { chat } = await caller.open(params.id, query.user);
      const argumentsText =
        typeof body.arguments === 'object'
          ? JSON.stringify((parseExactJson(await readBodyText()) as typeof body).arguments)
          : body.arguments;
      await caller.decide(chat, params.approvalId, { ...body, arguments: argumentsText });
      return NO_CONTENT;
    },
  }),
  defineRoute({
    name: 'inbox',
    method: 'get',
    path: '/v1/inbox',
    summary: "List the tenant's pending approvals, unknown outcomes and failed hooks",
    right: 'operate',
    query: listQuery.omit({ state: true, lastTurnStatus: true }).extend({
      fullArguments: z
        .enum(['true', 'false'])
        .default('true')
        .describe('With `false`, long approvals stay `truncated`, and no worker is queried'),
    }),
    replies: {
      200: {
        description: 'A page of up to `limit` items. The list lags by a moment.',
        json: z.object({ items: z.array(inboxItem), nextCursor }),
      },
    },
    async handle({ caller, query: { fullArguments, ...filter } }) {
      return { json: await caller.listInbox(filter, fullArguments === 'true') };
    },
  }),
];
