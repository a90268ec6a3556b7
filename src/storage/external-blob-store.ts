import type { Client } from '@temporalio/client';
import type { SerializationContext } from '@temporalio/common';
import { temporal } from '@temporalio/proto';
import { randomUUID } from 'node:crypto';
import { parseSegmentOwnerId } from '../core/ids';
import { composeCodecs, decodePayloadAtIndex } from '../temporal/payloads';
import type { BlobReference, BlobStore } from './blob-store';
import { ConversationObjects } from './conversation-objects';
import type { ObjectStore } from './object-store';
import { SegmentBlobStore } from './segment-blob-store';

const PayloadMessage = temporal.api.common.v1.Payload;

/**
 * Writes blobs to `store`, encoded by the client's codecs, or to segment workflows if `store` is undefined.
 * Reads from both. A blob is reported as not found only if no other store can have it.
 */
export class ExternalBlobStore implements BlobStore {
  private readonly segments: SegmentBlobStore;

  constructor(
    private readonly client: Client,
    private readonly taskQueue: string,
    private readonly store: ObjectStore | undefined,
  ) {
    this.segments = new SegmentBlobStore(client, taskQueue);
  }

  async put(id: string, content: unknown, conversationId: string): Promise<void> {
    if (!this.store) return this.segments.put(id, content, conversationId);
    await this.writeObject(this.store, id, content, conversationId, '');
  }

  /** Each reference has its own copy. Object stores have no atomic counter, so a shared copy could be lost. */
  async addReference(id: string, content: unknown, conversationId: string): Promise<BlobReference> {
    const { store } = this;
    if (!store) return this.segments.addReference(id, content, conversationId);
    const key = await this.writeObject(store, id, content, conversationId, getCopyPrefix('') + randomUUID());
    return { release: () => store.deleteObject(key) };
  }

  async get<Content>(id: string): Promise<Content> {
    try {
      return await this.segments.get<Content>(id);
    } catch (error) {
      const bytes = this.isNotFoundError(error) ? await this.readObject(id) : undefined;
      if (!bytes) throw error;
      const { loadedDataConverter } = this.client.options;
      return decodePayloadAtIndex(
        loadedDataConverter,
        0,
        [PayloadMessage.decode(bytes)],
        this.getContext(id),
      );
    }
  }

  isNotFoundError(error: unknown): boolean {
    return this.segments.isNotFoundError(error);
  }

  /** Returns the object's key, which is that of blob `id` with `keySuffix`. */
  private async writeObject(
    store: ObjectStore,
    id: string,
    content: unknown,
    conversationId: string,
    keySuffix: string,
  ): Promise<string> {
    const { payloadConverter, payloadCodecs } = this.client.options.loadedDataConverter;
    const context = this.getContext(id);
    const payloads = [payloadConverter.toPayload(content, context)];
    const [payload] = await composeCodecs(payloadCodecs).encode(payloads, context);
    const objects = new ConversationObjects(this.client, store, conversationId);
    const generation = await objects.openGeneration(store, this.taskQueue);
    const key = objects.getBlobKey(generation, id) + keySuffix;
    await store.createObject(key, PayloadMessage.encode(payload!).finish());
    // If the conversation was deleted during the write, no sweeper would remove the object.
    if (!(await objects.hasMarker(generation)) && (await objects.findSweeper())?.generation !== generation)
      await objects.deleteGeneration(generation);
    return key;
  }

  private async readObject(id: string): Promise<Uint8Array | undefined> {
    const conversationId = parseSegmentOwnerId(id);
    if (conversationId === undefined) return undefined;
    const objects = new ConversationObjects(this.client, this.store, conversationId);
    const sweeper = await objects.findSweeper();
    if (!sweeper) return undefined;
    const key = objects.getBlobKey(sweeper.generation, id);
    const bytes = await this.readAnyCopy(key);
    if (bytes || !sweeper.isOpen) return bytes;
    await objects.checkStore(sweeper);
    // The first read may have preceded the store's recovery.
    return this.readAnyCopy(key);
  }

  private async readAnyCopy(key: string): Promise<Uint8Array | undefined> {
    const { store } = this;
    if (!store) return undefined;
    let bytes = await store.readObject(key);
    if (bytes) return bytes;
    for (const copyKey of await store.listKeys(getCopyPrefix(key))) bytes ??= await store.readObject(copyKey);
    return bytes;
  }

  private getContext(id: string): SerializationContext {
    return { type: 'workflow', namespace: this.client.options.namespace, workflowId: id };
  }
}

function getCopyPrefix(key: string): string {
  return `${key}.copies/`;
}
