import { loadClientConnectConfig } from '@temporalio/envconfig';
import type { TLSConfig } from '@temporalio/client';
import type { PayloadCodec } from '@temporalio/common';
import { PerdureError } from '../core/errors';
import { DEFAULT_TASK_QUEUE } from '../core/wire';

export interface ServerOptions {
  /** Default: Temporal's own settings (`TEMPORAL_ADDRESS`, profiles), else `localhost:7233`. */
  address?: string;
  namespace?: string;
  /** In Temporal's configuration file. Default: `TEMPORAL_PROFILE`. With `false`, none of Temporal's settings apply. */
  profile?: string | false;
  /** Default: `PERDURE_TASK_QUEUE`, else `perdure`. */
  taskQueue?: string;
  /** Comma-separated `id:base64`, newest first. Default: `PERDURE_ENCRYPTION_KEYS`. Blank means no encryption. */
  encryptionKeys?: string;
  /** Your application's own, the same for workers and clients. They run before Perdure's encryption. */
  payloadCodecs?: readonly PayloadCodec[];
  /** `s3://bucket/prefix` or `file:///path`. Default: `PERDURE_BLOB_URL`. Blank means that Temporal holds all content. */
  blobUrl?: string;
  /** Redis or Valkey, for streaming and shared limits. Default: `PERDURE_REDIS_URL`. Blank means none. */
  redisUrl?: string;
}

export interface ServerSettings {
  namespace: string;
  taskQueue: string;
  blobUrl?: string;
  redisUrl?: string;
  encoding: Pick<ServerOptions, 'encryptionKeys' | 'payloadCodecs'>;
  connection: {
    address: string;
    apiKey?: string;
    tls?: TLSConfig | boolean;
    metadata?: Record<string, string>;
  };
}

type TemporalSettings = ReturnType<typeof loadClientConnectConfig>;

/** The column size in Temporal's SQL stores. */
const MAX_NAME_BYTES = 255;

export function resolveServerSettings(options: ServerOptions): ServerSettings {
  if (typeof (options.encryptionKeys ?? '') !== 'string')
    throw createSettingsError('"encryptionKeys" must be a string: comma-separated id:base64.');
  const settings = readSettings(options);
  const { namespace, taskQueue, connection } = settings;
  checkName('The namespace (TEMPORAL_NAMESPACE)', namespace);
  checkName('The task queue (PERDURE_TASK_QUEUE)', taskQueue);
  // gRPC would report these as a server that cannot be reached.
  const headers = [namespace, connection.apiKey ?? '', ...Object.values(connection.metadata ?? {})];
  if (headers.some((value) => /[^ -~]/.test(value))) {
    throw createSettingsError(
      'TEMPORAL_NAMESPACE, TEMPORAL_API_KEY and TEMPORAL_GRPC_META_* can hold only printable ASCII. Copy them again.',
    );
  }
  return settings;
}

function checkName(subject: string, name: unknown): void {
  if (
    typeof name !== 'string' ||
    !name.trim() ||
    Buffer.byteLength(name) > MAX_NAME_BYTES ||
    /[\p{Cc}\p{Cs}]/u.test(name)
  )
    throw createSettingsError(
      `${subject} must be a string of 1 to ${MAX_NAME_BYTES} bytes, with no control characters.`,
    );
}

/** The error never quotes `value`, which can hold a password. */
function parseRedisUrl(value: unknown): string | undefined {
  if (typeof value === 'string' && !value.trim()) return undefined;
  const url = typeof value === 'string' ? URL.parse(value) : null;
  const isValid =
    url?.hostname &&
    /^rediss?:$/.test(url.protocol) &&
    /^(\/\d*)?$/.test(url.pathname + url.search + url.hash) &&
    canDecodeUriComponent(`${url.username}:${url.password}`);
  if (isValid) return url.href;
  throw createSettingsError(
    '"redisUrl" (PERDURE_REDIS_URL) must have the form redis://user:password@host:port/database, or rediss:// for TLS. Only the host is required. Percent-encode special characters in the password.',
  );
}

function canDecodeUriComponent(text: string): boolean {
  try {
    decodeURIComponent(text);
    return true;
  } catch {
    return false;
  }
}

function createSettingsError(message: string): PerdureError {
  return new PerdureError('invalid_settings', message);
}

function readSettings(options: ServerOptions): ServerSettings {
  const env = getNonBlankVariables();
  // Only plain values are used, because envconfig has its own copy of the SDK's common package.
  const { namespace, connectionOptions } = loadTemporalSettings(options.profile, env);
  const { address, apiKey, tls, metadata } = connectionOptions;
  return {
    namespace: options.namespace ?? (namespace || 'default'),
    taskQueue: options.taskQueue ?? env.PERDURE_TASK_QUEUE ?? DEFAULT_TASK_QUEUE,
    redisUrl: parseRedisUrl(options.redisUrl ?? env.PERDURE_REDIS_URL ?? ''),
    blobUrl: (options.blobUrl ?? env.PERDURE_BLOB_URL)?.trim() || undefined,
    encoding: {
      encryptionKeys: (options.encryptionKeys ?? env.PERDURE_ENCRYPTION_KEYS)?.trim() || undefined,
      payloadCodecs: options.payloadCodecs,
    },
    connection: {
      address: options.address ?? (address || 'localhost:7233'),
      apiKey,
      tls: tls ?? undefined,
      metadata: metadata as Record<string, string> | undefined,
    },
  };
}

/** A blank variable counts as unset: Temporal would take `TEMPORAL_API_KEY=` as a key, and turn TLS on. */
function getNonBlankVariables(): Record<string, string> {
  const trimmed = Object.entries(process.env).map(([name, value = '']) => [name, value.trim()] as const);
  return Object.fromEntries(trimmed.filter(([, value]) => value !== ''));
}

function loadTemporalSettings(
  profile: ServerOptions['profile'],
  env: Record<string, string>,
): TemporalSettings {
  if (profile === false) return { connectionOptions: {} };
  try {
    return loadClientConnectConfig({ profile, overrideEnvVars: env });
  } catch (error) {
    // The rest of a parser's error quotes the file, with its API key.
    const [reason] = (error as Error).message.split('\n');
    const message = `Temporal's settings could not be read: ${reason}. Check the TEMPORAL_ variables and the profile.`;
    throw new PerdureError('invalid_settings', message);
  }
}
