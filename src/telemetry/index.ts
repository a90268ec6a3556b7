/* eslint-disable @typescript-eslint/no-require-imports -- each part loads its library only when it is on */
import type { Client } from '@temporalio/client';
import { Runtime } from '@temporalio/worker';
import { LRUCache } from 'lru-cache';
import type { Registry } from 'prom-client';
import { getSafeMessage } from '../core/redaction';
import { serveEndpoints } from './endpoints';
import type { Listener } from './listener';
import { createLogListener } from './logs';
import { TelemetryObserver } from './observer';
import {
  checkTelemetryOptions,
  type TelemetryLogger,
  type TelemetryOptions,
  type WorkerTelemetry,
} from './options';
import type { TurnTracer } from './tracer';

export interface ObservedWorker {
  agents: ReadonlyMap<string, unknown>;
  transcriptReads: { hits: number; misses: number };
  client: Client;
  isRunning(): boolean;
}

/** Disposal flushes buffered spans and closes the endpoints. */
export interface Telemetry extends WorkerTelemetry, AsyncDisposable {
  observer: TelemetryObserver;
}

const PROBE_TIMEOUT_MS = 2_000;
/** `/readyz` is unauthenticated, so this limits the requests that it causes to Temporal. */
const PROBE_CACHE_TTL_MS = 1_000;
const WARNING_INTERVAL_MS = 60_000;

export async function startTelemetry(options: TelemetryOptions, worker: ObservedWorker): Promise<Telemetry> {
  checkTelemetryOptions(options);
  const { logs, traces, port, host, metrics = false, content = 'none' } = options;
  const logger = typeof logs === 'object' ? logs : Runtime.instance().logger;
  const onError = createThrottledLogger(logger);
  const listeners: Listener[] = logs ? [createLogListener(logger)] : [];

  let registry: Registry | undefined;
  if (metrics || port !== undefined) {
    const { Registry, collectDefaultMetrics } = require('prom-client') as typeof import('prom-client');
    const { createMetricsListener } = require('./metrics') as typeof import('./metrics');
    registry = new Registry();
    listeners.push(createMetricsListener(registry, worker.transcriptReads));
    // An application that serves the metrics itself has its own for the process.
    if (port !== undefined) collectDefaultMetrics({ register: registry });
  }

  let tracer: TurnTracer | undefined;
  if (traces) {
    const { TurnTracer } = require('./tracer') as typeof import('./tracer');
    const { createSpanListener } = require('./spans') as typeof import('./spans');
    tracer = new TurnTracer(traces === true ? {} : traces, onError);
    listeners.push(createSpanListener(tracer, content === 'all'));
  }

  const isTemporalReachable = createReadinessProbe(worker.client);
  const source: WorkerTelemetry = {
    metrics: async () => (await registry?.metrics()) ?? '',
    ready: async () => worker.isRunning() && (await isTemporalReachable()),
  };
  const endpoints = port === undefined ? undefined : await serveEndpoints(source, port, host);
  return {
    ...source,
    url: endpoints?.url,
    observer: new TelemetryObserver(listeners, {
      agents: worker.agents,
      includeMessages: content !== 'none',
      includeCosts: Boolean(registry ?? tracer),
      onError,
    }),
    async [Symbol.asyncDispose]() {
      await tracer?.stop();
      await endpoints?.stop();
    },
  };
}

function createReadinessProbe(client: Client): () => Promise<boolean> {
  const fetchMethod = (): Promise<boolean> =>
    client
      .withDeadline(Date.now() + PROBE_TIMEOUT_MS, () =>
        client.workflowService.describeNamespace({ namespace: client.options.namespace }),
      )
      .then(
        () => true,
        () => false,
      );
  const cache = new LRUCache<'ready', boolean>({ max: 1, ttl: PROBE_CACHE_TTL_MS, fetchMethod });
  return async () => (await cache.fetch('ready')) === true;
}

/** Logs at most one warning per `WARNING_INTERVAL_MS`, since an unreachable collector fails every export. */
function createThrottledLogger(logger: TelemetryLogger): (error: unknown) => void {
  let nextWarningAt = 0;
  return (error) => {
    if (Date.now() < nextWarningAt) return;
    nextWarningAt = Date.now() + WARNING_INTERVAL_MS;
    try {
      logger.warn('Some telemetry was lost', {
        code: (error as { code?: unknown }).code,
        error: getSafeMessage(error),
      });
    } catch {
      // The logger itself threw.
    }
  };
}
