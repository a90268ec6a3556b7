import { randomBytes } from 'node:crypto';
import { connect } from 'perdure/client';
import { afterTest } from '../support/harness';

export const generateKey = (id) => `${id}:${randomBytes(32).toString('base64')}`;

export const matchKeyError = (id) => ({
  code: 'encryption_key',
  message: expect.stringContaining(`key "${id}"`),
});

export const createPdf = (text, name = 'scan.pdf') => ({ name, data: Buffer.from(`%PDF-1.7\n${text}`) });

/** Another client of the same task queue. */
export async function connectWithKeys({ address, taskQueue }, encryptionKeys, options) {
  const client = await connect({ address, taskQueue, encryptionKeys, onWaiting: () => {}, ...options });
  afterTest(() => client.close());
  return client;
}
