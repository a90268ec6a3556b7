import { z } from 'zod';
import { computeRequestId } from '../ids';
import { NO_CONTENT, defineRoute } from '../route';
import { conversationId, scopedIdParams, keyHeader, name, userQuery } from '../schemas';

const commonFields = {
  method: 'post',
  right: 'chat',
  params: scopedIdParams,
  query: userQuery,
  longLived: true,
} as const;

export const branchingRoutes = [
  defineRoute({
    ...commonFields,
    name: 'fork',
    path: '/v1/conversations/{id}/fork',
    summary: 'Start a conversation of the same owner from a copy of this one',
    headers: keyHeader,
    body: z
      .strictObject({
        id: conversationId
          .optional()
          .describe("The fork's id. Default: derived from the Idempotency-Key, or random."),
        beforeTurn: name.optional().describe('The first turn to omit. Default: the running one, if any.'),
      })
      .optional(),
    replies: { 200: { description: 'The copy is complete.', json: z.object({ conversationId }) } },
    async handle({ caller, params, query, headers, body }) {
      const id = body?.id ?? `fork-${computeRequestId(headers)}`;
      await caller.fork(params.id, query.user, { id, beforeTurn: body?.beforeTurn });
      return { json: { conversationId: id } };
    },
  }),
  defineRoute({
    ...commonFields,
    name: 'rewind',
    path: '/v1/conversations/{id}/rewind',
    summary: 'Drop a turn and all later ones from the transcript, without undoing their effects',
    body: z.strictObject({ beforeTurn: name.describe('The first turn to drop') }),
    replies: { 204: { description: "The rewind is recorded under the credential's user." } },
    async handle({ caller, params, query, body }) {
      await caller.rewind(params.id, query.user, body.beforeTurn);
      return NO_CONTENT;
    },
  }),
];
