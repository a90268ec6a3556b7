import type OpenAI from 'openai';
import { isObject, type JsonObject } from '../../core/json';
import type { ModelReply, ReplyPart } from '../contract';
import { createUnexpectedStopError, createVendorError } from '../shared/errors';
import { asText } from '../shared/malformed';
import type { ReplyReader } from '../shared/read-stream';
import { createRefusalContent, computeUsage, readBilling } from '../shared/reply';

type Item = OpenAI.Responses.ResponseOutputItem;
type Event = OpenAI.Responses.ResponseStreamEvent;

export class ResponsesReader implements ReplyReader<Event> {
  ended = false;
  private readonly items: Item[] = [];
  private streamedText = '';
  private response: Partial<OpenAI.Responses.Response> = {};

  constructor(private readonly onText: (delta: string) => void) {}

  getContent(event: Event): unknown {
    if (event.type === 'response.output_item.done') return event.item;
    return 'delta' in event ? event.delta : undefined;
  }

  isOutput(event: Event): boolean {
    return this.getContent(event) !== undefined;
  }

  addEvent(event: Event): void {
    switch (event.type) {
      case 'response.output_text.delta':
        this.streamedText += asText(event.delta);
        if (event.delta) this.onText(event.delta);
        return;
      // Only here is an item's encrypted reasoning final.
      case 'response.output_item.done':
        this.items.push(event.item);
        return;
      case 'response.completed':
      case 'response.incomplete':
        this.response = { status: event.type === 'response.completed' ? 'completed' : 'incomplete' };
        Object.assign(this.response, event.response);
        this.ended = true;
        return;
      case 'response.failed':
        throw createVendorError(event.response.error);
      // The SDK throws for this event only if the server also names it in an `event:` line.
      case 'error':
        throw createVendorError(event);
    }
  }

  convertBody(body: Record<string, unknown>): Event[] | undefined {
    return Array.isArray(body.output)
      ? [{ type: 'response.completed', response: body } as unknown as Event]
      : undefined;
  }

  getReply(): ModelReply {
    const { status, incomplete_details: details, output = [], usage: counts } = this.response;
    // Some servers send items only in the last event.
    const items = output.length > this.items.length ? output : this.items;
    const vendorStop = details?.reason ?? asText(status);
    const usage = computeUsage(counts ?? {});
    const billing = readBilling(this.response);

    const refusal = items
      .flatMap((item) => (item.type === 'message' ? item.content : []))
      .find((part) => part.type === 'refusal');
    if (refusal || vendorStop === 'content_filter') {
      return { content: createRefusalContent(refusal?.refusal), stop: 'refusal', vendorStop, usage, billing };
    }
    if (vendorStop !== 'completed' && vendorStop !== 'max_output_tokens')
      throw createUnexpectedStopError(vendorStop);
    const content = this.matchStreamedText(items.map(toPart));
    return { content, stop: vendorStop === 'completed' ? 'complete' : 'length', vendorStop, usage, billing };
  }

  /** The concatenated deltas must equal the reply's text, even if a message had no deltas or is incomplete. */
  private matchStreamedText(content: ReplyPart[]): ReplyPart[] {
    const text = content.map((part) => (part.type === 'text' ? part.text : '')).join('');
    if (text.length < this.streamedText.length) {
      return [...content, { type: 'text', text: this.streamedText.slice(text.length) }];
    }
    if (text.length > this.streamedText.length) this.onText(text.slice(this.streamedText.length));
    return content;
  }
}

function toPart(item: Item): ReplyPart {
  if (item.type === 'message') {
    const text = item.content.map((part) => (part.type === 'output_text' ? asText(part.text) : '')).join('');
    return { type: 'text', text, native: { itemId: item.id, ...(item.phase && { phase: item.phase }) } };
  }
  if (item.type === 'function_call') {
    const native = { id: item.call_id, itemId: item.id };
    const text = isObject(item.arguments) ? JSON.stringify(item.arguments) : (item.arguments ?? '');
    return { type: 'tool-call', name: item.name, arguments: text, native };
  }
  return { type: 'reasoning', native: item as unknown as JsonObject };
}
