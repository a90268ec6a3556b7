import type { Client } from '@temporalio/client';
import { filetypemime } from 'magic-bytes.js';
import { createHash } from 'node:crypto';
import { types } from 'node:util';
import { PerdureError } from '../core/errors';
import { LIMITS } from '../core/limits';
import { MEDIA_TYPES, type FileInput, type FileReference, type MediaType } from '../core/messages';
import { truncateText } from '../core/text';
import { getSegmentIdPrefix } from '../core/ids';
import { findEncryptionCodec } from '../temporal/encryption/data-converter';
import type { BlobReference, BlobStore } from './blob-store';

/** PDF readers accept a header anywhere in the first 1,024 bytes. */
const MAX_PDF_HEADER_OFFSET = 1_023;
/** After other text, only a header that ends its line counts, so a sentence that quotes one does not. */
const PDF_HEADER = /(?<=^(?:\xef\xbb\xbf)?\s*)%PDF-|%PDF-\d\.\d *[\r\n%]/;
/** An uncompressed archive contains the header of its first file. */
const ARCHIVE_TYPES = ['application/zip', 'application/x-tar'];

/** Files that are validated and have ids, but are not yet stored. */
export interface Upload {
  references?: FileReference[];
  /** One per file, from its name and content. Unlike `references`, they do not depend on the encryption key. */
  digests?: string[];
  store(blobStore: BlobStore): Promise<void>;
  /** Removes the stored parts that no other message refers to. Never rejects: a part that stays expires with its conversation. */
  release(): Promise<void>;
}

/** A part's id is derived from its content, so that sending the same files again starts no second segment. */
export function prepareUpload(
  client: Client,
  conversationId: string,
  files: readonly FileInput[] = [],
): Upload {
  checkFiles(files);
  const codec = findEncryptionCodec(client.options.loadedDataConverter);
  const digests: string[] = [];
  const parts = new Map<string, Uint8Array>();
  const references = files.map(({ name, data }, index): FileReference => {
    const label = truncateText(String(name ?? `file-${index + 1}`), 200);
    const mediaType = detectMediaType(data);
    if (!mediaType)
      throw new PerdureError(
        'invalid_input',
        `"${label}" is not a PNG, JPEG, GIF, WebP or PDF. Convert it, or send its text.`,
      );
    let fileDigest = label;
    const ids = Array.from({ length: Math.ceil(data.length / LIMITS.filePartBytes) }, (_, partIndex) => {
      const part = new Uint8Array(data.buffer, data.byteOffset, data.length).subarray(
        partIndex * LIMITS.filePartBytes,
        (partIndex + 1) * LIMITS.filePartBytes,
      );
      const digest = createHash('sha256').update(conversationId).update(part).digest('hex');
      const id =
        getSegmentIdPrefix(conversationId) + (codec?.computeFileIdDigest(digest) ?? digest).slice(0, 36);
      fileDigest += digest;
      parts.set(id, part);
      return id;
    });
    digests.push(fileDigest);
    return { name: label, mediaType, bytes: data.length, parts: ids };
  });
  const blobReferences: BlobReference[] = [];
  const store = async (blobStore: BlobStore): Promise<void> => {
    // A repeated call skips the parts that are stored already.
    for (const [id, part] of parts.entries().drop(blobReferences.length))
      blobReferences.push(await blobStore.addReference(id, part, conversationId));
  };
  const release = async (): Promise<void> => {
    await Promise.allSettled(blobReferences.splice(0).map((reference) => reference.release()));
  };
  return files.length > 0 ? { references, digests, store, release } : { store, release };
}

/** Detects the type from the magic bytes of `data`. Returns `undefined` for an unsupported type. */
export function detectMediaType(data: Uint8Array): MediaType | undefined {
  const head = data.subarray(0, MAX_PDF_HEADER_OFFSET + 16);
  const detectedTypes = filetypemime(head);
  const mediaType = MEDIA_TYPES.find((type) => detectedTypes.includes(type));
  if (mediaType || detectedTypes.some((type) => ARCHIVE_TYPES.includes(type))) return mediaType;
  const headerOffset = Buffer.from(head).toString('latin1').search(PDF_HEADER);
  return headerOffset >= 0 && headerOffset <= MAX_PDF_HEADER_OFFSET ? 'application/pdf' : undefined;
}

export async function readFile(blobStore: BlobStore, file: FileReference): Promise<Buffer> {
  return Buffer.concat(await Promise.all(file.parts.map((id) => blobStore.get<Uint8Array>(id))));
}

function checkFiles(files: readonly FileInput[]): void {
  if (
    !Array.isArray(files) ||
    !(files as readonly FileInput[]).every((file) => types.isUint8Array(file?.data))
  ) {
    throw new PerdureError(
      'invalid_input',
      '"files" must be an array of { name, data }, where data is a Buffer or a Uint8Array.',
    );
  }
  const bytes = (files as readonly FileInput[]).reduce((sum, { data }) => sum + data.length, 0);
  if (files.length > LIMITS.files || bytes > LIMITS.fileBytes) {
    throw new PerdureError(
      'too_large',
      `A message takes at most ${LIMITS.files} files of ${LIMITS.fileBytes} bytes in all, not ${files.length} of ${bytes}. Send fewer or smaller ones.`,
    );
  }
}
