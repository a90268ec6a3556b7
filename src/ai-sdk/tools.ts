import { z } from 'zod';
import { splitFiles } from '../agents/files';
import { OPTIONS_PROBLEM, TOOL_SHAPE } from '../agents/options';
import { describeIssues, findSettingsProblem } from '../agents/schema';
import { type Schema, validateValue } from '../agents/standard-schema';
import { type Tool, ToolError, type ToolOptions, type ToolRun, type UntypedContext } from '../agents/tool';
import { PerdureError } from '../core/errors';
import { isObject } from '../core/json';
import { createOptionsSchema, type OptionsShape } from '../core/options-schema';
import type { AiSdk } from './sdk';
import { convertModelOutput, readFinalValue } from './tool-output';
import { adaptSchema } from './tool-schema';

type SharedKey =
  'effect' | 'timeout' | 'retry' | 'maxResultChars' | 'quick' | 'concurrency' | 'repeatable' | 'approval';
type InputSchema<Source extends AiSdk.Tool> = Schema<AiSdk.InferToolInput<Source>, unknown>;

export type AiSdkToolOverrides<Source extends AiSdk.Tool, Context> = Partial<
  Pick<
    ToolOptions<InputSchema<Source>, AiSdk.InferToolOutput<Source>, Context>,
    SharedKey | 'description' | 'key' | 'reconcile'
  >
>;

/** Every option but `overrides` applies to each tool. */
export interface AiSdkToolsOptions<Tools extends AiSdk.ToolSet, Context> extends Pick<
  ToolOptions<Schema, unknown, Context>,
  SharedKey
> {
  /** By tool name. */
  overrides?: { [Name in keyof Tools]?: AiSdkToolOverrides<Tools[Name], Context> };
}

export type AdaptedTool<Tools extends AiSdk.ToolSet, Context> = {
  [Name in keyof Tools & string]: Tool<
    InputSchema<Tools[Name]>,
    AiSdk.InferToolOutput<Tools[Name]>,
    Context
  > & { name: Name };
}[keyof Tools & string];

type SourceTool = AiSdk.Tool<unknown, unknown, unknown>;
type ToolSettings = AiSdkToolOverrides<SourceTool, unknown>;

const { effect, timeout, retry, maxResultChars, quick, concurrency, repeatable, approval } = TOOL_SHAPE;
const SHARED_SHAPE = { effect, timeout, retry, maxResultChars, quick, concurrency, repeatable, approval };
const OVERRIDES_SCHEMA = createOptionsSchema({
  ...SHARED_SHAPE,
  description: TOOL_SHAPE.description,
  key: TOOL_SHAPE.key,
  reconcile: TOOL_SHAPE.reconcile,
} satisfies OptionsShape<ToolSettings>).optional();

/** Adapts a record of AI SDK tools. Each is named by its key, and is a `write` unless `effect` is set. */
export function fromAiSdkTools<Tools extends AiSdk.ToolSet, Context = UntypedContext>(
  tools: Tools,
  options: AiSdkToolsOptions<NoInfer<Tools>, Context> = {},
): AdaptedTool<Tools, Context>[] {
  if (!isObject(tools) || !Object.values(tools).every(isObject)) {
    throw new PerdureError(
      'invalid_settings',
      'fromAiSdkTools takes a record of AI SDK tools by name, such as { getWeather }.',
    );
  }
  const sources = Object.entries(tools) as [string, SourceTool][];
  const optionsSchema = createOptionsSchema({
    ...SHARED_SHAPE,
    overrides: createOptionsSchema(
      Object.fromEntries(sources.map(([name]): [string, z.ZodType] => [name, OVERRIDES_SCHEMA])),
    ).optional(),
  });
  const optionsProblem = findSettingsProblem("fromAiSdkTools's options", optionsSchema, options);
  const { overrides = {}, ...shared } = (optionsProblem ? {} : options) as ToolSettings & {
    overrides?: Record<string, ToolSettings | undefined>;
  };
  return sources.map(([name, source]) => {
    const settings = { ...shared, ...overrides[name] };
    const problem = optionsProblem ?? findToolProblem(source, settings);
    return { ...convertTool(name, source, settings), ...(problem && { [OPTIONS_PROBLEM]: problem }) };
  }) as unknown as AdaptedTool<Tools, Context>[];
}

function findToolProblem(source: SourceTool, settings: ToolSettings): string | undefined {
  if (source.isProviderExecuted)
    return 'It is a provider-executed tool, which Perdure can neither record nor approve. Remove it, or write a tool that calls the service.';
  if (typeof source.execute !== 'function')
    return 'It has no execute function, and Perdure runs every tool on the worker. Add execute, with needsApproval if a person must decide.';
  if (!source.inputSchema)
    return 'It has no inputSchema, which was named parameters before AI SDK 5. Add it.';
  if (typeof source.description === 'function' && settings.description === undefined)
    return "Its description is a function. Set description to a string in fromAiSdkTools's overrides.";
  return undefined;
}

function convertTool(name: string, source: SourceTool, settings: ToolSettings): Tool {
  const effect = settings.effect ?? (source.replay === 'safe' ? 'idempotent' : 'write');
  const contextSchema = source.contextSchema && adaptSchema(source.contextSchema);

  async function parseContext(context: unknown): Promise<unknown> {
    if (!contextSchema) return context;
    const parsed = await validateValue(contextSchema, context);
    if (!parsed.issues) return parsed.value;
    throw new ToolError(
      'invalid_context',
      `The context does not match contextSchema: ${describeIssues(parsed)}`,
    );
  }

  async function convertOutput(input: unknown, output: unknown, toolCallId: string): Promise<unknown> {
    if (!source.toModelOutput) return output;
    return convertModelOutput(await source.toModelOutput({ toolCallId, input, output }), effect);
  }

  async function run(
    input: unknown,
    { context, signal, idempotencyKey }: ToolRun<unknown>,
  ): Promise<unknown> {
    const options = {
      toolCallId: idempotencyKey,
      messages: [],
      abortSignal: signal,
      context: await parseContext(context),
    };
    return convertOutput(input, await readFinalValue(source.execute?.(input, options)), idempotencyKey);
  }

  const reconcile: Tool['reconcile'] = async (input, toolRun) => {
    const outcome = await settings.reconcile!(input, toolRun);
    if (outcome?.status !== 'applied' || outcome.data === undefined) return outcome;
    return {
      ...outcome,
      data: splitFiles(await convertOutput(input, outcome.data, toolRun.idempotencyKey)).data,
    };
  };

  return {
    ...settings,
    name,
    description: settings.description ?? (typeof source.description === 'string' ? source.description : ''),
    input: adaptSchema(source.inputSchema),
    effect,
    approval: mergeApproval(source, settings.approval, parseContext),
    reconcile: settings.reconcile && reconcile,
    run,
  };
}

/** `approval` can add to the calls that `needsApproval` selects, but never exempts one. */
function mergeApproval(
  { needsApproval }: SourceTool,
  approval: Tool['approval'],
  parseContext: (context: unknown) => Promise<unknown>,
): Tool['approval'] {
  if (!needsApproval || approval === true) return approval;
  const options = approval || {};
  if (typeof needsApproval !== 'function') return { ...options, when: undefined };
  return {
    ...options,
    async when(input, run) {
      if (options.when && (await options.when(input, run)) !== false) return true;
      return needsApproval(input, { toolCallId: '', messages: [], context: await parseContext(run.context) });
    },
  };
}
