import { getContextWindow } from '../../agents/prices';
import type { Prompt } from '../../core/definition';
import type { Message } from '../../core/messages';
import type { ModelRequest } from '../../core/request/types';
import type { ModelInput } from './model-input';

/** Prose takes about 4 bytes a token, and JSON or other scripts fewer. An overestimate is the safe error. */
export const BYTES_PER_TOKEN = 3;

/** About an image or a page. The vendor's count takes over after the first reply. */
const TOKENS_PER_FILE = 2_000;

/** A smaller request fits every listed model, so it does not load the price catalogue. */
const MIN_CATALOGUE_LOOKUP_TOKENS = 3_000;

const estimates = new WeakMap<object, number>();

export function estimateTokens(part: Message | Prompt): number {
  if (!estimates.has(part)) {
    const text = JSON.stringify(part, (key, value: unknown) => (key === 'native' ? undefined : value));
    estimates.set(
      part,
      Math.ceil(Buffer.byteLength(text) / BYTES_PER_TOKEN) +
        TOKENS_PER_FILE * ('files' in part ? (part.files?.length ?? 0) : 0),
    );
  }
  return estimates.get(part) as number;
}

/** The vendor's own count up to its latest reply with valid reasoning, and an estimate of the rest. */
export function estimateRequestTokens(
  { prompt, compaction, indexedMessages }: ModelInput,
  reasoningFrom: number,
): number {
  const summaryBytes = Buffer.byteLength((compaction?.summary ?? '') + (compaction?.request ?? ''));
  let tokens = estimateTokens(prompt) + summaryBytes / BYTES_PER_TOKEN;
  let estimate = tokens;
  for (const { message, tokens: counted, index } of indexedMessages) {
    estimate += estimateTokens(message);
    // Some compatible servers report no usage, or only that of a silently shortened prompt.
    const isPlausible = counted !== undefined && index >= reasoningFrom && counted > estimate / 3;
    tokens = isPlausible ? counted : tokens + estimateTokens(message);
  }
  return Math.ceil(tokens);
}

/** An estimate from `request` alone, which a hook may have changed. */
export function estimateSentTokens({ instructions, tools, output, messages }: ModelRequest): number {
  const promptTokens = Math.ceil(
    Buffer.byteLength(JSON.stringify([instructions, tools, output])) / BYTES_PER_TOKEN,
  );
  return messages.reduce((sum, message) => sum + estimateTokens(message), promptTokens);
}

export function isNearlyFull(input: ModelInput, reasoningFrom: number): boolean {
  const { model } = input;
  const { maxOutputTokens = model.defaultOutputTokens ?? 0 } = model.settings;
  const requestTokens = estimateRequestTokens(input, reasoningFrom);
  const contextWindow =
    requestTokens < MIN_CATALOGUE_LOOKUP_TOKENS ? model.settings.contextWindow : getContextWindow(model);
  if (contextWindow === undefined) return false;
  const maxTokens = Math.max(
    0.5 * contextWindow,
    Math.min(0.8 * contextWindow, contextWindow - maxOutputTokens),
  );
  return requestTokens > maxTokens;
}
