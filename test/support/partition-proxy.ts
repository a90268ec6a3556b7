import { once } from 'node:events';
import { connect, createServer, type AddressInfo, type Socket } from 'node:net';
import { setTimeout as delay } from 'node:timers/promises';

export type PartitionMode = 'reset' | 'pause';

/** A TCP proxy to `targetAddress`. During `interrupt`, it resets every connection or forwards nothing. */
export async function startPartitionProxy(targetAddress: string) {
  const sockets = new Set<Socket>();
  const [host, port] = targetAddress.split(':');
  let mode: PartitionMode | undefined;
  const server = createServer({ noDelay: true }, (downstream) => {
    if (mode === 'reset') return downstream.resetAndDestroy();
    const upstream = connect({ port: Number(port), host, noDelay: true });
    for (const [from, to] of [
      [downstream, upstream],
      [upstream, downstream],
    ]) {
      sockets.add(from);
      from.on('data', (data) => to.write(data));
      from.on('error', () => {});
      from.on('close', () => (sockets.delete(from), to.destroy()));
      if (mode) from.pause();
    }
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return {
    address: `127.0.0.1:${(server.address() as AddressInfo).port}`,
    async interrupt(newMode: PartitionMode, durationMs: number) {
      mode = newMode;
      for (const socket of sockets) socket[mode === 'reset' ? 'destroy' : 'pause']();
      await delay(durationMs);
      mode = undefined;
      for (const socket of sockets) socket.resume();
    },
    close() {
      server.close();
      for (const socket of sockets) socket.destroy();
    },
  };
}
