import { z } from 'zod';
import type { Duration } from '../../core/duration';
import { AUTHORS } from '../../core/messages';
import { WHEN_BUSY } from '../../core/wire';
import type { Turn, TurnResult } from '../../sdk';
import type { Caller } from '../caller';
import { decodeFiles, filesField } from '../files';
import { computeRequestId } from '../ids';
import { defineRoute, type RouteRequest, type Reply } from '../route';
import { authorName, endedTurn, idParams, keyHeader, name, pendingTurn, userQuery } from '../schemas';
import { toResultView } from '../views';

/** The default is below the 60 s timeout of many proxies. */
const waitQuery = z.object({
  wait: z.coerce.number().min(0).max(600).default(50).describe('Seconds to wait for the turn to end'),
});

const messageBody = z.strictObject({
  agent: name,
  message: z.string().min(1),
  files: filesField,
  stream: z.boolean().optional().describe('Let the events carry the text while it is written'),
  context: z
    .record(z.string(), z.unknown())
    .refine((context) => !('tenant' in context || 'user' in context), 'The credential sets tenant and user')
    .optional()
    .describe('For operators. Used only by a start.'),
  history: z.array(z.unknown()).optional().describe('For operators. Used only by a start.'),
});

const replies = {
  200: { description: 'The turn has ended. Check `result.status`.', json: endedTurn },
  202: { description: 'The turn has not ended.', json: pendingTurn },
};

export const turnRoutes = [
  defineRoute({
    name: 'run',
    method: 'post',
    path: '/v1/runs',
    summary: 'Run one turn in a conversation of its own',
    right: 'chat',
    query: waitQuery,
    headers: keyHeader,
    body: messageBody,
    takesFiles: true,
    longLived: true,
    replies,
    async handle(request) {
      const { message, stream, files: encoded, ...startRequest } = request.body;
      const files = decodeFiles(encoded, request.limits.fileBytes);
      const id = `run-${computeRequestId(request.headers)}`;
      return awaitTurn(request, id, await request.caller.run(id, message, startRequest, { stream, files }));
    },
  }),
  defineRoute({
    name: 'send',
    method: 'post',
    path: '/v1/conversations/{id}/messages',
    summary:
      "Send a message to your own conversation, starting it if need be, or as staff or system to a user's",
    right: 'chat',
    params: idParams,
    query: userQuery.extend(waitQuery.shape).strict(),
    headers: keyHeader,
    body: messageBody.extend({
      whenBusy: z.enum(WHEN_BUSY).optional(),
      author: z.enum(AUTHORS).optional().describe('Default: `user`. The others are for operators.'),
      by: authorName,
      delay: z
        .union([z.string().max(40), z.number()])
        .optional()
        .describe(
          'Makes the message a reminder: a duration such as "2 days", or milliseconds. The response is 202.',
        ),
    }),
    takesFiles: true,
    longLived: true,
    replies,
    async handle(request) {
      const { caller, params, query } = request;
      const { message, stream, whenBusy, author, by, delay, files: encoded, ...startRequest } = request.body;
      const authorship = caller.resolveAuthorship({ author, by });
      const files = decodeFiles(encoded, request.limits.fileBytes);
      const chat = await caller.openForSend(params.id, query.user, startRequest, authorship);
      const turn = await chat.send(message, {
        ...authorship,
        requestId: computeRequestId(request.headers),
        stream,
        whenBusy,
        delay: delay as Duration | undefined,
        files,
      });
      return delay === undefined
        ? awaitTurn(request, params.id, turn)
        : createTurnReply(caller, params.id, turn);
    },
  }),
  defineRoute({
    name: 'retry',
    method: 'post',
    path: '/v1/conversations/{id}/retry',
    summary: 'Continue the last turn, which must have failed, from its last committed step',
    right: 'chat',
    params: idParams,
    query: userQuery.extend(waitQuery.shape),
    headers: keyHeader,
    body: messageBody.pick({ stream: true }).optional(),
    longLived: true,
    replies,
    async handle(request) {
      const { caller, params, query, headers, body } = request;
      const input = { requestId: computeRequestId(headers), stream: body?.stream };
      return awaitTurn(request, params.id, await caller.retry(params.id, query.user, input));
    },
  }),
  defineRoute({
    name: 'getTurn',
    method: 'get',
    path: '/v1/conversations/{id}/turns/{turnId}',
    summary: "Wait for a turn's result",
    right: 'chat',
    params: idParams.extend({ turnId: name }),
    query: userQuery.extend(waitQuery.shape),
    longLived: true,
    replies,
    async handle(request) {
      const { caller, params, query, signal } = request;
      const { chat, info } = await caller.open(params.id, query.user);
      const turn = chat.turn(params.turnId);
      if (query.wait >= 1) return awaitTurn(request, params.id, turn);
      // A shorter wait could end before an existing result has been read.
      for await (const event of turn.events({ wait: false, signal }))
        if (event.type === 'turn-end') return createTurnReply(caller, params.id, turn, event.result);
      // A terminated conversation has a result, and no `turn-end` event.
      if (info.state === 'closed')
        return createTurnReply(caller, params.id, turn, await turn.result({ signal }));
      return awaitTurn(request, params.id, turn);
    },
  }),
];

function awaitTurn(
  { caller, query, signal }: RouteRequest<unknown, { wait: number }>,
  conversationId: string,
  turn: Turn<unknown>,
): Reply {
  const waitForResult = async (): Promise<TurnResult<unknown> | undefined> => {
    if (query.wait === 0 || signal.aborted) return undefined;
    const timeout = AbortSignal.timeout(Math.ceil(query.wait * 1_000));
    try {
      return await turn.result({ signal: AbortSignal.any([signal, timeout]) });
    } catch (error) {
      if (signal.aborted || timeout.aborted) return undefined;
      throw error;
    }
  };
  return { deferred: async () => createTurnReply(caller, conversationId, turn, await waitForResult()) };
}

function createTurnReply(
  caller: Caller,
  conversationId: string,
  { id: turnId }: Turn<unknown>,
  result?: TurnResult<unknown>,
): Reply {
  return result
    ? { json: { conversationId, turnId, result: toResultView(result, caller) } }
    : { status: 202, json: { conversationId, turnId } };
}
