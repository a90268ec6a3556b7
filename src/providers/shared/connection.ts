import { LRUCache } from 'lru-cache';
import { MIN_SECRET_LENGTH } from '../../core/redaction';
import { ModelError, type ModelProblem } from '../contract';

/** The base URL and API key, resolved from the options and the environment. */
export interface Connection {
  baseURL: string;
  apiKey: string | undefined;
}

/** The fields that Perdure reads from a user-supplied SDK instance. */
export interface SdkClient {
  readonly baseURL?: string;
  readonly apiKey?: unknown;
}

/** The request options that both vendors' SDKs take. */
export interface SdkRequestOptions {
  signal: AbortSignal;
  maxRetries: 0;
  timeout: number;
  headers?: Record<string, string>;
  body?: Uint8Array;
}

/** `never` lets any SDK version's own parameter types fit. */
export interface SdkResource {
  create(params: never, options: never): PromiseLike<unknown>;
}

const clients = new LRUCache<string, object>({ max: 256 });

/** `identity` must hold everything that `create` depends on. */
export function getSharedClient<Client extends object>(
  identity: readonly (string | undefined)[],
  create: () => Client,
): Client {
  const key = JSON.stringify(identity);
  let client = clients.get(key);
  if (!client) clients.set(key, (client = create()));
  return client as Client;
}

/** Like the SDKs, treats a blank variable as unset. */
export function readEnv(name: string): string | undefined {
  return process.env[name]?.trim() || undefined;
}

export function getClientConnection(client: SdkClient): Connection {
  return {
    baseURL: client.baseURL ?? '',
    apiKey: typeof client.apiKey === 'string' ? client.apiKey : undefined,
  };
}

const CLIENT_SECRET_FIELDS = ['authToken', 'adminAPIKey', 'accessToken', 'awsSecretKey', 'awsSessionToken'];
const SECRET_VARIABLES = ['ANTHROPIC_API_KEY', 'ANTHROPIC_AUTH_TOKEN', 'OPENAI_API_KEY'];
const SECRET_HEADER = /(authorization|api-?key|subscription-key|token|secret)$/i;
/** Local servers take any key, such as "anything". Redacting such a word would corrupt tool results. */
const PLACEHOLDER_KEY = /^[a-z]{1,15}$/i;

export function getSecrets(
  { apiKey }: Connection,
  { client, headers }: { client?: SdkClient; headers?: Record<string, string> },
): string[] {
  const candidates: unknown[] = [
    apiKey,
    ...SECRET_VARIABLES.map(readEnv),
    ...CLIENT_SECRET_FIELDS.map((field) => (client as Record<string, unknown> | undefined)?.[field]),
    ...Object.entries(headers ?? {})
      .filter(([name]) => SECRET_HEADER.test(name))
      .map(([, value]) => String(value).replace(/^(Bearer|Basic) +/i, '')),
  ];
  return candidates.filter(
    (value): value is string =>
      typeof value === 'string' && value.length >= MIN_SECRET_LENGTH && !PLACEHOLDER_KEY.test(value),
  );
}

/** Omits the user name, password and query, which may be credentials. */
export function getEndpoint({ baseURL }: Connection): string | undefined {
  const url = URL.parse(baseURL);
  return url?.host ? url.origin + url.pathname.replace(/\/$/, '') : undefined;
}

export function findConnectionProblems({ baseURL, apiKey }: Connection): ModelProblem[] {
  const problems: ModelProblem[] = [];
  const url = URL.parse(baseURL);
  if (!url || !/^https?:$/.test(url.protocol) || url.username || url.password) {
    problems.push({
      kind: 'options',
      message:
        'The base URL is missing or unusable. Set `baseURL` to an http:// or https:// address with no user name or password, such as http://localhost:11434/v1.',
    });
  }
  if (apiKey !== undefined && !/^[ -~]+$/.test(apiKey)) {
    problems.push({
      kind: 'credentials',
      message:
        'The API key is blank, or contains characters that are invalid in an HTTP header. Copy it again.',
    });
  }
  return problems;
}

export function createMissingKeyProblem(variable: string): ModelProblem {
  return {
    kind: 'credentials',
    message: `There is no API key. Set ${variable} where the worker runs, or pass \`apiKey\` or \`client\` to the model.`,
  };
}

const PROXY_VARIABLES = ['HTTPS_PROXY', 'https_proxy', 'HTTP_PROXY', 'http_proxy'];

/** The SDKs' messages for a request without a response, and the idle timeout's. */
const CONNECTION_FAILURE = /failed: (Connection |Request .*timed out|nothing arrived)/;

/** Adds the remedy to a connection failure if the environment names a proxy that Node's `fetch` ignores. */
export function addProxyRemedy(error: ModelError): ModelError {
  const variable = PROXY_VARIABLES.find(readEnv);
  const isProxyEnabled =
    readEnv('NODE_USE_ENV_PROXY') === '1' ||
    [...process.execArgv, readEnv('NODE_OPTIONS')].join(' ').includes('--use-env-proxy');
  if (!variable || isProxyEnabled || !CONNECTION_FAILURE.test(error.message)) return error;
  const remedy = `${variable} is set, but Node ignores it by default. To use the proxy, start the worker with NODE_USE_ENV_PROXY=1, and list the hosts to reach directly in NO_PROXY.`;
  return new ModelError(error.code, `${error.message} ${remedy}`, error);
}
