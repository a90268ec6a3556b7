import { isObject } from '../../core/json';
import type { ModelErrorCode } from '../contract';
import { tryParseJson } from './parse-json';

/**
 * The fields of an SDK error or an error event. `instanceof` is unreliable: a process may load several SDK
 * copies.
 */
export interface Failure {
  status: number | undefined;
  /** The vendor's error type and code, and the error's own name. */
  tags: string[];
  message: string;
  getHeader(name: string): string | undefined;
}

const QUOTA_TAGS = new Set([
  'billing_error',
  'enforced_spend_limit_reached',
  'contract_spend_limit_reached',
  'insufficient_quota',
  'credit_balance_exhausted',
  'organization_spend_limit_exceeded',
  'project_spend_limit_exceeded',
  'organization_usage_limit_exceeded',
]);
const OVERFLOW_TAGS = new Set([
  'context_window_exceeded',
  'model_context_window_exceeded',
  'model_max_prompt_tokens_exceeded',
  'context_length_exceeded',
  'exceed_context_size_error',
  'request_too_large',
]);
const RATE_LIMIT_TAGS = new Set(['rate_limit_error', 'rate_limit_exceeded', 'slow_down']);
const AUTHENTICATION_TAGS = new Set([
  'authentication_error',
  'permission_error',
  'invalid_api_key',
  'CredentialsError',
]);
const NOT_FOUND_TAGS = new Set(['not_found_error', 'model_not_found']);
/** The model's output failed the server's validation, so another attempt can succeed. */
const INVALID_REPLY_TAGS = new Set(['tool_use_failed', 'json_validate_failed', 'output_parse_failed']);
const INVALID_REQUEST_TAG = /^invalid_|_policy(_violation)?$|^image_|^unsupported_/;

/** Some servers report an overflow with status 500, or inside a stream. */
const OVERFLOW_PATTERNS = [
  /\b(prompt|input|request|conversation)( is| was)? too (long|large)|too many (input|prompt) tokens/i,
  /maximum (context|prompt|input|model) (length|size)/i,
  /(exceed(s|ed)?|(longer|larger|greater) than) [^.]{0,40}\bcontext\b(?! (deadline|cancel))/i,
  /context (length|window|size)[^.]{0,30} (exceed|overflow)|context length of only/i,
  /(input|prompt) (token count|tokens|length)[^.]{0,40} exceed/i,
  /exceeded model token limit|reduce the length of the messages|`inputs` tokens \+|range of input length/i,
];

/** These errors share a status and a type, so only their messages distinguish them. */
const BAD_REQUEST_PATTERNS: readonly [RegExp, ModelErrorCode][] = [
  [/API key (not valid|expired)|(incorrect|invalid) API key|pass a valid API key/i, 'authentication'],
  [/credit balance is too low|usage limits?\b|spend limit/i, 'quota_exhausted'],
  [
    /tool.choice.*(not (supported|compatible|allowed)|incompatible|unsupported|forces tool use|does not support|must be .?auto)|support (this |forced |the provided )?'?tool.choice/i,
    'forcing_rejected',
  ],
  [
    /bound to a different conversation|`(redacted_)?thinking` block|'reasoning'|Item with id 'rs_|encrypted content/i,
    'reasoning_rejected',
  ],
  [
    /(corrupt|invalid).{0,80}thought.?signature|thought.?signature.{0,40}(not valid|invalid|corrupt)/i,
    'reasoning_rejected',
  ],
];

export function readFailure(error: unknown): Failure {
  const fields = isObject(error) ? error : {};
  const headers = fields.headers as Partial<Headers> | undefined;
  const upstream = readUpstreamError(fields.error);
  // Some compatible servers put the HTTP status of an in-stream error in `code`, as a number or as text.
  const status = [fields.status, fields.code]
    .map((value) => (typeof value === 'string' ? Number(value) : value))
    .find((value) => typeof value === 'number' && value >= 400 && value < 600);
  const message = typeof fields.apiMessage === 'string' ? fields.apiMessage : getMessageWithCause(error);
  return {
    status: status as number | undefined,
    tags: [fields.type, fields.code, fields.errorCode, fields.name, upstream.type, upstream.code].filter(
      (tag) => typeof tag === 'string',
    ),
    message: typeof upstream.message === 'string' ? `${message}: ${upstream.message}` : message,
    getHeader: (name) => headers?.get?.(name) ?? undefined,
  };
}

/** A router such as OpenRouter puts the upstream provider's error in `metadata.raw`, as JSON or as text. */
function readUpstreamError(error: unknown): Record<string, unknown> {
  const raw = isObject(error) && isObject(error.metadata) ? error.metadata.raw : undefined;
  const [body] = [typeof raw === 'string' ? tryParseJson(raw) : raw].flat();
  const upstream = isObject(body) && isObject(body.error) ? body.error : body;
  return isObject(upstream) ? { message: raw, ...upstream } : { message: raw };
}

export function classifyFailure({ status, tags, message }: Failure): ModelErrorCode {
  const hasTag = (known: Set<string>): boolean => tags.some((tag) => known.has(tag));
  if (status === 402 || hasTag(QUOTA_TAGS)) return 'quota_exhausted';
  if (status === 413 || hasTag(OVERFLOW_TAGS)) return 'context_overflow';
  if (status === 429 || hasTag(RATE_LIMIT_TAGS)) return 'rate_limited';
  if (status === 401 || status === 403 || hasTag(AUTHENTICATION_TAGS)) return 'authentication';
  if (tags.includes('invalid_encrypted_content')) return 'reasoning_rejected';
  if (hasTag(INVALID_REPLY_TAGS)) return 'invalid_reply';

  const isRejected =
    status === undefined
      ? tags.some((tag) => INVALID_REQUEST_TAG.test(tag))
      : status < 500 && ![408, 409, 499].includes(status);
  const messageMatch = isRejected
    ? BAD_REQUEST_PATTERNS.find(([pattern]) => pattern.test(message))
    : undefined;
  if (messageMatch) return messageMatch[1];
  if (OVERFLOW_PATTERNS.some((pattern) => pattern.test(message))) return 'context_overflow';
  if (status === 404 || hasTag(NOT_FOUND_TAGS)) return 'model_not_found';
  return isRejected ? 'bad_request' : 'provider_unavailable';
}

export function getRetryAfterMs(failure: Failure): number | undefined {
  const retryAfter = failure.getHeader('retry-after') ?? '';
  const delay = [
    parseFloat(failure.getHeader('retry-after-ms') ?? ''),
    parseFloat(retryAfter) * 1000,
    Date.parse(retryAfter) - Date.now(),
  ].find(Number.isFinite);
  return delay !== undefined && delay > 0 ? Math.ceil(delay) : undefined;
}

/** Appends the root `cause`, since a message such as "Connection error." omits it. */
function getMessageWithCause(error: unknown): string {
  if (!isObject(error)) return String(error);
  const message = typeof error.message === 'string' ? error.message : 'no details given';
  let root = error;
  for (let depth = 0; depth < 4 && isObject(root.cause); depth++) root = root.cause;
  const cause = root.message || root.code;
  return typeof cause === 'string' && !message.includes(cause) ? `${message} (${cause})` : message;
}
