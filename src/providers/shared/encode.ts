/** An escaped backslash, or the escape that `JSON.stringify` writes only for half a surrogate pair. */
const BACKSLASH_OR_LONE_SURROGATE = /\\(?:\\|ud[89a-f][0-9a-f]{2})/g;

const COMMA = Buffer.from(',');
const END = Buffer.from(']}');

/** Serialises `value` with lone surrogates replaced, since a vendor rejects a request that contains one. */
export function toJson(value: unknown): string {
  const json = JSON.stringify(value);
  if (!json.includes('\\ud')) return json;
  return json.replace(BACKSLASH_OR_LONE_SURROGATE, (match) => (match === '\\\\' ? match : '\ufffd'));
}

/** The items of a JSON array without its brackets, so that runs of items can be joined. */
export function encodeItems(items: readonly unknown[]): Buffer {
  return Buffer.from(toJson(items).slice(1, -1));
}

/** Joins a request from parts encoded at earlier steps, so a step's cost is little more than a copy. */
export function encodeBody(
  fields: object,
  tools: Buffer,
  transcriptField: string,
  transcript: readonly Buffer[],
): Buffer {
  const chunks: Buffer[] = [Buffer.from(toJson(fields).slice(0, -1))];
  if (tools.length > 0) chunks.push(Buffer.from(',"tools":['), tools, Buffer.from(']'));
  chunks.push(Buffer.from(`,"${transcriptField}":[`));
  const start = chunks.length;
  for (const items of transcript) {
    if (items.length === 0) continue;
    if (chunks.length > start) chunks.push(COMMA);
    chunks.push(items);
  }
  chunks.push(END);
  return Buffer.concat(chunks);
}
