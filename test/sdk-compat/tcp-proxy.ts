import { once } from 'node:events';
import { connect as connectSocket, createServer } from 'node:net';
import { address } from '../support/harness';

/** A TCP proxy to the Temporal server. `freeze` stops forwarding, and `close` destroys the sockets. */
export async function startTcpProxy() {
  const sockets = [];
  const [host, port] = address.split(':');
  const proxy = createServer((downstream) => {
    const upstream = connectSocket(Number(port), host);
    for (const socket of [downstream, upstream]) sockets.push(socket.on('error', () => {}));
    downstream.pipe(upstream).pipe(downstream);
  });
  await once(proxy.listen(0, '127.0.0.1'), 'listening');
  return {
    address: `127.0.0.1:${proxy.address().port}`,
    freeze: () => sockets.forEach((socket) => socket.unpipe()),
    close: () => (proxy.close(), sockets.forEach((socket) => socket.destroy())),
  };
}
