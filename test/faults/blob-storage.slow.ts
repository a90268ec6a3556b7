import { randomBytes, randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { renameSync } from 'node:fs';
import { createServer } from 'node:http';
import { defineAgent, defineSubagent } from 'perdure';
import { scriptedModel } from 'perdure/testing';
import { ExternalBlobStore } from '../../src/storage/external-blob-store';
import { openObjectStore } from '../../src/storage/open-object-store';
import {
  checkObjectStore,
  createBlobDirectory,
  createPdf,
  listWorkflows,
  readFirstFile,
  runTurn,
  setUpWithOptions,
} from '../storage/support';
import {
  afterTest,
  call,
  createTaskQueue,
  expectRunsReplay,
  fetchHistoryText,
  fetchRuns,
  tool,
  waitUntil,
} from '../support/harness';
import { startSeaweedFs } from '../support/seaweedfs';

const LONG_TEXT = `${'x'.repeat(30_000)}needle`;
const answerDone = () => ({ text: 'Done.' });
const waitForContinueAsNew = (client, id) => waitUntil(async () => (await fetchRuns(client, id)).length > 1);
const countHistoryBytes = async (client, id) =>
  (await fetchRuns(client, id)).reduce((sum, { bytes }) => sum + bytes, 0);

describe('SeaweedFS', () => {
  let server;
  beforeAll(async () => {
    server = await startSeaweedFs();
    Object.assign(process.env, server.env);
  }, 120_000);
  afterAll(() => server?.stop());

  const createPrefix = () => {
    const prefix = randomUUID();
    return { blobUrl: `s3://${server.bucket}/${prefix}`, listKeys: () => server.listKeys(prefix) };
  };

  test('the S3 store meets the contract of an object store', async () => {
    using store = openObjectStore(createPrefix().blobUrl);
    await checkObjectStore(store);
  });

  test('a missing bucket is not a missing object', async () => {
    using missingBucket = openObjectStore('s3://missing-bucket/prefix');
    await expect(missingBucket.readObject('key')).rejects.toMatchObject({ code: 'blob_store_misconfigured' });
  });

  test('an error of the server is an outage', async () => {
    await using failingServer = createServer((_request, response) => response.writeHead(503).end());
    await once(failingServer.listen(0, '127.0.0.1'), 'listening');
    process.env.AWS_ENDPOINT_URL_S3 = `http://127.0.0.1:${failingServer.address().port}`;
    afterTest(() => Object.assign(process.env, server.env));
    using store = openObjectStore(createPrefix().blobUrl);
    await expect(store.readObject('key')).rejects.toMatchObject({ code: 'blob_store_unavailable' });
  });

  test('a 20 MiB PDF adds under 10 KB to Temporal, and delete leaves no object', async () => {
    const { blobUrl, listKeys } = createPrefix();
    const { client, chat, id, provider } = await setUpWithOptions(answerDone, { blobUrl });
    const pdf = createPdf(20 * 2 ** 20);
    const baselineId = randomUUID();
    await runTurn(client.conversation('agent', baselineId), 'Read it');
    expect(await runTurn(chat, 'Read it', { files: [pdf] })).toMatchObject({ status: 'completed' });
    expect(JSON.stringify(provider.requests.at(-1)).includes(pdf.data.toString('base64'))).toBe(true);
    expect((await readFirstFile(chat)).equals(pdf.data)).toBe(true);

    await waitUntil(async () => (await listWorkflows(client, id)).length >= 2);
    const workflowIds = (await listWorkflows(client, id)).map(({ workflowId }) => workflowId).sort();
    expect(workflowIds).toEqual([id, `${id}/segment/sweeper`]);
    const [baselineBytes, ...sizes] = await Promise.all(
      [baselineId, ...workflowIds].map((each) => countHistoryBytes(client, each)),
    );
    expect(sizes[0] + sizes[1] - baselineBytes).toBeLessThan(10_000);
    expect(await listKeys()).toHaveLength(22);
    await chat.delete();
    expect(await listKeys()).toEqual([]);
    await waitUntil(async () => (await listWorkflows(client, id)).length === 0);
  });

  test("delete needs the store and no key, removes subagents' objects, and leaves a fork's", async () => {
    const { blobUrl, listKeys } = createPrefix();
    const encryptionKeys = `one:${randomBytes(32).toString('base64')}`;
    const reader = defineAgent({
      name: 'reader',
      model: scriptedModel([{ calls: [call('list')] }, 'Listed.']),
      tools: [tool('list', () => LONG_TEXT)],
      resultPaging: true,
    });
    const { chat, id, taskQueue } = await setUpWithOptions(
      ({ step }) => (step === 0 ? { calls: [call('reader', { message: 'List' })] } : answerDone()),
      { blobUrl, encryptionKeys },
      { tools: [defineSubagent({ agent: reader, description: 'Use to list.' })] },
      [reader],
    );
    const pdf = createPdf(1_000);
    await runTurn(chat, 'Read it', { files: [pdf] });
    const sourceKeys = await listKeys();
    expect(sourceKeys.filter((key) => key.endsWith('marker'))).toHaveLength(2);
    const fork = await chat.fork({ id: `${id}/fork` });
    await fork.transcript();
    const allKeys = await listKeys();

    const deleteWith = async (options) =>
      (await createTaskQueue({ taskQueue, ...options })).client.conversation('agent', id).delete();
    await expect(deleteWith({})).rejects.toMatchObject({ code: 'blob_store_misconfigured' });
    expect((await readFirstFile(chat)).equals(pdf.data)).toBe(true);
    await deleteWith({ blobUrl });
    expect(await listKeys()).toEqual(allKeys.filter((key) => !sourceKeys.includes(key)));
    expect((await readFirstFile(fork)).equals(pdf.data)).toBe(true);
  });
});

test('an archived page is not copied into history, and its reader needs the setting', async () => {
  const { blobUrl } = createBlobDirectory();
  const { client, chat, id, agents, worker, work, provider } = await setUpWithOptions(answerDone, {
    blobUrl,
  });
  const message = 'word '.repeat(60_000);
  await runTurn(chat, message);
  await waitForContinueAsNew(client, id);
  expect(await countHistoryBytes(client, id)).toBeLessThan(1.1 * message.length);
  expect((await listWorkflows(client, id)).map(({ type }) => type)).not.toContain('conversationSegment');
  await expectRunsReplay(client, id);

  await worker.stop();
  const workerWithoutStore = await work(agents);
  expect((await runTurn(chat, 'Again')).error).toMatchObject({
    code: 'blob_store_misconfigured',
    message: expect.stringContaining('PERDURE_BLOB_URL'),
  });
  await workerWithoutStore.stop();
  await work(agents, { blobUrl });
  expect(await (await chat.retry()).result()).toMatchObject({ status: 'completed' });
  expect(provider.requests.at(-1).userTexts[0] === message).toBe(true);
});

test('an outage delays a turn and an upload, and older content in workflows stays readable', async () => {
  const { blobUrl, directory } = createBlobDirectory();
  const { chat, id, taskQueue, agents, worker, work, provider } = await setUpWithOptions(answerDone, {});
  const pdfs = [1, 2, 3].map(() => createPdf(1_000));
  await runTurn(chat, 'First', { files: [pdfs[0]] });
  await worker.stop();
  const warnings = [];
  const { client } = await createTaskQueue({ taskQueue, blobUrl, onWaiting: (text) => warnings.push(text) });
  const storeChat = client.conversation('agent', id);
  await work(agents, { blobUrl, cacheBytes: 0 });
  await runTurn(storeChat, 'Second', { files: [pdfs[1]] });

  renameSync(directory, `${directory}-unmounted`);
  const turn = await storeChat.send('Third');
  const uploadResult = runTurn(storeChat, 'Fourth', { files: [pdfs[2]] });
  await waitUntil(async () => (await fetchHistoryText(client, id)).includes('Waiting for the blob store'));
  await waitUntil(() => warnings.some((text) => text.includes('PERDURE_BLOB_URL')));
  expect(provider.requests).toHaveLength(2);
  renameSync(`${directory}-unmounted`, directory);
  expect([(await turn.result()).status, (await uploadResult).status]).toEqual(['completed', 'completed']);
  for (const { data } of pdfs)
    expect(JSON.stringify(provider.requests.at(-1))).toContain(data.toString('base64'));
  await expectRunsReplay(client, id);
});

test("a tool's large result and a log page are stored in Temporal during an outage", async () => {
  const { blobUrl, directory } = createBlobDirectory();
  const { client, chat, id } = await setUpWithOptions(
    ({ step, lastResults: [result] }) =>
      step === 2
        ? { text: result.data.content }
        : {
            calls: [
              step ? call('read_result', { result_id: result.data.result_id, offset: 30_000 }) : call('list'),
            ],
          },
    { blobUrl },
    { tools: [tool('list', () => LONG_TEXT)], resultPaging: true },
  );
  renameSync(directory, `${directory}-unmounted`);
  const message = 'word '.repeat(60_000);
  expect((await runTurn(chat, message)).text).toBe('needle');
  await waitForContinueAsNew(client, id);
  expect((await chat.transcript())[0].text === message).toBe(true);
});

test('the sweeper deletes the objects of a conversation that is gone, unless its id is used again', async () => {
  const { blobUrl, listFiles } = createBlobDirectory();
  const { client, chat, id, taskQueue } = await setUpWithOptions(answerDone, { blobUrl });
  const store = new ExternalBlobStore(client.temporal, taskQueue, openObjectStore(blobUrl));
  const restartSweeper = async (conversationId, checkEveryMs) => {
    const workflowId = `${conversationId}/segment/sweeper`;
    const { memo } = await client.temporal.workflow.getHandle(workflowId).describe();
    return client.temporal.workflow.start('conversationSweeper', {
      ...{ workflowId, taskQueue, memo, args: [checkEveryMs] },
      workflowIdConflictPolicy: 'TERMINATE_EXISTING',
    });
  };
  await runTurn(chat, 'Read it', { files: [createPdf(1_000)] });
  const keptFiles = listFiles();
  const liveSweeper = await restartSweeper(id, 1_000);
  const goneId = randomUUID();
  await store.put(`${goneId}/segment/1`, 'first', goneId);
  const sweeper = await restartSweeper(goneId, 6_000);
  await waitUntil(async () => (await sweeper.describe()).memo.perdureExpiring);
  await store.put(`${goneId}/segment/2`, 'second', goneId);
  expect((await sweeper.describe()).memo.perdureExpiring).toBeUndefined();
  expect(await store.get(`${goneId}/segment/1`)).toBe('first');
  await sweeper.result();
  expect(listFiles()).toEqual(keptFiles);
  await liveSweeper.terminate();
  await expectRunsReplay(client, sweeper.workflowId);
});
