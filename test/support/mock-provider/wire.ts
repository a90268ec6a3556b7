import { createHash } from 'node:crypto';
import type { WireJson } from './types';

export class InvalidRequestError extends Error {
  constructor(
    message: string,
    readonly code?: string,
  ) {
    super(message);
  }
}

export function rejectIf(isInvalid: unknown, message: string, code?: string): void {
  if (isInvalid) throw new InvalidRequestError(message, code);
}

export function computeDigest(value: unknown): string {
  return createHash('sha256').update(JSON.stringify(value)).digest('hex').slice(0, 20);
}

export function formatNamedEvent(data: { type: string; [field: string]: unknown }): string {
  return `event: ${data.type}\ndata: ${JSON.stringify(data)}\n\n`;
}

export function formatDataEvent(data: object): string {
  return `data: ${JSON.stringify(data)}\n\n`;
}

/** Splits arguments into two deltas, neither of which is valid JSON. */
export function splitInHalf(text: string): string[] {
  const middle = Math.floor(text.length / 2);
  return [text.slice(0, middle), text.slice(middle)];
}

export function extractText(content: WireJson): string {
  if (typeof content === 'string') return content;
  return (content ?? []).map((part: WireJson) => part.text ?? '').join('');
}

export function isBlank(text: unknown): boolean {
  return typeof text !== 'string' || text.trim() === '';
}

export function hasLoneSurrogate(value: unknown): boolean {
  if (typeof value === 'string') return !value.isWellFormed();
  return typeof value === 'object' && value !== null && Object.entries(value).flat().some(hasLoneSurrogate);
}

export function isJsonObject(text: string): boolean {
  try {
    return JSON.parse(text).constructor.name === 'Object';
  } catch {
    return false;
  }
}
