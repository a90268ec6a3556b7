import { z } from 'zod';
import { computeRequestId } from '../ids';
import { NO_CONTENT, defineRoute } from '../route';
import { authorName, idParams, keyHeader, userQuery } from '../schemas';

const commonFields = { method: 'post', right: 'operate', params: idParams, query: userQuery } as const;

export const takeoverRoutes = [
  defineRoute({
    ...commonFields,
    name: 'pause',
    path: '/v1/conversations/{id}/pause',
    summary: 'Stop the current turn, and store further messages without answering them',
    replies: { 204: { description: "The pause is recorded under the credential's user." } },
    async handle({ caller, params, query }) {
      await (await caller.open(params.id, query.user)).chat.pause({ by: caller.principal.user });
      return NO_CONTENT;
    },
  }),
  defineRoute({
    ...commonFields,
    name: 'resume',
    path: '/v1/conversations/{id}/resume',
    summary: 'Let the model answer again',
    replies: { 204: { description: 'The model answers the next message.' } },
    async handle({ caller, params, query }) {
      await (await caller.open(params.id, query.user)).chat.resume({ by: caller.principal.user });
      return NO_CONTENT;
    },
  }),
  defineRoute({
    ...commonFields,
    name: 'appendMessage',
    path: '/v1/conversations/{id}/transcript',
    summary: 'Add a staff or system message without starting a turn',
    headers: keyHeader,
    body: z.strictObject({
      text: z.string().min(1),
      author: z.enum(['staff', 'system']).default('staff'),
      by: authorName,
    }),
    replies: { 204: { description: 'The message is stored.' } },
    async handle({ caller, params, query, headers, body }) {
      const { chat } = await caller.open(params.id, query.user);
      const by = body.by ?? caller.principal.user;
      await chat.appendMessage({ ...body, by, requestId: computeRequestId(headers) });
      return NO_CONTENT;
    },
  }),
];
