import { hash } from 'node:crypto';
import { toMilliseconds, type Duration } from '../../core/duration';
import { isPerdureError } from '../../core/errors';
import { parseExactJson } from '../../core/exact-json';
import {
  type Billing,
  isModelError,
  type Model,
  type ModelCall,
  ModelError,
  type ModelProblem,
  type ModelReply,
  type ModelRequest,
  type ModelSettings,
} from '../contract';
import { DialectNegotiation, type VendorDialect } from '../vendor-dialects';
import {
  addProxyRemedy,
  type Connection,
  getClientConnection,
  getEndpoint,
  getSecrets,
  type SdkClient,
  type SdkRequestOptions,
  type SdkResource,
} from './connection';
import { toModelError } from './errors';
import { limitModelRequest } from './limit-response';
import type { ApiOptions } from './options';
import { readReply, type ReplyReader } from './read-stream';
import { readBilling, sanitizeReply } from './reply';
import type { PreparedTools, ToolEncoder } from './tools';

const DEFAULT_TIMEOUT = '10m';
const DEFAULT_IDLE_TIMEOUT = '2m';

/** The API-specific part of an adapter, which is the same for every model. */
export interface Api<Client, Event> {
  provider: string;
  keyRemedy: string;
  tools: ToolEncoder;
  /** Whether the SDK takes `streamIdleTimeout`. */
  sdkHasIdleTimeout: boolean;
  /** Reads the environment, so it is called at each use and never at import. */
  getConnection(options: ApiOptions<Client>): Connection;
  findConnectionProblems(connection: Connection): ModelProblem[];
  getSharedClient(connection: Connection): Client;
  getResource(client: Client): SdkResource;
  createReader(onText: (delta: string) => void): ReplyReader<Event>;
}

interface ModelDefinition<Client> {
  id: string;
  options: ApiOptions<Client>;
  settings: ModelSettings;
  defaultOutputTokens?: number;
  leastOutputTokens?: number;
  canForceTools: boolean;
  optionProblems: ModelProblem[];
  encode(request: ModelRequest, tools: PreparedTools, dialect: VendorDialect): Buffer;
}

interface EncodedRequest {
  body: Buffer;
  dialect: VendorDialect;
}

export function createApiModel<Client extends SdkClient, Event>(
  api: Api<Client, Event>,
  definition: ModelDefinition<Client>,
): Model {
  const { id, options, settings } = definition;
  const name = `${api.provider}/${id}`;
  const strict = options.strict ?? false;
  const resolveConnection = (): Connection =>
    options.client ? getClientConnection(options.client) : api.getConnection(options);

  function findProblems(connection: Connection, tools: PreparedTools): ModelProblem[] {
    const connectionProblems = options.client ? [] : api.findConnectionProblems(connection);
    return [
      ...connectionProblems,
      ...definition.optionProblems,
      ...findDurationProblems(settings),
      ...tools.problems,
    ];
  }

  function openStream(
    connection: Connection,
    { body, dialect }: EncodedRequest,
    signal: AbortSignal,
  ): PromiseLike<unknown> {
    const sdkOptions: SdkRequestOptions = {
      signal,
      maxRetries: 0,
      timeout: toTimerDelayMs(settings.timeout ?? DEFAULT_TIMEOUT),
      headers: options.headers,
      ...(api.sdkHasIdleTimeout && { streamIdleTimeout: getIdleTimeoutMs(settings) }),
    };
    // Bedrock, Vertex and Azure clients rewrite the request, so they need it as an object.
    if (options.client) {
      const resource = api.getResource(options.client);
      const params = parseExactJson(body.toString(), dialect.largeIntegers === 'string' ? String : undefined);
      return resource.create(params as never, sdkOptions as never);
    }
    sdkOptions.body = body;
    sdkOptions.headers = { 'content-type': 'application/json', ...options.headers };
    const resource = api.getResource(api.getSharedClient(connection));
    return resource.create({ model: id, stream: true } as never, sdkOptions as never);
  }

  async function generate(request: ModelRequest, call: ModelCall): Promise<ModelReply> {
    call.signal.throwIfAborted();
    const connection = resolveConnection();
    const tools = api.tools.prepare(request, strict);
    checkCallable(name, findProblems(connection, tools));

    const negotiation = new DialectNegotiation({
      baseURL: connection.baseURL,
      modelId: id,
      option: options.dialect,
    });
    let rejection: { body: Buffer; error: ModelError } | undefined;
    let hasOutput = false;
    const onOutput = (): void => {
      hasOutput = true;
      call.onOutput?.();
    };
    do {
      const dialect = negotiation.getDialect();
      const body = definition.encode(request, tools, dialect);
      if (rejection?.body.equals(body)) continue;
      try {
        const reply = await sendRequest(connection, { body, dialect }, tools, { ...call, onOutput });
        negotiation.saveRules();
        return reply;
      } catch (error) {
        if (hasOutput || !isModelError(error)) throw error;
        rejection = { body, error };
      }
    } while (negotiation.applyRejection(rejection.error.message));
    throw rejection.error;
  }

  async function sendRequest(
    connection: Connection,
    encoded: EncodedRequest,
    tools: PreparedTools,
    call: ModelCall,
  ): Promise<ModelReply> {
    const source = {
      open: (signal: AbortSignal, onChunk: (chunk: Uint8Array) => void) =>
        limitModelRequest(openStream(connection, encoded, signal), onChunk) as Promise<AsyncIterable<Event>>,
      idleTimeoutMs: getIdleTimeoutMs(settings),
      sdkHasIdleTimeout: api.sdkHasIdleTimeout,
    };
    try {
      const reply = await readReply(source, (onText) => api.createReader(onText), call);
      return sanitizeReply(reply, tools.withAddedNulls);
    } catch (error) {
      call.signal.throwIfAborted();
      if (isPerdureError(error)) throw error;
      const modelError = toModelError(error, {
        model: name,
        apiKey: connection.apiKey,
        keyRemedy: api.keyRemedy,
      });
      throw addProxyRemedy(modelError);
    }
  }

  return {
    provider: api.provider,
    id,
    get endpoint() {
      return getEndpoint(resolveConnection());
    },
    get account() {
      const { apiKey } = resolveConnection();
      return apiKey && hash('sha256', apiKey);
    },
    settings,
    billing: getRequestedBilling({ ...options, ...options.extraBody }),
    defaultOutputTokens: definition.defaultOutputTokens,
    leastOutputTokens: definition.leastOutputTokens,
    canForceTools: options.canForceTools ?? definition.canForceTools,
    problems: (prompt) => findProblems(resolveConnection(), api.tools.prepare(prompt, strict)),
    getSecrets: () => getSecrets(resolveConnection(), options),
    generate,
  };
}

/** Throws the first of the `problems` of the model `modelName`. */
export function checkCallable(modelName: string, [problem]: readonly ModelProblem[]): void {
  if (!problem) return;
  const code = problem.kind === 'credentials' ? 'authentication' : 'bad_request';
  throw new ModelError(code, `${modelName} cannot be called. ${problem.message}`);
}

function getRequestedBilling({ cache, speed, service_tier }: Record<string, unknown>): Billing {
  return { oneHourCacheShare: cache === '1h' ? 1 : 0, ...readBilling({ speed, service_tier }) };
}

export function findDurationProblems(settings: ModelSettings): ModelProblem[] {
  return (['timeout', 'idleTimeout'] as const)
    .filter((name) => settings[name] !== undefined && !(toMilliseconds(settings[name]) > 0))
    .map((name) => ({
      kind: 'options',
      message: `\`${name}\` is not a positive duration. Give milliseconds, or text such as '30s'.`,
    }));
}

export function getIdleTimeoutMs(settings: ModelSettings): number {
  return toTimerDelayMs(settings.idleTimeout ?? DEFAULT_IDLE_TIMEOUT);
}

/** Node fires a timer at once if its delay does not fit 32 bits. */
function toTimerDelayMs(duration: Duration): number {
  return Math.min(Math.ceil(toMilliseconds(duration)), 2 ** 31 - 1);
}
