export type ErrorCode =
  | 'invalid_input'
  | 'too_large'
  | 'invalid_agent'
  | 'unknown_agent'
  | 'invalid_context'
  | 'invalid_history'
  | 'invalid_settings'
  | 'encryption_key'
  | 'server_unreachable'
  | 'blob_store_unavailable'
  | 'blob_store_misconfigured'
  | 'no_worker'
  | 'not_found'
  | 'segment_missing'
  | 'id_conflict'
  | 'wrong_agent'
  | 'wrong_owner'
  | 'closed'
  | 'busy'
  | 'queue_full'
  | 'approval_not_pending'
  | 'call_not_pending'
  | 'nothing_to_retry'
  | 'not_allowed'
  | 'turn_failed';

/** A rejected request. Branch on `code`; the message names the cause and the remedy. */
export class PerdureError extends Error {
  override readonly name = 'PerdureError';
  readonly code: ErrorCode;

  constructor(code: ErrorCode, message: string, options?: ErrorOptions) {
    super(message, options);
    this.code = code;
  }
}

export function isPerdureError(error: unknown): error is PerdureError {
  return (error as Partial<PerdureError> | undefined)?.name === 'PerdureError';
}

export function isBlobStoreError(error: unknown): error is PerdureError {
  return isBlobStoreOutage(error) || (isPerdureError(error) && error.code === 'blob_store_misconfigured');
}

export function isBlobStoreOutage(error: unknown): boolean {
  return isPerdureError(error) && error.code === 'blob_store_unavailable';
}
