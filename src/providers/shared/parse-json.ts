import { parseExactJson } from '../../core/exact-json';
import { isTooDeep } from '../../core/size';

/** Parses a server's `text` without rounding its numbers. Returns undefined if it is invalid or too deep. */
export function tryParseJson(text: string): unknown {
  try {
    const value = parseExactJson(text);
    return isTooDeep(value) ? undefined : value;
  } catch {
    return undefined;
  }
}
