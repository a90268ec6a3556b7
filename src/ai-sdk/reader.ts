import type { JsonObject } from '../core/json';
import { isTooDeep } from '../core/size';
import type { Usage } from '../core/usage';
import { ModelError, type ModelReply, type ReplyPart, type StopReason } from '../providers/contract';
import { createUnexpectedStopError } from '../providers/shared/errors';
import { asText } from '../providers/shared/malformed';
import type { ReplyReader } from '../providers/shared/read-stream';
import { collectUnsafeIntegers, rejectRoundedNumbers } from './rounded-numbers';
import type { StreamPart } from './sdk';

type Finish = Extract<StreamPart, { type: 'finish' }>;
type ProviderMetadata = NonNullable<Finish['providerMetadata']>;

/** A text or reasoning block, in the form of the prompt part that sends it back. */
interface Block {
  type: 'text' | 'reasoning';
  text: string;
  providerOptions?: ProviderMetadata;
}

const STOP_REASONS: Partial<Record<Finish['finishReason']['unified'], StopReason>> = {
  stop: 'complete',
  'tool-calls': 'complete',
  length: 'length',
  'content-filter': 'refusal',
};

/** The vendors' own stop reasons that the unified one misrepresents. */
const VENDOR_STOP_REASONS = new Map<string | undefined, StopReason>([
  ['pause_turn', 'pause'],
  ['model_context_window_exceeded', 'length'],
]);

const OUTPUT_PART_TYPE = /^(text|reasoning|tool-input)-delta$|^tool-(call|input-start)$/;

export class AiSdkReader implements ReplyReader<StreamPart> {
  /** Each function returns its part once the stream has ended. */
  private readonly partBuilders: (() => ReplyPart[])[] = [];
  private readonly openBlocks = new Map<string, Block>();
  /** The unsafe integers in the vendor's parsed events, whose original digits are lost. */
  private readonly roundedNumbers = new Set<string>();
  private finish: Finish | undefined;

  constructor(private readonly onText: (delta: string) => void) {}

  /** A provider emits `finish` for a truncated stream too, but without a stop reason from the vendor. */
  get ended(): boolean {
    if (!this.finish) return false;
    const { unified, raw } = this.finish.finishReason;
    return unified !== 'interrupted' && (unified !== 'other' || Boolean(raw));
  }

  getContent(part: StreamPart): unknown {
    if (part.type === 'raw' || part.type === 'error') return '';
    // Providers repeat a block's metadata on each delta.
    return 'delta' in part ? part.delta : part;
  }

  isOutput(part: StreamPart): boolean {
    return OUTPUT_PART_TYPE.test(part.type);
  }

  addEvent(part: StreamPart): void {
    switch (part.type) {
      case 'text-start':
      case 'text-delta':
      case 'text-end':
        return this.updateBlock('text', part);
      case 'reasoning-start':
      case 'reasoning-delta':
      case 'reasoning-end':
        return this.updateBlock('reasoning', part);
      case 'tool-call': {
        // The vendor has run such a call already.
        if (part.providerExecuted) return;
        const native = toJsonObject({ id: part.toolCallId, providerOptions: part.providerMetadata });
        this.partBuilders.push(() => [
          { type: 'tool-call', name: part.toolName, arguments: part.input, native },
        ]);
        return;
      }
      case 'custom': {
        const native = toJsonObject({
          type: 'custom',
          kind: part.kind,
          providerOptions: part.providerMetadata,
        });
        this.partBuilders.push(() => [{ type: 'reasoning', native }]);
        return;
      }
      case 'raw':
        if (!isTooDeep(part.rawValue)) collectUnsafeIntegers(part.rawValue, this.roundedNumbers);
        return;
      case 'finish':
        this.finish = part;
        return;
      case 'error':
        throw part.error;
    }
  }

  getReply(): ModelReply {
    const { finishReason, usage } = this.finish as Finish;
    const vendorStop = finishReason.raw ?? finishReason.unified;
    const stop = VENDOR_STOP_REASONS.get(finishReason.raw) ?? STOP_REASONS[finishReason.unified];
    if (finishReason.unified === 'error')
      throw new ModelError('invalid_reply', `the reply ended as "${vendorStop}", so it was not used`);
    if (!stop) throw createUnexpectedStopError(vendorStop);
    // The output before a refusal is incomplete, and is not the vendor's explanation.
    const content = stop === 'refusal' ? [] : this.partBuilders.flatMap((buildPart) => buildPart());
    for (const part of content)
      if (part.type === 'tool-call')
        rejectRoundedNumbers(part.name, asText(part.arguments), this.roundedNumbers);
    return { content, stop, vendorStop, usage: convertUsage(usage) };
  }

  private updateBlock(
    type: Block['type'],
    part: { type: string; id: string; delta?: string; providerMetadata?: ProviderMetadata },
  ): void {
    const key = `${type}:${part.id}`;
    const block = this.openBlocks.get(key) ?? this.openBlock(key, type);
    const delta = asText(part.delta);
    block.text += delta;
    block.providerOptions = part.providerMetadata ?? block.providerOptions;
    if (type === 'text' && delta) this.onText(delta);
    // A later block can reuse the id.
    if (part.type.endsWith('-end')) this.openBlocks.delete(key);
  }

  private openBlock(key: string, type: Block['type']): Block {
    const block: Block = { type, text: '' };
    this.openBlocks.set(key, block);
    this.partBuilders.push(() => convertBlock(block));
    return block;
  }
}

function convertBlock(block: Block): ReplyPart[] {
  const { type, text, providerOptions } = block;
  if (!text && !providerOptions) return [];
  if (type === 'reasoning') return [{ type, native: toJsonObject(block) }];
  return [{ type, text, ...(providerOptions && { native: toJsonObject({ providerOptions }) }) }];
}

/** Removes the `undefined` values that provider metadata may contain. */
function toJsonObject(value: object): JsonObject {
  return JSON.parse(JSON.stringify(value)) as JsonObject;
}

function convertUsage({ inputTokens, outputTokens }: Finish['usage']): Usage {
  const cacheReadTokens = inputTokens.cacheRead ?? 0;
  const cacheWriteTokens = inputTokens.cacheWrite ?? 0;
  return {
    inputTokens: inputTokens.noCache ?? (inputTokens.total ?? 0) - cacheReadTokens - cacheWriteTokens,
    cacheReadTokens,
    cacheWriteTokens,
    outputTokens: outputTokens.total ?? (outputTokens.text ?? 0) + (outputTokens.reasoning ?? 0),
  };
}
