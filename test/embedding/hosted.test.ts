import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { inspect } from 'node:util';
import { defineAgent } from 'perdure';
import { connect } from 'perdure/client';
import { scriptedModel } from 'perdure/testing';
import { startWorker } from 'perdure/worker';
import { createCommandShell } from '../support/command';
import { address, afterTest, call, fetchHistoryText, logs, createTaskQueue, tool } from '../support/harness';
import { createCertificates, startTlsProxy } from './tls-proxy';

const HOST = 'temporal.test';
const API_KEY = 'planted-temporal-key';
const { directory } = createCommandShell();
const path = (file) => join(directory, file);
beforeAll(() => createCertificates(directory, [HOST, 'tenant']));

// A write confirms its attempt, so the client inside an activity is put to use as well.
const agents = [
  defineAgent({
    name: 'agent',
    model: scriptedModel(({ messages }) => (messages.length === 1 ? { calls: [call('pay')] } : 'Paid')),
    tools: [tool('pay', () => 1, { effect: 'write' })],
  }),
];

function setVariables(variables) {
  const replaced = jest.replaceProperty(process, 'env', { ...process.env, ...variables });
  afterTest(() => replaced.restore());
}

async function startProxy(apiKey) {
  const started = await startTlsProxy({ folder: directory, name: HOST, upstream: address, apiKey });
  afterTest(started.close);
  return started;
}

const getTlsVariables = (proxy) => ({
  TEMPORAL_ADDRESS: proxy.address,
  TEMPORAL_TLS_SERVER_NAME: HOST,
  TEMPORAL_TLS_SERVER_CA_CERT_PATH: path('authority.pem'),
});

/** Gives neither the worker nor the client an address, and checks what each showed the proxy. */
async function expectTurn({ calls }, credential, options) {
  const taskQueue = `test-${crypto.randomUUID()}`;
  const worker = await startWorker({ taskQueue, agents, ...options });
  afterTest(() => worker.stop());
  const client = await connect({ taskQueue, ...options });
  afterTest(() => client.close());
  expect((await client.run('agent', 'Pay', { id: taskQueue })).text).toBe('Paid');
  for (const method of ['StartWorkflowExecution', 'PollWorkflowTaskQueue', 'RecordActivityTaskHeartbeat'])
    expect([method, calls[method]]).toEqual([method, `${credential} default`]);
  expect(await fetchHistoryText(client, taskQueue)).not.toContain(API_KEY);
  expect(inspect(logs, { depth: 6, maxArrayLength: null })).not.toContain(API_KEY);
}

const getConnectionErrors = (options) =>
  Promise.all(
    [connect(options), startWorker({ agents, ...options })].map((started) =>
      started.then(
        () => 'connected',
        (error) => error,
      ),
    ),
  );

test('the client and the worker send the API key, and a wrong key is rejected at start-up', async () => {
  const proxy = await startProxy(API_KEY);
  setVariables({ ...getTlsVariables(proxy), TEMPORAL_API_KEY: 'revoked' });
  const refused = { code: 'invalid_settings', message: expect.stringContaining('TEMPORAL_API_KEY') };
  expect(await getConnectionErrors()).toMatchObject([refused, refused]);
  process.env.TEMPORAL_API_KEY = `${API_KEY}\r\n`;
  await expectTurn(proxy, `Bearer ${API_KEY}`);
});

test('the client and the worker present the client certificate', async () => {
  const proxy = await startProxy();
  setVariables({
    ...getTlsVariables(proxy),
    TEMPORAL_TLS_CLIENT_CERT_PATH: path('tenant.pem'),
    TEMPORAL_TLS_CLIENT_KEY_PATH: path('tenant.key'),
  });
  await expectTurn(proxy, 'tenant');
});

test('the client and the worker read a profile, and reject an invalid file without quoting it', async () => {
  const proxy = await startProxy(API_KEY);
  const lines = [
    '[profile.hosted]',
    `address = "${proxy.address}"`,
    `api_key = "${API_KEY}"`,
    '[profile.hosted.tls]',
    `server_name = "${HOST}"`,
    `server_ca_cert_path = '${path('authority.pem')}'`,
  ];
  writeFileSync(path('temporal.toml'), lines.join('\r\n'));
  setVariables({ TEMPORAL_CONFIG_FILE: path('temporal.toml'), TEMPORAL_PROFILE: 'hosted' });
  await expectTurn(proxy, `Bearer ${API_KEY}`);
  expect((await getConnectionErrors({ profile: 'typo' })).map(({ message }) => message)).toEqual(
    Array(2).fill(expect.stringContaining("'typo' not found")),
  );

  writeFileSync(path('temporal.toml'), lines.join('\n').replace(`${API_KEY}"`, API_KEY));
  const errors = await getConnectionErrors();
  expect(errors.map(({ code }) => code)).toEqual(['invalid_settings', 'invalid_settings']);
  expect(inspect(errors)).not.toContain(API_KEY);
});

test('a plain server is reached when the API key is blank, or the settings are turned off', async () => {
  setVariables({ TEMPORAL_API_KEY: ' ', TEMPORAL_PROFILE: '' });
  expect(await (await createTaskQueue()).client.list()).toEqual([]);
  process.env.TEMPORAL_API_KEY = API_KEY;
  expect(await (await createTaskQueue({ profile: false })).client.list()).toEqual([]);
});
