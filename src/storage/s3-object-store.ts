import {
  DeleteObjectCommand,
  GetObjectCommand,
  ListObjectsV2Command,
  PutObjectCommand,
  S3Client,
  type S3ServiceException,
} from '@aws-sdk/client-s3';
import { Semaphore } from 'async-mutex';
import { PerdureError } from '../core/errors';
import { getSafeMessage } from '../core/redaction';
import { createUnavailableError, type ObjectStore } from './object-store';

/** For one operation, with the SDK's retries. An object is at most about 2 MB. */
const OPERATION_TIMEOUT_MS = 30_000;
const MAX_CONCURRENT_DELETES = 16;
/** A wrong region, wrong credentials, a missing permission or a missing bucket. */
const MISCONFIGURATION_STATUSES: unknown[] = [301, 401, 403, 404];

/** The SDK resolves the credentials, the region and the endpoint from its standard sources. */
export class S3ObjectStore implements ObjectStore {
  private readonly client = new S3Client({
    // An S3-compatible server rarely has a DNS name for each bucket, and the SDK has no variable for this.
    forcePathStyle: Boolean(process.env.AWS_ENDPOINT_URL_S3 || process.env.AWS_ENDPOINT_URL),
  });

  constructor(
    readonly url: string,
    private readonly bucket: string,
    private readonly rootPrefix: string,
  ) {}

  createObject(key: string, bytes: Uint8Array): Promise<void> {
    const command = new PutObjectCommand({ ...this.locateObject(key), Body: bytes, IfNoneMatch: '*' });
    return this.runOperation(async (options) => {
      await this.client.send(command, options).catch(ignoreErrorName('PreconditionFailed'));
    });
  }

  readObject(key: string): Promise<Uint8Array | undefined> {
    const command = new GetObjectCommand(this.locateObject(key));
    return this.runOperation(async (options) => {
      const response = await this.client.send(command, options).catch(ignoreErrorName('NoSuchKey'));
      return response?.Body?.transformToByteArray();
    });
  }

  async listKeys(prefix: string): Promise<string[]> {
    const keys: string[] = [];
    let continuationToken: string | undefined;
    do {
      const command = new ListObjectsV2Command({
        Bucket: this.bucket,
        Prefix: this.rootPrefix + prefix,
        ContinuationToken: continuationToken,
      });
      const page = await this.runOperation((options) => this.client.send(command, options));
      for (const { Key } of page.Contents ?? []) keys.push(Key!.slice(this.rootPrefix.length));
      continuationToken = page.NextContinuationToken;
    } while (continuationToken);
    return keys;
  }

  async deleteObject(key: string): Promise<void> {
    await this.runOperation((options) =>
      this.client.send(new DeleteObjectCommand(this.locateObject(key)), options),
    );
  }

  async deletePrefix(prefix: string): Promise<void> {
    const semaphore = new Semaphore(MAX_CONCURRENT_DELETES);
    const keys = await this.listKeys(prefix);
    await Promise.all(keys.map((key) => semaphore.runExclusive(() => this.deleteObject(key)))).finally(() =>
      semaphore.cancel(),
    );
  }

  [Symbol.dispose](): void {
    this.client.destroy();
  }

  private locateObject(key: string): { Bucket: string; Key: string } {
    return { Bucket: this.bucket, Key: this.rootPrefix + key };
  }

  private async runOperation<Result>(
    operation: (options: { abortSignal: AbortSignal }) => Promise<Result>,
  ): Promise<Result> {
    try {
      return await operation({ abortSignal: AbortSignal.timeout(OPERATION_TIMEOUT_MS) });
    } catch (error) {
      const status = (error as Partial<S3ServiceException>).$metadata?.httpStatusCode;
      if (!MISCONFIGURATION_STATUSES.includes(status)) throw createUnavailableError(this.url, error);
      const message = `The blob store "${this.url}" (PERDURE_BLOB_URL) answered with status ${status}: ${getSafeMessage(error)}. Check the bucket, and the AWS credentials, region and endpoint.`;
      throw new PerdureError('blob_store_misconfigured', message, { cause: error });
    }
  }
}

function ignoreErrorName(name: string): (error: Error) => undefined {
  return (error) => {
    if (error.name !== name) throw error;
  };
}
