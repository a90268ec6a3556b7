import { z } from 'zod';
import { checkSettings } from '../agents/schema';
import type { JsonObject } from '../core/json';
import { LIMITS } from '../core/limits';
import { rejectUnknownKeys } from '../core/options';
import {
  anyValue,
  createMethodsSchema,
  functionSchema,
  synchronousValue,
  type OptionsShape,
} from '../core/options-schema';
import type { PerdureClient } from '../sdk';
import type { Authenticate, Principal } from './principal';

export interface GatewayOptions {
  /** From `connect()`. The gateway does not close it. */
  client: PerdureClient;
  /** The agents that callers may use. The worker's other agents are not exposed. */
  agents: readonly string[] | ((principal: Principal) => readonly string[]);
  /** With `'none'`, every caller is an operator of the tenant `local`: listen on loopback only. */
  authenticate: Authenticate | 'none';
  /** The context of a new conversation. `tenant` and `user` are added, and cannot be replaced. */
  context?: (principal: Principal, agent: string) => JsonObject | Promise<JsonObject>;
  /** Other origins whose pages may call the gateway, such as `https://shop.example`. */
  origins?: readonly string[];
  /** The path that the gateway is mounted under, such as `/api`. */
  basePath?: string;
  /** Serves the operator console at `/console`, and lets operators reach the tenant's unscoped conversations. Default false. */
  console?: boolean | ConsoleOptions;
  limits?: Partial<Limits>;
  /** Called with the error behind each 5xx response. Default: logs its stack to stderr. */
  onError?: (error: unknown) => void;
}

export interface ConsoleOptions {
  /** The address of the Temporal UI, such as `https://temporal.example`. Conversations then link to it. */
  temporalUiUrl?: string;
}

/** Limits apply per gateway instance. If the client has Redis, the two rates and `streamsPerUser` apply to all together. */
export interface Limits {
  bodyBytes: number;
  /** The maximum decoded size of one message's files, in addition to `bodyBytes`. 0 rejects all files. */
  fileBytes: number;
  /** The total size of the request bodies in memory, and twice one user's share. Further requests are queued. */
  bufferedBytes: number;
  /** For each user, and for each callback token. */
  requestsPerMinute: number;
  /** For all callback tokens together. Beyond it, a token is looked up first, and an unknown one gets 429. */
  callbacksPerMinute: number;
  /** Open streams and requests that wait for a turn. */
  streams: number;
  streamsPerUser: number;
  /** The maximum duration of a stream. The client then reconnects, and is authenticated again. */
  streamSeconds: number;
}

const DEFAULT_LIMITS: Limits = {
  bodyBytes: 2_000_000,
  fileBytes: LIMITS.fileBytes,
  bufferedBytes: 120_000_000,
  requestsPerMinute: 600,
  callbacksPerMinute: 6_000,
  streams: 1_000,
  streamsPerUser: 50,
  streamSeconds: 900,
};

const limit = z.number().positive().optional();
const OPTIONS = z.object({
  client: createMethodsSchema('conversation'),
  authenticate: anyValue,
  context: functionSchema.optional(),
  onError: functionSchema.optional(),
  agents: synchronousValue.pipe(
    z.union([z.array(z.string()), z.function()], 'Expected an array of names, or a function'),
  ),
  origins: z.array(z.string()).optional(),
  basePath: z
    .string()
    .regex(/^(\/[^\s/:*?#{}]*)*$/, 'Expected a path such as /api')
    .optional(),
  console: z
    .union(
      [z.boolean(), z.strictObject({ temporalUiUrl: z.url({ protocol: /^https?$/ }).optional() })],
      'Expected true, false or { temporalUiUrl } with an http or https URL',
    )
    .optional(),
  limits: z
    .strictObject({
      bodyBytes: limit,
      fileBytes: z.number().nonnegative().optional(),
      bufferedBytes: z.number().positive().max(1e11).optional(),
      requestsPerMinute: limit,
      callbacksPerMinute: limit,
      streams: limit,
      streamsPerUser: limit,
      // Node fires a timer immediately if its delay exceeds 2^31 ms.
      streamSeconds: z.number().positive().max(2_000_000).optional(),
    })
    .optional(),
} satisfies OptionsShape<GatewayOptions>);

export const GATEWAY_OPTION_KEYS = Object.keys(OPTIONS.shape);

/** Validates `options` and returns the effective limits. A NaN or undefined limit would disable its check. */
export function checkOptions(options: GatewayOptions): Limits {
  rejectUnknownKeys('gateway options', options, GATEWAY_OPTION_KEYS, 'invalid_settings');
  rejectUnknownKeys('gateway limits', options.limits, Object.keys(DEFAULT_LIMITS), 'invalid_settings');
  checkSettings("the gateway's options", OPTIONS, options);
  const overrides = Object.entries(options.limits ?? {}).filter(([, value]) => value !== undefined);
  return { ...DEFAULT_LIMITS, ...Object.fromEntries(overrides) };
}
