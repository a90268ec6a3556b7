import { checkPriced, computeCost } from '../../agents/prices';
import type { BudgetLimits } from '../../core/budget';
import { PerdureError } from '../../core/errors';
import type { ReservationRequest } from '../../core/shared-budget';
import { createEmptyUsage, countTotalTokens, type Usage } from '../../core/usage';
import type { Billing, Model, ModelReply } from '../../providers/contract';

export interface OutputLimit {
  outputTokens: number;
  limitedBy: 'tokens' | 'cost';
}

/** The minimum that the Responses API accepts. */
export const MIN_OUTPUT_TOKENS = 16;
/** An output cap that every model accepts. */
export const SAFE_OUTPUT_TOKENS = 4_096;

/** Vendors also count text of their own: a preamble for tools, and wrappers around each reply and call. */
const FRAMING_TOKENS = 500;

export type RequestRates = Pick<ReservationRequest, 'input' | 'costPerOutputToken'>;

/** What a request of `requestTokens` may be billed. The costs are 0 unless `isPriced`. */
export function getRequestRates(model: Model, requestTokens: number, isPriced: boolean): RequestRates {
  const tokens = requestTokens + FRAMING_TOKENS;
  if (!isPriced) return { input: { tokens, cost: 0 }, costPerOutputToken: 0 };
  // Upper bound: price all input as cache writes.
  const request = { ...createEmptyUsage(), cacheWriteTokens: tokens };
  const cost = requireCost(model, request);
  const costPerOutputToken = (requireCost(model, { ...request, outputTokens: 1_000 }) - cost) / 1_000;
  return { input: { tokens, cost }, costPerOutputToken };
}

/** The most output tokens that `limits` covers, after `used` and a request of `requestTokens`. */
export function computeMaxOutputTokens(
  model: Model,
  limits: BudgetLimits,
  used: Usage,
  requestTokens: number,
): OutputLimit {
  const { input, costPerOutputToken } = getRequestRates(model, requestTokens, limits.cost !== undefined);
  const byTokens = (limits.tokens ?? Infinity) - countTotalTokens(used) - input.tokens;
  let byCost = Infinity;
  if (limits.cost !== undefined) {
    const remainingCost = limits.cost - (used.cost ?? requireCost(model, used)) - input.cost;
    byCost = remainingCost < 0 ? 0 : remainingCost / (costPerOutputToken || Number.MIN_VALUE);
  }
  return {
    outputTokens: Math.floor(Math.min(byTokens, byCost)),
    limitedBy: byCost < byTokens ? 'cost' : 'tokens',
  };
}

/** The usage of `reply`, with its cost if that is needed. Rates depend on the request, so a sum cannot be priced. */
export function getPricedUsage(
  model: Model,
  { usage, billing }: Pick<ModelReply, 'usage' | 'billing'>,
  hasCostLimit: boolean,
): Usage {
  return hasCostLimit || model.settings.price
    ? { ...usage, cost: requireCost(model, usage, billing) }
    : usage;
}

/** Adds a missing cost where the model has a price of its own, or a limit needs it. */
export function withCost(model: Model, usage: Usage, hasCostLimit: boolean): Usage {
  return usage.cost === undefined ? getPricedUsage(model, { usage }, hasCostLimit) : usage;
}

function requireCost(model: Model, usage: Usage, billing?: Billing): number {
  try {
    checkPriced(model);
  } catch (error) {
    throw new PerdureError('invalid_agent', (error as Error).message);
  }
  return computeCost(model, usage, billing) as number;
}
