import { fileURLToPath } from 'node:url';
import { PerdureError } from '../core/errors';
import { DirectoryObjectStore } from './directory-object-store';
import type { ObjectStore } from './object-store';

const S3_URL_PATTERN = /^s3:\/\/(?<bucket>[\w.-]+)(?:\/(?<path>[^?#]*))?$/;
const FILE_URL_PATTERN = /^file:\/\/\/[^?#]+$/;

/** Returns `undefined` if `blobUrl` is. Sends no request. */
export function openObjectStore(blobUrl: string | undefined): ObjectStore | undefined {
  if (blobUrl === undefined) return undefined;
  const { bucket, path = '' } = S3_URL_PATTERN.exec(blobUrl)?.groups ?? {};
  const components = path.split('/').filter(Boolean);
  if (bucket && !components.some((component) => /^\.\.?$/.test(component))) {
    // eslint-disable-next-line @typescript-eslint/no-require-imports -- only when used
    const { S3ObjectStore } = require('./s3-object-store') as typeof import('./s3-object-store');
    return new S3ObjectStore(blobUrl, bucket, components.map((component) => `${component}/`).join(''));
  }
  // The message omits the value, which may contain credentials.
  if (!FILE_URL_PATTERN.test(blobUrl))
    throw new PerdureError(
      'invalid_settings',
      'PERDURE_BLOB_URL (blobUrl) must be s3://bucket/prefix or file:///absolute/path, with no credentials or query. Set an S3 endpoint in AWS_ENDPOINT_URL_S3.',
    );
  try {
    return new DirectoryObjectStore(blobUrl, fileURLToPath(blobUrl));
  } catch (error) {
    const message = `Cannot create the directory of PERDURE_BLOB_URL (blobUrl) "${blobUrl}": ${(error as Error).message}. Check the path and its permissions.`;
    throw new PerdureError('invalid_settings', message, { cause: error });
  }
}
