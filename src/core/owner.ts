import type { JsonObject } from './json';

export interface Owner {
  tenant?: string;
  user?: string;
}

export function getOwner(context: JsonObject | undefined): Owner {
  const toText = (value: unknown): string | undefined =>
    typeof value === 'string' || typeof value === 'number' ? String(value) : undefined;
  return { tenant: toText(context?.tenant), user: toText(context?.user) };
}

/** Temporal takes a key of at most 64 bytes. Tenants with the same 64-byte suffix share one key. */
export function getFairnessKey(context: JsonObject | undefined): string | undefined {
  const { tenant } = getOwner(context);
  return tenant && encodeURIComponent(tenant.toWellFormed()).slice(-64);
}
