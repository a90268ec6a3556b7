import type { RouteConfig } from '@hono/zod-openapi';
import { MEDIA_TYPES } from '../core/messages';
import { problemSchema } from './problem';
import type { RouteDescription } from './route';

const FILE_CONTENT = Object.fromEntries(MEDIA_TYPES.map((type) => [type, {}]));

/** A route as OpenAPI describes it. Requests are validated by this same description. */
export function describeRoute(route: RouteDescription): RouteConfig {
  const { name, method, path, summary, right, params, query, headers, body } = route;
  const replies = Object.entries(route.replies).map(([status, { description, json, events, file }]) => {
    const content = json
      ? { 'application/json': { schema: json } }
      : events && { 'text/event-stream': { schema: events } };
    return [status, { description, content: file ? FILE_CONTENT : content }] as const;
  });
  return {
    operationId: name,
    method,
    path,
    summary,
    description: right ? `Requires the right \`${right}\`.` : 'The token in the path is the only credential.',
    security: right ? [{ bearer: [] }] : [],
    request: {
      params,
      query,
      headers,
      body: body && {
        required: !body.safeParse(undefined).success,
        content: { 'application/json': { schema: body } },
      },
    },
    responses: {
      ...Object.fromEntries(replies),
      default: {
        description: 'An error.',
        content: { 'application/problem+json': { schema: problemSchema } },
      },
    },
  };
}
