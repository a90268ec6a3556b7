import { parseDuration, type Duration } from '../core/duration';
import { rejectUnknownKeys } from '../core/options';
import type { Deferral } from '../core/tool-result';

export interface DeferOptions {
  /** Without a completion by then, a `read` call gives `timeout`, and any other `outcome_unknown`. Default 7 days. */
  timeout?: Duration;
  /** The conversation continues while the call waits, and its result starts a separate turn. */
  background?: boolean;
}

export const DEFAULT_PENDING_TIMEOUT = '7 days';

const DEFERRAL = Symbol.for('perdure.deferral');

/** What `defer` returns. Return it from `run`. */
export interface Deferred {
  readonly [DEFERRAL]: Deferral;
}

export function defer(options: DeferOptions = {}): Deferred {
  rejectUnknownKeys('options of defer()', options, ['timeout', 'background']);
  const timeoutMs = parseDuration('The timeout of defer()', options.timeout ?? DEFAULT_PENDING_TIMEOUT);
  return { [DEFERRAL]: { reason: 'callback', timeoutMs, background: options.background || undefined } };
}

export function getDeferral(returned: unknown): Deferral | undefined {
  return (returned as Partial<Deferred> | undefined)?.[DEFERRAL];
}
