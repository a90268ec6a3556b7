import { hash } from 'node:crypto';
import { PerdureError } from '../../core/errors';
import { MAX_PAGE_SIZE, type Position } from './visibility';

export interface PageOptions {
  /** The `nextCursor` of the previous page. Pass the same filter with it. */
  cursor?: string;
  /** The maximum number of items. Default 100. */
  limit?: number;
}

export interface Page<Item> {
  items: Item[];
  /** Absent on the last page. */
  nextCursor?: string;
}

export interface ItemPosition extends Position {
  /** Ascends through the items of one run. */
  itemKey?: string;
}

export interface Positioned<Item> {
  item: Item;
  position: ItemPosition;
}

export interface ScanOptions {
  from?: ItemPosition;
  pageSize?: number;
}

const DEFAULT_PAGE_LIMIT = 100;
/** Bounds the number of requests for a small `limit` if the filter rejects most runs. */
const MIN_SERVER_PAGE_SIZE = 25;

/** A cursor holds the position of the next page's first item. `listName` keeps it from being used with another list. */
export async function readPage<Item>(
  listName: 'conversations' | 'inbox',
  { cursor, limit = DEFAULT_PAGE_LIMIT }: PageOptions,
  scan: (options: ScanOptions) => AsyncIterable<Positioned<Item>>,
): Promise<Page<Item>> {
  const from = cursor === undefined ? undefined : parseCursor(listName, cursor);
  const pageSize = Math.min(MAX_PAGE_SIZE, Math.max(MIN_SERVER_PAGE_SIZE, limit + 1));
  const items: Item[] = [];
  for await (const { item, position } of scan({ from, pageSize })) {
    if (items.length === limit) {
      const body = Buffer.from(JSON.stringify(position)).toString('base64url');
      return { items, nextCursor: appendChecksum(listName, body) };
    }
    items.push(item);
  }
  return { items };
}

function appendChecksum(listName: string, body: string): string {
  return `${body}.${hash('sha256', `${listName}:${body}`).slice(0, 8)}`;
}

function parseCursor(listName: string, cursor: unknown): ItemPosition {
  const body = typeof cursor === 'string' ? cursor.split('.')[0]! : '';
  if (cursor !== appendChecksum(listName, body))
    throw new PerdureError(
      'invalid_input',
      'Invalid "cursor": expected the "nextCursor" of the previous page of the same list. Leave it out for the first page.',
    );
  return JSON.parse(Buffer.from(body, 'base64url').toString()) as ItemPosition;
}
