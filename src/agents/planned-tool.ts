import { z } from 'zod';
import type { Duration } from '../core/duration';
import { PerdureError } from '../core/errors';
import type { AsJson, Json } from '../core/json';
import { allowValues, anyValue, createOptionsSchema } from '../core/options-schema';
import type { Deferred } from './defer';
import { APPROVAL_SHAPE, OPTIONS_PROBLEM, TOOL_SHAPE } from './options';
import { findSettingsProblem } from './schema';
import type { Schema } from './standard-schema';
import type {
  ApprovalOptions,
  CallContext,
  Reconciliation,
  Tool,
  ToolOptions,
  ToolRun,
  UntypedContext,
} from './tool';

type Common = 'name' | 'description' | 'timeout' | 'retry';

export interface PlannedToolOptions<Input extends Schema, Plan, Result, Context> {
  /** The agent's context schema, or a part of it. Only its type is used. */
  context?: Schema<Context>;
  /** Has no side effect. Its result is recorded, shown as the preview, and passed to `commit`. */
  plan: Pick<ToolOptions<Input, Plan, Context>, Common | 'input' | 'maxResultChars' | 'run'> & {
    output?: Schema;
  };
  /** Executes a recorded plan at most once, and only after another user message. */
  commit: Pick<ToolOptions<Input, Result, Context>, Common> & {
    output?: Schema;
    /** Requires an approval instead of the user's message. */
    approval?: boolean | Omit<ApprovalOptions<never, Context>, 'when' | 'preview'>;
    run(plan: AsJson<Plan>, run: ToolRun<Context>): Result | Deferred | Promise<Result | Deferred>;
    reconcile?(
      plan: AsJson<Plan>,
      run: CallContext<Context>,
    ): Reconciliation<NoInfer<Result>> | Promise<Reconciliation<NoInfer<Result>>>;
  };
  /** Default 24 hours. */
  expiresIn?: Duration;
}

export interface PlannedRun<Context> extends CallContext<Context> {
  plan?: Json;
}

const planReference = z.object({
  plan_id: z.string().max(64).describe('The plan_id that the planning tool returned.'),
});

const { name, description, timeout, retry, output, run } = TOOL_SHAPE;
const COMMON_SHAPE = { name, description, timeout, retry, output, run };
const { when, preview, ...COMMIT_APPROVAL_SHAPE } = APPROVAL_SHAPE;
const OPTIONS_SCHEMA = createOptionsSchema({
  context: TOOL_SHAPE.context,
  plan: createOptionsSchema({ ...COMMON_SHAPE, input: anyValue, maxResultChars: anyValue }),
  commit: createOptionsSchema({
    ...COMMON_SHAPE,
    approval: allowValues([true, false], createOptionsSchema(COMMIT_APPROVAL_SHAPE)),
    reconcile: TOOL_SHAPE.reconcile,
  }),
  expiresIn: anyValue,
});

/** A pair of tools for an action that the user must confirm. Spread it into an agent's `tools`. */
export function definePlannedTool<Input extends Schema, Plan, Result, Context = UntypedContext>(
  options: PlannedToolOptions<Input, Plan, Result, Context>,
): [Tool<Input, unknown, Context>, Tool<typeof planReference, Result, Context>] {
  const { plan, commit, expiresIn } = options;
  const problem = findSettingsProblem("definePlannedTool's options", OPTIONS_SCHEMA, options);
  // Without both parts, no tool can carry the problem to the agent's check.
  if (!plan || !commit) throw new PerdureError('invalid_agent', problem!);
  const condition = commit.approval
    ? ''
    : ', and only after the user has seen the preview and agreed in a later message';
  return [
    {
      ...plan,
      ...(problem && { [OPTIONS_PROBLEM]: problem }),
      description: `${plan.description} Returns a preview and changes nothing; ${commit.name} carries it out.`,
      effect: 'read',
      plan: { role: 'make', carriedOutBy: commit.name, expiresIn },
    },
    {
      ...commit,
      ...(problem && { [OPTIONS_PROBLEM]: problem }),
      description: `${commit.description} Takes a plan from ${plan.name}${condition}.`,
      input: planReference,
      output: commit.output as Schema<Result> | undefined,
      effect: 'write',
      plan: { role: 'carry-out' },
      reconcile:
        commit.reconcile &&
        ((_reference, { plan: recorded, ...run }: PlannedRun<Context>) =>
          commit.reconcile!(recorded as AsJson<Plan>, run)),
      // Spreading `run` would read its `callbackToken`.
      run: (_reference, run: ToolRun<Context> & PlannedRun<Context>) =>
        commit.run(run.plan as AsJson<Plan>, run),
    },
  ];
}
