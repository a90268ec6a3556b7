import type Anthropic from '@anthropic-ai/sdk';
import type { JsonObject } from '../../core/json';
import { addUsage, countTotalTokens, createEmptyUsage, type Usage } from '../../core/usage';
import { ModelError, type ModelReply, type ReplyPart, type StopReason } from '../contract';
import { tryParseArguments } from '../shared/content';
import { createUnexpectedStopError } from '../shared/errors';
import { asText, toTokenCount } from '../shared/malformed';
import type { ReplyReader } from '../shared/read-stream';
import { appendArguments, createRefusalContent, readBilling } from '../shared/reply';

type Counts = Partial<Anthropic.Usage> & { iterations?: Counts[] | null };

interface OpenBlock {
  block: Anthropic.ContentBlock | Anthropic.Beta.BetaCompactionBlock;
  json: string;
}

export class AnthropicReader implements ReplyReader<Anthropic.RawMessageStreamEvent> {
  ended = false;
  private readonly blocks = new Map<number, OpenBlock>();
  private readonly counts: Counts = {};
  private vendorStop = 'none';
  private explanation: string | null | undefined;

  constructor(private readonly onText: (delta: string) => void) {}

  getContent(event: Anthropic.RawMessageStreamEvent): unknown {
    return event.type === 'content_block_delta' ? event.delta : event;
  }

  isOutput(event: Anthropic.RawMessageStreamEvent): boolean {
    return event.type === 'content_block_delta';
  }

  addEvent(event: Anthropic.RawMessageStreamEvent): void {
    switch (event.type) {
      case 'message_start':
        return this.updateUsage(event.message.usage);
      case 'content_block_start': {
        const block = event.content_block;
        this.blocks.set(event.index, { block, json: '' });
        if (block.type === 'text' && (block.text = asText(block.text))) this.onText(block.text);
        return;
      }
      case 'content_block_delta':
        return this.applyDelta(event);
      case 'message_delta':
        this.vendorStop = event.delta.stop_reason ?? this.vendorStop;
        this.explanation = event.delta.stop_details?.explanation ?? this.explanation;
        return this.updateUsage(event.usage);
      case 'message_stop':
        this.ended = true;
    }
  }

  convertBody(body: Record<string, unknown>): Anthropic.RawMessageStreamEvent[] | undefined {
    if (!Array.isArray(body.content)) return undefined;
    return [
      ...body.content.map((block: unknown, index) => ({
        type: 'content_block_start',
        index,
        content_block: block,
      })),
      { type: 'message_delta', delta: body, usage: body.usage },
      { type: 'message_stop' },
    ] as Anthropic.RawMessageStreamEvent[];
  }

  getReply(): ModelReply {
    const stop = toStopReason(this.vendorStop);
    const content =
      stop === 'refusal'
        ? createRefusalContent(this.explanation)
        : [...this.blocks.values()].flatMap(toParts);
    return { content, stop, vendorStop: this.vendorStop, ...readUsage(this.counts) };
  }

  private applyDelta({
    index,
    delta,
  }: Anthropic.RawContentBlockDeltaEvent | Anthropic.Beta.BetaRawContentBlockDeltaEvent): void {
    const open = this.blocks.get(index);
    if (!open)
      throw new ModelError(
        'provider_unavailable',
        'the stream sent a delta for a block that was not started',
      );
    const { block } = open;
    if (delta.type === 'input_json_delta') {
      open.json = appendArguments(open.json, asText(delta.partial_json));
    } else if (delta.type === 'text_delta' && block.type === 'text') {
      block.text += asText(delta.text);
      if (delta.text) this.onText(delta.text);
    } else if (delta.type === 'thinking_delta' && block.type === 'thinking') {
      block.thinking += asText(delta.thinking);
    } else if (delta.type === 'signature_delta' && block.type === 'thinking') {
      block.signature = delta.signature;
    } else if (delta.type === 'compaction_delta' && block.type === 'compaction') {
      const { type, content, ...fields } = delta;
      Object.assign(block, fields, content && { content: asText(block.content) + asText(content) });
    }
  }

  /** Counts are cumulative, and null where an event has nothing new. */
  private updateUsage(counts: object | undefined): void {
    Object.assign(
      this.counts,
      Object.fromEntries(Object.entries(counts ?? {}).filter(([, value]) => value !== null)),
    );
  }
}

/** The top-level counts omit a compaction pass, which only `iterations` lists. */
function readUsage(counts: Counts): Pick<ModelReply, 'usage' | 'billing' | 'contextTokens'> {
  const passes = counts.iterations?.length ? counts.iterations : [counts];
  const usage = passes.map(toUsage).reduce(addUsage, createEmptyUsage());
  const sumWrites = (field: keyof Anthropic.CacheCreation): number =>
    passes.reduce((sum, pass) => sum + toTokenCount(pass.cache_creation?.[field]), 0);
  const oneHourTokens = sumWrites('ephemeral_1h_input_tokens');
  const writtenTokens = oneHourTokens + sumWrites('ephemeral_5m_input_tokens');
  return {
    usage,
    billing: {
      ...readBilling(counts),
      ...(writtenTokens > 0 && { oneHourCacheShare: oneHourTokens / writtenTokens }),
    },
    ...(passes.length > 1 && { contextTokens: countTotalTokens(toUsage(passes.at(-1)!)) }),
  };
}

function toUsage(counts: Counts): Usage {
  return {
    inputTokens: toTokenCount(counts.input_tokens),
    cacheReadTokens: toTokenCount(counts.cache_read_input_tokens),
    cacheWriteTokens: toTokenCount(counts.cache_creation_input_tokens),
    outputTokens: toTokenCount(counts.output_tokens),
  };
}

function toParts({ block, json }: OpenBlock): ReplyPart[] {
  if (block.type === 'text') return block.text ? [{ type: 'text', text: block.text }] : [];
  if (block.type === 'tool_use') {
    const text = json || JSON.stringify(block.input ?? {});
    return [{ type: 'tool-call', name: block.name, arguments: text, native: { id: block.id } }];
  }
  // The API would reject a thinking block that was truncated before its signature.
  if (block.type === 'thinking' && !block.signature) return [];
  const native = json ? { ...block, input: tryParseArguments(json) ?? {} } : block;
  return [{ type: 'reasoning', native: native as unknown as JsonObject }];
}

function toStopReason(vendorStop: string): StopReason {
  switch (vendorStop) {
    case 'end_turn':
    case 'stop_sequence':
    case 'tool_use':
      return 'complete';
    case 'max_tokens':
      return 'length';
    case 'refusal':
      return 'refusal';
    case 'pause_turn':
    case 'compaction':
      return 'pause';
    case 'model_context_window_exceeded':
      throw new ModelError('context_overflow', 'the reply exceeded the context window');
    case 'schema_enforcement_failed':
      throw new ModelError('invalid_reply', 'the provider could not enforce the schema of the reply');
    default:
      throw createUnexpectedStopError(vendorStop);
  }
}
