import { CREDENTIAL_PATTERNS } from '../../core/credential-patterns';
import { isObject } from '../../core/json';
import { redactSecrets } from '../../core/redaction';
import { isModelError, ModelError, type ModelErrorCode } from '../contract';
import { classifyFailure, readFailure, getRetryAfterMs } from './classify';
import { asText } from './malformed';

interface ErrorSource {
  /** `provider/id`. */
  model: string;
  apiKey: string | undefined;
  /** How to supply a working key to this adapter. */
  keyRemedy: string;
}

const MAX_CAUSE_LENGTH = 600;
/** A shorter key is a placeholder, and redacting it would corrupt the message. */
const MIN_KEY_LENGTH = 4;

const REMEDIES: Record<Exclude<ModelErrorCode, 'authentication'>, string> = {
  rate_limited: 'If this keeps happening, run fewer conversations at once or raise the rate limit.',
  provider_unavailable:
    "If this keeps happening, check the provider's status, the network and `baseURL`, or add a fallback model.",
  timeout: 'Raise its timeout if it needs longer.',
  invalid_reply: 'If this keeps happening, simplify the tool and output schemas.',
  quota_exhausted: "Add credit or raise the spend limit in the provider's console.",
  model_not_found: 'Check the model id, that the account may use it, and the path in `baseURL`.',
  bad_request: "Correct the model's options, or the tool or file that the provider names.",
  context_overflow: "Send less, or set `contextWindow` to the model's real limit.",
  reasoning_rejected: 'Send the conversation again without its stored reasoning.',
  forcing_rejected: 'Set `canForceTools: false` on the model.',
  unexpected_stop: 'Send the message again, or use another model.',
};

/** Converts the `error` of one attempt to a `ModelError` with a code, a remedy and a redacted message. */
export function toModelError(error: unknown, source: ErrorSource): ModelError {
  if (isModelError(error))
    return new ModelError(error.code, formatErrorMessage(error.code, error.message, source));

  const failure = readFailure(error);
  const code = classifyFailure(failure);
  const status = failure.status === undefined ? '' : `HTTP ${failure.status}: `;
  const cause = status + failure.message.replace(/^\d{3} /, '');
  const shouldRetryHeader = failure.getHeader('x-should-retry');
  return new ModelError(code, formatErrorMessage(code, cause, source), {
    retryable:
      shouldRetryHeader === 'false'
        ? false
        : shouldRetryHeader === 'true' && code !== 'quota_exhausted'
          ? true
          : undefined,
    retryAfterMs: getRetryAfterMs(failure),
  });
}

function formatErrorMessage(
  code: ModelErrorCode,
  cause: string,
  { model, apiKey, keyRemedy }: ErrorSource,
): string {
  const secrets = apiKey && apiKey.length >= MIN_KEY_LENGTH ? [apiKey] : [];
  const redacted = redactSecrets(cause, { secrets, patterns: CREDENTIAL_PATTERNS.providerError });
  // Truncate after redacting, or a prefix of a key could remain.
  const safe = redacted.slice(0, MAX_CAUSE_LENGTH).toWellFormed();
  const remedy = code === 'authentication' ? keyRemedy : REMEDIES[code];
  return `${model} failed: ${safe.trim().replace(/\.$/, '')}. ${remedy}`;
}

/** Wraps an error object from a response body in the shape of an SDK error, for `toModelError`. */
export function createVendorError(error: unknown): Error {
  const { message, code, type, status } = isObject(error) ? error : { message: error };
  const text = typeof message === 'string' ? message : JSON.stringify(error ?? 'the response failed');
  return Object.assign(new Error(text), { code, type, status, error });
}

export function createUnexpectedStopError(vendorStop: string): ModelError {
  return new ModelError('unexpected_stop', `the reply ended as "${asText(vendorStop)}", so it was not used`);
}
