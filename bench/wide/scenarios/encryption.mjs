import { randomBytes } from 'node:crypto';
import { measure as measureResultSize } from './result-size.mjs';

export { unit, usualSize } from './result-size.mjs';
export const description = 'the turn of result-size, with encryption on';

export function measure({ size, setUp }) {
  const encryptionKeys = `bench:${randomBytes(32).toString('base64')}`;
  return measureResultSize({ size, setUp: (overrides) => setUp({ ...overrides, encryptionKeys }) });
}
