import type { JsonObject } from '../../core/json';
import type { Usage } from '../../core/usage';
import type { Billing, ModelReply, ReplyPart } from '../contract';
import { dropAddedNulls } from '../schema/added-nulls';
import { tryParseArguments } from './content';
import { tryParseJson } from './parse-json';
import { toTokenCount } from './malformed';

export function createRefusalContent(explanation: string | null | undefined): ReplyPart[] {
  return explanation ? [{ type: 'text', text: explanation }] : [];
}

/** The usage of the Responses API, with the cost fields of OpenRouter, Perplexity and xAI. */
interface VendorUsage {
  input_tokens?: number;
  input_tokens_details?: { cached_tokens?: number; cache_write_tokens?: number };
  output_tokens?: number;
  total_tokens?: number;
  cost?: number | { total_cost?: number } | null;
  /** If true, `cost` is only the router's fee. */
  is_byok?: boolean;
  cost_details?: { upstream_inference_cost?: number | null };
  cost_in_usd_ticks?: number;
}

const TICKS_PER_DOLLAR = 1e10;

/** OpenAI includes cached tokens in its input total, whereas `Usage` counts them separately. */
export function computeUsage(counts: VendorUsage): Usage {
  const input = toTokenCount(counts.input_tokens);
  const cacheReadTokens = toTokenCount(counts.input_tokens_details?.cached_tokens);
  const uncachedTokens = Math.max(0, input - cacheReadTokens);
  const written = toTokenCount(counts.input_tokens_details?.cache_write_tokens);
  // Some servers report the same tokens as both read and written.
  const cacheWriteTokens =
    written > uncachedTokens ? Math.min(uncachedTokens, Math.max(0, written - cacheReadTokens)) : written;
  // Some servers count reasoning only in the total.
  const outputInTotal = input > 0 ? toTokenCount(counts.total_tokens) - Math.max(input, cacheReadTokens) : 0;
  return {
    inputTokens: uncachedTokens - cacheWriteTokens,
    cacheReadTokens,
    cacheWriteTokens,
    outputTokens: Math.max(toTokenCount(counts.output_tokens), outputInTotal),
    cost: readCost(counts),
  };
}

function readCost({
  cost,
  is_byok,
  cost_details,
  cost_in_usd_ticks: ticks,
}: VendorUsage): number | undefined {
  if (typeof ticks === 'number') return ticks / TICKS_PER_DOLLAR;
  if (typeof cost !== 'number') return cost?.total_cost;
  return cost + (is_byok ? (cost_details?.upstream_inference_cost ?? 0) : 0);
}

/** Reads the fields that select a rate, which have the same names in requests and responses. */
export function readBilling({ speed, service_tier }: { speed?: unknown; service_tier?: unknown }): Billing {
  return {
    ...(typeof speed === 'string' && { speed }),
    ...(typeof service_tier === 'string' && { serviceTier: service_tier }),
  };
}

/** Some servers open a call with `{}`, and send its real arguments afterwards. */
export function isEmptyArguments(text: string): boolean {
  return /^\s*(\{\s*\}\s*)?$/.test(text);
}

/** Appends `delta` to the arguments streamed so far, or replaces them if they are a placeholder. */
export function appendArguments(text: string, delta: string): string {
  return delta.trimStart().startsWith('{') && isEmptyArguments(text) ? delta : text + delta;
}

function getCallKey({ name, native }: Extract<ReplyPart, { type: 'tool-call' }>): string | undefined {
  return native?.id ? JSON.stringify([native.id, name]) : undefined;
}

/**
 * Replaces lone surrogates, drops placeholder calls and the calls of a truncated reply, and removes nulls
 * added by strict mode.
 */
export function sanitizeReply(
  reply: ModelReply,
  withAddedNulls: ReadonlyMap<string, JsonObject>,
): ModelReply {
  const keysWithArguments = new Set(
    reply.content
      .map((part) => part.type === 'tool-call' && !isEmptyArguments(part.arguments) && getCallKey(part))
      .filter(Boolean),
  );
  const content = reply.content.flatMap((part): ReplyPart[] => {
    if (part.type === 'reasoning') return [part];
    if (part.type === 'text') return [{ ...part, text: part.text.toWellFormed() }];
    // A call truncated before its first argument would look like a call without arguments.
    if (reply.stop === 'length') return [];
    if (isEmptyArguments(part.arguments) && keysWithArguments.has(getCallKey(part))) return [];
    const text = removeAddedNulls(part.arguments, withAddedNulls.get(part.name));
    return [{ ...part, name: part.name.toWellFormed(), arguments: text.toWellFormed() }];
  });
  return { ...reply, content };
}

function removeAddedNulls(text: string, schema: JsonObject | undefined): string {
  if (!schema || !text.includes('null')) return text;
  const value = tryParseArguments(text) && (tryParseJson(text) as JsonObject | undefined);
  return value ? JSON.stringify(dropAddedNulls(value, schema)) : text;
}
