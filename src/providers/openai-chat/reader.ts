import { isObject, type Json, type JsonObject } from '../../core/json';
import { ModelError, type ModelReply, type ReplyPart, type StopReason } from '../contract';
import { tryParseArguments } from '../shared/content';
import { createUnexpectedStopError, createVendorError } from '../shared/errors';
import { createInlineReasoning } from '../shared/inline-reasoning';
import { asText, createMalformedEventError } from '../shared/malformed';
import type { ReplyReader } from '../shared/read-stream';
import { createRefusalContent, readBilling } from '../shared/reply';
import { CallCollector, type CallDelta } from './calls';
import { type ChatUsage, readChatUsage } from './usage';

export interface ChatChunk {
  choices?: { delta?: Delta; finish_reason?: string | null; error?: Json; usage?: ChatUsage }[] | null;
  usage?: ChatUsage | null;
  x_groq?: { usage?: ChatUsage };
  service_tier?: string | null;
}

type Content = string | null | undefined | ContentPart | Content[];

interface ContentPart {
  type?: string;
  text?: string;
  thinking?: Content;
  summary?: Content;
  refusal?: string;
}

interface Delta {
  content?: Content;
  reasoning_details?: JsonObject[] | null;
  refusal?: string | null;
  reasoning?: string | null;
  reasoning_content?: string | null;
  extra_content?: Json;
  tool_calls?: CallDelta[] | null;
  function_call?: CallDelta['function'];
}

const REASONING_FIELDS = ['reasoning', 'reasoning_content'] as const;
/** The fields of a reasoning detail that arrive in increments. */
const DETAIL_TEXT_FIELDS = ['text', 'summary'];
const REASONING_PART_TYPE = /^(thinking|reasoning)/;

export class ChatReader implements ReplyReader<ChatChunk> {
  ended = false;
  private text = '';
  private refusal = '';
  private vendorStop = '';
  private counts: ChatChunk['usage'];
  /** Whether the server sent usage for the whole reply, as opposed to a running count. */
  private hasFinalUsage = false;
  private serviceTier: ChatChunk['service_tier'];
  private contentReasoning = '';
  private readonly reasoningDetails: JsonObject[] = [];
  private readonly reasoning: JsonObject = {};
  private readonly calls = new CallCollector();

  constructor(private readonly onText: (delta: string) => void) {}

  getContent(chunk: ChatChunk): unknown {
    return chunk.choices?.[0]?.delta;
  }

  isOutput(chunk: ChatChunk): boolean {
    return Object.entries(chunk.choices?.[0]?.delta ?? {}).some(
      ([key, value]) => key !== 'role' && Boolean(value),
    );
  }

  addEvent(chunk: ChatChunk): void {
    const choice = chunk.choices?.[0];
    if (choice?.error) throw createVendorError(choice.error);
    const counts = chunk.usage ?? choice?.usage ?? chunk.x_groq?.usage;
    if (this.isOutput(chunk)) this.hasFinalUsage = Boolean(counts) && !this.counts;
    else if (counts) this.hasFinalUsage = true;
    this.counts = counts ?? this.counts;
    this.serviceTier = chunk.service_tier || this.serviceTier;
    if (choice?.delta) this.applyDelta(choice.delta);
    if (choice?.finish_reason) {
      this.vendorStop = choice.finish_reason;
      this.ended = true;
    }
  }

  /** Some servers send no `finish_reason`. A proxy can add `[DONE]` to a truncated stream, but not its usage. */
  addDoneLine(): void {
    if (this.ended || !this.hasFinalUsage) return;
    const calls = this.calls.getParts();
    this.ended =
      (this.text !== '' || calls.length > 0) &&
      calls.every(
        (part) => part.type !== 'tool-call' || !part.arguments || tryParseArguments(part.arguments),
      );
  }

  convertBody(body: Record<string, unknown>): ChatChunk[] | undefined {
    const [choice] = Array.isArray(body.choices) ? (body.choices as unknown[]) : [];
    if (!isObject(choice) || !isObject(choice.message)) return undefined;
    const message = choice.message as Delta;
    const delta = { ...message, tool_calls: message.tool_calls?.map((call, index) => ({ ...call, index })) };
    return [
      { ...body, choices: [{ ...choice, delta, finish_reason: asText(choice.finish_reason) || 'stop' }] },
    ];
  }

  getReply(): ModelReply {
    const vendorStop = this.vendorStop || 'stop';
    const stop = this.refusal ? 'refusal' : toStopReason(vendorStop);
    const billing = readBilling({ service_tier: this.serviceTier });
    const metadata = { stop, vendorStop, usage: readChatUsage(this.counts), billing };
    if (stop === 'refusal') return { content: createRefusalContent(this.refusal), ...metadata };

    const content: ReplyPart[] = [];
    if (this.reasoningDetails.length > 0) this.reasoning.reasoning_details = this.reasoningDetails;
    if (Object.keys(this.reasoning).length > 0) content.push({ type: 'reasoning', native: this.reasoning });
    if (this.contentReasoning) content.push(createInlineReasoning(this.contentReasoning));
    if (this.text) content.push({ type: 'text', text: this.text });
    return { content: [...content, ...this.calls.getParts()], ...metadata };
  }

  private addContent(content: Content, isReasoning: boolean): void {
    if (!content) return;
    if (Array.isArray(content)) {
      for (const part of content) this.addContent(part, isReasoning);
    } else if (typeof content === 'object') {
      this.refusal += asText(content.refusal);
      const isReasoningPart = REASONING_PART_TYPE.test(content.type ?? '');
      this.addContent(content.thinking ?? content.summary ?? content.text, isReasoning || isReasoningPart);
    } else if (typeof content !== 'string') {
      throw createMalformedEventError();
    } else if (isReasoning) {
      this.contentReasoning += content;
    } else {
      this.text += content;
      this.onText(content);
    }
  }

  /** Merges the increments of one detail, since its signature covers the whole text. */
  private addReasoningDetail(detail: JsonObject): void {
    const last = this.reasoningDetails.at(-1);
    const isIncrement =
      last &&
      last.type === detail.type &&
      last.index === detail.index &&
      !detail.data &&
      !(last.id && detail.id && last.id !== detail.id) &&
      !(last.signature && detail.text);
    if (!isIncrement) return void this.reasoningDetails.push({ ...detail });
    for (const [field, value] of Object.entries(detail)) {
      if (DETAIL_TEXT_FIELDS.includes(field)) last[field] = asText(last[field]) + asText(value);
      else if (value) last[field] = value;
    }
  }

  private applyDelta(delta: Delta): void {
    this.addContent(delta.content, false);
    for (const detail of delta.reasoning_details ?? []) this.addReasoningDetail(detail);
    this.refusal += asText(delta.refusal);
    for (const field of REASONING_FIELDS) {
      if (delta[field])
        this.reasoning[field] = ((this.reasoning[field] as string | undefined) ?? '') + delta[field];
    }
    if (delta.extra_content) this.reasoning.extra_content = delta.extra_content;
    for (const call of delta.tool_calls ?? []) this.calls.addDelta(call);
    if (delta.function_call && !delta.tool_calls?.length)
      this.calls.addDelta({ function: delta.function_call });
  }
}

function toStopReason(vendorStop: string): StopReason {
  switch (vendorStop.toLowerCase()) {
    case 'stop':
    case 'tool_calls':
    case 'function_call':
    case 'tool_call':
    case 'tool_use':
    case 'end':
    case 'end_turn':
    case 'complete':
    case 'completed':
    case 'eos':
    case 'eos_token':
    case 'stop_sequence':
      return 'complete';
    case 'length':
    case 'model_length':
    case 'max_tokens':
    case 'max_output_tokens':
      return 'length';
    case 'content_filter':
    case 'content_filtered':
    case 'guardrail_intervened':
    case 'prohibited_content':
    case 'recitation':
    case 'refusal':
    case 'safety':
    case 'sensitive':
      return 'refusal';
    case 'model_context_window_exceeded':
      throw new ModelError('context_overflow', 'the reply exceeded the context window');
    case 'malformed_function_call':
    case 'function_call_filter: malformed_function_call':
      throw new ModelError('invalid_reply', 'the model generated a malformed tool call');
    case 'error':
    case 'abort':
    case 'network_error':
    case 'insufficient_system_resource':
      throw new ModelError('provider_unavailable', `the server aborted the reply ("${vendorStop}")`);
    default:
      throw createUnexpectedStopError(vendorStop);
  }
}
