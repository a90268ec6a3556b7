import { z } from 'zod';
import { NO_CONTENT, defineRoute } from '../route';
import { idParams, userQuery } from '../schemas';

const path = '/v1/conversations/{id}/failed-hooks/{hookId}';
const params = idParams.extend({ hookId: z.string().regex(/^hook_[\da-f]{32}$/) });

export const failedHookRoutes = [
  defineRoute({
    name: 'retryHook',
    method: 'post',
    path: `${path}/retry`,
    summary: 'Deliver the event of a failed `onTurnEnd` or `onClose` hook again',
    right: 'operate',
    params,
    query: userQuery,
    replies: { 204: { description: 'The delivery has started again.' } },
    async handle({ caller, params: { id, hookId }, query }) {
      const chat = await caller.openForInboxItem(id, hookId, query.user);
      await chat.retryHook(hookId, { by: caller.principal.user });
      return NO_CONTENT;
    },
  }),
  defineRoute({
    name: 'dismissHook',
    method: 'delete',
    path,
    summary: 'Take a failed hook out of the inbox, and discard its event',
    right: 'operate',
    params,
    query: userQuery.extend({ reason: z.string().optional() }),
    replies: { 204: { description: "The dismissal is recorded under the credential's user." } },
    async handle({ caller, params: { id, hookId }, query }) {
      const chat = await caller.openForInboxItem(id, hookId, query.user);
      await chat.dismiss(hookId, { by: caller.principal.user, reason: query.reason });
      return NO_CONTENT;
    },
  }),
];
