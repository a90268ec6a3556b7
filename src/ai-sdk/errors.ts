import { isObject } from '../core/json';
import { getSafeMessage, redactJson, redactSecrets } from '../core/redaction';
import { isModelError, ModelError, type ModelErrorCode } from '../providers/contract';
import { toModelError } from '../providers/shared/errors';

/** The fields of `APICallError`, of a gateway's error and of an error in a stream. */
interface AiSdkError {
  name?: string;
  message?: string;
  statusCode?: number;
  responseHeaders?: Record<string, string>;
  data?: unknown;
  cause?: unknown;
}

const KEY_REMEDY = 'Pass working credentials to the AI SDK provider, or set its environment variables.';

/** Errors that a provider throws before it sends a request. They would otherwise be retried as outages. */
const CODES_BY_NAME = new Map<string | undefined, ModelErrorCode>([
  ['AI_LoadAPIKeyError', 'authentication'],
  ['AI_LoadSettingError', 'bad_request'],
  ['AI_InvalidArgumentError', 'bad_request'],
  ['AI_InvalidPromptError', 'bad_request'],
  ['AI_UnsupportedFunctionalityError', 'bad_request'],
  ['AI_NoSuchModelError', 'model_not_found'],
]);

/** Bedrock's provider throws a plain `Error` for missing credentials. */
const AUTHENTICATION_MESSAGE =
  /^AWS (SigV4 authentication requires|credential provider failed)|^Could not load the default credentials/;

/** Classifies the `error` of one attempt on the model `modelName`, and redacts `secrets` from its message. */
export function convertError(error: unknown, modelName: string, secrets: readonly string[]): ModelError {
  const source = { model: modelName, apiKey: undefined, keyRemedy: KEY_REMEDY };
  if (isModelError(error)) return toModelError(error, source);

  const fields: AiSdkError = isObject(error) ? error : { message: String(error) };
  const redact = (text: string): string => getSafeMessage(redactSecrets(text, { secrets }));
  const message = redact(typeof fields.message === 'string' ? fields.message : 'no details given');
  const code = AUTHENTICATION_MESSAGE.test(message) ? 'authentication' : CODES_BY_NAME.get(fields.name);
  if (code) return toModelError(new ModelError(code, message), source);

  const body = getErrorBody(fields);
  const cause: AiSdkError = isObject(fields.cause) ? fields.cause : {};
  const headers = new Headers(fields.responseHeaders ?? cause.responseHeaders);
  const retryDelay = findRetryDelay(body.details);
  if (retryDelay && !headers.has('retry-after')) headers.set('retry-after', retryDelay);
  const { type = body.type, code: vendorCode = body.code } = fields as Record<string, unknown>;
  return toModelError(
    {
      status: fields.statusCode,
      type,
      code: vendorCode,
      message,
      headers,
      error: isObject(body.metadata) ? redactJson(body, { secrets }) : undefined,
      cause: typeof cause.message === 'string' ? { message: redact(cause.message) } : undefined,
    },
    source,
  );
}

/** Returns the vendor's error object, which most APIs wrap in `error`. */
function getErrorBody({ data }: AiSdkError): Record<string, unknown> {
  if (!isObject(data)) return {};
  return isObject(data.error) ? data.error : data;
}

/** Google sends its delay in a `RetryInfo` detail, such as "34s", instead of a header. Returns the seconds. */
function findRetryDelay(details: unknown): string | undefined {
  if (!Array.isArray(details)) return undefined;
  const retryDelay = details.filter(isObject).find((detail) => 'retryDelay' in detail)?.retryDelay;
  return typeof retryDelay === 'string' ? /^[\d.]+(?=s$)/.exec(retryDelay)?.[0] : undefined;
}
