import { isPerdureError, type ErrorCode } from '../core/errors';

/** One for each turn status and error category. Scripts depend on these values: never renumber. */
export const EXIT_CODES = {
  completed: 0,
  failed: 1,
  usage: 2,
  max_iterations: 3,
  stopped: 4,
  refused: 5,
  budget_exceeded: 6,
  notFound: 7,
  conflict: 8,
  notAllowed: 9,
  unavailable: 10,
  paused: 11,
} as const;

const EXIT_CODES_BY_ERROR: Partial<Record<ErrorCode, number>> = {
  invalid_input: EXIT_CODES.usage,
  too_large: EXIT_CODES.usage,
  not_found: EXIT_CODES.notFound,
  approval_not_pending: EXIT_CODES.conflict,
  call_not_pending: EXIT_CODES.conflict,
  busy: EXIT_CODES.conflict,
  nothing_to_retry: EXIT_CODES.conflict,
  closed: EXIT_CODES.conflict,
  id_conflict: EXIT_CODES.conflict,
  wrong_agent: EXIT_CODES.conflict,
  not_allowed: EXIT_CODES.notAllowed,
  wrong_owner: EXIT_CODES.notAllowed,
  no_worker: EXIT_CODES.unavailable,
  blob_store_unavailable: EXIT_CODES.unavailable,
  server_unreachable: EXIT_CODES.unavailable,
};

export function getExitCode(error: unknown): number {
  return (isPerdureError(error) ? EXIT_CODES_BY_ERROR[error.code] : undefined) ?? EXIT_CODES.failed;
}
