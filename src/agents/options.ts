// The keys and value types of each definition. `problems.ts` checks ranges and combinations.
import { z } from 'zod';
import type { ModelRetryOptions, RetryOptions } from '../core/duration';
import { MEDIA_TYPES } from '../core/messages';
import {
  allowValues,
  anyValue,
  createOptionsSchema,
  functionSchema,
  optionalBoolean,
  optionalString,
  synchronousValue,
  type OptionsShape,
} from '../core/options-schema';
import { BUDGET_PERIODS, type SharedBudget } from '../core/shared-budget';
import type { ModelSettings } from '../providers/contract';
import type { AnyAgent, Budget, Limits } from './agent';
import type { AgentHooks } from './hooks';
import { isSchema } from './standard-schema';
import type { ApprovalOptions, Tool } from './tool';

/** Holds the problem with the options of a function that builds a tool, until the agent is checked. */
export const OPTIONS_PROBLEM = Symbol.for('perdure.options-problem');

export const EXPECTED_SCHEMA =
  'a Standard Schema (zod, Valibot, ArkType), or jsonSchema({ … }) from "perdure"';

const optionalSchema = z.custom(isSchema, `Expected ${EXPECTED_SCHEMA}`).optional();

const RETRY_SHAPE = {
  maximumAttempts: anyValue,
  initialInterval: anyValue,
  backoffCoefficient: z.number().optional(),
  maximumInterval: anyValue,
} satisfies OptionsShape<RetryOptions>;

export const APPROVAL_SHAPE = {
  approver: z.literal('user').optional(),
  when: functionSchema.optional(),
  preview: functionSchema.optional(),
  roles: z.array(z.string().min(1)).optional(),
  timeout: anyValue,
  background: optionalBoolean,
} satisfies OptionsShape<ApprovalOptions<unknown, unknown>>;

export const TOOL_SHAPE = {
  name: anyValue,
  description: anyValue,
  input: anyValue,
  output: optionalSchema,
  context: optionalSchema,
  effect: anyValue,
  timeout: anyValue,
  retry: createOptionsSchema(RETRY_SHAPE).optional(),
  maxResultChars: anyValue,
  quick: optionalBoolean,
  concurrency: anyValue,
  approval: allowValues([true, false], createOptionsSchema(APPROVAL_SHAPE)),
  key: synchronousValue.pipe(functionSchema.optional()),
  repeatable: optionalBoolean,
  reconcile: functionSchema.optional(),
  run: functionSchema,
  executor: z
    .custom(
      (value) => value === 'client' || value === 'question' || typeof value === 'function',
      "Expected 'client'",
    )
    .optional(),
} satisfies OptionsShape<Omit<Tool, 'plan' | 'subagent' | 'needsContext'> & { context: unknown }>;

export const TOOL_SCHEMA = createOptionsSchema({
  ...TOOL_SHAPE,
  run: functionSchema.optional(),
  plan: z.looseObject({ role: z.enum(['make', 'carry-out']) }).optional(),
  subagent: optionalString,
});

export const agentReference = z.union(
  [z.string(), z.object({ name: z.string() })],
  'Expected an agent, or its name',
);

export const AGENT_SCHEMA = createOptionsSchema({
  name: anyValue,
  context: optionalSchema,
  model: synchronousValue,
  fallback: synchronousValue.refine(
    (value) => value === undefined || typeof value === 'function' || Array.isArray(value),
    'Expected an array of models',
  ),
  budget: synchronousValue,
  instructions: synchronousValue,
  tools: synchronousValue,
  handoffs: z
    .array(
      z.union(
        [agentReference, createOptionsSchema({ agent: agentReference, description: optionalString })],
        'Expected an agent, its name, or { agent, description }',
      ),
    )
    .optional(),
  hooks: createOptionsSchema({
    beforeModelCall: functionSchema.optional(),
    afterModelCall: functionSchema.optional(),
    beforeToolCall: functionSchema.optional(),
    afterToolCall: functionSchema.optional(),
  } satisfies OptionsShape<AgentHooks<unknown>>).optional(),
  toolChoice: optionalString,
  parallelToolCalls: optionalBoolean,
  resultPaging: optionalBoolean,
  quick: optionalBoolean,
  output: optionalSchema,
  maxIterations: anyValue,
  idleTimeout: anyValue,
} satisfies OptionsShape<AnyAgent>);

const limitsSchema = createOptionsSchema({
  tokens: anyValue,
  cost: anyValue,
  toolCalls: anyValue,
  time: anyValue,
} satisfies OptionsShape<Limits>).optional();

export const BUDGET_SCHEMA = createOptionsSchema({
  turn: limitsSchema,
  conversation: limitsSchema,
  shared: createOptionsSchema({
    key: z.string().min(1).max(200),
    period: z.enum(BUDGET_PERIODS),
    tokens: anyValue,
    cost: anyValue,
  } satisfies OptionsShape<SharedBudget>).optional(),
} satisfies OptionsShape<Budget>);

export const MODEL_SETTINGS_SCHEMA = createOptionsSchema({
  timeout: anyValue,
  retry: createOptionsSchema({
    ...RETRY_SHAPE,
    maximumDuration: anyValue,
  } satisfies OptionsShape<ModelRetryOptions>).optional(),
  idleTimeout: anyValue,
  maxOutputTokens: anyValue,
  contextWindow: anyValue,
  concurrency: anyValue,
  tokensPerMinute: anyValue,
  price: createOptionsSchema({
    input: anyValue,
    output: anyValue,
    cacheRead: anyValue,
    cacheWrite: anyValue,
  }).optional(),
  fileTypes: z.array(z.enum(MEDIA_TYPES)).optional(),
} satisfies OptionsShape<ModelSettings>);
