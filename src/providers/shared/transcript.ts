import { hash } from 'node:crypto';
import {
  type AssistantMessage,
  getToolCalls,
  type Message,
  type ToolCallPart,
  type ToolMessage,
  type UserMessage,
} from '../../core/messages';
import type { ModelRequest } from '../contract';
import { encodeItems } from './encode';
import { isInlineReasoning } from './inline-reasoning';

export type ReadFile = ModelRequest['readFile'];

/** One reply and the results of its calls. */
export interface Step {
  reply: AssistantMessage;
  results: ToolMessage[];
  /** Maps a Perdure call id to the id that is sent for the call and its result. */
  getWireId: (callId: string) => string;
}

/** Pure conversions to one API's messages or items. */
export interface TranscriptFormat {
  validCallId: RegExp;
  /** Whether a call without a valid vendor id gets 9 hexadecimal digits, instead of its Perdure id. */
  usesShortCallIds?: true;
  /** Returns the encoded message to insert between two adjacent roles, if the API rejects that sequence. */
  getSeparator?(previousRole: Message['role'], nextRole: Message['role']): Buffer | undefined;
  convertUserMessage(message: UserMessage, readFile: ReadFile): unknown[];
  convertStep(step: Step, readFile: ReadFile): unknown[];
}

interface EncodedStep {
  results: ToolMessage[];
  ids: string[];
  bytes: Buffer;
}

/**
 * Caches the encoding of each message object. Messages with files are re-encoded for each request,
 * so that their bytes are not kept outside the runtime's bounded cache.
 */
export class TranscriptEncoder {
  private readonly users = new WeakMap<UserMessage, Buffer>();
  private readonly steps = new WeakMap<AssistantMessage, EncodedStep>();

  constructor(private readonly format: TranscriptFormat) {}

  encode(request: Pick<ModelRequest, 'messages' | 'readFile'>): Buffer[] {
    const readFile: ReadFile = (file) => request.readFile(file);
    const wireIds = new WireIdAllocator(this.format);
    const encoded: Buffer[] = [];
    let previousRole: Message['role'] | undefined;
    const append = (bytes: Buffer, firstRole: Message['role'], lastRole = firstRole): void => {
      if (bytes.length === 0) return;
      const separator = previousRole && this.format.getSeparator?.(previousRole, firstRole);
      if (separator) encoded.push(separator);
      encoded.push(bytes);
      previousRole = lastRole;
    };
    request.messages.forEach((message, index) => {
      if (message.role === 'user') append(this.encodeUser(message, readFile), 'user');
      if (message.role === 'assistant') {
        const ids = getToolCalls(message).map((call) => wireIds.assignId(call));
        const results = getResultsAfter(request.messages, index);
        append(this.encodeStep(message, results, ids, readFile), 'assistant', results.at(-1)?.role);
      }
    });
    return encoded;
  }

  private encodeUser(message: UserMessage, readFile: ReadFile): Buffer {
    let bytes = this.users.get(message);
    if (!bytes) {
      bytes = encodeItems(this.format.convertUserMessage(message, readFile));
      if (!message.files?.length) this.users.set(message, bytes);
    }
    return bytes;
  }

  private encodeStep(
    reply: AssistantMessage,
    results: ToolMessage[],
    ids: string[],
    readFile: ReadFile,
  ): Buffer {
    const cached = this.steps.get(reply);
    // The ids of an unchanged reply can change when summarisation removes earlier calls.
    if (cached && hasSameItems(cached.results, results) && hasSameItems(cached.ids, ids)) return cached.bytes;

    const wireIdsByCallId = new Map(getToolCalls(reply).map((call, index) => [call.id, ids[index]]));
    const getWireId = (callId: string): string => wireIdsByCallId.get(callId) ?? callId;
    const content = reply.content.filter((part) => !isInlineReasoning(part));
    const step = { reply: { ...reply, content }, results, getWireId };
    const bytes = encodeItems(this.format.convertStep(step, readFile));
    if (!results.some((result) => result.files?.length)) this.steps.set(reply, { results, ids, bytes });
    return bytes;
  }
}

/** Every request needs the ids of all earlier calls. */
const shortCallIds = new WeakMap<ToolCallPart, string>();

/**
 * Assigns the id under which each call is sent to the vendor. Call `assignId` in transcript order: an id
 * depends only on earlier calls, so it is the same in every request.
 */
class WireIdAllocator {
  private readonly usedIds = new Set<string>();

  constructor(private readonly format: TranscriptFormat) {}

  assignId(call: ToolCallPart): string {
    const vendorId = call.native?.id;
    let id = this.isAvailable(vendorId) ? vendorId : this.getDefaultId(call);
    // An earlier vendor id can collide with a Perdure id.
    for (let suffix = 2; this.usedIds.has(id); suffix++)
      id = this.deriveId(`${call.id.slice(0, 32)}_${suffix}`);
    this.usedIds.add(id);
    return id;
  }

  private getDefaultId(call: ToolCallPart): string {
    return this.format.usesShortCallIds
      ? shortCallIds.getOrInsertComputed(call, ({ id }) => this.deriveId(id))
      : call.id;
  }

  private deriveId(callId: string): string {
    return this.format.usesShortCallIds ? hash('sha256', callId).slice(0, 9) : callId;
  }

  private isAvailable(id: unknown): id is string {
    return typeof id === 'string' && this.format.validCallId.test(id) && !this.usedIds.has(id);
  }
}

function getResultsAfter(messages: readonly Message[], index: number): ToolMessage[] {
  const results: ToolMessage[] = [];
  for (let next = messages[++index]; next?.role === 'tool'; next = messages[++index]) results.push(next);
  return results;
}

function hasSameItems<Item>(first: readonly Item[], second: readonly Item[]): boolean {
  return first.length === second.length && first.every((item, index) => item === second[index]);
}
