import type { NativeConnection, WorkerOptions as TemporalWorkerOptions } from '@temporalio/worker';
import { z } from 'zod';
import type { AnyAgent } from '../agents/agent';
import type { Notification } from '../core/approvals';
import type { LifecycleHooks } from '../core/lifecycle-hooks';
import {
  anyValue,
  createMethodsSchema,
  createOptionsSchema,
  functionSchema,
  optionalString,
  type OptionsShape,
} from '../core/options-schema';
import type { TelemetryOptions } from '../telemetry/options';
import type { ServerOptions } from '../temporal/settings';

export interface WorkerOptions extends ServerOptions, LifecycleHooks {
  agents: readonly AnyAgent[];
  /** Called, at least once, when an approval opens, an outcome is unknown or a hook has failed. */
  notify?: (notification: Notification) => unknown;
  /** How long a failing `onTurnEnd` or `onClose` is retried before it goes to the inbox. Default one day. */
  hookRetryMs?: number;
  /** An existing connection. The caller closes it. */
  connection?: NativeConnection;
  /** The size of the transcript cache. Default 64 MB; 0 turns the cache off. */
  cacheBytes?: number;
  /** How long an unavailable model is skipped before one call probes it. Default 30 s. */
  outageProbeMs?: number;
  /** A conversation continues as new after this many history events. Default 3,500. */
  rolloverEvents?: number;
  /** Logs, traces, metrics and health endpoints. Default: none. */
  telemetry?: TelemetryOptions;
  /** Options for Temporal's worker. They override Perdure's defaults. */
  temporal?: Partial<
    Omit<TemporalWorkerOptions, 'activities' | 'connection' | 'dataConverter' | 'namespace' | 'taskQueue'>
  >;
}

const MAX_HOOK_RETRY_MS = 365 * 86_400_000;

/** Temporal validates their values. `dataConverter` is rejected later, with its own remedy. */
const TEMPORAL_KEYS = [
  'identity',
  'buildId',
  'useVersioning',
  'workerDeploymentOptions',
  'patchActivationCallback',
  'nexusServices',
  'workflowsPath',
  'workflowBundle',
  'shutdownGraceTime',
  'shutdownForceTime',
  'dataConverter',
  'codecHeaders',
  'tuner',
  'maxConcurrentActivityTaskExecutions',
  'maxConcurrentLocalActivityExecutions',
  'maxConcurrentNexusTaskExecutions',
  'enableNonLocalActivities',
  'disablePayloadErrorLimit',
  'maxActivitiesPerSecond',
  'maxTaskQueueActivitiesPerSecond',
  'maxEagerActivityReservationsPerWorkflowTask',
  'maxConcurrentWorkflowTaskExecutions',
  'nonStickyToStickyPollRatio',
  'maxConcurrentWorkflowTaskPolls',
  'workflowTaskPollerBehavior',
  'activityTaskPollerBehavior',
  'nexusTaskPollerBehavior',
  'maxConcurrentActivityTaskPolls',
  'maxConcurrentNexusTaskPolls',
  'stickyQueueScheduleToStartTimeout',
  'maxCachedWorkflows',
  'payloadCache',
  'workflowThreadPoolSize',
  'maxHeartbeatThrottleInterval',
  'defaultHeartbeatThrottleInterval',
  'interceptors',
  'plugins',
  'sinks',
  'workflowFailureErrorTypes',
  'enableSDKTracing',
  'showStackTraceSources',
  'debugMode',
  'reuseV8Context',
  'bundlerOptions',
] as const;

const TEMPORAL_SHAPE: OptionsShape<
  Omit<TemporalWorkerOptions, 'activities' | 'connection' | 'namespace' | 'taskQueue'>
> = Object.fromEntries(TEMPORAL_KEYS.map((key) => [key, anyValue])) as Record<
  (typeof TEMPORAL_KEYS)[number],
  typeof anyValue
>;

export const WORKER_SHAPE = {
  agents: anyValue,
  address: optionalString,
  namespace: anyValue,
  profile: z.union([z.string(), z.literal(false)], 'Expected a name, or false').optional(),
  taskQueue: anyValue,
  encryptionKeys: anyValue,
  blobUrl: z.string().optional(),
  redisUrl: anyValue,
  payloadCodecs: z.array(createMethodsSchema('encode', 'decode')).optional(),
  notify: functionSchema.optional(),
  onTurnEnd: functionSchema.optional(),
  onClose: functionSchema.optional(),
  hookRetryMs: z.number().min(0).max(MAX_HOOK_RETRY_MS).optional(),
  connection: createMethodsSchema('withDeadline').optional(),
  cacheBytes: z.int().min(0).optional(),
  outageProbeMs: z.number().min(0).optional(),
  rolloverEvents: z.int().min(1).optional(),
  telemetry: anyValue,
  temporal: createOptionsSchema(TEMPORAL_SHAPE).optional(),
} satisfies OptionsShape<WorkerOptions>;

export const WORKER_SCHEMA = createOptionsSchema(WORKER_SHAPE);
