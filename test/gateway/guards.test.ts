import { exportJWK, generateKeyPair, SignJWT } from 'jose';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { connect } from 'perdure/client';
import { apiKeys, createGateway, jwt, serveGateway } from 'perdure/gateway';
import { afterTest, createTaskQueue, waitUntil } from '../support/harness';
import { readEvents, refundScript, getStatusAndCode, setUpGateway } from './support';

/** A gateway as a plain fetch handler, with no worker behind it. */
async function handler(options = {}) {
  const { client } = await createTaskQueue();
  const faults = [];
  const onError = (error) => faults.push(error);
  const gateway = createGateway({ client, agents: ['agent'], authenticate: 'none', onError, ...options });
  const call = async (path, init) => {
    const response = await gateway.fetch(new Request(new URL(path, 'http://localhost:8780'), init));
    const text = await response.text();
    return { status: response.status, headers: response.headers, text, json: text && JSON.parse(text) };
  };
  return { call, client, faults };
}

const LIST = '/v1/conversations';
const post = (body, type = 'application/json') => ({
  method: 'POST',
  headers: { 'content-type': type },
  body,
  duplex: 'half',
});

test('without authentication, only loopback is bound, named and let in', async () => {
  const { call, client } = await handler({ origins: ['http://localhost:5173'] });
  await expect(
    serveGateway({ client, agents: [], authenticate: 'none', host: '0.0.0.0', port: 0 }),
  ).rejects.toThrow(/only on loopback/);
  expect(() => createGateway({ client, agents: [] })).toThrow(/needs "authenticate"/);

  expect(getStatusAndCode(await call(`http://rebound.example${LIST}`))).toEqual([403, 'foreign_host']);
  for (const origin of ['https://foreign.example', 'http://localhost:9999', 'null'])
    expect(getStatusAndCode(await call(LIST, { headers: { origin } }))).toEqual([403, 'foreign_origin']);
  expect((await call(LIST, { headers: { origin: 'http://localhost:8780' } })).status).toBe(200);
  const preflight = await call(LIST, { method: 'OPTIONS', headers: { origin: 'http://localhost:5173' } });
  expect(preflight.headers.get('access-control-allow-origin')).toBe('http://localhost:5173');
});

test('bad and oversized bodies get problem JSON', async () => {
  const { call } = await handler({ limits: { bodyBytes: 100, fileBytes: 0 } });
  const tooLarge = await call('/v1/runs', post(new Blob(['x'.repeat(101)]).stream()));
  expect(tooLarge.json).toEqual({
    title: 'Payload Too Large',
    status: 413,
    code: 'too_large',
    detail: expect.stringContaining('100 bytes'),
  });
  expect(tooLarge.headers.get('content-type')).toBe('application/problem+json');
  expect(getStatusAndCode(await call('/v1/runs', post('{')))).toEqual([400, 'invalid_input']);
  expect(getStatusAndCode(await call('/v1/runs', post('{}', 'text/plain')))).toEqual([
    415,
    'unsupported_media_type',
  ]);
  expect(getStatusAndCode(await call('/v1/runs', post('{"agent":"agent","message":" "}')))).toEqual([
    400,
    'invalid_input',
  ]);
});

test('a chunked body is counted as it arrives', async () => {
  const { client } = await createTaskQueue();
  const server = await serveGateway({
    client,
    agents: [],
    authenticate: 'none',
    port: 0,
    limits: { bodyBytes: 100, fileBytes: 0 },
  });
  afterTest(() => server.stop());
  const fetchStatus = async (message) => {
    const body = new Blob([JSON.stringify({ agent: 'hidden', message })]).stream();
    return (await fetch(`${server.url}/v1/runs`, post(body))).status;
  };
  expect([await fetchStatus('Hi'), await fetchStatus('x'.repeat(100))]).toEqual([404, 413]);
});

test('a fault reaches the log and not the caller', async () => {
  const error = new Error('password=hunter2');
  const { call, faults } = await handler({ authenticate: () => Promise.reject(error) });
  const answer = await call(LIST);
  expect(getStatusAndCode(answer)).toEqual([500, 'internal']);
  expect(answer.text).not.toContain('hunter2');
  expect(faults).toEqual([error]);
});

test('each user has a request rate of their own', async () => {
  const authenticate = (request) => ({ tenant: 'tenant', user: request.headers.get('x-user') });
  const { call } = await handler({ authenticate, limits: { requestsPerMinute: 2 } });
  const answers = [];
  for (const user of 'aaab') answers.push(await call(LIST, { headers: { 'x-user': user } }));
  expect(answers.map(({ status }) => status)).toEqual([200, 200, 429, 200]);
  expect(Number(answers[2].headers.get('retry-after'))).toBeGreaterThan(0);
});

test('streams are limited for each user and in all, and a slot is released when its client disconnects', async () => {
  const limits = { streams: 2, streamsPerUser: 1 };
  const { customer, operator, manager, provider, serve } = await setUpGateway(refundScript, {
    gateway: { limits },
  });
  await customer.send('chat', 'Hi');
  const path = '/v1/conversations/chat/events?user=customer';
  const disconnectController = new AbortController();
  const first = await customer.open('GET', path, undefined, {}, disconnectController.signal);
  expect(getStatusAndCode(await customer.send('chat', 'Again'))).toEqual([429, 'too_many_streams']);
  const held = await operator.open('GET', path);
  expect(getStatusAndCode(await manager.get(path))).toEqual([429, 'too_many_streams']);
  expect(provider.requests).toHaveLength(1);
  // Read this late, because fetch closes the connection of a garbage-collected response.
  expect(first.status).toBe(200);
  disconnectController.abort();
  await waitUntil(async () => (await customer.send('chat', 'Again')).status === 200);
  await held.body.cancel();

  const brief = await serve({ limits: { streamSeconds: 0.3 } });
  let last;
  for await (last of readEvents(await brief.customer.open('GET', path)));
  expect(last).toMatchObject({ type: 'problem', code: 'reconnect' });
});

test('health is always there, and readiness needs Temporal', async () => {
  const { call } = await handler({ authenticate: () => undefined });
  // The probe has a timeout of 2 s, which a busy server can exceed.
  await waitUntil(async () => (await call('/readyz')).status === 200);
  const client = await connect({ address: process.env.TEST_TEMPORAL_ADDRESS });
  await client.close();
  const cutOff = await handler({ client });
  expect((await cutOff.call('/healthz')).status).toBe(200);
  expect(getStatusAndCode(await cutOff.call('/readyz'))).toEqual([503, 'server_unreachable']);
});

test('weak or repeated API keys are refused without being quoted', () => {
  const identity = { tenant: 'tenant', user: 'user' };
  expect(() => apiKeys([{ ...identity, key: 'hunter2' }])).toThrow(/^(?!.*hunter2).*24 characters/s);
  expect(() => apiKeys(Array(2).fill({ ...identity, key: 'k'.repeat(24) }))).toThrow(/Duplicate API key/);
});

test('a JWT counts only with the right key, issuer, audience, expiry and claims', async () => {
  const [ours, theirs] = await Promise.all([generateKeyPair('ES256'), generateKeyPair('ES256')]);
  const keys = [await exportJWK(ours.publicKey)];
  const server = createServer(({ url }, response) =>
    response.writeHead(url === '/keys' ? 200 : 503, { connection: 'close' }).end(JSON.stringify({ keys })),
  );
  await once(server.listen(0, '127.0.0.1'), 'listening');
  afterTest(() => server.close());
  const options = {
    issuer: 'issuer',
    audience: 'perdure',
    jwksUrl: `http://127.0.0.1:${server.address().port}/keys`,
  };
  const authenticate = jwt(options);
  const good = {
    iss: 'issuer',
    aud: 'perdure',
    exp: Date.now() / 1_000 + 600,
    sub: 'user',
    tenant: 'tenant',
  };
  const request = async (claims, key = ours.privateKey) => {
    const token = await new SignJWT({ ...good, ...claims }).setProtectedHeader({ alg: 'ES256' }).sign(key);
    return new Request('http://localhost', { headers: { authorization: `Bearer ${token}` } });
  };

  expect(await authenticate(await request({}))).toEqual({
    tenant: 'tenant',
    user: 'user',
    rights: ['chat'],
    roles: [],
  });
  const staff = await authenticate(await request({ perdure_rights: ['operate'], roles: ['manager'] }));
  expect(staff).toMatchObject({ rights: ['operate'], roles: ['manager'] });
  for (const claims of [
    { iss: 'other' },
    { aud: 'other' },
    { exp: 1 },
    { exp: undefined },
    { tenant: undefined },
  ])
    expect(await authenticate(await request(claims))).toBeUndefined();
  expect(await authenticate(await request({}, theirs.privateKey))).toBeUndefined();
  expect(await authenticate(new Request('http://localhost'))).toBeUndefined();
  await expect(jwt({ ...options, jwksUrl: `${options.jwksUrl}-down` })(await request({}))).rejects.toThrow(
    /Key Set/,
  );
});
