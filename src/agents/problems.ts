import { addHandoffTools, getHandoffTarget } from './conversation-tools';
import { parseDuration } from '../core/duration';
import { isObject } from '../core/json';
import { LIMITS } from '../core/limits';
import { rejectUnknownKeys } from '../core/options';
import { quoteAll } from '../core/text';
import { checkSize } from '../core/size';
import { READ_RESULT_TOOL } from '../core/tool-result';
import type { Model } from '../providers/contract';
import type { AnyAgent, Budget } from './agent';
import {
  getApprovalTimeoutMs,
  parseBudget,
  getModelAttemptPolicy,
  getOutageDurationMs,
  getPlanLifetimeMs,
  getToolAttemptPolicy,
  checkPositiveInteger,
} from './policy';
import {
  AGENT_SCHEMA,
  EXPECTED_SCHEMA,
  MODEL_SETTINGS_SCHEMA,
  OPTIONS_PROBLEM,
  TOOL_SCHEMA,
} from './options';
import { checkPriced } from './prices';
import { createPrompt, getStaticModels } from './resolve';
import { checkSettings, toJsonSchema } from './schema';
import { hasJsonSchema, isSchema, isZodSchema, type Schema } from './standard-schema';
import type { Tool } from './tool';
import { getStaticSources, isToolSource } from './tool-source';
import { rejectAiSdkModel, rejectAiSdkTools } from './unadapted';
import { checkStableDefaults } from './values/defaults';

/** A definition error that would cause a failure at run time. */
export interface Problem {
  agent: string;
  tool?: string;
  kind: 'definition' | 'schema' | 'credentials' | 'options';
  message: string;
}

/** A part that is a function of the context is absent here, and is checked at the start of each turn. */
interface AgentParts {
  instructions?: string;
  tools?: readonly Tool[];
  /** The names of the tool sources whose tools are not among `tools` yet. */
  unlistedSources?: string[];
  models: readonly Model[];
  budget?: Budget;
}

export function findProblems(agents: readonly AnyAgent[]): Problem[] {
  const names = new Set<string>();
  return agents.flatMap((agent, index): Problem[] => {
    if (!isObject(agent) || typeof agent.name !== 'string' || !/^[\w.-]{1,64}$/.test(agent.name)) {
      const message =
        'It must come from defineAgent, with a name of 1 to 64 letters, digits, "_", "." or "-".';
      return [
        {
          agent: typeof agent?.name === 'string' ? agent.name : `number ${index + 1}`,
          kind: 'definition',
          message,
        },
      ];
    }
    if (names.has(agent.name))
      return [{ agent: agent.name, kind: 'definition', message: 'Two agents have this name. Rename one.' }];
    names.add(agent.name);
    return findAgentProblems(agent, getStaticParts(agent), agents);
  });
}

function getStaticParts(agent: AnyAgent): AgentParts {
  const { instructions = '', tools = [], budget } = agent;
  const ownTools = Array.isArray(tools) ? (tools as unknown[]).filter((tool) => !isToolSource(tool)) : tools;
  return {
    instructions: typeof instructions === 'function' ? undefined : instructions,
    tools: typeof tools === 'function' ? undefined : addHandoffTools(agent, ownTools as readonly Tool[]),
    unlistedSources: getStaticSources(agent).map(({ name }) => name),
    models: getStaticModels(agent),
    budget: typeof budget === 'function' ? undefined : budget,
  };
}

export function describeProblems(problems: readonly Problem[]): string {
  return problems
    .map(({ agent, tool, message }) => `Agent "${agent}"${tool ? `, tool "${tool}"` : ''}: ${message}`)
    .join('\n');
}

export function findAgentProblems(
  agent: AnyAgent,
  parts: AgentParts,
  agents: readonly AnyAgent[],
): Problem[] {
  const problems: Problem[] = [];
  const check = (kind: Problem['kind'], tool: string | undefined, test: () => void): void => {
    try {
      test();
    } catch (error) {
      problems.push({ agent: agent.name, tool, kind, message: (error as Error).message });
    }
  };
  check('definition', undefined, () => checkAgent(agent, parts));
  if (problems.length > 0) return problems;

  const { instructions = '', tools = [], models } = parts;
  const names = new Set<string>();
  for (const tool of tools) {
    check('definition', String(tool.name), () => checkTool(tool, names));
    check('definition', String(tool.name), () =>
      checkTargetAgent(tool.subagent, agents, hasCostLimit(parts)),
    );
    check('schema', String(tool.name), () => checkInputSchema(tool));
  }
  for (const handoff of agent.handoffs ?? [])
    check('definition', undefined, () =>
      checkTargetAgent(getHandoffTarget(handoff), agents, hasCostLimit(parts)),
    );
  check('schema', undefined, () => agent.output && checkJsonSchema('output', agent.output));
  if (problems.length > 0) return problems;

  const prompt = createPrompt(agent, instructions, tools);
  check('definition', undefined, () =>
    checkSize('The instructions with the tool schemas', prompt, LIMITS.recordBytes),
  );
  return problems.concat(
    models.flatMap((model) => model.problems(prompt).map((problem) => ({ agent: agent.name, ...problem }))),
  );
}

function hasCostLimit({ budget }: AgentParts): boolean {
  return (budget?.turn?.cost ?? budget?.conversation?.cost ?? budget?.shared?.cost) !== undefined;
}

function checkTargetAgent(
  subagent: string | undefined,
  agents: readonly AnyAgent[],
  isCostLimited: boolean,
): void {
  if (subagent === undefined) return;
  const agent = agents.find((other) => other?.name === subagent);
  assertValid(agent !== undefined, `Its agent "${subagent}" must be among the worker's agents too.`);
  if (isCostLimited) getStaticParts(agent as AnyAgent).models.forEach(checkPriced);
}

function checkModel(model: Model): void {
  rejectAiSdkModel(model);
  assertValid(
    typeof model?.generate === 'function',
    "model must be a model, such as anthropic('claude-sonnet-5-6'), and fallback an array of them.",
  );
  checkSettings("the model's options", MODEL_SETTINGS_SCHEMA, model.settings);
  getModelAttemptPolicy(model);
  getOutageDurationMs(model);
  const { price, contextWindow, maxOutputTokens, concurrency, tokensPerMinute } = model.settings;
  for (const [name, value = 1] of Object.entries({
    contextWindow,
    maxOutputTokens,
    concurrency,
    tokensPerMinute,
  }))
    checkPositiveInteger(name, value);
  const amounts = price ? [price.input, price.output, price.cacheRead ?? 0, price.cacheWrite ?? 0] : [];
  assertValid(
    amounts.every((amount) => Number.isFinite(amount) && amount >= 0),
    'price must be { input, output }, in US dollars per million tokens.',
  );
}

function checkAgent(agent: AnyAgent, parts: AgentParts): void {
  checkSettings('its options', AGENT_SCHEMA, agent);
  const { instructions = '', tools, models, budget = {}, unlistedSources = [] } = parts;
  assertValid(
    typeof instructions === 'string',
    'instructions must be text, or a function that returns text.',
  );
  rejectAiSdkTools(tools);
  assertValid(
    !tools || (Array.isArray(tools) && tools.every(isObject)),
    'tools must be an array of tools from defineTool. Spread a planned pair into it.',
  );
  assertValid(
    !agent.resultPaging || !tools?.some(({ name }) => name === READ_RESULT_TOOL),
    `resultPaging adds a tool named "${READ_RESULT_TOOL}", and the agent has one already. Rename that tool.`,
  );
  models.forEach(checkModel);
  parseBudget(budget);
  if (hasCostLimit(parts)) models.forEach(checkPriced);
  checkPositiveInteger('maxIterations', agent.maxIterations ?? 1);
  parseDuration('idleTimeout', agent.idleTimeout ?? 1);
  assertValid(
    new Set(unlistedSources).size === unlistedSources.length,
    'Two MCP servers have the same name. Rename one.',
  );
  if (!tools || unlistedSources.length > 0) return;
  const names = tools.map((tool) => tool.name);
  const choices = ['auto', 'none', ...(names.length > 0 ? ['required'] : []), ...names];
  assertValid(
    choices.includes(agent.toolChoice ?? 'auto'),
    `toolChoice must be one of ${quoteAll(choices)}.`,
  );
}

export function checkTool(tool: Tool & { [OPTIONS_PROBLEM]?: string }, names: Set<string>): void {
  if (tool[OPTIONS_PROBLEM]) throw new Error(tool[OPTIONS_PROBLEM]);
  assertValid(
    typeof tool.name === 'string' && /^[\w-]{1,64}$/.test(tool.name),
    'Its name must be 1 to 64 letters, digits, "_" or "-".',
  );
  assertValid(!names.has(tool.name), 'Two tools have this name. Rename one.');
  names.add(tool.name);
  rejectUnknownKeys('options', tool, Object.keys(TOOL_SCHEMA.shape));
  if (tool.executor === undefined) assertValid(typeof tool.run === 'function', 'It needs a run function.');
  else
    assertValid(
      !tool.run && !tool.quick && !tool.concurrency,
      'A tool with an executor has no run, quick or concurrency. Remove them, or remove executor.',
    );
  assertValid(typeof (tool.description ?? '') === 'string', 'description must be text.');
  assertValid(
    ['read', 'idempotent', 'write'].includes(tool.effect ?? 'write'),
    "effect must be 'read', 'idempotent' or 'write'.",
  );
  assertValid(
    !tool.quick || tool.effect === 'read',
    "Only a tool with effect: 'read' can be quick, since a quick tool may run twice.",
  );
  assertValid(
    !tool.quick || !tool.concurrency,
    'A quick tool cannot wait for a slot. Remove quick or concurrency.',
  );
  assertValid(
    !tool.reconcile || tool.effect !== 'read',
    "A tool with effect: 'read' has no outcome to reconcile. Remove reconcile, or change effect.",
  );
  checkPositiveInteger('concurrency', tool.concurrency ?? 1);
  getToolAttemptPolicy(tool);
  checkPositiveInteger('maxResultChars', tool.maxResultChars ?? 1, LIMITS.resultChars);
  if (tool.plan?.role === 'make') getPlanLifetimeMs(tool.plan.expiresIn);

  const { approval = false } = tool;
  assertValid(
    typeof approval === 'boolean' || isObject(approval),
    'approval must be true, or an object such as { when }.',
  );
  getApprovalTimeoutMs(tool);
  const roles = typeof approval === 'object' ? approval.roles : undefined;
  assertValid(
    !roles || (Array.isArray(roles) && roles.length > 0),
    'approval.roles must list at least one role, or be omitted.',
  );
  checkSettings('its options', TOOL_SCHEMA, tool);
}

function checkInputSchema({ input }: Tool): void {
  assertValid(isSchema(input), `input must be ${EXPECTED_SCHEMA}.`);
  checkJsonSchema('input', input);
  assertValid(
    toJsonSchema(input).type === 'object',
    'input must be an object at its root, such as z.object({}), as providers reject any other type. Wrap it in a field.',
  );
  checkStableDefaults(input);
}

function checkJsonSchema(name: string, schema: Schema): void {
  assertValid(
    hasJsonSchema(schema),
    `${name} gives no JSON Schema. Wrap a Valibot schema in toStandardJsonSchema from "@valibot/to-json-schema", and use zod 4 rather than zod 3.`,
  );
  try {
    toJsonSchema(schema);
  } catch (error) {
    const remedy = isZodSchema(schema)
      ? 'Use a type that JSON has, such as z.iso.date(), and convert it with .transform().'
      : 'Use valid JSON Schema, and only types that JSON has.';
    throw new Error(`${name} cannot be described to a model: ${(error as Error).message}. ${remedy}`, {
      cause: error,
    });
  }
}

function assertValid(isValid: boolean, problem: string): void {
  if (!isValid) throw new Error(problem);
}
