// Recovers what the SDKs discard from a response body: the `[DONE]` line, a body that is JSON and not an
// event stream, and the digits of large numbers in tool arguments that a server sends as an object.
import { StringDecoder } from 'node:string_decoder';
import { isObject } from '../../core/json';
import { isTooDeep } from '../../core/size';
import { tryParseJson } from './parse-json';

const DONE_LINE = /^data: ?\[DONE\]/;
const ARGUMENT_KEYS = ['arguments', 'input'];
const OBJECT_ARGUMENTS = /"(arguments|input)"\s*:\s*\{/;
const LONG_NUMBER = /[\d.]{16}/;
const MAX_JSON_BODY_CHARS = 16 * 2 ** 20;

export class BodyObserver {
  hasDoneLine = false;
  private format: 'json' | 'events' | undefined;
  /** The incomplete last line of an event stream, or the whole of a JSON body. */
  private pendingText = '';
  private readonly decoder = new StringDecoder();
  /** By the JSON of their rounded form, in order of arrival. */
  private readonly exactArguments = new Map<string, unknown[]>();

  addChunk(chunk: Uint8Array): void {
    const text = this.decoder.write(chunk);
    const firstCharacter = this.format ? undefined : text.trimStart()[0];
    if (firstCharacter) this.format = '{['.includes(firstCharacter) ? 'json' : 'events';
    if (this.format === 'json') {
      if (this.pendingText.length < MAX_JSON_BODY_CHARS) this.pendingText += text;
      return;
    }
    const lines = text.split(/[\r\n]/);
    lines[0] = this.pendingText + lines[0];
    this.pendingText = lines.pop()!;
    for (const line of lines) this.addLine(line);
  }

  /** Call at the end of the body. Returns the parsed body if it is JSON. */
  finishBody(): unknown {
    if (this.format === 'json') return tryParseJson(this.pendingText.trim());
    this.addLine(this.pendingText);
    return undefined;
  }

  /** Restores in `event` the digits that the SDK's parser rounded. Call for each event, in order. */
  restoreDigits(event: unknown): void {
    if (this.exactArguments.size === 0 || isTooDeep(event)) return;
    mapArguments(event, (rounded) => {
      const key = JSON.stringify(rounded);
      const queue = this.exactArguments.get(key);
      if (queue?.length === 1) this.exactArguments.delete(key);
      return queue?.shift() ?? rounded;
    });
  }

  private addLine(line: string): void {
    if (DONE_LINE.test(line)) this.hasDoneLine = true;
    if (!line.startsWith('data:') || !OBJECT_ARGUMENTS.test(line) || !LONG_NUMBER.test(line)) return;
    mapArguments(tryParseJson(line.slice('data:'.length)), (exact) => {
      const key = JSON.stringify(JSON.parse(JSON.stringify(exact)));
      this.exactArguments.getOrInsert(key, []).push(exact);
      return exact;
    });
  }
}

/** Replaces each arguments object in `event` with the result of `map`. */
function mapArguments(event: unknown, map: (value: object) => unknown): void {
  if (typeof event !== 'object' || event === null) return;
  for (const [key, value] of Object.entries(event)) {
    if (ARGUMENT_KEYS.includes(key) && isObject(value)) Reflect.set(event, key, map(value));
    else mapArguments(value, map);
  }
}
