import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { EncryptionCodec } from 'perdure/client';
import { getApiKey, getStatusAndCode, setUpGateway } from '../gateway/support';
import { connectWithKeys, generateKey } from './support';

const UI = 'http://localhost:8233';
const base64 = (bytes) => Buffer.from(bytes).toString('base64');
const plain = { metadata: { encoding: base64('json/plain') }, data: base64('"Hello"') };

async function setUpCodec() {
  const encryptionKeys = generateKey('current');
  const fixture = await setUpGateway(({ userTexts }) => ({ text: `You said ${userTexts[0]}` }), {
    workerOptions: { encryptionKeys },
  });
  return {
    ...fixture,
    keyless: fixture.customer,
    ...(await fixture.serve({ client: await connectWithKeys(fixture, encryptionKeys), origins: [UI] })),
  };
}

test('the temporal command runs an encrypted conversation through the endpoint', async () => {
  const { address, taskQueue, url } = await setUpCodec();
  const temporal = async (...args) =>
    (
      await promisify(execFile)(process.env.TEST_TEMPORAL_BINARY, [
        'workflow',
        ...args,
        '--address',
        address,
        '--workflow-id',
        taskQueue,
        '--output',
        'json',
      ])
    ).stdout;
  const codec = ['--codec-endpoint', `${url}/codec`, '--codec-auth', `Bearer ${getApiKey('administrator')}`];
  const input = JSON.stringify({ agent: 'agent', message: 'marzipan' });
  const { result } = JSON.parse(
    await temporal(
      'execute',
      '--type',
      'agentConversation',
      '--task-queue',
      taskQueue,
      '--input',
      input,
      ...codec,
    ),
  );
  expect(result.text).toBe('You said marzipan');
  const [started] = JSON.parse(await temporal('show')).events;
  expect(
    started.workflowExecutionStartedEventAttributes.input.payloads[0].metadata['encryption-key-id'],
  ).toBe(base64('current'));
});

test('the endpoint accepts only administrators and allowed origins, and reports a missing key id only to them', async () => {
  const { administrator, manager, customer, anonymous, keyless, faults } = await setUpCodec();
  const { json: encrypted } = await administrator.post('/codec/encode', { payloads: [plain] });
  expect(encrypted.payloads[0].metadata.encoding).toBe(base64('binary/perdure-encrypted'));
  const decoded = await administrator.post(
    '/codec/decode',
    { payloads: [...encrypted.payloads, plain] },
    { origin: UI },
  );
  expect(decoded.json).toEqual({ payloads: [plain, plain] });
  expect(decoded.headers.get('access-control-allow-origin')).toBe(UI);
  const preflight = await anonymous.request('OPTIONS', '/codec/decode', undefined, {
    origin: UI,
    'access-control-request-method': 'POST',
    'access-control-request-headers': 'authorization,content-type,x-namespace',
  });
  expect(preflight.headers.get('access-control-allow-headers')).toContain('x-namespace');

  const [foreign] = await new EncryptionCodec(generateKey('retired')).encode([{ data: Buffer.from('x') }]);
  const metadata = { encoding: base64(foreign.metadata.encoding), 'encryption-key-id': base64('retired') };
  const answers = await Promise.all([
    anonymous.post('/codec/decode', encrypted),
    manager.post('/codec/decode', encrypted),
    administrator.post('/codec/decode', encrypted, { origin: 'http://localhost:1' }),
    administrator.post('/codec/decode', { payloads: [{ data: 'not base64' }] }),
    administrator.post('/codec/decode', { payloads: [{ metadata, data: base64(foreign.data) }] }),
  ]);
  expect(answers.map(getStatusAndCode)).toEqual([
    [401, 'unauthenticated'],
    [403, 'not_allowed'],
    [403, 'foreign_origin'],
    [400, 'invalid_input'],
    [503, 'encryption_key'],
  ]);
  expect(answers.at(-1).json.detail).toContain('key "retired"');

  expect((await customer.send('chat', 'Hi')).text).toContain('You said Hi');
  const hidden = await keyless.get('/v1/conversations/chat');
  expect(getStatusAndCode(hidden)).toEqual([503, 'encryption_key']);
  expect(hidden.text).not.toContain('current');
  expect(faults.at(-1).message).toContain('key "current"');
});
