import {
  InsufficientScopeError,
  ProtocolError,
  ProtocolErrorCode,
  SdkError,
  SdkErrorCode,
  SdkHttpError,
  UnauthorizedError,
} from '@modelcontextprotocol/client';

/** A failure that proves that the server did not act on a request. */
interface RequestRejection {
  type: string;
  retry: boolean;
  endsSession?: true;
}

const UNAVAILABLE: RequestRejection = { type: 'unavailable', retry: true, endsSession: true };
const UNAUTHORIZED: RequestRejection = { type: 'unauthorized', retry: false };
const INVALID_ARGUMENTS: RequestRejection = { type: 'invalid_arguments', retry: false };

const REJECTIONS_BY_STATUS: Record<number, RequestRejection> = {
  // The specification requires 404 for an unknown session, but many servers send 400.
  400: UNAVAILABLE,
  404: UNAVAILABLE,
  401: UNAUTHORIZED,
  403: UNAUTHORIZED,
  413: INVALID_ARGUMENTS,
  429: { type: 'rate_limited', retry: true },
};
const CONNECT_ERROR_CODES = ['ECONNREFUSED', 'ENOTFOUND', 'EAI_AGAIN', 'UND_ERR_CONNECT_TIMEOUT'];
const INVALID_REQUEST_CODES: number[] = [
  ProtocolErrorCode.InvalidRequest,
  ProtocolErrorCode.MethodNotFound,
  ProtocolErrorCode.InvalidParams,
];
const HEADER_MISMATCH = -32020;
/** Protocol 2026-07-28 sends these before it dispatches a request. Earlier versions leave their meaning to the server. */
const OUTDATED_SESSION_CODES: number[] = [HEADER_MISMATCH, ProtocolErrorCode.UnsupportedProtocolVersion];
/** A new session negotiates the version and lists the tools again. */
const OUTDATED_SESSION: RequestRejection = { type: 'not_started', retry: true, endsSession: true };

/** Returns undefined if the server may have acted: a lost connection, a 5xx or an internal error. */
export function getRejection(error: unknown, isModernProtocol: boolean): RequestRejection | undefined {
  if (isModernProtocol && error instanceof ProtocolError && OUTDATED_SESSION_CODES.includes(error.code))
    return OUTDATED_SESSION;
  if (error instanceof SdkHttpError) return REJECTIONS_BY_STATUS[error.status];
  if (error instanceof UnauthorizedError || error instanceof InsufficientScopeError) return UNAUTHORIZED;
  if (error instanceof SdkError) return error.code === SdkErrorCode.NotConnected ? UNAVAILABLE : undefined;
  if (error instanceof ProtocolError)
    return INVALID_REQUEST_CODES.includes(error.code) ? INVALID_ARGUMENTS : undefined;
  return CONNECT_ERROR_CODES.includes(getNetworkErrorCode(error) ?? '') ? UNAVAILABLE : undefined;
}

/** Appends the network error code or HTTP status, which the messages of `fetch` and the SDK omit. */
export function describeError(error: unknown): string {
  const message = String((error as Partial<Error> | undefined)?.message ?? error);
  const detail = error instanceof SdkHttpError ? `HTTP ${error.status}` : getNetworkErrorCode(error);
  return detail && !message.includes(detail) ? `${message} (${detail})` : message;
}

function getNetworkErrorCode(error: unknown): string | undefined {
  const { cause } = Object(error) as { cause?: { code?: unknown } };
  if (!cause) return undefined;
  return typeof cause.code === 'string' ? cause.code : getNetworkErrorCode(cause);
}
