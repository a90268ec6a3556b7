/** The limit for each budget dimension. An absent dimension is unlimited. */
export interface BudgetLimits {
  tokens?: number;
  /** US dollars. */
  cost?: number;
  toolCalls?: number;
  timeMs?: number;
}

export type BudgetDimension = keyof BudgetLimits;

export const BUDGET_DIMENSIONS: readonly BudgetDimension[] = ['tokens', 'cost', 'toolCalls', 'timeMs'];

export function mapBudgetLimits(
  limits: BudgetLimits,
  mapAmount: (amount: number, dimension: BudgetDimension) => number,
): BudgetLimits {
  const limited = BUDGET_DIMENSIONS.filter((dimension) => limits[dimension] !== undefined);
  return Object.fromEntries(
    limited.map((dimension) => [dimension, mapAmount(limits[dimension] as number, dimension)]),
  );
}

export function intersectBudgetLimits(first: BudgetLimits, second: BudgetLimits): BudgetLimits {
  return {
    ...second,
    ...mapBudgetLimits(first, (amount, dimension) => Math.min(amount, second[dimension] ?? Infinity)),
  };
}
