import { getSegmentIdPrefix } from '../core/ids';

/** Immutable content that history refers to by id: file parts and archived log pages. */
export interface BlobStore {
  /** Does nothing if a blob has this `id` already. The blob is kept for as long as conversation `conversationId` exists. */
  put(id: string, content: unknown, conversationId: string): Promise<void>;
  /** Like `put`, for content that several messages may share, and that is removed if all of them are rejected. */
  addReference(id: string, content: unknown, conversationId: string): Promise<BlobReference>;
  get<Content>(id: string): Promise<Content>;
  /** Whether `get` rejected with `error` because no blob has that id. */
  isNotFoundError(error: unknown): boolean;
}

export interface BlobReference {
  /** Removes the blob if this was its last reference. Call it at most once. */
  release(): Promise<void>;
}

/** Stores a copy of blob `id` that lasts as long as conversation `conversationId`, and returns its id. */
export async function copyBlob(
  blobStore: Pick<BlobStore, 'put' | 'get'>,
  id: string,
  conversationId: string,
): Promise<string> {
  const copyId = getSegmentIdPrefix(conversationId) + id.slice(id.lastIndexOf('/') + 1);
  await blobStore.put(copyId, await blobStore.get(id), conversationId);
  return copyId;
}
