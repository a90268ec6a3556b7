import { getRequestListener } from '@hono/node-server';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { isIPv6, type AddressInfo } from 'node:net';
import { setTimeout as delay } from 'node:timers/promises';
import { PerdureError } from '../core/errors';
import { rejectUnknownKeys } from '../core/options';
import { createGateway } from './gateway';
import { GATEWAY_OPTION_KEYS, type GatewayOptions } from './options';
import { isLoopback } from './origins';

export interface ServeOptions extends GatewayOptions {
  /** Default `127.0.0.1`. A non-loopback interface requires authentication. */
  host?: string;
  /** Default 8780. With 0, a free one. */
  port?: number;
}

export interface GatewayServer {
  url: string;
  /** Ends streams immediately, and waits up to 5 s for other requests. */
  stop(): Promise<void>;
}

const DRAIN_TIMEOUT_MS = 5_000;
const DRAIN_POLL_INTERVAL_MS = 20;

/** A gateway on an HTTP server of its own. */
export async function serveGateway({
  host = '127.0.0.1',
  port = 8780,
  ...options
}: ServeOptions): Promise<GatewayServer> {
  rejectUnknownKeys('gateway options', options, [...GATEWAY_OPTION_KEYS, 'host', 'port'], 'invalid_settings');
  if (options.authenticate === 'none' && !isLoopback(host)) {
    throw new PerdureError(
      'invalid_settings',
      `Without authentication the gateway listens only on loopback. Set up API keys or JWT to listen on "${host}".`,
    );
  }
  const gateway = createGateway(options);
  // The process may be the user's own, so its global Request and Response stay as they are.
  const listener = getRequestListener((request) => gateway.fetch(toStandardRequest(request)), {
    overrideGlobalObjects: false,
  });
  let activeRequestCount = 0;
  const server = createServer((request, response) => {
    activeRequestCount++;
    response.once('close', () => activeRequestCount--);
    void listener(request, response);
  });
  await once(server.listen(port, host), 'listening');
  return {
    url: `http://${isIPv6(host) ? `[${host}]` : host}:${(server.address() as AddressInfo).port}`,
    async stop() {
      const closed = new Promise((resolve) => server.close(resolve));
      gateway.close();
      // `close` alone would also wait for connections that clients keep open with no request.
      for (const deadline = Date.now() + DRAIN_TIMEOUT_MS; activeRequestCount > 0 && Date.now() < deadline;)
        await delay(DRAIN_POLL_INTERVAL_MS);
      server.closeAllConnections();
      await closed;
    },
  };
}

/** `bodyLimit` copies the request with the global `Request`, which rejects the adapter's class. */
function toStandardRequest({ url, method, headers, body, signal }: Request): Request {
  return new Request(url, { method, headers, body, signal, duplex: 'half' });
}
