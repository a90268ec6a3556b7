/** At most `length` UTF-16 units, never ending in half a character. */
export function takePrefix(text: string, length: number): string {
  const splitsPair = (text.codePointAt(length - 1) ?? 0) > 0xffff;
  return text.slice(0, splitsPair ? length - 1 : length);
}

export function truncateText(text: string, length: number): string {
  return (text.length > length ? `${takePrefix(text, length - 1)}…` : text).toWellFormed();
}

export function quoteAll(names: readonly string[]): string {
  return names.length === 0 ? 'none' : truncateText(names.map((name) => `"${name}"`).join(', '), 1_500);
}

/** A string, because the workflow sandbox freezes exports, and a frozen global RegExp cannot match. */
export const INVISIBLE_PATTERN = String.raw`(?![\n\t])[\p{Cc}\p{Cf}\p{Zl}\p{Zp}\p{Default_Ignorable_Code_Point}]`;
const INVISIBLE = new RegExp(INVISIBLE_PATTERN, 'gu');

/** Escapes control and invisible characters, for text that a person must be able to review in full. */
export function escapeInvisibleCharacters(text: string): string {
  return text.replace(INVISIBLE, toUnicodeEscapes);
}

/** As JSON would write each UTF-16 unit. */
export function toUnicodeEscapes(text: string): string {
  return text.replace(/[^]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`);
}
