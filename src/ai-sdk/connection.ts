// The provider specification exposes no URL and no credentials, but providers keep them in a `config` field.
import { types } from 'node:util';
import { isObject } from '../core/json';
import { getEndpoint, getSecrets, readEnv } from '../providers/shared/connection';

/** Providers read `<VENDOR>_API_KEY` by convention. */
const SECRET_VARIABLE_NAME = /_API_KEY$|^AWS_(SECRET_ACCESS_KEY|SESSION_TOKEN|BEARER_TOKEN_BEDROCK)$/;

interface ProviderConnection {
  endpoint: string | undefined;
  /** The credentials in the provider's request headers. */
  headerSecrets: string[];
  /** The provider's error message, if it has no API key. */
  missingKeyMessage?: string;
}

export function readConnection(model: object): ProviderConnection {
  const { config } = model as { config?: unknown };
  if (!isObject(config)) return { endpoint: undefined, headerSecrets: [] };
  const endpoint =
    typeof config.baseURL === 'string'
      ? getEndpoint({ baseURL: config.baseURL, apiKey: undefined })
      : undefined;
  try {
    return { endpoint, headerSecrets: findSecrets(readHeaders(config.headers)) };
  } catch (error) {
    // Any other error recurs in the request, where it is classified.
    const { name, message } = Object(error) as Error;
    return {
      endpoint,
      headerSecrets: [],
      ...(name === 'AI_LoadAPIKeyError' && { missingKeyMessage: message }),
    };
  }
}

export function getEnvironmentKeys(): string[] {
  const names = Object.keys(process.env).filter((name) => SECRET_VARIABLE_NAME.test(name));
  return names.flatMap((name) => getSecrets({ baseURL: '', apiKey: readEnv(name) }, {}));
}

/** An async function is not called, since it may request a token over the network. */
function readHeaders(source: unknown): Record<string, string> {
  if (types.isAsyncFunction(source)) return {};
  const headers: unknown = typeof source === 'function' ? (source as () => unknown)() : source;
  if (!types.isPromise(headers)) return isObject(headers) ? (headers as Record<string, string>) : {};
  headers.catch(() => undefined);
  return {};
}

/** `getSecrets` also returns the first-party adapters' environment variables, which are not this model's. */
function findSecrets(headers: Record<string, string>): string[] {
  const values = Object.values(headers).map(String);
  return getSecrets({ baseURL: '', apiKey: undefined }, { headers }).filter((secret) =>
    values.some((value) => value.includes(secret)),
  );
}
