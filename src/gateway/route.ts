import type { SSEMessage } from 'hono/streaming';
import type { z } from 'zod';
import type { Caller } from './caller';
import type { GatewayOptions, Limits } from './options';
import type { Right } from './principal';
import type { Problem } from './problem';

/** A request that has passed authentication, its route's right, the limits and validation. */
export interface RouteRequest<Params = unknown, Query = unknown, Headers = unknown, Body = unknown> {
  caller: Caller;
  params: Params;
  query: Query;
  headers: Headers;
  body: Body;
  /** The JSON text of `body`, in which no number is rounded. */
  readBodyText: () => Promise<string>;
  /** On a `longLived` route: aborts when the handler must stop waiting. */
  signal: AbortSignal;
  options: Pick<GatewayOptions, 'basePath'>;
  limits: Limits;
}

export interface EventStream {
  /** Must end promptly when the request's `signal` aborts. Returns false if it was aborted. */
  messages: AsyncGenerator<SSEMessage, boolean>;
  /** Creates the last message of a stream that ends with an error. */
  createErrorEvent(problem: Problem): SSEMessage;
  headers?: Record<string, string>;
}

export type Reply =
  | { json: object; status?: 202 }
  | { status: 204 }
  | { stream: EventStream }
  /** Called once the request's body has been released from memory. It must not refer to the body. */
  | { deferred: () => Promise<Reply> }
  | { bytes: Uint8Array; headers: Record<string, string> };

/** One row of the table that drives routing, rights, limits, validation and the OpenAPI document. */
export interface Route<Params = unknown, Query = unknown, Headers = unknown, Body = unknown> {
  /** The OpenAPI operation id. */
  name: string;
  method: 'get' | 'post' | 'delete';
  /** With parameters in braces. */
  path: string;
  summary: string;
  right: Right;
  params?: z.ZodObject & z.ZodType<Params>;
  query?: z.ZodObject & z.ZodType<Query>;
  /** With names in lower case. */
  headers?: z.ZodObject & z.ZodType<Headers>;
  body?: z.ZodType<Body>;
  /** Overrides `limits.bodyBytes`. */
  bodyBytes?: number;
  /** Raises the body limit by the base64 size of `limits.fileBytes`. */
  takesFiles?: true;
  /** Streams or waits for a turn, and so counts as an open stream. */
  longLived?: true;
  replies: Partial<
    Record<200 | 202 | 204, { description: string; json?: z.ZodType; events?: z.ZodType; file?: true }>
  >;
  handle(request: RouteRequest<Params, Query, Headers, Body>): Promise<Reply>;
}

/** A route without its handler. `right` is absent if the route takes no principal. */
export type RouteDescription = Omit<Route, 'handle' | 'right'> & { right?: Right };

/** Types the handler's input by the route's schemas. */
export function defineRoute<Params, Query, Headers, Body>(
  definition: Route<Params, Query, Headers, Body>,
): Route {
  return definition;
}

export const NO_CONTENT = { status: 204 } as const;
