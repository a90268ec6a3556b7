import { OpenAPIHono } from '@hono/zod-openapi';
import type { Context, MiddlewareHandler } from 'hono';
import { bodyLimit } from 'hono/body-limit';
import { cors } from 'hono/cors';
import { secureHeaders } from 'hono/secure-headers';
import { z } from 'zod';
import { createConsoleRoutes } from '../console/server';
import { PerdureError } from '../core/errors';
import { truncateText } from '../core/text';
import { CALLBACK_TOKEN_PATTERN } from '../storage/callbacks';
import { BodyBuffer } from './body-buffer';
import { Caller } from './caller';
import { LOCAL_OWNER, type Owner } from './ids';
import { describeRoute } from './openapi';
import { checkOptions, type GatewayOptions } from './options';
import { rejectForeignHosts, rejectForeignOrigins } from './origins';
import { hasRight, principalSchema, type Identity } from './principal';
import { toProblem, Problem } from './problem';
import { Quotas, type Slot } from './quotas';
import { createReadinessProbe } from './readiness';
import type { Reply, Route, RouteRequest } from './route';
import { ROUTES } from './routes';
import {
  CALLBACK_ROUTE,
  completeCallback,
  createTokenLookup,
  createUnknownTokenProblem,
} from './routes/callbacks';
import { sendStream } from './sse';

export interface Gateway {
  fetch: (request: Request) => Promise<Response>;
  /** Ends open streams and waiting requests, so that clients reconnect to another gateway. Turns continue. */
  close: () => void;
}

interface Env {
  Variables: { caller: Caller; sendDeferredReply?: () => Promise<Response> };
}

const LOCAL_OPERATOR: Identity = { ...LOCAL_OWNER, rights: ['operate'] };
/** All callbacks share one user's part of the body buffer. No principal has blank names. */
const CALLBACK_SENDER: Owner = { tenant: '', user: '' };
const API = { openapi: '3.1.0', info: { title: 'Perdure gateway', version: '1' } };

/** Returns a fetch handler. Its only state is its quota counters, so it scales horizontally. */
export function createGateway(options: GatewayOptions): Gateway {
  const { authenticate, origins = [], basePath = '/', onError = logStack } = options;
  if (authenticate !== 'none' && typeof authenticate !== 'function')
    throw new PerdureError(
      'invalid_settings',
      'A gateway needs "authenticate": apiKeys(…), jwt(…), a function or \'none\'.',
    );
  const limits = checkOptions(options);
  const quotas = new Quotas(limits, options.client);
  const bodyBuffer = new BodyBuffer(limits.bufferedBytes);
  const isKnownToken = createTokenLookup(options.client);
  const isReady = createReadinessProbe(options.client);

  const authorizeRequest =
    ({ right }: Route): MiddlewareHandler<Env> =>
    async (http, next) => {
      const identity = authenticate === 'none' ? LOCAL_OPERATOR : await authenticate(http.req.raw);
      if (!identity) throw new Problem('unauthenticated');
      const principal = principalSchema.parse(identity);
      await quotas.countRequest(principal);
      if (!hasRight(principal, right))
        throw new Problem('not_allowed', `This route requires the right "${right}".`);
      http.set('caller', new Caller(options, principal));
      await next();
    };

  const admitCallback: MiddlewareHandler<Env> = async (http, next) => {
    const token = http.req.param('token')!;
    if (!CALLBACK_TOKEN_PATTERN.test(token)) throw createUnknownTokenProblem();
    await quotas.countCallback(token, isKnownToken);
    await next();
  };

  async function handleRequest(route: Route, http: Context<Env>): Promise<Response> {
    const { caller } = http.var;
    const { signal } = http.req.raw;
    // The body of a HEAD response is never read, so its stream would never end.
    if (route.longLived && http.req.method === 'HEAD') throw new Problem('not_found');
    // Acquire the slot first, so that an accepted message never gets a 429 response.
    const slot = route.longLived
      ? await quotas.acquireSlot(caller.principal, signal)
      : { signal, release: () => {} };
    const getValidated = (target: string): unknown => http.req.valid(target as never);
    const request: RouteRequest = {
      params: getValidated('param'),
      query: getValidated('query'),
      headers: getValidated('header'),
      body: getValidated('json'),
      readBodyText: () => http.req.text(),
      caller,
      signal: slot.signal,
      options,
      limits,
    };
    const response = await sendReply(http, slot, route.handle(request));
    // An open stream refers to `request`.
    request.body = undefined;
    return response;
  }

  async function sendReply(http: Context<Env>, slot: Slot, pendingReply: Promise<Reply>): Promise<Response> {
    const reply = await pendingReply.catch((error: unknown) => {
      slot.release();
      throw error;
    });
    if ('stream' in reply) return sendStream(http, reply.stream, slot, (error) => toProblem(error, onError));
    if ('deferred' in reply) {
      http.set('sendDeferredReply', () => sendReply(http, slot, reply.deferred()));
      // `completeDeferredReply` replaces this response.
      return http.body(null, 202);
    }
    slot.release();
    if ('bytes' in reply) return http.body(reply.bytes as Uint8Array<ArrayBuffer>, 200, reply.headers);
    return 'json' in reply ? http.json(reply.json, reply.status ?? 200) : http.body(null, 204);
  }

  const api = new OpenAPIHono<Env>({
    defaultHook: (result, http) => {
      if (result.success) return;
      // The message quotes unknown keys, and a sender may use its callback token as one.
      const token = http.req.param('token');
      const message = z.prettifyError(result.error);
      throw new Problem(
        'invalid_input',
        truncateText(token ? message.replaceAll(token, '[token]') : message, 1_000),
      );
    },
  });
  api.use(secureHeaders(), noStore, rejectForeignOrigins(origins));
  if (authenticate === 'none') api.use(rejectForeignHosts);
  api.use(cors({ origin: [...origins], credentials: true, exposeHeaders: ['retry-after'], maxAge: 600 }));

  for (const route of ROUTES) {
    const base64Bytes = route.takesFiles ? Math.ceil(limits.fileBytes / 3) * 4 : 0;
    const maxBytes = (route.bodyBytes ?? limits.bodyBytes) + base64Bytes;
    const middleware = [
      authorizeRequest(route),
      completeDeferredReply,
      ...(route.body ? [reserveBodyMemory(bodyBuffer, maxBytes)] : []),
      limitBody(maxBytes),
      ...(route.body?.safeParse(undefined).success ? [acceptEmptyBody] : []),
    ];
    api.openapi({ ...describeRoute(route), middleware }, (http) => handleRequest(route, http) as never);
  }
  const callbackBytes = Math.min(CALLBACK_ROUTE.bodyBytes, limits.bodyBytes);
  api.openapi(
    {
      ...describeRoute(CALLBACK_ROUTE),
      middleware: [
        admitCallback,
        reserveBodyMemory(bodyBuffer, callbackBytes, CALLBACK_SENDER),
        limitBody(callbackBytes),
      ],
    },
    async (http) =>
      http.json(await completeCallback(options.client, http.req.param('token')!, await http.req.text())),
  );
  api.openAPIRegistry.registerComponent('securitySchemes', 'bearer', { type: 'http', scheme: 'bearer' });
  let document: object | undefined;
  api.get('/openapi.json', (http) =>
    http.json((document ??= api.getOpenAPI31Document({ ...API, servers: [{ url: basePath }] }))),
  );
  if (options.console) api.route('/', createConsoleRoutes());
  api.get('/healthz', (http) => http.json({ status: 'ok' }));
  api.get('/readyz', async (http) => {
    if (!(await isReady())) throw new Problem('server_unreachable');
    return http.json({ status: 'ok' });
  });

  const app = new OpenAPIHono()
    .onError((error) => toProblem(error, onError).toResponse())
    .notFound(() => new Problem('not_found').toResponse())
    .route(basePath, api);
  return { fetch: async (request) => app.fetch(request), close: () => quotas.close() };
}

/** Holds a reservation while the handler runs, then drops each reference to the body. */
function reserveBodyMemory(bodyBuffer: BodyBuffer, maxBytes: number, owner?: Owner): MiddlewareHandler<Env> {
  return async (http, next) => {
    const { raw } = http.req;
    const length = raw.headers.has('transfer-encoding') ? null : raw.headers.get('content-length');
    const bytes = length === null ? maxBytes : Number(length) || 0;
    // `limitBody` rejects a larger body without reading it.
    await bodyBuffer.runWithReservation(
      owner ?? http.var.caller.principal,
      bytes > maxBytes ? 0 : bytes,
      next,
    );
    http.req.raw = raw;
    http.req.bodyCache = {};
    http.req.addValidatedData('json', {});
  };
}

/** Waits outside the validators, whose stack frames refer to the body. */
const completeDeferredReply: MiddlewareHandler<Env> = async (http, next) => {
  await next();
  if (http.var.sendDeferredReply) http.res = await http.var.sendDeferredReply();
};

/** For an optional body: many clients send "Content-Type: application/json" with every request. */
const acceptEmptyBody: MiddlewareHandler = async (http, next) => {
  if ((await http.req.text()) === '') Object.assign(http.req.bodyCache, { text: Promise.resolve('{}') });
  await next();
};

function limitBody(maxSize: number): MiddlewareHandler {
  const onError = (): Response =>
    new Problem('too_large', `The request body exceeds the limit of ${maxSize} bytes.`).toResponse();
  return bodyLimit({ maxSize, onError });
}

/** Prevents a shared cache from serving one user's response to another. */
const noStore: MiddlewareHandler = async (http, next) => {
  await next();
  http.header('cache-control', 'no-store, no-transform');
};

/** Only the stack: an error's other fields can hold a request, with its credential. */
function logStack(error: unknown): void {
  console.error(error instanceof Error ? error.stack : 'The gateway failed.');
}
