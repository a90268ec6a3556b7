import { hash } from 'node:crypto';
import { stringify } from 'safe-stable-stringify';

/** Returns a short hash of `values` that does not depend on key order. */
export function computeDigest(...values: unknown[]): string {
  const text = stringify(values, (_key, value: unknown) =>
    value instanceof Map || value instanceof Set ? [...value] : value,
  );
  return computeTextDigest(text ?? '');
}

/** The digest is alphanumeric, so a command-line parser cannot read it as a flag. */
export function computeTextDigest(text: string): string {
  return hash('sha256', text, 'base64url').replace(/[-_]/g, '').slice(0, 22);
}
