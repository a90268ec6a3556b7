import { parseExactJson } from '../../core/exact-json';
import { isObject } from '../../core/json';
import { escapeInvisibleCharacters } from '../../core/text';

/** Returns `text` itself if it is not JSON, as truncated arguments are not. */
export function parseJsonOrText(text: string): unknown {
  try {
    return parseExactJson(text);
  } catch {
    return text;
  }
}

/** Parses the value of the form field `label`, and rounds no number. */
export function parseJsonField(label: string, text: string): unknown {
  try {
    return parseExactJson(text);
  } catch (error) {
    throw new Error(`"${label}" is not valid JSON. ${(error as Error).message}`, { cause: error });
  }
}

/** JSON for a text field, in which invisible characters are escapes. */
export function formatEditableJson(value: unknown): string {
  return escapeInvisibleCharacters(JSON.stringify(value, null, 2));
}

/** Such as "orderId: 123, amount: 5". */
export function summarizeArguments(text: string): string {
  const value = parseJsonOrText(text);
  if (!isObject(value)) return text;
  return Object.entries(value)
    .map(([name, field]) => `${name}: ${typeof field === 'string' ? field : JSON.stringify(field)}`)
    .join(', ');
}
