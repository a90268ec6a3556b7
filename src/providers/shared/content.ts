import { isObject } from '../../core/json';
import { IMAGE_TYPES, type FileReference, type ToolCallPart, type UserMessage } from '../../core/messages';
import { isTooDeep } from '../../core/size';
import { ModelError } from '../contract';
import type { ReadFile } from './transcript';

export function isBlank(text: string): boolean {
  return !/\S/.test(text);
}

/** Vendors reject a blank message, and omitting it would end the request with an assistant message. */
export function getUserText({ text, files }: UserMessage): string | undefined {
  if (!isBlank(text)) return text;
  return files?.length ? undefined : '(empty message)';
}

/** Returns undefined unless `text` is a JSON object that is shallow enough to serialise again. */
export function tryParseArguments(text: string): Record<string, unknown> | undefined {
  try {
    // Readers pass incomplete arguments, and an exception costs more than parsing does.
    if (!text.trimEnd().endsWith('}')) return undefined;
    const value: unknown = JSON.parse(text);
    return isObject(value) && !isTooDeep(value) ? value : undefined;
  } catch {
    return undefined;
  }
}

/** Invalid arguments are replayed as `{}`: servers parse them, and would reject every later request. */
export function sanitizeArguments(call: ToolCallPart): string {
  return tryParseArguments(call.arguments) ? call.arguments : '{}';
}

/** A model can generate a tool name that the vendor would reject in a later request. */
export function sanitizeToolName(call: ToolCallPart): string {
  return call.name.replace(/[^\w-]/g, '_').slice(0, 64) || 'unnamed';
}

export function getFileKind(file: FileReference): 'image' | 'pdf' {
  if (file.mediaType === 'application/pdf') return 'pdf';
  if (IMAGE_TYPES.includes(file.mediaType)) return 'image';
  throw new ModelError(
    'bad_request',
    `The file "${file.name}" is ${file.mediaType}, which models do not accept. Send a PNG, JPEG, GIF, WebP or PDF, or its text.`,
  );
}

export function toDataUrl(file: FileReference, readFile: ReadFile): string {
  return `data:${file.mediaType};base64,${readFile(file)}`;
}
