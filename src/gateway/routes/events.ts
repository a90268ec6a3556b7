import type { SSEMessage } from 'hono/streaming';
import { z } from 'zod';
import { EventCursor } from '../../core/events';
import type { ConversationEvent } from '../../sdk';
import { defineRoute, type RouteRequest } from '../route';
import { event, idParams, name, userQuery } from '../schemas';
import { toEventView } from '../views';

export const eventRoutes = [
  defineRoute({
    name: 'events',
    method: 'get',
    path: '/v1/conversations/{id}/events',
    summary: 'Follow a conversation, or one turn of it, as server-sent events',
    right: 'chat',
    params: idParams,
    query: userQuery.extend({
      from: z.string().optional().describe('The cursor of the last event seen. Default: the start.'),
      turn: name.optional().describe("Only this turn's events"),
    }),
    headers: z.object({ 'last-event-id': z.string().optional().describe('Overrides `from`') }),
    longLived: true,
    replies: {
      200: { description: 'Each event has its cursor as its id. An `end` event is last.', events: event },
    },
    async handle(request) {
      const { caller, params, query, headers, signal } = request;
      const from = headers['last-event-id'] || query.from;
      // Validate the cursor before the response status is sent.
      new EventCursor(from);
      const { chat } = await caller.open(params.id, query.user);
      const source = query.turn === undefined ? chat : chat.turn(query.turn);
      return {
        stream: {
          messages: toSseMessages(source.events({ from, signal }), request),
          createErrorEvent: (problem) => ({ event: 'problem', data: JSON.stringify(problem) }),
        },
      };
    },
  }),
];

async function* toSseMessages(
  events: AsyncIterable<ConversationEvent>,
  { caller, signal }: RouteRequest,
): AsyncGenerator<SSEMessage, boolean> {
  for await (const event of events) {
    const visible = toEventView(event, caller);
    if (visible) yield { id: event.cursor, data: JSON.stringify(visible) };
  }
  if (signal.aborted) return false;
  // Lets a client distinguish the end of the stream from a lost connection.
  yield { event: 'end', data: '{}' };
  return true;
}
