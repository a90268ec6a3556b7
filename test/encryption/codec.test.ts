import { temporal } from '@temporalio/proto';
import fc from 'fast-check';
import { execFileSync } from 'node:child_process';
import { webcrypto } from 'node:crypto';
import { EncryptionCodec } from 'perdure/client';
import { matchKeyError, generateKey } from './support';

const [first, second] = [generateKey('first'), generateKey('second')];
const getSecret = (key) => key.split(':')[1];
const payload = { metadata: { encoding: Buffer.from('json/plain') }, data: Buffer.from('"Hello"') };
const encodePayload = (original) => Buffer.from(temporal.api.common.v1.Payload.encode(original).finish());

test('any payload round-trips, with a different ciphertext each time', async () => {
  const codec = new EncryptionCodec(first);
  const payloads = fc.record({
    metadata: fc.dictionary(fc.stringMatching(/^[a-z]{1,8}$/), fc.uint8Array()),
    data: fc.uint8Array({ minLength: 1, maxLength: 500 }),
  });
  await fc.assert(
    fc.property(payloads, async (original) => {
      const encrypted = await codec.encode([original, original]);
      expect(encrypted[0].data).not.toEqual(encrypted[1].data);
      expect((await codec.decode(encrypted)).map(encodePayload)).toEqual([
        encodePayload(original),
        encodePayload(original),
      ]);
    }),
    { seed: 5 },
  );
});

test('the documented format can be decrypted with WebCrypto alone', async () => {
  const [{ metadata, data }] = await new EncryptionCodec(`${second},${first}`).encode([payload]);
  expect(Object.entries(metadata).map(([name, value]) => `${name}=${value}`)).toEqual([
    'encoding=binary/perdure-encrypted',
    'encryption-key-id=second',
  ]);
  const secret = Buffer.from(getSecret(second), 'base64');
  const key = await webcrypto.subtle.importKey('raw', secret, 'AES-GCM', false, ['decrypt']);
  const plain = await webcrypto.subtle.decrypt(
    { name: 'AES-GCM', iv: data.subarray(0, 12) },
    key,
    data.subarray(12),
  );
  expect(Buffer.from(plain)).toEqual(encodePayload(payload));
});

test('a missing key, another key of the same id and an altered payload are rejected with the key id', async () => {
  const codec = new EncryptionCodec(first);
  const [encrypted] = await codec.encode([payload]);
  for (const keys of [second, generateKey('first')])
    await expect(new EncryptionCodec(keys).decode([encrypted])).rejects.toMatchObject(matchKeyError('first'));
  for (let offset = 0; offset < encrypted.data.length; offset++) {
    const corrupted = encrypted.data.map((byte, index) => (index === offset ? byte ^ 1 : byte));
    for (const data of [corrupted, encrypted.data.subarray(0, offset)])
      await expect(codec.decode([{ ...encrypted, data }])).rejects.toMatchObject(matchKeyError('first'));
  }
  const metadata = { ...encrypted.metadata, 'encryption-key-id': Buffer.from('\u001b[2J') };
  await expect(codec.decode([{ ...encrypted, metadata }])).rejects.toMatchObject(matchKeyError('?'));
  expect(await codec.decode([payload, {}])).toEqual([payload, {}]);
});

test('keys are parsed with whitespace, a BOM, a trailing comma or base64url', () => {
  const { labels } = new EncryptionCodec(`${second},${first}`);
  const urlSafe = `first:${Buffer.from(getSecret(first), 'base64').toString('base64url')}`;
  for (const text of [`\ufeff${second} ,\r\n ${first},\r\n`, `second : ${getSecret(second)},${urlSafe}`])
    expect(new EncryptionCodec(text).labels).toEqual(labels);
});

test.each(
  [
    [getSecret(first), /Entry 1 .* needs an id/],
    [`${getSecret(first)}:first`, /Entry 1 .* needs an id/],
    [`${second},${first.slice(0, -8)}`, /Entry 2 .* 32 bytes/],
    [`${first} ${second}`, /Entry 1 .* 32 bytes/],
    [`${first},first:${getSecret(second)}`, /Entry 2 .* repeats an id/],
    [',', /Entry 1/],
    [' ', /no keys/],
  ].map(([text, message]) => [message, text]),
)('invalid keys are rejected without being quoted: %s', async (message, text) => {
  const error = await (async () => new EncryptionCodec(text))().catch((thrown) => thrown);
  expect(error).toMatchObject({ code: 'invalid_settings', message: expect.stringMatching(message) });
  for (const key of [first, second]) expect(error.message).not.toContain(getSecret(key).slice(0, 8));
});

test('perdure/client encrypts with the keys of the environment, and loads no worker', () => {
  const script = `
    const [codec] = require('perdure/client').encryptingDataConverter().payloadCodecs;
    const workerModules = Object.keys(require.cache).filter((path) => /@temporalio.(worker|workflow|core-bridge)/.test(path));
    console.log(JSON.stringify([codec.labels, workerModules]));`;
  const env = { ...process.env, PERDURE_ENCRYPTION_KEYS: first };
  expect(JSON.parse(execFileSync(process.execPath, ['-e', script], { env }))).toEqual([
    new EncryptionCodec(first).labels,
    [],
  ]);
});
