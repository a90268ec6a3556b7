import { types } from 'node:util';
import { isRawJson, parseExactJson } from '../core/exact-json';
import type { Json } from '../core/json';

/** A larger Map or typed array is not converted to an object, which would take time for each item. */
const MAX_COPIED_ITEMS = 100_000;
const CHUNK_CHARS = 50_000;

export interface SerializedJson {
  /** The whole JSON, or a prefix of it that is longer than `maxChars`. */
  text: string;
  /** The length of the whole JSON. If `text` is a prefix, it is extrapolated from the items in it. */
  length: number;
}

/**
 * JSON's own rules, and also: a bigint, or raw JSON that parsing would round, becomes a string of its digits, a Date has the local offset, a Set an array, a Map an object, bytes
 * base64, and half a character U+FFFD. Throws on a cycle. Reads no item once it has passed `maxChars`.
 * `mapString` is applied to every string and key.
 */
export function serializeJson(
  value: unknown,
  maxChars = Infinity,
  mapString = (text: string): string => text,
): SerializedJson {
  const writer = new JsonWriter(maxChars, mapString, applyLocalToJson);
  writer.write(applyLocalToJson('', value))?.next();
  return { text: writer.text, length: writer.length };
}

/** Like `serializeJson`, but reads `value` only as chunks are taken. Only the first `maxChars` characters are valid. */
export function* serializeJsonInChunks(
  value: unknown,
  maxChars: number,
  mapString: (text: string) => string,
): Generator<string> {
  const writer = new JsonWriter(maxChars, mapString, applyLocalToJson, CHUNK_CHARS);
  yield* writer.write(applyLocalToJson('', value)) ?? [];
  yield writer.text;
}

/** For a value that a program reads. The rules are those of `serializeJson`, but a Date stays in UTC. */
export function toJson(value: unknown): Json {
  const writer = new JsonWriter(Infinity, String, applyToJson);
  writer.write(applyToJson('', value))?.next();
  return JSON.parse(writer.text) as Json;
}

/** `JSON.stringify` cannot stop early and return what it has written. */
class JsonWriter {
  text = '';
  private omittedChars = 0;
  private readonly ancestors = new Set<object>();

  constructor(
    private readonly maxChars: number,
    private readonly mapString: (text: string) => string,
    private readonly convertValue: typeof applyToJson,
    private readonly chunkChars = Infinity,
  ) {}

  get length(): number {
    return this.text.length + this.omittedChars;
  }

  /** A container is written as the returned generator runs. It yields and clears `text` past `chunkChars`. */
  write(value: unknown): Generator<string> | undefined {
    if (typeof value === 'string') this.writeString(this.mapString(value).toWellFormed());
    else if (typeof value === 'bigint') this.text += `"${value}"`;
    else if (isOmitted(value)) this.text += 'null';
    else if (typeof value !== 'object' || value === null) this.text += JSON.stringify(value);
    else if (Array.isArray(value)) return this.writeItems('[]', value, value.entries(), value.length);
    else if (types.isSet(value)) {
      const items = value.values().map((item, index): [number, unknown] => [index, item]);
      return this.writeItems('[]', value, items, value.size);
    } else if (types.isUint8Array(value)) {
      this.writeString(Buffer.from(value.buffer, value.byteOffset, value.length).toString('base64'));
    } else if (isRawJson(value)) return this.write(parseExactJson(value.rawJSON, String));
    else if (types.isBoxedPrimitive(value)) this.text += JSON.stringify(value);
    else return this.writeItems('{}', value, ...getProperties(value));
    return undefined;
  }

  private writeString(value: string): void {
    const prefix = value.slice(0, Math.max(0, this.maxChars - this.text.length) + 1);
    this.text += JSON.stringify(prefix);
    this.omittedChars += value.length - prefix.length;
  }

  private *writeItems(
    brackets: '[]' | '{}',
    container: object,
    items: Iterable<[unknown, unknown]>,
    itemCount: number,
  ): Generator<string> {
    if (this.ancestors.has(container)) throw new TypeError('Converting circular structure to JSON');
    this.ancestors.add(container);
    this.text += brackets[0];
    const start = this.length;
    let readCount = 0;
    for (const [key, item] of items) {
      readCount++;
      const value = this.convertValue(key, item);
      if (brackets === '{}' && isOmitted(value)) continue;
      if (this.length > start) this.text += ',';
      if (brackets === '{}') this.text += `${JSON.stringify(this.mapString(String(key)))}:`;
      const chunks = this.write(value);
      if (chunks) yield* chunks;
      if (this.text.length > this.maxChars) break;
      if (this.text.length > this.chunkChars) {
        yield this.text;
        this.omittedChars += this.text.length;
        this.text = '';
      }
    }
    if (readCount < itemCount) {
      // The properties of a small object differ too much in size for one to predict the others.
      const isUniform = brackets === '[]' || readCount > 100;
      const itemChars = isUniform ? (this.length - start + 1) / readCount : 1;
      this.omittedChars += Math.round(itemChars * (itemCount - readCount));
    }
    this.text += brackets[1];
    this.ancestors.delete(container);
  }
}

function getProperties(value: object): [entries: Iterable<[unknown, unknown]>, count: number] {
  if (types.isMap(value) && value.size > MAX_COPIED_ITEMS) return [value.entries(), value.size];
  if (types.isTypedArray(value) && value.length > MAX_COPIED_ITEMS) return [value.entries(), value.length];
  const object = (types.isMap(value) ? Object.fromEntries(value as Map<string, unknown>) : value) as Record<
    string,
    unknown
  >;
  const keys = Object.keys(object);
  return [keys.values().map((key) => [key, object[key]]), keys.length];
}

function applyToJson(key: unknown, value: unknown): unknown {
  if (typeof value === 'string') return value;
  const { toJSON } = (value ?? {}) as { toJSON?: unknown };
  return typeof toJSON === 'function' && !types.isUint8Array(value) ? toJSON.call(value, String(key)) : value;
}

/** In UTC, a Date at local midnight would show the model another calendar day. */
function applyLocalToJson(key: unknown, value: unknown): unknown {
  const json = applyToJson(key, value);
  if (json === value || typeof json !== 'string' || !json.endsWith('Z') || !types.isDate(value)) return json;
  const offsetMinutes = -Math.round(value.getTimezoneOffset());
  const localTime = new Date(value.getTime() + offsetMinutes * 60_000).toJSON() as string | null;
  if (offsetMinutes === 0 || localTime === null) return json;
  const offset = new Date(Math.abs(offsetMinutes) * 60_000).toISOString().slice(11, 16);
  return `${localTime.slice(0, -1)}${offsetMinutes < 0 ? '-' : '+'}${offset}`;
}

function isOmitted(value: unknown): boolean {
  return value === undefined || typeof value === 'function' || typeof value === 'symbol';
}
