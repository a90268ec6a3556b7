import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { json } from 'node:stream/consumers';

type Route = (body, request: IncomingMessage, response: ServerResponse) => unknown;

/** A loopback server for POST requests. It sends a route's return value as JSON, unless the route has responded. */
export async function startJsonServer(routes: Record<string, Route>) {
  const server = createServer(async (request, response) => {
    if (request.method !== 'POST') return void response.writeHead(405).end();
    // The body is incomplete if its sender was killed.
    const body = await json(request).catch(() => undefined);
    if (body === undefined) return void response.destroy();
    const result = await routes[request.url](body, request, response);
    if (result !== undefined) response.end(JSON.stringify(result));
  });
  // Clients close idle connections first, so that none is closed under a request.
  server.keepAliveTimeout = 120_000;
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    close: () => server.close().closeAllConnections(),
  };
}
