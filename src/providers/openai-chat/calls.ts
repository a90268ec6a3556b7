import type { Json } from '../../core/json';
import type { ReplyPart } from '../contract';
import { tryParseArguments } from '../shared/content';
import { appendArguments, isEmptyArguments } from '../shared/reply';

/** Looser than OpenAI's type: compatible servers omit, blank or repeat ids and indexes. */
export interface CallDelta {
  index?: number;
  id?: string | null;
  function?: { name?: string | null; arguments?: Json };
  /** Gemini's thought signature. */
  extra_content?: Json;
}

interface OpenCall {
  index: number | undefined;
  id: string;
  name: string;
  arguments: string;
  /** The last delta, if it restates the arguments from their start. */
  snapshot?: string;
  firstDelta: string;
  extraContent?: Json;
}

/** Reassembles tool calls from streamed deltas. */
export class CallCollector {
  private readonly calls: OpenCall[] = [];

  addDelta(delta: CallDelta): void {
    const rawArguments = delta.function?.arguments ?? '';
    const argumentsDelta = typeof rawArguments === 'string' ? rawArguments : JSON.stringify(rawArguments);
    const isBlankDelta = !delta.id && !delta.function?.name && !argumentsDelta && !delta.extra_content;
    if (isBlankDelta) return;
    let call = this.calls.findLast((open) =>
      typeof delta.index === 'number' ? open.index === delta.index : !delta.id || open.id === delta.id,
    );
    if (!call || startsNewCall(call, delta, argumentsDelta)) {
      call = { index: delta.index, id: '', name: '', arguments: '', firstDelta: '' };
      this.calls.push(call);
    }
    call.id ||= delta.id ?? '';
    call.name ||= delta.function?.name ?? '';
    if (argumentsDelta) addArguments(call, argumentsDelta);
    call.extraContent ??= delta.extra_content;
  }

  getParts(): ReplyPart[] {
    return this.calls.map(({ id, name, arguments: text, snapshot, extraContent }) => ({
      type: 'tool-call',
      name,
      arguments: snapshot && !tryParseArguments(text) && tryParseArguments(snapshot) ? snapshot : text,
      native: { id, ...(extraContent ? { extra_content: extraContent } : {}) },
    }));
  }
}

/** Besides increments, servers send a placeholder `{}` before or after the arguments, or restate them whole. */
function addArguments(call: OpenCall, delta: string): void {
  if (delta.trim() === '{}' && tryParseArguments(call.arguments)) return;
  if (isEmptyArguments(call.arguments)) call.firstDelta = delta;
  call.snapshot = restatesArguments(call.firstDelta, delta) ? delta : undefined;
  call.arguments =
    call.snapshot && tryParseArguments(call.arguments) ? delta : appendArguments(call.arguments, delta);
}

/** Whether `delta` starts with `text`, or is the object `text` with more properties. */
function restatesArguments(text: string, delta: string): boolean {
  return delta.startsWith(text) || delta.startsWith(text.replace(/\}$/, ','));
}

/** Some servers give every call the same index, and others repeat the name in every delta of one call. */
function startsNewCall(call: OpenCall, delta: CallDelta, argumentsDelta: string): boolean {
  const name = delta.function?.name;
  if (!name || !call.name) return false;
  if (name !== call.name || (delta.id && call.id && delta.id !== call.id)) return true;
  if (!argumentsDelta.trimStart().startsWith('{') || !tryParseArguments(call.arguments)) return false;
  if (isEmptyArguments(call.arguments)) return false;
  const isRestated = isEmptyArguments(argumentsDelta) || restatesArguments(call.arguments, argumentsDelta);
  return !(delta.id && isRestated);
}
