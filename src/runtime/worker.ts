import { Client } from '@temporalio/client';
import { NativeConnection, Runtime, type WorkerOptions as TemporalWorkerOptions } from '@temporalio/worker';
import type { WorkflowInfo } from '@temporalio/workflow';
import { hostname } from 'node:os';
import { createActivities } from '../activities';
import { Heartbeat } from '../activities/heartbeat';
import { TranscriptCache } from '../activities/transcript-cache';
import { CircuitBreaker } from '../activities/model/circuit-breaker';
import { ConcurrencyLimiters } from '../activities/model/concurrency-limiter';
import { CapacityLimiters } from '../activities/model/limits/capacity-limiter';
import { LocalModelCalls } from '../activities/model/local-calls';
import type { AnyAgent } from '../agents/agent';
import { describeProblems, findProblems } from '../agents/problems';
import { checkSettings } from '../agents/schema';
import { Connections, getStaticSources } from '../agents/tool-source';
import { PerdureError } from '../core/errors';
import type { Report } from '../core/reports';
import type { LogOffer } from '../core/tasks';
import { RedisConnection } from '../streaming/redis-connection';
import { openObjectStore } from '../storage/open-object-store';
import { RedisMessageFormat } from '../streaming/redis-messages';
import { RedisPublisher } from '../streaming/redis-publisher';
import { EncryptionCodec } from '../temporal/encryption/codec';
import { createDataConverter } from '../temporal/encryption/data-converter';
import { composeCodecs } from '../temporal/payloads';
import { createUnreachableError } from '../temporal/errors';
import { probeNamespace } from '../temporal/search-attributes';
import { resolveServerSettings, type ServerSettings } from '../temporal/settings';
import type { Telemetry } from '../telemetry';
import type { WorkerTelemetry } from '../telemetry/options';
import { createWorkerWithCodecs } from './create-worker';
import { WORKER_SCHEMA, type WorkerOptions } from './options';
import { computeQuickSlots } from './quick-slots';
import { runUntilDrained } from './sdk-compat/stalled-drain';
import { appendAgentDigests, findTaskQueueConflict } from './task-queue-conflict';
import { loadWorkflowBundle } from './workflow-bundle';

export interface PerdureWorker {
  readonly taskQueue: string;
  /** Transcript cache hits and misses. A miss queries the workflow. */
  readonly transcriptReads: { readonly hits: number; readonly misses: number };
  /** Present with the `telemetry` option. */
  readonly telemetry?: WorkerTelemetry;
  /** Settles when the worker has stopped. Rejects on a fatal error. */
  readonly finished: Promise<void>;
  /** Waits for running `write` tools, and leaves other tasks to the remaining workers. */
  stop(): Promise<void>;
  /** Calls `stop`, for `await using`. */
  [Symbol.asyncDispose](): Promise<void>;
}

const DEFAULT_TEMPORAL_OPTIONS = {
  // After this timeout, a dead worker's workflow tasks, queries and updates go to another worker.
  stickyQueueScheduleToStartTimeout: '1s',
  // Activities throttle their own heartbeats, which carry streamed text.
  maxHeartbeatThrottleInterval: '20ms',
  // The cache is bounded by count alone, and a conversation can hold megabytes.
  maxCachedWorkflows: 300,
  // Model and tool calls spend their time waiting.
  maxConcurrentActivityTaskExecutions: 1_000,
  maxEagerActivityReservationsPerWorkflowTask: 20,
} satisfies Partial<TemporalWorkerOptions>;

// Segments and messages of a megabyte are by design, and Temporal would warn of each.
const PAYLOAD_LIMITS = { payloadsWarnSize: 0 };

/** Starts polling in the background. Rejects agents that would fail at run time. */
export async function startWorker(options: WorkerOptions): Promise<PerdureWorker> {
  checkSettings("the worker's options", WORKER_SCHEMA, options);
  const agents = checkAgents(options.agents);
  const {
    namespace,
    taskQueue,
    redisUrl,
    encoding,
    blobUrl,
    connection: settings,
  } = resolveServerSettings(options);
  // Disposed here if start-up fails, and otherwise once the worker has drained.
  await using resources = new AsyncDisposableStack();
  const objectStore = resources.use(openObjectStore(blobUrl));
  const connection: NativeConnection =
    options.connection ??
    (await NativeConnection.connect({ ...settings, payloadLimits: PAYLOAD_LIMITS }).catch((error: unknown) =>
      Promise.reject(createUnreachableError(settings.address, error)),
    ));
  if (!options.connection) resources.defer(() => connection.close());
  const redis = redisUrl
    ? resources.use(new RedisConnection(redisUrl, (message) => void Runtime.instance().logger.warn(message)))
    : undefined;
  // Otherwise the first calls would run under this worker's own limits, and not the fleet's.
  await redis?.firstAttempt;
  const publisher = redis && resources.use(createPublisher(redis, namespace, encoding));
  const announceLogGrowth = ({ workflowId, runId, historyLength }: WorkflowInfo): void =>
    publisher?.announceLogGrowth(workflowId, { runId, historyLength });
  let telemetry: Telemetry | undefined;
  let isRunning = (): boolean => false;
  const client = new Client({ connection, namespace });
  const { searchable } = await probeNamespace(client);
  const agentNames = [...agents.keys()];
  // The check is advisory, so its failure does not fail the start.
  const conflict = await findTaskQueueConflict(client, taskQueue, agentNames).catch(() => undefined);
  if (conflict) Runtime.instance().logger.warn(conflict);
  const { notify, rolloverEvents, cacheBytes = 64_000_000 } = options;
  const cache = new TranscriptCache(cacheBytes);
  if (options.telemetry) {
    // eslint-disable-next-line @typescript-eslint/no-require-imports -- only when used
    const { startTelemetry } = require('../telemetry') as typeof import('../telemetry');
    const observedWorker = {
      agents,
      client,
      transcriptReads: cache.windows.reads,
      isRunning: () => isRunning(),
    };
    telemetry = resources.use(await startTelemetry(options.telemetry, observedWorker));
  }
  const connections = new Connections((level, message) => {
    Runtime.instance().logger[level === 'warning' ? 'warn' : level](message);
  });
  resources.defer(() => connections.close());
  const quickSlots = computeQuickSlots({ ...DEFAULT_TEMPORAL_OPTIONS, ...options.temporal });
  const worker = await createWorkerWithCodecs(encoding, {
    ...DEFAULT_TEMPORAL_OPTIONS,
    ...(options.agents.some(({ quick }) => quick) && quickSlots.defaults),
    ...options.temporal,
    identity: appendAgentDigests(options.temporal?.identity ?? `${process.pid}@${hostname()}`, agentNames),
    connection,
    namespace,
    taskQueue,
    workflowBundle: options.temporal?.workflowBundle ?? { code: await loadWorkflowBundle() },
    activities: createActivities({
      agents,
      cache,
      objectStore,
      connections,
      circuitBreaker: new CircuitBreaker(options.outageProbeMs),
      limiters: new ConcurrencyLimiters(),
      capacityLimiters: new CapacityLimiters(redis),
      ledgerClients: new Map(),
      localModelCalls: new LocalModelCalls(quickSlots.maxLocalModelCalls, () => isRunning()),
      isRunning: () => isRunning(),
      toolSemaphores: new Map(),
      notify,
      lifecycleHooks: { onTurnEnd: options.onTurnEnd, onClose: options.onClose },
      hookRetryMs: options.hookRetryMs,
      observer: telemetry?.observer,
      redis,
      publisher,
      searchable,
      rolloverEvents,
    }),
    sinks: {
      ...options.temporal?.sinks,
      perdure: {
        offer: {
          fn: ({ runId }: WorkflowInfo, offer: LogOffer) => cache.windows.storePrefetchedRange(runId, offer),
        },
        forget: {
          fn: (info: WorkflowInfo) => {
            cache.evictRun(info.runId);
            announceLogGrowth(info);
          },
        },
        announceEntry: { fn: announceLogGrowth },
        expectCancellation: { fn: ({ runId }: WorkflowInfo) => Heartbeat.expectCancellation(runId) },
        report: {
          fn: ({ workflowId }: WorkflowInfo, report: Report) =>
            telemetry?.observer.report(workflowId, report),
        },
      },
    },
  });
  // In the background, so that one slow server delays only the turns that need it.
  for (const source of options.agents.flatMap(getStaticSources)) void source.listTools(connections);
  const workerResources = resources.move();
  const finished = runUntilDrained(worker).finally(() => workerResources.disposeAsync());
  isRunning = () => worker.getState() === 'RUNNING';
  const stop = (): Promise<void> => {
    if (isRunning()) worker.shutdown();
    return finished;
  };
  return {
    taskQueue,
    transcriptReads: cache.windows.reads,
    telemetry,
    finished,
    stop,
    [Symbol.asyncDispose]: stop,
  };
}

function createPublisher(
  redis: RedisConnection,
  namespace: string,
  { encryptionKeys, payloadCodecs }: ServerSettings['encoding'],
): RedisPublisher {
  const converter = createDataConverter(
    payloadCodecs,
    encryptionKeys ? new EncryptionCodec(encryptionKeys) : undefined,
  );
  return new RedisPublisher(redis, new RedisMessageFormat(namespace, composeCodecs(converter.payloadCodecs)));
}

function checkAgents(agents: readonly AnyAgent[]): Map<string, AnyAgent> {
  if (!Array.isArray(agents) || agents.length === 0) {
    throw new PerdureError(
      'invalid_agent',
      'A worker needs an array of at least one agent from defineAgent.',
    );
  }
  const problems = findProblems(agents);
  if (problems.length > 0) throw new PerdureError('invalid_agent', describeProblems(problems));
  return new Map((agents as readonly AnyAgent[]).map((agent) => [agent.name, agent]));
}
