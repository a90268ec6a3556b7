import { getNumberFromEnv } from '@opentelemetry/core';
import { OTLPTraceExporter } from '@opentelemetry/exporter-trace-otlp-proto';
import { detectResources, envDetector, resourceFromAttributes } from '@opentelemetry/resources';
import {
  BatchSpanProcessor,
  RandomIdGenerator,
  TraceIdRatioBasedSampler,
  TracerProvider,
  type SpanExporter,
} from '@opentelemetry/sdk-trace';
import {
  ROOT_CONTEXT,
  trace,
  TraceFlags,
  type Context,
  type Span,
  type SpanOptions,
} from '@opentelemetry/api';
import { createHash } from 'node:crypto';
import type { TraceContext } from '../core/reports';
import type { TraceOptions } from './options';

/**
 * A turn outlives workers, so no process can hold its span open. Its ids are derived from its key
 * instead: any worker can add children, and the one that ends the turn writes the span itself. Ids can
 * be set only on a dedicated provider, which also leaves the application's global provider unchanged.
 */
export class TurnTracer {
  private readonly provider: TracerProvider;
  private nextIds?: { traceId: string; spanId: string };

  constructor({ url, exporter, ratio = 1 }: TraceOptions, onError: (error: unknown) => void) {
    const random = new RandomIdGenerator();
    const target = exporter ?? new OTLPTraceExporter({ url });
    const reportingExporter: SpanExporter = {
      export: (spans, done) =>
        target.export(spans, (result) => {
          if (result.error) onError(result.error);
          done(result);
        }),
      shutdown: () => (exporter ? Promise.resolve() : target.shutdown()),
    };
    this.provider = new TracerProvider({
      resource: resourceFromAttributes({ 'service.name': 'perdure' }).merge(
        detectResources({ detectors: [envDetector] }),
      ),
      // By trace id alone, so that every worker makes the same sampling decision.
      sampler: new TraceIdRatioBasedSampler(ratio),
      idGenerator: {
        generateTraceId: () => this.nextIds?.traceId ?? random.generateTraceId(),
        generateSpanId: () => this.nextIds?.spanId ?? random.generateSpanId(),
      },
      spanProcessors: [
        new BatchSpanProcessor({
          exporter: reportingExporter,
          scheduledDelayMillis: getNumberFromEnv('OTEL_BSP_SCHEDULE_DELAY'),
          exportTimeoutMillis: getNumberFromEnv('OTEL_BSP_EXPORT_TIMEOUT'),
          maxQueueSize: getNumberFromEnv('OTEL_BSP_MAX_QUEUE_SIZE'),
          maxExportBatchSize: getNumberFromEnv('OTEL_BSP_MAX_EXPORT_BATCH_SIZE'),
        }),
      ],
    });
  }

  startChild(turn: TraceContext, name: string, options: SpanOptions): Span {
    return this.start(name, options, createParentContext(turn, turn.key));
  }

  startTurn(turn: TraceContext, name: string, options: SpanOptions): Span {
    const parent = turn.above?.at(-1);
    this.nextIds = deriveSpanIds(turn, turn.key);
    try {
      return this.start(name, options, parent ? createParentContext(turn, parent) : ROOT_CONTEXT);
    } finally {
      this.nextIds = undefined;
    }
  }

  /** Flushes buffered spans. Export errors have already gone to `onError`. */
  stop(): Promise<void> {
    return this.provider.shutdown().catch(() => undefined);
  }

  private start(name: string, options: SpanOptions, parent: Context): Span {
    return this.provider.getTracer('perdure').startSpan(name, options, parent);
  }
}

function createParentContext(turn: TraceContext, key: string): Context {
  return trace.setSpanContext(ROOT_CONTEXT, { ...deriveSpanIds(turn, key), traceFlags: TraceFlags.SAMPLED });
}

function deriveSpanIds(turn: TraceContext, key: string): { traceId: string; spanId: string } {
  const hash = (text: string): string => createHash('sha256').update(text).digest('hex');
  return { traceId: hash(turn.above?.[0] ?? turn.key).slice(0, 32), spanId: hash(key).slice(-16) };
}
