import { setTimeout as delay } from 'node:timers/promises';

const POLL_INTERVAL_MS = 100;
const MAX_POLL_COUNT = 600;

/** Polls `readItems` until it returns `count` items, and returns them. */
export async function waitForItems(readItems, count) {
  let items;
  for (let pollCount = 0; pollCount < MAX_POLL_COUNT; pollCount++) {
    items = await readItems();
    if (items.length === count) return items;
    await delay(POLL_INTERVAL_MS);
  }
  throw new Error(`Expected ${count} items, found ${items.length} after ${MAX_POLL_COUNT} polls.`);
}

/** Waits until `count` conversations are listed as needing attention. */
export function waitUntilListed(client, count) {
  return waitForItems(() => client.list({ needsAttention: true, limit: count }), count);
}
