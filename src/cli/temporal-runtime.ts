import { inspect } from 'node:util';
import { DefaultLogger, IllegalStateError, Runtime, type LogEntry, type Logger } from '@temporalio/worker';
import { truncateText } from '../core/text';
import type { LogSettings } from './telemetry-options';
import { printJson, printNotice } from './terminal';

/** Perdure logs each of these itself, with the turn's ids and without content. */
const DUPLICATE_MESSAGES = ['Activity failed', 'Workflow failed'];
/** Logged when a client times out on a slow query and retries it. */
const EXPIRED_QUERY_MESSAGE = 'Query not found when attempting to respond to it';
const TEMPORAL_FIELDS = ['run_id', 'activityType', 'attempt', 'signal', 'code', 'error', 'failure'];
const MAX_FIELD_CHARS = 2_000;

/**
 * Installs a `Runtime` with filtered SDK logs and no signal handlers, and returns the logger for Perdure's
 * entries. If the user's module has installed a `Runtime`, returns its logger instead.
 */
export function installRuntime({ level, format }: LogSettings): Logger {
  const debugging = Boolean(process.env.PERDURE_DEBUG);
  const print = format === 'json' ? printAsJson : printAsText;
  const printTemporal = (entry: LogEntry): void => {
    if (debugging) print({ ...entry, meta: { details: inspect(entry.meta, { breakLength: Infinity }) } });
    else if (![...DUPLICATE_MESSAGES, EXPIRED_QUERY_MESSAGE].includes(entry.message))
      print({ ...entry, meta: selectLogFields(entry) });
  };
  try {
    Runtime.install({
      logger: new DefaultLogger(debugging ? 'DEBUG' : level === 'error' ? 'ERROR' : 'WARN', printTemporal),
      shutdownSignals: [],
      // Otherwise the native core writes to the console, in a format of its own.
      telemetryOptions: { logging: { forward: {} } },
    });
  } catch (error) {
    if (!(error instanceof IllegalStateError)) throw error;
    return Runtime.instance().logger;
  }
  return new DefaultLogger(debugging ? 'DEBUG' : (level.toUpperCase() as Uppercase<typeof level>), print);
}

function selectLogFields({ meta = {} }: LogEntry): LogEntry['meta'] {
  const fields = { conversationId: meta.workflowId as unknown } as Record<string, unknown>;
  for (const name of TEMPORAL_FIELDS) fields[name] = meta[name];
  return Object.fromEntries(
    Object.entries(fields)
      .filter(([, value]) => value !== undefined)
      .map(([name, value]) => [
        name,
        typeof value === 'number' ? value : truncateText(String(value), MAX_FIELD_CHARS),
      ]),
  );
}

function printAsJson({ level, message, meta }: LogEntry): void {
  printJson({ time: new Date().toISOString(), level: level.toLowerCase(), message, ...meta }, 0);
}

/**
 * Quotes any value that is not one plain word, so that a caller-supplied id cannot inject a field or a line.
 */
function printAsText({ level, message, meta = {} }: LogEntry): void {
  const fields = Object.entries(meta).map(
    ([name, value]) => `${name}=${/^[\w./:@-]+$/.test(String(value)) ? value : JSON.stringify(value)}`,
  );
  printNotice([new Date().toISOString(), level, message, ...fields].join(' '));
}
