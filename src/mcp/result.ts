import type { CallToolResult, ContentBlock } from '@modelcontextprotocol/client';
import { isDeepStrictEqual } from 'node:util';
import { withFiles } from '../agents/files';
import type { FileInput } from '../core/messages';
import { ToolError } from '../agents/tool';
import { parseExactJson } from '../core/exact-json';
import { LIMITS } from '../core/limits';
import { redactJson, redactSecrets, type RedactionRules } from '../core/redaction';
import { detectMediaType } from '../storage/files';

/**
 * Converts a server's `result` to the value that a local tool would return, or throws its error. That is
 * a `ToolError`, which asserts that there was no effect, only if `isErrorTrusted`.
 */
export function readResult(
  result: CallToolResult,
  redactionRules: RedactionRules,
  isErrorTrusted: boolean,
): unknown {
  const reader = new ContentReader(!result.isError);
  const lines = (result.content ?? []).map((block) => reader.readBlock(block));
  const text = redactSecrets(lines.filter(Boolean).join('\n'), redactionRules);
  const structured = redactJson(reader.replaceBlobs(result.structuredContent ?? null), redactionRules);
  const data = mergeContent(text, structured);
  if (result.isError) {
    const message = typeof data === 'string' ? data : [text, JSON.stringify(structured)].join('\n').trim();
    const reason = message || 'The server reported an error, and gave no reason.';
    throw isErrorTrusted
      ? new ToolError('tool_error', reason)
      : new Error(`The server reported an error: "${reason}".`);
  }
  return reader.files.length > 0 ? withFiles(data, reader.files) : data;
}

/** Most servers send the same data as text and as structured content, and the model needs only one copy. */
function mergeContent(text: string, structured: unknown): unknown {
  if (structured === null) return text;
  if (!text || isJsonEncoding(text, structured)) return structured;
  const values = typeof structured === 'object' ? Object.values(structured) : [structured];
  const wrapsText = values.length === 1 && (values[0] === text || isJsonEncoding(text, values[0]));
  return wrapsText ? text : { text, structured };
}

function isJsonEncoding(text: string, value: unknown): boolean {
  try {
    return isDeepStrictEqual(parseExactJson(text, String), value);
  } catch {
    return false;
  }
}

/** Collects the files of one result. Every content block yields a line of text, including omitted ones. */
class ContentReader {
  readonly files: FileInput[] = [];
  private readonly blobs = new Set<string>();
  private bytes = 0;

  constructor(private readonly acceptsFiles: boolean) {}

  readBlock(block: ContentBlock): string {
    switch (block.type) {
      case 'text':
        return block.text;
      case 'image':
      case 'audio':
        return this.attachFile(`${block.type}-${this.blobs.size + 1}`, block.data, block.mimeType);
      case 'resource_link':
        return `[Link to ${block.name}: ${block.uri}] ${block.description ?? ''}`.trim();
      case 'resource': {
        const { resource } = block;
        if ('text' in resource) return `[${resource.uri}]\n${resource.text}`;
        return `[${resource.uri}] ${this.attachFile(`file-${this.blobs.size + 1}`, resource.blob, resource.mimeType)}`;
      }
    }
  }

  replaceBlobs(value: unknown): unknown {
    if (this.blobs.size === 0) return value;
    const replaceBlob = (_key: string, each: unknown): unknown =>
      typeof each === 'string' && this.blobs.has(each) ? '[binary]' : each;
    return JSON.parse(JSON.stringify(value, replaceBlob));
  }

  private attachFile(name: string, base64: string, claimedType = 'binary'): string {
    this.blobs.add(base64);
    const data = Buffer.from(base64, 'base64');
    const omissionReason = this.getOmissionReason(data);
    if (omissionReason) return `[Left out: ${data.length} bytes of ${claimedType}, since ${omissionReason}]`;
    this.files.push({ name, data });
    this.bytes += data.length;
    return `[Attached: ${name}]`;
  }

  private getOmissionReason(data: Buffer): string | undefined {
    if (!this.acceptsFiles) return 'an error carries no files';
    if (!detectMediaType(data)) return 'only PNG, JPEG, GIF, WebP and PDF can be shown';
    const fits = this.files.length < LIMITS.files && this.bytes + data.length <= LIMITS.fileBytes;
    return fits ? undefined : `a result takes ${LIMITS.files} files of ${LIMITS.fileBytes} bytes in all`;
  }
}
