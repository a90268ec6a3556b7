import { isUtf8 } from 'node:buffer';

/** Decodes `bytes` as UTF-8 and removes a byte order mark, or throws an error that names `subject`. */
export function decodeUtf8(bytes: Uint8Array, subject: string): string {
  // ASCII text in UTF-16 is valid UTF-8 too, with a NUL in every character.
  if (isUtf8(bytes) && !bytes.includes(0)) return new TextDecoder().decode(bytes);
  throw new Error(
    `${subject} is not valid UTF-8, or has NUL bytes. It may be Windows-1252, or UTF-16, which ">" writes in Windows PowerShell. Save it as UTF-8.`,
  );
}
