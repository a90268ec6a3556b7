import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { connect } from 'node:net';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { Client, Connection } from '@temporalio/client';
import { SEARCH_ATTRIBUTES } from '../../src/core/search-attributes';
import { startEmbeddedServer } from '../../src/dev-server/embedded-server';

const getPort = (address: string) => Number(address.split(':').at(-1));

async function withClient<Result>(address: string, use: (client: Client) => Promise<Result>) {
  const connection = await Connection.connect({ address });
  return use(new Client({ connection })).finally(() => connection.close());
}

async function isListening(port: number) {
  const socket = connect(port, '127.0.0.1');
  return once(socket, 'connect')
    .then(() => true)
    .catch(() => false)
    .finally(() => socket.destroy());
}

test('restarts on the same port with its data, search attributes and UI', async () => {
  const directory = mkdtempSync(path.join(tmpdir(), 'perdure-'));
  const dataFile = path.join(directory, 'new-folder', 'temporal.db');
  const first = await startEmbeddedServer({ dataFile });
  await withClient(first.address, (client) =>
    client.workflow.start('anything', { workflowId: 'kept', taskQueue: 'nobody' }),
  ).finally(first.stop);

  const second = await startEmbeddedServer({ dataFile, port: getPort(first.address), ui: true });
  try {
    await withClient(second.address, async (client) => {
      expect((await client.workflow.getHandle('kept').describe()).status.name).toBe('RUNNING');
      const { operatorService } = client.connection as Connection;
      const { customAttributes } = await operatorService.listSearchAttributes({ namespace: 'default' });
      expect(Object.keys(customAttributes)).toEqual(expect.arrayContaining(Object.keys(SEARCH_ATTRIBUTES)));
    });
    expect((await fetch(second.uiUrl!)).status).toBe(200);
    await expect(startEmbeddedServer({ dataFile })).rejects.toThrow(/Another server is using .*temporal\.db/);
  } finally {
    await second.stop();
    rmSync(directory, { recursive: true });
  }
});

test('reports a port in use, with the remedy', async () => {
  const port = getPort(process.env.TEST_TEMPORAL_ADDRESS!);
  await expect(startEmbeddedServer({ port })).rejects.toThrow(/is taken.*TEMPORAL_ADDRESS/);
});

test('exits when its parent process is killed', async () => {
  const script = `require('./dist/dev-server/embedded-server').startEmbeddedServer().then((server) => console.log(server.address))`;
  const parent = spawn(process.execPath, ['-e', script], { cwd: path.join(__dirname, '../..') });
  const port = getPort(String(await once(parent.stdout, 'data')));
  expect(await isListening(port)).toBe(true);

  parent.kill('SIGKILL');
  for (let attempt = 0; attempt < 200 && (await isListening(port)); attempt++) await sleep(100);
  expect(await isListening(port)).toBe(false);
});
