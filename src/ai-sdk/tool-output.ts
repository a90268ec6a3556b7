import { types } from 'node:util';
import { withFiles } from '../agents/files';
import { type Effect, ToolError } from '../agents/tool';
import { type FileInput, MEDIA_TYPES } from '../core/messages';
import type { AiSdk } from './sdk';

type ModelOutput = AiSdk.ToolResultPart['output'];
type ContentPart = Extract<ModelOutput, { type: 'content' }>['value'][number];

/** Returns the result of `execute`. A generator's result is the last value that it yields. */
export async function readFinalValue(returned: unknown): Promise<unknown> {
  if (!types.isGeneratorObject(returned) && !(Symbol.asyncIterator in Object(returned))) return returned;
  let lastValue: unknown;
  for await (const value of returned as AsyncIterable<unknown>) lastValue = value;
  return lastValue;
}

/** Converts the result of `toModelOutput` to that of `run`. Throws for an error output. */
export function convertModelOutput(output: ModelOutput, effect: Effect): unknown {
  switch (output.type) {
    case 'text':
    case 'json':
      return output.value;
    case 'content':
      return convertContent(output.value);
    case 'error-text':
      throw createOutputError(output.value, effect);
    case 'error-json':
      throw createOutputError(JSON.stringify(output.value), effect);
    case 'execution-denied':
      throw createOutputError(output.reason ?? 'The execution was denied.', effect);
    default:
      throw new Error("toModelOutput must return an object such as { type: 'text', value }.");
  }
}

/** A `ToolError` asserts that there was no effect, which is not known once `execute` has run. */
function createOutputError(message: string, effect: Effect): Error {
  return effect === 'read' ? new ToolError('tool_failed', message) : new Error(message);
}

function convertContent(parts: ContentPart[]): unknown {
  const lines: string[] = [];
  const files: FileInput[] = [];
  for (const part of parts) {
    const converted = convertContentPart(part);
    if (typeof converted === 'string') lines.push(converted);
    else files.push(converted);
  }
  return files.length > 0 ? withFiles(lines.join('\n'), files) : lines.join('\n');
}

function convertContentPart(part: ContentPart): string | FileInput {
  if (part.type === 'text') return part.text;
  if (part.type !== 'file') return `(A part of type "${part.type}" cannot be shown.)`;
  const { data, mediaType, filename: name } = part;
  if (data.type === 'text') return data.text;
  if (data.type === 'url') return `(A file of type ${mediaType} is at ${String(data.url)})`;
  // The AI SDK allows a top-level media type. The content of the file then decides.
  const isSupported = [...MEDIA_TYPES, 'image', 'image/*'].includes(mediaType);
  if (data.type !== 'data' || !isSupported) return `(A file of type ${mediaType} cannot be shown.)`;
  return {
    name,
    data: typeof data.data === 'string' ? Buffer.from(data.data, 'base64') : new Uint8Array(data.data),
  };
}
