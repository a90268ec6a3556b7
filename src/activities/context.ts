import type { Context } from '@temporalio/activity';
import type { Semaphore } from 'async-mutex';
import type { AnyAgent } from '../agents/agent';
import { BoundAgent, getStaticModels } from '../agents/resolve';
import type { Connections } from '../agents/tool-source';
import type { Notification } from '../core/approvals';
import { PerdureError } from '../core/errors';
import type { LifecycleHooks } from '../core/lifecycle-hooks';
import { setScopedSecrets } from '../core/redaction';
import type { AgentTask } from '../core/tasks';
import { quoteAll, truncateText } from '../core/text';
import type { RedisConnection } from '../streaming/redis-connection';
import type { ObjectStore } from '../storage/object-store';
import type { RedisPublisher } from '../streaming/redis-publisher';
import type { Heartbeat } from './heartbeat';
import type { TranscriptCache } from './transcript-cache';
import type { ConcurrencyLimiters } from './model/concurrency-limiter';
import type { CapacityLimiters } from './model/limits/capacity-limiter';
import type { LedgerClient } from './model/limits/ledger-client';
import type { LocalModelCalls } from './model/local-calls';
import type { Observer } from './middleware';
import type { CircuitBreaker } from './model/circuit-breaker';

/** The dependencies of a worker's activities. Credentials are in `agents`, and never in history. */
export interface WorkerServices {
  agents: ReadonlyMap<string, AnyAgent>;
  cache: TranscriptCache;
  objectStore?: ObjectStore;
  connections: Connections;
  circuitBreaker: CircuitBreaker;
  limiters: ConcurrencyLimiters;
  capacityLimiters: CapacityLimiters;
  /** For the shared budgets in use, by key. */
  ledgerClients: Map<string, LedgerClient>;
  localModelCalls: LocalModelCalls;
  /** False once the worker is shutting down. */
  isRunning: () => boolean;
  /** For tools with a `concurrency`, by name. */
  toolSemaphores: Map<string, Semaphore>;
  notify?: (notification: Notification) => unknown;
  lifecycleHooks?: LifecycleHooks;
  hookRetryMs?: number;
  observer?: Observer;
  /** Present with `redisUrl`. */
  redis?: RedisConnection;
  publisher?: RedisPublisher;
  searchable: boolean;
  rolloverEvents?: number;
}

/** The dependencies of one activity attempt. */
export interface TaskContext extends WorkerServices {
  activity: Context;
  heartbeat: Heartbeat;
  /** A model has produced output in this attempt, so the vendor may bill it. */
  hasModelOutput?: true;
}

export async function bindAgent(attempt: TaskContext, task: AgentTask): Promise<BoundAgent> {
  const { agents, cache, activity } = attempt;
  const agent = getAgent(attempt, task.agent);
  // A copy, so that user code which changes it cannot affect a later call.
  const context = task.context ?? structuredClone(await cache.getContext(activity));
  const hookOwners = await Promise.all(
    (task.hookOwners ?? []).map(async (name) => BoundAgent.bind(getAgent(attempt, name), context)),
  );
  const bound = await BoundAgent.bind(agent, context, hookOwners);
  setScopedSecrets(getModelSecrets(bound, agents));
  return bound;
}

function getAgent({ agents, activity }: TaskContext, name: string): AnyAgent {
  const agent = agents.get(name);
  if (!agent) {
    throw new PerdureError(
      'unknown_agent',
      `The worker has no agent "${name}". It has ${truncateText(quoteAll([...agents.keys()]), 400)}. Check the name, or deploy the agent. ` +
        `If another application's workers poll task queue "${activity.info.taskQueue}" too, that is a task queue conflict: give each application its own PERDURE_TASK_QUEUE.`,
    );
  }
  return agent;
}

/** Includes the models of the worker's other agents, since a subagent's tool can read its parent's key. */
function getModelSecrets(bound: BoundAgent, agents: WorkerServices['agents']): string[] {
  const models = [...agents.values()].flatMap(getStaticModels);
  try {
    if (bound.hasModelsPerContext()) models.push(...bound.getModels());
  } catch {
    // The next model call reports this error. It must not keep a tool from running.
  }
  return [...new Set([...new Set(models)].flatMap((model) => model?.getSecrets?.() ?? []))];
}
