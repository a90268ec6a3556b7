// Workflow code may import only the types of this module, so that `ms` stays out of its bundle.
import ms from 'ms';

/** Milliseconds, or text such as `'500ms'`, `'10s'`, `'5m'`, `'2h'` or `'7 days'`. */
export type Duration = number | `${number}${'' | ' '}${DurationUnit}`;

type DurationUnit =
  'ms' | 's' | 'm' | 'h' | 'd' | `${'second' | 'minute' | 'hour' | 'day' | 'week'}${'' | 's'}`;

export interface ModelRetryOptions extends RetryOptions {
  /**
   * How long `rate_limited` and `provider_unavailable` are retried. Time without a worker does not
   * count. Default 1 hour, or no limit if `maximumAttempts` is set.
   */
  maximumDuration?: Duration;
}

export interface RetryOptions {
  /** Includes the first attempt. */
  maximumAttempts?: number;
  /** The delay before the second attempt. Default 1 s. */
  initialInterval?: Duration;
  /** Multiplies the delay after each attempt. Default 2. */
  backoffCoefficient?: number;
  /** The maximum delay. Default 1 minute. */
  maximumInterval?: Duration;
}

const MAX_DURATION_MS = 10 * 365 * 24 * 3_600_000;

/** Returns NaN if `duration` is neither a number nor text in a known format. */
export function toMilliseconds(duration: Duration): number {
  const value: unknown = typeof duration === 'string' && duration ? ms(duration) : duration;
  return typeof value === 'number' ? value : NaN;
}

/**
 * Converts the option `name` to whole milliseconds, and throws unless it is from 1 to `maxMs`.
 * An invalid value that reached the workflow would fail the same workflow task indefinitely.
 */
export function parseDuration(name: string, duration: Duration, maxMs = MAX_DURATION_MS): number {
  const value = toMilliseconds(duration);
  if (!(value >= 1 && value <= maxMs)) {
    throw new Error(`${name} must be a duration such as '10s', from 1 ms to ${ms(maxMs, { long: true })}.`);
  }
  return Math.round(value);
}
