import { z } from 'zod';
import { BUDGET_PERIODS } from '../../core/shared-budget';
import { defineRoute } from '../route';

const spendSchema = z.object({ tokens: z.number(), cost: z.number() });

const sharedUsageSchema = spendSchema.extend({
  key: z.string(),
  reserved: spendSchema,
  period: z.enum(BUDGET_PERIODS).optional(),
  resetsAt: z.string().optional(),
  limit: spendSchema.partial().optional(),
  tenant: z.string().optional(),
});

export const sharedBudgetRoutes = [
  defineRoute({
    name: 'getSharedUsage',
    method: 'get',
    path: '/v1/shared-budgets/{key}',
    summary: "Read a shared budget that only the caller's tenant uses",
    right: 'operate',
    params: z.object({ key: z.string() }),
    replies: { 200: { description: 'The spend of the current period.', json: sharedUsageSchema } },
    handle: async ({ caller, params }) => ({ json: await caller.getSharedUsage(params.key) }),
  }),
];
