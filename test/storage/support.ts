import { randomBytes, randomUUID } from 'node:crypto';
import { mkdtempSync, readdirSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { pathToFileURL } from 'node:url';
import { defineAgent } from 'perdure';
import { afterTest, createTaskQueue, fastRetry, startMockProvider } from '../support/harness';

export function createBlobDirectory() {
  const parentDirectory = mkdtempSync(path.join(tmpdir(), 'perdure-blobs-'));
  afterTest(() => rmSync(parentDirectory, { recursive: true, force: true }));
  const directory = path.join(parentDirectory, 'blobs');
  const listFiles = () =>
    readdirSync(parentDirectory, { recursive: true, withFileTypes: true })
      .filter((entry) => entry.isFile())
      .map((entry) => path.join(entry.parentPath, entry.name));
  return { directory, blobUrl: pathToFileURL(directory).href, listFiles };
}

export const createPdf = (byteCount) => ({
  name: 'invoice.pdf',
  data: Buffer.concat([Buffer.from('%PDF-1.4\n'), randomBytes(byteCount - 9)]),
});

/** Starts a client and a worker that both have `serverOptions`. */
export async function setUpWithOptions(script, serverOptions, agentOptions = {}, otherAgents = []) {
  const provider = await startMockProvider(script);
  const agents = [
    defineAgent({ name: 'agent', model: provider.anthropic({ retry: fastRetry }), ...agentOptions }),
    ...otherAgents,
  ];
  const fixture = await createTaskQueue(serverOptions);
  const worker = await fixture.work(agents, serverOptions);
  const id = `conversation-${randomUUID()}`;
  return { ...fixture, provider, agents, worker, id, chat: fixture.client.conversation('agent', id) };
}

export const runTurn = async (chat, message, options) => (await chat.send(message, options)).result();

export const listWorkflows = (client, id) =>
  Array.fromAsync(client.temporal.workflow.list({ query: `WorkflowId STARTS_WITH "${id}"` }));

export async function readFirstFile(chat) {
  const [file] = (await chat.transcript()).flatMap(({ files }) => files ?? []);
  return chat.readFile(file);
}

/** The contract of `ObjectStore`. */
export async function checkObjectStore(store) {
  const readText = async (key) => Buffer.from(await store.readObject(key)).toString();
  expect(await store.readObject('a/missing')).toBeUndefined();
  await store.createObject('a/first', Buffer.from('one'));
  await store.createObject('a/first', Buffer.from('two'));
  expect(await readText('a/first')).toBe('one');
  await Promise.all(
    ['x', 'y', 'z'].map((text) => store.createObject('a/race', Buffer.from(text.repeat(1e5)))),
  );
  expect(new Set(await readText('a/race')).size).toBe(1);
  await store.createObject('ab/other', Buffer.from('other'));
  expect((await store.listKeys('a/')).sort()).toEqual(['a/first', 'a/race']);
  await store.deleteObject('a/race');
  expect(await store.listKeys('a/')).toEqual(['a/first']);
  await store.deletePrefix('a/');
  await store.deletePrefix('missing/');
  expect(await store.listKeys('a/')).toEqual([]);
  expect(await readText('ab/other')).toBe('other');
}
