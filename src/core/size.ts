import { PerdureError } from './errors';
import { countJsonBytes, LIMITS } from './limits';

/** Throws if the JSON of `value` exceeds `maxBytes` or `LIMITS.jsonDepth`. A much larger value is not serialized. */
export function checkSize(subject: string, value: unknown, maxBytes: number): void {
  const minBytes = estimateMinBytes(value, maxBytes);
  if (Number.isNaN(minBytes)) throw new PerdureError('invalid_input', `${subject} ${TOO_DEEP}`);
  const bytes = minBytes > maxBytes ? minBytes : countExactBytes(subject, value);
  if (bytes > maxBytes) {
    throw new PerdureError(
      'too_large',
      `${subject} takes at least ${bytes} bytes, and the limit is ${maxBytes}. Shorten it.`,
    );
  }
}

/** The end of an error message, after its subject. */
export const TOO_DEEP = `is nested past the limit of ${LIMITS.jsonDepth} levels, or holds itself. Flatten it.`;

export function isTooDeep(value: unknown): boolean {
  return Number.isNaN(estimateMinBytes(value));
}

/** A lower bound on the value's JSON, counted only until it passes `stopAtBytes`. NaN if it is nested too deep. */
export function estimateMinBytes(value: unknown, stopAtBytes = Infinity, depth = 1): number {
  if (typeof value === 'string') return value.length;
  if (typeof value !== 'object' || value === null) return value === undefined ? 0 : 1;
  if (depth > LIMITS.jsonDepth) return NaN;
  const isList = Array.isArray(value) || ArrayBuffer.isView(value);
  const parts = (isList ? value : Object.values(value)) as ArrayLike<unknown>;
  let bytes = 1;
  for (let index = 0; index < parts.length && bytes <= stopAtBytes; index++)
    bytes += estimateMinBytes(parts[index], stopAtBytes - bytes, depth + 1);
  return bytes;
}

function countExactBytes(subject: string, value: unknown): number {
  try {
    return countJsonBytes(value);
  } catch (error) {
    throw new PerdureError('invalid_input', `${subject} must be JSON. ${(error as Error).message}.`);
  }
}
