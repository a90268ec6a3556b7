import type { AuthProvider, OAuthClientProvider } from '@modelcontextprotocol/client';
import { z } from 'zod';
import type { Schema } from '../agents/standard-schema';
import { TOOL_SHAPE } from '../agents/options';
import { checkTool } from '../agents/problems';
import { describeIssues } from '../agents/schema';
import type { Tool, ToolOptions } from '../agents/tool';
import { parseDuration, type Duration } from '../core/duration';
import { PerdureError } from '../core/errors';
import { rejectUnknownKeys } from '../core/options';
import { anyValue, createOptionsSchema, optionalBoolean } from '../core/options-schema';

type Arguments = Schema<Record<string, unknown>>;
type Variables = Record<string, string | undefined>;

/** As for `defineTool`, and `trustErrors`. */
export type McpToolSettings<Context> = Pick<
  ToolOptions<Arguments, unknown, Context>,
  'effect' | 'approval' | 'timeout' | 'retry' | 'maxResultChars' | 'concurrency' | 'repeatable'
> & {
  /** Takes `isError` as proof that the call had no effect. Default: its outcome is unknown, unless it is a read. */
  trustErrors?: boolean;
};

type SingleToolSettings<Context> = McpToolSettings<Context> &
  Partial<Pick<ToolOptions<Arguments, unknown, Context>, 'description' | 'key' | 'reconcile'>>;

interface StdioOptions {
  /** Started by each worker, with no shell. */
  command: string;
  args?: readonly string[];
  /** In addition to these, the server inherits only a few variables such as `PATH` and `HOME`. */
  env?: Variables;
  cwd?: string;
}

interface HttpOptions {
  /** A Streamable HTTP endpoint. */
  url: string | URL;
  headers?: Variables;
  /** The MCP SDK's, for tokens that expire. Create it once. */
  authProvider?: AuthProvider | OAuthClientProvider;
}

type Without<Other> = { [Key in keyof Other]?: undefined };

interface CommonOptions<Context> extends McpToolSettings<Context> {
  /** 1 to 24 letters, digits or `-`. The model sees each tool as `<name>_<tool>`. */
  name: string;
  /** The tools to offer, by the server's names. Default: all. */
  only?: readonly string[];
  /** Takes each tool's effect from the server's `readOnlyHint` and `idempotentHint`. */
  trustHints?: boolean;
  /** Settings for the tools whose effect is not `read`. */
  writes?: Omit<McpToolSettings<Context>, 'effect'>;
  /** Settings for single tools, by the server's names. They override the other settings. */
  tools?: Record<string, SingleToolSettings<Context>>;
  /** For connecting and listing the tools. Default 20 s, at most 50 s. */
  connectTimeout?: Duration;
  /** Values to redact from the server's output, in addition to those whose names mark them as secret. */
  secrets?: readonly (string | undefined)[];
}

export type McpServerOptions<Context> = CommonOptions<Context> &
  ((StdioOptions & Without<HttpOptions>) | (HttpOptions & Without<StdioOptions>));

/** Every option that determines which connection is used. */
export interface Endpoint extends Pick<HttpOptions, 'authProvider'>, Partial<Omit<StdioOptions, 'env'>> {
  name: string;
  env: Record<string, string>;
  url?: string;
  headers: Record<string, string>;
  secrets: string[];
  connectTimeoutMs: number;
}

/** A turn waits for the first connection within its one-minute preparation timeout. */
const MAX_CONNECT_TIMEOUT_MS = 50_000;

// `checkTool` validates the values of the settings that `defineTool` has too.
const WRITE_SETTINGS_SHAPE = {
  approval: anyValue,
  timeout: anyValue,
  retry: anyValue,
  maxResultChars: anyValue,
  concurrency: anyValue,
  repeatable: anyValue,
  trustErrors: optionalBoolean,
};
const SETTINGS_SHAPE = { ...WRITE_SETTINGS_SHAPE, effect: anyValue };
const optionalVariables = z.record(z.string(), z.string().optional()).optional();
const COMMON_SHAPE = {
  ...SETTINGS_SHAPE,
  name: z.string().regex(/^[a-z\d-]{1,24}$/i, 'It must be 1 to 24 letters, digits or "-"'),
  only: z.array(z.string()).optional(),
  trustHints: z.boolean().optional(),
  writes: createOptionsSchema(WRITE_SETTINGS_SHAPE).optional(),
  tools: z
    .record(
      z.string(),
      createOptionsSchema({ ...SETTINGS_SHAPE, description: anyValue, key: anyValue, reconcile: anyValue }),
    )
    .optional(),
  connectTimeout: anyValue,
  secrets: z.array(z.string().optional()).optional(),
};
const STDIO_SCHEMA = createOptionsSchema({
  ...COMMON_SHAPE,
  command: z.string('Give a "command" for stdio, or a "url" for Streamable HTTP').min(1),
  args: z.array(z.string()).optional(),
  env: optionalVariables,
  cwd: z.string().optional(),
});
const HTTP_SCHEMA = createOptionsSchema({
  ...COMMON_SHAPE,
  url: z.coerce
    .string()
    .pipe(z.url({ protocol: /^https?$/, error: 'It must start with http:// or https://' }))
    .refine((url) => !/^[^/]*\/\/[^/]*@/.test(url), 'Put credentials in "headers"'),
  headers: optionalVariables,
  authProvider: z.looseObject({}).optional(),
});

export function checkOptions(options: McpServerOptions<unknown>): void {
  try {
    rejectUnknownKeys('options', options, Object.keys({ ...STDIO_SCHEMA.shape, ...HTTP_SCHEMA.shape }));
    const parsed = (options?.url === undefined ? STDIO_SCHEMA : HTTP_SCHEMA).safeParse(options);
    if (parsed.error) throw new Error(describeIssues(parsed.error));
    getConnectTimeoutMs(options);
    for (const each of [options, options.writes, ...Object.values(options.tools ?? {})]) {
      const toolOptions = Object.entries(each ?? {}).filter(([key]) => key in TOOL_SHAPE);
      const tool = {
        effect: options.effect,
        ...Object.fromEntries(toolOptions),
        name: 'tool',
        run: () => {},
      };
      checkTool(tool as unknown as Tool, new Set());
    }
  } catch (error) {
    throw new PerdureError('invalid_agent', `MCP server "${options?.name}": ${(error as Error).message}`);
  }
}

export function createEndpoint(options: McpServerOptions<unknown>): Endpoint {
  const { name, command, args, cwd, url, authProvider } = options;
  return {
    name,
    command,
    args,
    cwd,
    authProvider,
    url: url?.toString(),
    env: omitUndefinedValues(options.env),
    headers: omitUndefinedValues(options.headers),
    secrets: (options.secrets ?? []).filter((secret) => secret !== undefined),
    connectTimeoutMs: getConnectTimeoutMs(options),
  };
}

function getConnectTimeoutMs({ connectTimeout = '20s' }: CommonOptions<unknown>): number {
  return parseDuration('connectTimeout', connectTimeout, MAX_CONNECT_TIMEOUT_MS);
}

function omitUndefinedValues(variables: Variables = {}): Record<string, string> {
  return Object.fromEntries(
    Object.entries(variables).filter((entry): entry is [string, string] => entry[1] !== undefined),
  );
}
