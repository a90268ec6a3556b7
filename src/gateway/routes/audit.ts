import { z } from 'zod';
import { EXPORT_VERSION } from '../../sdk/audit/export-format';
import { defineRoute } from '../route';
import { idParams, userQuery } from '../schemas';

const commonFields = { method: 'get', right: 'operate', longLived: true } as const;
const objects = z.array(z.looseObject({}));

const modelRequestReplies = {
  200: {
    description: 'The request, without the content of its files.',
    json: z.looseObject({ instructions: z.string(), messages: objects, tools: objects }),
  },
};

export const auditRoutes = [
  defineRoute({
    ...commonFields,
    name: 'export',
    path: '/v1/conversations/{id}/export',
    summary: 'Read a whole conversation as versioned JSON, with its subagents and dropped turns',
    params: idParams,
    query: userQuery.extend({
      includeFiles: z.enum(['true', 'false']).optional().describe("Add each file's content, as base64"),
    }),
    replies: {
      200: {
        description: 'What `chat.export()` returns. Its ids are those in Temporal.',
        json: z.looseObject({
          version: z.literal(EXPORT_VERSION),
          id: z.string(),
          messages: objects,
          turns: objects,
          subagents: objects,
        }),
      },
    },
    async handle({ caller, params, query }) {
      const { chat } = await caller.open(params.id, query.user);
      return { json: await chat.export({ includeFiles: query.includeFiles === 'true' }) };
    },
  }),
  defineRoute({
    ...commonFields,
    name: 'getModelRequest',
    path: '/v1/conversations/{id}/steps/{step}/request',
    summary: 'Read what the model was sent for one reply, before hooks',
    params: idParams.extend({ step: z.coerce.number().int().min(1).describe("The reply's number, from 1") }),
    query: userQuery,
    replies: modelRequestReplies,
    async handle({ caller, params, query }) {
      const { chat } = await caller.open(params.id, query.user);
      return { json: await chat.getModelRequest({ step: params.step }) };
    },
  }),
  defineRoute({
    ...commonFields,
    name: 'getModelRequestAtCursor',
    path: '/v1/conversations/{id}/events/{cursor}/request',
    summary: 'Read what the model was sent for the reply that a `step-end` event ends',
    params: idParams.extend({ cursor: z.string().describe("The event's `cursor`") }),
    query: userQuery,
    replies: modelRequestReplies,
    async handle({ caller, params, query }) {
      const { chat } = await caller.open(params.id, query.user);
      return { json: await chat.getModelRequest({ cursor: params.cursor }) };
    },
  }),
];
