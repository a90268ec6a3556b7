import { computeTextDigest } from '../agents/digest';
import { parseBudget, getModelAttemptPolicy } from '../agents/policy';
import { parseDuration } from '../core/duration';
import { describeProblems, findAgentProblems } from '../agents/problems';
import { getModelName, createPrompt, type BoundAgent } from '../agents/resolve';
import { getStaticSources } from '../agents/tool-source';
import type { Prompt, Settings } from '../core/definition';
import { isPerdureError, PerdureError } from '../core/errors';
import { countJsonBytes, LIMITS } from '../core/limits';
import type { Message } from '../core/messages';
import type { PrepareResult, PrepareTask } from '../core/tasks';
import { checkSize } from '../core/size';
import { importHistory } from '../providers/history';
import { bindAgent, type TaskContext } from './context';
import { getHookSettings } from './lifecycle-hooks';
import { addPagingTool } from './tool/paging/read-result-tool';
import { getSafeMessage } from '../core/redaction';

interface Definition {
  prompt: Prompt;
  settings: Settings;
}

/** The cached definitions of agents that do not depend on the context. */
const staticDefinitions = new WeakMap<object, WeakMap<object, Definition>>();

/** Describes the agent as deployed now, leaving out what the workflow already has. */
export async function prepareAgent(task: PrepareTask, attempt: TaskContext): Promise<PrepareResult> {
  return { ...(await describeAgent(task, attempt)), hooks: getHookSettings(attempt) };
}

async function describeAgent(task: PrepareTask, attempt: TaskContext): Promise<PrepareResult> {
  try {
    const bound = await bindAgent(attempt, task);
    if (task.extract && !bound.agent.output) {
      throw new PerdureError(
        'invalid_agent',
        `Agent "${task.agent}" has no output schema, and extract needs one.`,
      );
    }
    const { prompt, settings } = await getDefinition(bound, attempt);
    attempt.cache.storePrompt(settings.promptHash, prompt);
    return {
      settings: settings.hash === task.known?.hash ? undefined : settings,
      prompt: settings.promptHash === task.known?.promptHash ? undefined : prompt,
      history: task.history && readHistory(task.history, LIMITS.startBytes - countJsonBytes(prompt)),
    };
  } catch (error) {
    if (isPerdureError(error)) return { error: { code: error.code, message: getSafeMessage(error) } };
    return {
      error: {
        code: 'invalid_agent',
        message: `Agent "${task.agent}" could not be set up: ${getSafeMessage(error)}`,
      },
    };
  }
}

export async function getDefinition(bound: BoundAgent, attempt: TaskContext): Promise<Definition> {
  const { agent } = bound;
  if (
    Object.values(agent).some((option) => typeof option === 'function') ||
    getStaticSources(agent).length > 0
  )
    return createDefinition(bound, attempt);
  const known = staticDefinitions.getOrInsertComputed(attempt.agents, () => new WeakMap());
  if (!known.has(agent)) known.set(agent, await createDefinition(bound, attempt));
  return known.get(agent) as Definition;
}

async function createDefinition(bound: BoundAgent, attempt: TaskContext): Promise<Definition> {
  const { agents, notify, searchable, rolloverEvents } = attempt;
  const { agent } = bound;
  const parts = {
    instructions: bound.getInstructions(),
    tools: await attempt.connections.expand(bound.getTools()),
    models: bound.getModels(),
    budget: bound.getBudget(),
  };
  const problems = findAgentProblems(agent, parts, [...agents.values()]);
  if (problems.length > 0) throw new PerdureError('invalid_agent', describeProblems(problems));

  const prompt = createPrompt(agent, parts.instructions, addPagingTool(agent, parts.tools));
  const settings: Omit<Settings, 'hash'> = {
    promptHash: computeTextDigest(JSON.stringify(prompt)),
    maxIterations: agent.maxIterations ?? 10,
    models: parts.models.map((model) => ({
      id: model.id,
      name: getModelName(model),
      ...getModelAttemptPolicy(model),
      hasLimits: model.settings.concurrency || model.settings.tokensPerMinute ? true : undefined,
    })),
    budget: parts.budget && parseBudget(parts.budget),
    sequentialCalls: !prompt.parallelToolCalls || undefined,
    quick: agent.quick || undefined,
    idleTimeoutMs:
      agent.idleTimeout === undefined ? undefined : parseDuration('idleTimeout', agent.idleTimeout),
    rolloverEvents,
    logsEffects: true,
    hasAgentHooks: agent.hooks && true,
    hasBlobStore: attempt.objectStore && true,
    notifies: notify && true,
    searchable: searchable || undefined,
  };
  return { prompt, settings: { hash: computeTextDigest(JSON.stringify(settings)), ...settings } };
}

function readHistory(history: unknown[], maxBytes: number): Message[] {
  let messages: Message[];
  try {
    messages = importHistory(history);
  } catch (error) {
    throw new PerdureError('invalid_history', (error as Error).message);
  }
  checkSize('"history"', messages, Math.min(maxBytes, LIMITS.recordBytes));
  return messages;
}
