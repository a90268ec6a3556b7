import { LRUCache } from 'lru-cache';
import { isPerdureError, type PerdureClient } from '../sdk';

const PROBE_TIMEOUT_MS = 2_000;
/** The endpoint is unauthenticated, so the result is cached to limit the load on Temporal. */
const CACHE_TTL_MS = 1_000;

/** Returns a check of whether Temporal answers. */
export function createReadinessProbe(client: PerdureClient): () => Promise<boolean> {
  const probe = (): Promise<boolean> =>
    client.temporal
      .withDeadline(Date.now() + PROBE_TIMEOUT_MS, () => client.open('perdure-readiness-probe').info())
      .then(
        () => true,
        (error: unknown) => isPerdureError(error) && error.code === 'not_found',
      );
  const cache = new LRUCache<'ready', boolean>({ max: 1, ttl: CACHE_TTL_MS, fetchMethod: probe });
  return async () => (await cache.fetch('ready')) === true;
}
