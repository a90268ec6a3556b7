import { z } from 'zod';
import { parseExactJson } from '../../core/exact-json';
import type { OutcomeVerdict } from '../../sdk';
import { NO_CONTENT, defineRoute } from '../route';
import { idParams, userQuery } from '../schemas';

const path = '/v1/conversations/{id}/unknown-outcomes/{outcomeId}';
const params = idParams.extend({ outcomeId: z.string().regex(/^[\w-]{1,64}$/) });
const reason = z.string().optional().describe('Recorded, and shown to the model');

export const outcomeRoutes = [
  defineRoute({
    name: 'resolve',
    method: 'post',
    path,
    summary: 'State whether a call with an unknown outcome had its effect',
    right: 'operate',
    params,
    query: userQuery,
    body: z.discriminatedUnion('status', [
      z.strictObject({
        status: z.literal('applied'),
        data: z.unknown().optional().describe("The call's result, for the model"),
        reason,
      }),
      z.strictObject({ status: z.literal('not_applied'), reason }),
    ]),
    replies: { 204: { description: "The resolution is recorded under the credential's user." } },
    async handle({ caller, params: { id, outcomeId }, query, readBodyText }) {
      const chat = await caller.openForInboxItem(id, outcomeId, query.user);
      const verdict = parseExactJson(await readBodyText(), String) as OutcomeVerdict;
      await chat.resolveOutcome(outcomeId, { ...verdict, by: caller.principal.user });
      return NO_CONTENT;
    },
  }),
  defineRoute({
    name: 'dismiss',
    method: 'delete',
    path,
    summary: 'Take an unknown outcome out of the inbox, and unblock its action',
    right: 'operate',
    params,
    query: userQuery.extend({ reason }),
    replies: { 204: { description: "The dismissal is recorded under the credential's user." } },
    async handle({ caller, params: { id, outcomeId }, query }) {
      const chat = await caller.openForInboxItem(id, outcomeId, query.user);
      await chat.dismiss(outcomeId, { by: caller.principal.user, reason: query.reason });
      return NO_CONTENT;
    },
  }),
];
