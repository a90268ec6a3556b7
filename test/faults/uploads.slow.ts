import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { request } from 'node:http';
import { setUpGateway, getApiKey } from '../gateway/support';
import { createCommandShell } from '../support/command';
import { afterTest, createDeferred, delay, setUp, waitUntil } from '../support/harness';

const shell = createCommandShell();
const createFile = (bytes) => ({
  data: Buffer.concat([Buffer.from('%PDF-1.4\n'), randomBytes(bytes)]).toString('base64'),
});

test('a gateway with a 512 MB heap accepts 30 concurrent uploads of 19 MiB, whose requests then wait', async () => {
  const answer = createDeferred();
  const { taskQueue, client, id } = await setUp(() => answer.promise);
  afterTest(() => answer.resolve({ text: 'Done.' }));
  const gateway = shell.perdure(['serve', '--agent', 'agent', '--port', '0'], {
    PERDURE_TASK_QUEUE: taskQueue,
    NODE_OPTIONS: '--max-old-space-size=512',
  });
  const [, url] = await gateway.waitFor(/Gateway ready at (\S+)/);
  const post = (body, wait) =>
    new Promise((resolve, reject) =>
      request(
        `${url}/v1/conversations/${id}/messages?wait=${wait}`,
        { method: 'POST', headers: { 'content-type': 'application/json' } },
        (response) => resolve(response.resume()),
      )
        .on('error', reject)
        .end(body),
    );
  // The uploads queue behind this turn, so that the worker reads none of them.
  await post(JSON.stringify({ agent: 'agent', message: 'Hi' }), 0);
  const body = Buffer.from(
    JSON.stringify({ agent: 'agent', message: 'Read it', files: [createFile(19 * 2 ** 20)] }),
  );
  const errors = [];
  const upload = async () => {
    for (let attempt = 0; attempt < 10; attempt++) {
      const { statusCode, headers } = await post(body, 600);
      if (statusCode !== 429) throw new Error(`Unexpected status ${statusCode}`);
      await delay(1_000 * Number(headers['retry-after']));
    }
  };
  for (let index = 0; index < 30; index++) upload().catch((error) => errors.push(error));
  const chat = client.open(`local:local:${id}`);
  await waitUntil(
    async () => errors.length > 0 || (await delay(500), (await chat.status()).queued.length === 30),
    240_000,
  );
  expect(errors).toEqual([]);
  expect((await fetch(`${url}/healthz`)).status).toBe(200);
  await gateway.stop('SIGKILL');
  await chat.delete();
}, 300_000);

test("a stalled upload delays its user's uploads only, which get 429 after the queue timeout", async () => {
  const limits = { bufferedBytes: 400_000 };
  const { url, customer, otherCustomer } = await setUpGateway(() => ({ text: 'Hello.' }), {
    gateway: { limits },
  });
  const stalled = request(`${url}/v1/runs`, {
    method: 'POST',
    headers: {
      authorization: `Bearer ${getApiKey('customer')}`,
      'content-type': 'application/json',
      'content-length': 200_000,
      expect: '100-continue',
    },
  }).on('error', () => {});
  await once(stalled, 'continue');
  const files = [createFile(100_000)];
  expect((await otherCustomer.send('chat', 'Hi', { files })).status).toBe(200);
  expect((await customer.send('chat', 'Hi')).status).toBe(200);
  const { json, headers } = await customer.send('chat', 'Hi', { files });
  expect([json.code, headers.get('retry-after')]).toEqual(['too_many_uploads', '5']);
  stalled.destroy();
  expect((await customer.send('chat', 'Hi', { files })).status).toBe(200);
}, 120_000);
