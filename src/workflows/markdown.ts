// The Temporal UI renders summaries and details as Markdown. A code span keeps untrusted text as text.
import { toUnicodeEscapes, escapeInvisibleCharacters } from '../core/text';

/** Lossy: collapses whitespace and control characters, and replaces backticks. */
export function toCodeSpan(text: string): string {
  const line = text.replace(/[\p{Cc}\p{Cf}\s]+/gu, ' ').replaceAll('`', "'");
  return `\`${line.trim() || ' '}\``;
}

/** Lossless: characters that would end the span are escaped as in JSON. The UI does not wrap a code block. */
export function toExactCodeSpan(text: string): string {
  return `\`${escapeInvisibleCharacters(text).replace(/[`\n]/g, toUnicodeEscapes) || ' '}\``;
}
