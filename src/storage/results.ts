// The full text of a truncated tool result: UTF-8 parts, and a manifest that lists them.
import type { Client } from '@temporalio/client';
import { createHash } from 'node:crypto';
import { setImmediate as yieldToEventLoop } from 'node:timers/promises';
import { getSegmentIdPrefix } from '../core/ids';
import { LIMITS } from '../core/limits';
import { findEncryptionCodec } from '../temporal/encryption/data-converter';
import { copyBlob, type BlobStore } from './blob-store';

/** Stored in history: add only optional fields. Offsets and lengths count UTF-16 units. */
export interface ResultManifest {
  parts: { id: string; start: number; end: number }[];
  length: number;
  /** False if the text was longer than `LIMITS.storedResultBytes`, so that `parts` hold a prefix. */
  isComplete: boolean;
}

/** The stored results of one conversation. Every blob id includes `conversationId`. */
export class ResultStore {
  constructor(
    private readonly client: Client,
    private readonly blobStore: Pick<BlobStore, 'put' | 'get'>,
    private readonly conversationId: string,
  ) {}

  /**
   * Stores the concatenation of `chunks`, each well-formed, with one part in memory at a time. Ids are derived
   * from the content, so a repeated attempt stores no duplicate. `resultId` replaces the derived result id.
   */
  async write(chunks: Iterable<string>, resultId?: string): Promise<ResultManifest & { resultId: string }> {
    const codec = findEncryptionCodec(this.client.options.loadedDataConverter);
    const manifest: ResultManifest = { parts: [], length: 0, isComplete: true };
    for await (const { bytes, length, isTruncated } of encodeParts(chunks)) {
      const digest = computeHash('result-part', this.conversationId, bytes);
      const id = this.toBlobId(codec?.computeFileIdDigest(digest) ?? digest);
      await this.blobStore.put(id, bytes, this.conversationId);
      manifest.parts.push({ id, start: manifest.length, end: manifest.length + length });
      manifest.length += length;
      manifest.isComplete = !isTruncated;
    }
    resultId ??= `result_${computeHash(JSON.stringify(manifest)).slice(0, 20)}`;
    await this.blobStore.put(this.getManifestId(resultId), manifest, this.conversationId);
    return { ...manifest, resultId };
  }

  /** Rejects with the blob store's not-found error if this conversation has no such result. */
  async open(resultId: string): Promise<StoredResult> {
    return new StoredResult(await this.blobStore.get(this.getManifestId(resultId)), this.blobStore);
  }

  /** Stores a copy of a result of `source` under the same id. */
  async copy(source: ResultStore, resultId: string): Promise<void> {
    const { manifest } = await source.open(resultId);
    const parts: ResultManifest['parts'] = [];
    for (const part of manifest.parts)
      parts.push({ ...part, id: await copyBlob(this.blobStore, part.id, this.conversationId) });
    await this.blobStore.put(this.getManifestId(resultId), { ...manifest, parts }, this.conversationId);
  }

  private getManifestId(resultId: string): string {
    return this.toBlobId(computeHash('result-manifest', resultId));
  }

  private toBlobId(digest: string): string {
    return getSegmentIdPrefix(this.conversationId) + digest.slice(0, 36);
  }
}

/** Reads ranges of a stored text. It retains only the two parts that it loaded last. */
export class StoredResult {
  private loadedParts: { id: string; text: string }[] = [];

  constructor(
    readonly manifest: ResultManifest,
    private readonly blobStore: Pick<BlobStore, 'get'>,
  ) {}

  async readRange(start: number, end: number): Promise<string> {
    let text = '';
    for (const part of this.manifest.parts.filter((part) => part.start < end && part.end > start))
      text += (await this.loadPart(part.id)).slice(Math.max(0, start - part.start), end - part.start);
    return text;
  }

  private async loadPart(id: string): Promise<string> {
    let part = this.loadedParts.find((loaded) => loaded.id === id);
    if (!part) {
      part = { id, text: Buffer.from(await this.blobStore.get<Uint8Array>(id)).toString() };
      this.loadedParts = [...this.loadedParts.slice(-1), part];
    }
    return part.text;
  }
}

interface EncodedPart {
  bytes: Uint8Array;
  length: number;
  /** This is the last part, and the text continues past the limit. */
  isTruncated?: boolean;
}

/** A part ends at a character boundary. The event loop runs after each chunk. */
async function* encodeParts(chunks: Iterable<string>): AsyncGenerator<EncodedPart> {
  const encoder = new TextEncoder();
  let remainingBytes: number = LIMITS.storedResultBytes;
  let buffer = new Uint8Array(LIMITS.filePartBytes);
  let byteCount = 0;
  let length = 0;
  for (let rest of chunks) {
    for (;;) {
      const { read, written } = encoder.encodeInto(rest, buffer.subarray(byteCount));
      byteCount += written;
      length += read;
      rest = rest.slice(read);
      if (!rest) break;
      const isTruncated = buffer.length === remainingBytes;
      yield { bytes: buffer.subarray(0, byteCount), length, isTruncated };
      if (isTruncated) return;
      remainingBytes -= byteCount;
      buffer = new Uint8Array(Math.min(LIMITS.filePartBytes, remainingBytes));
      byteCount = length = 0;
    }
    await yieldToEventLoop();
  }
  yield { bytes: buffer.subarray(0, byteCount), length };
}

function computeHash(...values: (string | Uint8Array)[]): string {
  return values.reduce((hash, value) => hash.update(value), createHash('sha256')).digest('hex');
}
