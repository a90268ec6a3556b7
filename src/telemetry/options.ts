import type { SpanExporter } from '@opentelemetry/sdk-trace';
import type { Logger } from '@temporalio/common';
import { z } from 'zod';
import { checkSettings } from '../agents/schema';
import { allowValues, createMethodsSchema, createOptionsSchema } from '../core/options-schema';

export type TelemetryLogger = Pick<Logger, 'debug' | 'info' | 'warn' | 'error'>;

export interface TelemetryOptions {
  /** With `true`, to the logger of Temporal's `Runtime`. */
  logs?: true | TelemetryLogger;
  /** With `true`, to the collector that the `OTEL_EXPORTER_OTLP_` variables name. */
  traces?: true | TraceOptions;
  /** Collects metrics for `worker.telemetry.metrics()`. Implied by `port`. */
  metrics?: boolean;
  /** Serves `/metrics`, `/healthz` and `/readyz`. With 0, on a free port. */
  port?: number;
  /** Default `127.0.0.1`. */
  host?: string;
  /** `errors` adds error messages to logs and spans. `all` also adds messages and tool data to spans. Default `none`. */
  content?: 'none' | 'errors' | 'all';
}

export interface TraceOptions {
  /** A collector's OTLP/HTTP address, such as `http://localhost:4318/v1/traces`. */
  url?: string;
  /** Replaces the OTLP/HTTP exporter. The caller shuts it down. */
  exporter?: SpanExporter;
  /** The fraction of turns that are traced. Use the same value on every worker. Default 1. */
  ratio?: number;
}

export interface WorkerTelemetry {
  /** Present with a `port`. */
  readonly url?: string;
  /** In Prometheus's text format. Empty unless metrics are collected. */
  metrics(): Promise<string>;
  /** Whether the worker is polling and Temporal is reachable. */
  ready(): Promise<boolean>;
}

const OPTIONS_SCHEMA = createOptionsSchema({
  logs: allowValues([true], createMethodsSchema('debug', 'info', 'warn', 'error')),
  traces: allowValues(
    [true],
    createOptionsSchema({
      url: z.url({ protocol: /^https?$/, error: 'Expected an http or https URL' }).optional(),
      exporter: createMethodsSchema('export').optional(),
      ratio: z.number().min(0).max(1).optional(),
    }),
  ),
  metrics: z.boolean().optional(),
  port: z.int().min(0).max(65_535).optional(),
  // An empty host would mean every interface.
  host: z.string().regex(/^\S+$/, 'Expected a host name or an address').optional(),
  content: z.enum(['none', 'errors', 'all']).optional(),
});

export function checkTelemetryOptions(options: TelemetryOptions): void {
  checkSettings('the telemetry settings', OPTIONS_SCHEMA, options);
}
