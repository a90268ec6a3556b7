import { randomBytes, randomUUID } from 'node:crypto';
import { readFileSync, renameSync, rmSync } from 'node:fs';
import path from 'node:path';
import { connect } from 'perdure/client';
import { ExternalBlobStore } from '../../src/storage/external-blob-store';
import { openObjectStore } from '../../src/storage/open-object-store';
import { address, createTaskQueue } from '../support/harness';
import { checkObjectStore, createBlobDirectory } from './support';

async function setUpBlobStore(options = {}) {
  const blobs = createBlobDirectory();
  const { client, taskQueue } = await createTaskQueue({ blobUrl: blobs.blobUrl, ...options });
  const createStore = (blobUrl) =>
    new ExternalBlobStore(client.temporal, taskQueue, openObjectStore(blobUrl));
  const id = randomUUID();
  return { ...blobs, client, createStore, store: createStore(blobs.blobUrl), id, blobId: `${id}/segment/1` };
}

test('the directory store meets the contract of an object store', async () => {
  await checkObjectStore(openObjectStore(createBlobDirectory().blobUrl));
});

test.each([
  'https://host/bucket',
  '/var/blobs',
  'file://blobs',
  's3://',
  's3://b/../c',
  's3://id:secret@b/c',
])('blobUrl %s is rejected without being quoted', async (blobUrl) => {
  const error = await connect({ address, blobUrl }).catch((error) => error);
  expect(error).toMatchObject({ code: 'invalid_settings', message: expect.stringMatching(/BLOB_URL/) });
  expect(error.message).not.toContain('secret');
});

test('conversation ids neither escape the directory nor collide, whatever their case', async () => {
  const { store, id, directory, listFiles } = await setUpBlobStore();
  const ids = [`../${id}`, `${id}/a`, `${id}/A`, `${id}/a/`, `${id}/\u00e9`, `${id}/e\u0301`];
  await Promise.all(ids.map((each) => store.put(`${each}/segment/1`, each, each)));
  expect(await Promise.all(ids.map((each) => store.get(`${each}/segment/1`)))).toEqual(ids);
  for (const file of listFiles()) expect(path.relative(directory, file)).toMatch(/^[\da-z/-]+$/);
});

test('concurrent first writes agree on one generation, and a release leaves the other references', async () => {
  const { store, id, blobId, listFiles } = await setUpBlobStore();
  const [first, second] = await Promise.all([1, 2].map(() => store.addReference(blobId, 'content', id)));
  expect(listFiles().filter((file) => file.endsWith('marker'))).toHaveLength(1);
  await first.release();
  expect(await store.get(blobId)).toBe('content');
  await second.release();
  expect(await store.get(blobId).catch((error) => store.isNotFoundError(error))).toBe(true);
});

test('only an object that its own store lacks is reported as not found', async () => {
  const { store, createStore, id, blobId, directory, listFiles } = await setUpBlobStore();
  await store.put(blobId, 'content', id);
  const expectError = async (request, code) => {
    const error = await request.catch((error) => error);
    expect(error).toMatchObject({ code, message: expect.stringContaining('PERDURE_BLOB_URL') });
    expect(store.isNotFoundError(error)).toBe(false);
  };
  const otherStore = createStore(createBlobDirectory().blobUrl);
  await expectError(createStore(undefined).get(blobId), 'blob_store_misconfigured');
  await expectError(otherStore.get(blobId), 'blob_store_misconfigured');
  await expectError(otherStore.put(`${id}/segment/2`, 'content', id), 'blob_store_misconfigured');
  renameSync(directory, `${directory}-unmounted`);
  await expectError(store.get(blobId), 'blob_store_unavailable');
  renameSync(`${directory}-unmounted`, directory);
  rmSync(listFiles().find((file) => !file.endsWith('marker')));
  expect(await store.get(blobId).catch((error) => store.isNotFoundError(error))).toBe(true);
});

test('a blob that was stored in a segment workflow stays readable', async () => {
  const { store, createStore, id, blobId } = await setUpBlobStore();
  await createStore(undefined).put(blobId, 'old', id);
  await store.put(blobId, 'new', id);
  expect(await store.get(blobId)).toBe('old');
});

test('payload codecs and encryption cover objects', async () => {
  const invertBits = async (payloads) =>
    payloads.map((payload) => ({ ...payload, data: Uint8Array.from(payload.data, (byte) => ~byte) }));
  for (const options of [
    { encryptionKeys: `one:${randomBytes(32).toString('base64')}` },
    { payloadCodecs: [{ encode: invertBits, decode: invertBits }] },
  ]) {
    const { store, id, blobId, listFiles } = await setUpBlobStore(options);
    await store.put(blobId, 'confidential', id);
    expect(listFiles().map((file) => readFileSync(file).includes('confidential'))).toEqual([false, false]);
    expect(await store.get(blobId)).toBe('confidential');
  }
});
