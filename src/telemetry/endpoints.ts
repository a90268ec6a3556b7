import { once } from 'node:events';
import { createServer } from 'node:http';
import { isIPv6, type AddressInfo } from 'node:net';
import { PerdureError } from '../core/errors';
import type { WorkerTelemetry } from './options';

export interface Endpoints {
  url: string;
  stop(): Promise<void>;
}

type HttpResponse = [status: number, body: string];

export async function serveEndpoints(
  source: WorkerTelemetry,
  port: number,
  host = '127.0.0.1',
): Promise<Endpoints> {
  const routeRequest = async (
    method: string | undefined,
    path: string | undefined,
  ): Promise<HttpResponse> => {
    if (method !== 'GET' && method !== 'HEAD') return [405, 'Use GET.\n'];
    if (path === '/metrics') return [200, await source.metrics()];
    if (path === '/healthz') return [200, 'Alive.\n'];
    if (path !== '/readyz') return [404, 'The paths are /metrics, /healthz and /readyz.\n'];
    return (await source.ready())
      ? [200, 'Ready.\n']
      : [503, 'The worker is starting or draining, or Temporal does not answer.\n'];
  };
  const server = createServer(({ method, url }, response) => {
    // Prometheus's content type, which is also plain text.
    const headers = { 'content-type': 'text/plain; version=0.0.4; charset=utf-8', allow: 'GET, HEAD' };
    routeRequest(method, url?.split('?')[0]).then(
      ([status, body]) => response.writeHead(status, headers).end(body),
      () => response.writeHead(500).end(),
    );
  });
  await once(server.listen(port, host), 'listening').catch((error: NodeJS.ErrnoException) => {
    const message = `Telemetry cannot listen on port ${port} of "${host}" (${error.code}). Choose another port or host.`;
    throw new PerdureError('invalid_settings', message, { cause: error });
  });
  return {
    url: `http://${isIPv6(host) ? `[${host}]` : host}:${(server.address() as AddressInfo).port}`,
    async stop() {
      const closed = once(server.close(), 'close');
      server.closeAllConnections();
      await closed;
    },
  };
}
