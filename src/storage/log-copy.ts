import { randomUUID } from 'node:crypto';
import { getSegmentIdPrefix } from '../core/ids';
import { countJsonBytes } from '../core/limits';
import type { Entry, Segment } from '../core/log';
import type { BlobStore } from './blob-store';

/** Stores `pages` as segments of `conversationId` after `segments`. The last stays inline if it fits `maxTailBytes`. */
export async function storeLogPages(
  blobStore: BlobStore,
  conversationId: string,
  pages: AsyncIterable<Entry[]>,
  { segments = [], maxTailBytes }: { segments?: Segment[]; maxTailBytes: number },
): Promise<{ segments: Segment[]; tail: Entry[] }> {
  const stored = [...segments];
  let tail: Entry[] = [];
  const archiveTail = async (): Promise<void> => {
    if (tail.length === 0) return;
    const id = getSegmentIdPrefix(conversationId) + randomUUID();
    const from = stored.at(-1)?.to ?? 0;
    await blobStore.put(id, tail, conversationId);
    stored.push({ id, from, to: from + tail.length });
    tail = [];
  };
  for await (const entries of pages) {
    await archiveTail();
    tail = entries;
  }
  if (countJsonBytes(tail) > maxTailBytes) await archiveTail();
  return { segments: stored, tail };
}
