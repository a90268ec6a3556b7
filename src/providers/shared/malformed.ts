import { isTooDeep } from '../../core/size';
import { ModelError, type ModelReply } from '../contract';

/** The code is `provider_unavailable`, so the call is retried and then falls back. */
export function createMalformedEventError(): ModelError {
  return new ModelError(
    'provider_unavailable',
    "the stream contained an event that is not in the API's format",
  );
}

/** Reads a string field, where servers send null for an absent value. Throws for any other type. */
export function asText(value: unknown): string {
  if (value === undefined || value === null) return '';
  if (typeof value !== 'string') throw createMalformedEventError();
  return value;
}

/** Validates `reply`. An invalid token count becomes 0, since a negative one would reduce budget usage. */
export function checkReply(reply: ModelReply): ModelReply {
  const texts = reply.content.flatMap((part) => {
    if (part.type === 'reasoning') return [];
    return part.type === 'text' ? [part.text] : [part.name, part.arguments];
  });
  if (texts.some((text) => typeof text !== 'string') || isTooDeep(reply.content))
    throw createMalformedEventError();
  const { cost, ...counts } = reply.usage;
  for (const name of Object.keys(counts) as (keyof typeof counts)[])
    counts[name] = toTokenCount(counts[name]);
  const isValidCost = cost !== undefined && Number.isFinite(cost) && cost >= 0;
  return { ...reply, usage: isValidCost ? { ...counts, cost } : counts };
}

export function toTokenCount(value: unknown): number {
  const count = Math.ceil(Number(value));
  return Number.isSafeInteger(count) && count > 0 ? count : 0;
}
