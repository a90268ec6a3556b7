import { z } from 'zod';
import { computeDigest } from '../agents/digest';
import { LIMITS } from '../core/limits';
import type { FileInput, FileReference } from '../core/messages';
import { Problem } from './problem';

/** `Buffer.from` silently skips these characters, which would corrupt the file. Whitespace is allowed. */
const NOT_BASE64 = /[^\w+/=\s-]/;

export const filesField = z
  .array(
    z.strictObject({
      name: z.string().min(1).max(256).optional(),
      data: z.string().describe('A PNG, JPEG, GIF, WebP or PDF, as base64'),
    }),
  )
  .optional()
  .describe(`At most ${LIMITS.files}`);

export function decodeFiles(files: z.infer<typeof filesField> = [], maxBytes: number): FileInput[] {
  const decoded = files.map(({ name, data }, index) => {
    if (NOT_BASE64.test(data))
      throw new Problem(
        'invalid_input',
        `Invalid "data" in file ${index + 1}: expected only base64 characters.`,
      );
    return { name, data: Buffer.from(data, 'base64') };
  });
  checkFileBytes(
    decoded.reduce((sum, { data }) => sum + data.length, 0),
    maxBytes,
  );
  return decoded;
}

export function checkFileBytes(totalBytes: number, maxBytes: number): void {
  if (totalBytes > maxBytes)
    throw new Problem(
      'too_large',
      `The files of the message exceed the limit of ${maxBytes} bytes in total.`,
    );
}

/** Accepts only data URLs: fetching a caller-supplied URL would allow server-side request forgery. */
export function extractBase64(url = ''): string {
  const header = /^data:[^,]{0,256};base64,/i.exec(url)?.[0];
  if (!header)
    throw new Problem('invalid_input', 'Send a file as a base64 data URL. The gateway fetches no URL.');
  return url.slice(header.length);
}

/** A digest hides the segments' workflow ids, which contain the tenant. */
export function computeFileId({ name, parts }: FileReference): string {
  return computeDigest(name, parts);
}

export function getFilePath(conversationId: string, file: FileReference): string {
  return `/v1/conversations/${conversationId}/files/${computeFileId(file)}`;
}
