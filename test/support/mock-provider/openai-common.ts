import { checkOpenAISchema } from './schema-rules';
import type { HttpError, WireJson } from './types';
import { isJsonObject, rejectIf } from './wire';

const NAME = /^[\w-]{1,64}$/;

export const OVERLOADED = {
  type: 'server_error',
  code: 'server_is_overloaded',
  message: 'Our servers are currently overloaded. Please try again later.',
};

export function createErrorBody({ status, type, code, message }: HttpError): object {
  const usualType = status >= 500 ? 'server_error' : status === 429 ? 'requests' : 'invalid_request_error';
  const usualCode = status === 429 ? 'rate_limit_exceeded' : null;
  return { error: { message, type: type ?? usualType, param: null, code: code ?? usualCode } };
}

/** Echoes the whole key, as some proxies do, so that tests detect missing redaction. */
export function createAuthError(key: string): HttpError {
  return { status: 401, code: 'invalid_api_key', message: `Incorrect API key provided: ${key}.` };
}

export function checkFunctions(functions: WireJson[], body: WireJson, chosenName: string | undefined): void {
  for (const { name, parameters, strict } of functions) {
    rejectIf(!NAME.test(name), `Invalid 'tools.name': string does not match pattern '^[a-zA-Z0-9_-]+$'.`);
    checkOpenAISchema(parameters, strict, `Invalid schema for function '${name}'`);
  }
  for (const field of ['tool_choice', 'parallel_tool_calls']) {
    rejectIf(
      field in body && functions.length === 0,
      `'${field}' is only allowed when 'tools' are specified.`,
    );
  }
  rejectIf(
    chosenName !== undefined && !functions.some(({ name }) => name === chosenName),
    `Tool choice '${chosenName}' not found in 'tools' parameter.`,
  );
  rejectIf(body.prompt_cache_key?.length > 64, "Invalid 'prompt_cache_key': string too long.");
}

export function checkFormat(format: WireJson): void {
  if (!format?.schema) return;
  rejectIf(!NAME.test(format.name ?? ''), "Missing required parameter: 'format.name'.");
  checkOpenAISchema(format.schema, format.strict, `Invalid schema for response_format '${format.name}'`);
}

export function checkSampling(body: WireJson, effort: string | undefined): void {
  const field = ['temperature', 'top_p'].find((name) => name in body);
  rejectIf(
    field && /^gpt-[56]/.test(body.model) && effort !== 'none',
    `Unsupported parameter: '${field}' is not supported with this model.`,
    'unsupported_parameter',
  );
}

export function checkCall(id: WireJson, call: WireJson, ids: Set<string>): void {
  rejectIf(!id || id.length > 64, `Invalid call id '${id}': expected a string of 1 to 64 characters.`);
  rejectIf(ids.has(id), `Duplicate call id '${id}'.`);
  rejectIf(!NAME.test(call.name), `Invalid function name '${call.name}': string does not match pattern.`);
  rejectIf(!isJsonObject(call.arguments), `Invalid arguments of call '${id}': expected a JSON object.`);
  ids.add(id);
}

export function checkDataUrl(url: WireJson, mediaType: RegExp): void {
  const [head = '', type = ''] = /^data:([\w/]+);base64,(?=.)/.exec(url ?? '') ?? [];
  rejectIf(
    !mediaType.test(type) || /[^\w+/=]/.test(url?.slice(head.length) ?? ''),
    'Invalid file data: expected a base64 data URL of a supported type.',
  );
}
