/** Fields that hold an application's or a vendor's JSON, whose keys are not part of Perdure's format. */
const OPAQUE_FIELDS = new Set(['context', 'data', 'inputSchema', 'native', 'output', 'planned']);

/** The path of every key in a JSON value, such as `.turn.calls[].plan.key`. */
function listKeyPaths(value, prefix) {
  if (Array.isArray(value)) return value.flatMap((item) => listKeyPaths(item, `${prefix}[]`));
  if (value === null || typeof value !== 'object') return [];
  return Object.entries(value).flatMap(([key, child]) => [
    `${prefix}.${key}`,
    ...(OPAQUE_FIELDS.has(key) ? [] : listKeyPaths(child, `${prefix}.${key}`)),
  ]);
}

/** Every JSON payload in a Temporal command or event, with the path of the protobuf field that holds it. */
export function findPayloads(message, field = '') {
  if (message === null || typeof message !== 'object' || ArrayBuffer.isView(message)) return [];
  if (message.metadata?.encoding) {
    const isJson = Buffer.from(message.metadata.encoding).toString() === 'json/plain';
    return isJson ? [{ field, value: JSON.parse(Buffer.from(message.data).toString()) }] : [];
  }
  return Object.entries(message).flatMap(([key, child]) =>
    findPayloads(child, field ? `${field}.${key}` : key),
  );
}

/** The sorted key paths of the payloads, one for each line, grouped under their `field`. */
export function formatPayloadKeys(payloads) {
  return [...Map.groupBy(payloads, ({ field }) => field)]
    .map(([field, group]) => {
      const keyPaths = new Set(group.flatMap(({ value }) => listKeyPaths(value, '')));
      return [field, ...[...keyPaths].sort().map((keyPath) => `  ${keyPath}`)].join('\n');
    })
    .sort()
    .join('\n');
}
