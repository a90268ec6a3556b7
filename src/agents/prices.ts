import type * as Catalogue from '@pydantic/genai-prices';
import { LRUCache } from 'lru-cache';
import { createEmptyUsage, type Usage } from '../core/usage';
import type { Billing, Model } from '../providers/contract';

const PROVIDERS_WITH_LIST_PRICES = ['anthropic', 'openai'];
/** Multiples of the input price, for a `price` without `cacheWrite`. */
const CACHE_WRITE_FACTORS = { fiveMinutes: 1.25, oneHour: 2 };
/** Anthropic's multiple of every list price in fast mode, which the catalogue lacks. */
const FAST_MODE_FACTOR = 2;

const contextWindows = new LRUCache<string, { tokens: number | undefined }>({ max: 256 });

/**
 * Returns the cost in US dollars from the model's `price`, or else the cost that the vendor reported in
 * `usage`, or else the list price. Undefined if none is known. `reported` overrides `model.billing`.
 */
export function computeCost(model: Model, usage: Usage, reported?: Billing): number | undefined {
  const { inputTokens, cacheReadTokens, cacheWriteTokens, outputTokens } = usage;
  const { oneHourCacheShare = 0, speed, serviceTier } = { ...model.billing, ...reported };
  const { price } = model.settings;
  if (price) {
    const { fiveMinutes, oneHour } = CACHE_WRITE_FACTORS;
    const writeFactor = fiveMinutes + (oneHour - fiveMinutes) * oneHourCacheShare;
    const { input, output, cacheRead = input, cacheWrite = writeFactor * input } = price;
    return (
      (input * inputTokens +
        cacheRead * cacheReadTokens +
        cacheWrite * cacheWriteTokens +
        output * outputTokens) /
      1e6
    );
  }
  if (usage.cost !== undefined) return usage.cost;
  const counts = {
    input_tokens: inputTokens + cacheReadTokens + cacheWriteTokens,
    cache_read_tokens: cacheReadTokens,
    cache_write_tokens: cacheWriteTokens,
    cache_write_1h_tokens: Math.round(cacheWriteTokens * oneHourCacheShare),
    output_tokens: outputTokens,
  };
  const listPrice = queryCatalogue(model, counts, serviceTier)?.total_price;
  return listPrice && speed === 'fast' ? FAST_MODE_FACTOR * listPrice : listPrice;
}

/** Throws unless the price of `model` is known, which a cost limit requires. */
export function checkPriced(model: Model): void {
  if (computeCost(model, createEmptyUsage()) !== undefined) return;
  throw new Error(
    `A cost limit needs the price of ${model.provider}/${model.id}, which is not known. Give the model price: { input, output }, in US dollars per million tokens.`,
  );
}

/** Returns the model's `contextWindow`, or else the catalogue's. */
export function getContextWindow(model: Model): number | undefined {
  if (model.settings.contextWindow !== undefined) return model.settings.contextWindow;
  const key = JSON.stringify([model.provider, model.id, model.endpoint]);
  const entry = contextWindows.get(key) ?? { tokens: queryCatalogue(model, {})?.model.context_window };
  contextWindows.set(key, entry);
  return entry.tokens;
}

/** The endpoint identifies the vendor, since one model id has different prices and limits at each host. */
function queryCatalogue(
  { provider, id, endpoint }: Model,
  counts: Catalogue.Usage,
  serviceTier?: string,
): Catalogue.PriceCalculationResult {
  const providerId = PROVIDERS_WITH_LIST_PRICES.includes(provider) ? provider : undefined;
  const providerApiUrl = endpoint?.startsWith('https:') ? endpoint : undefined;
  if (!providerId && !providerApiUrl) return null;
  // eslint-disable-next-line @typescript-eslint/no-require-imports -- large, so loaded at first use
  const { calcPrice } = require('@pydantic/genai-prices') as typeof Catalogue;
  const priceContext = serviceTier ? { service_tier: serviceTier } : undefined;
  return (
    (providerApiUrl ? calcPrice(counts, id, { providerApiUrl, priceContext }) : null) ??
    (providerId ? calcPrice(counts, id, { providerId, priceContext }) : null)
  );
}
