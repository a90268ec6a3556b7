import type { UserMessage } from '../../core/messages';
import { formatOneLine } from './recovery';

/** Prefixes continuation lines, so that a message cannot imitate one of another author. */
export function formatUserMessage({ text, author, by }: Pick<UserMessage, 'text' | 'author' | 'by'>): string {
  const prefix = author ? formatOneLine(`[${author}${by ? ` ${by}` : ''}]`) : '>';
  return `${prefix} ${text.replaceAll('\n', '\n│ ')}`;
}
