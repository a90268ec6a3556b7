// Not for workflow code, so that the edit-distance library stays out of its bundle.
import { distance } from 'fastest-levenshtein';
import { PerdureError, type ErrorCode } from './errors';
import { quoteAll, truncateText } from './text';

const MAX_KEY_LENGTH = 100;

/** Throws if `options` has an own key outside `validKeys`. `subject` names the object, such as "list's filter". */
export function rejectUnknownKeys(
  subject: string,
  options: object | undefined,
  validKeys: readonly string[],
  code: ErrorCode = 'invalid_input',
): void {
  const unknownKey = Object.keys(options ?? {}).find((key) => !validKeys.includes(key));
  if (unknownKey !== undefined)
    throw new PerdureError(code, `Invalid ${subject}: ${describeUnknownKey(unknownKey, validKeys)}`);
}

export function describeUnknownKey(key: string, validKeys: readonly string[]): string {
  const shortKey = truncateText(key, MAX_KEY_LENGTH);
  const nearestKey = findNearestKey(shortKey, validKeys);
  const suggestion = nearestKey === undefined ? '' : ` Did you mean "${nearestKey}"?`;
  return `Unknown key "${shortKey}".${suggestion} Valid keys: ${quoteAll(validKeys)}.`;
}

/** Ignores case and separators. A key that contains the other, as `needsApproval` does `approval`, is near. */
function findNearestKey(key: string, validKeys: readonly string[]): string | undefined {
  const normalizedKey = normalizeKey(key);
  const getScore = (validKey: string): number => {
    const candidate = normalizeKey(validKey);
    const score = distance(normalizedKey, candidate) / Math.max(normalizedKey.length, candidate.length);
    return normalizedKey.includes(candidate) || candidate.includes(normalizedKey) ? score / 2 : score;
  };
  return validKeys.toSorted((first, second) => getScore(first) - getScore(second))[0];
}

/** Allows one edit for every six characters, so that `top_k` is no misspelling of `top_p`. */
export function isMisspelling(key: string, validKeys: readonly string[]): boolean {
  return validKeys.some((validKey) => distance(normalizeKey(key), normalizeKey(validKey)) <= key.length / 6);
}

function normalizeKey(key: string): string {
  return key.toLowerCase().replace(/[_-]/g, '');
}
