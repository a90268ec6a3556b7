import { fork } from 'node:child_process';
import { once } from 'node:events';
import { mkdir } from 'node:fs/promises';
import { createServer, type AddressInfo } from 'node:net';
import path from 'node:path';
import { z } from 'zod';
import { checkSettings } from '../agents/schema';
import type { Json } from '../core/json';
import {
  createOptionsSchema,
  functionSchema,
  optionalBoolean,
  optionalString,
  type OptionsShape,
} from '../core/options-schema';
import { SEARCH_ATTRIBUTES } from '../core/search-attributes';
import type { HostMessage, HostReply, HostRequest } from './embedded-server-host';

export interface EmbeddedServerOptions {
  /** Default: a free port. */
  port?: number;
  /** Default: a free port. */
  uiPort?: number;
  /** Default: whether `uiPort` is given. */
  ui?: boolean;
  /** Created in addition to `default`. */
  namespace?: string;
  /** An SQLite file, created if missing. Default: everything is lost at `stop`. */
  dataFile?: string;
  /** Applies the settings that Perdure recommends. Default true. */
  tuned?: boolean;
  /** Registers Perdure's search attributes. Default true. */
  searchAttributes?: boolean;
  /** Further server settings, by Temporal's names. */
  dynamicConfig?: Record<string, Json>;
  /** Receives installation progress messages. Default: a line on stderr. */
  onNotice?: (message: string) => void;
}

export interface EmbeddedServer {
  address: string;
  uiUrl?: string;
  /** Resolves once the ports and the data file are free. Safe to call twice. */
  stop(): Promise<void>;
}

export const TUNED_SETTINGS = {
  'system.enableActivityEagerExecution': true,
  'history.transferProcessorMaxPollRPS': 2000,
  // One node needs no more. Priority and fairness hold only within a partition.
  'matching.numTaskqueueReadPartitions': 1,
  'matching.numTaskqueueWritePartitions': 1,
  // Without it, the server ignores the tenant as a fairness key.
  'matching.enableFairness': true,
  // A run that has just closed can be erased only after the next acknowledgement.
  'history.transferProcessorUpdateAckInterval': '2s',
} as const;

const portSchema = z.int().min(0).max(65_535).optional();
const OPTIONS_SCHEMA = createOptionsSchema({
  port: portSchema,
  uiPort: portSchema,
  ui: optionalBoolean,
  namespace: optionalString,
  dataFile: optionalString,
  tuned: optionalBoolean,
  searchAttributes: optionalBoolean,
  dynamicConfig: z.record(z.string(), z.json()).optional(),
  onNotice: functionSchema.optional(),
} satisfies OptionsShape<EmbeddedServerOptions>);

const LOOPBACK = '127.0.0.1';
const MAX_LOG_CHARS = 2_000;
// Resolved from the package root, because Node needs the built file even when this one runs from source.
const HOST_SCRIPT = path.join(__dirname, '../../dist/dev-server/embedded-server-host.js');

/** Starts Temporal's dev server on loopback. It never outlives this process, however that ends. */
export async function startEmbeddedServer(options: EmbeddedServerOptions = {}): Promise<EmbeddedServer> {
  checkSettings("the embedded server's options", OPTIONS_SCHEMA, options);
  const { ui = options.uiPort !== undefined, onNotice = console.error } = options;
  const dbFilename = options.dataFile && path.resolve(options.dataFile);
  if (dbFilename) await mkdir(path.dirname(dbFilename), { recursive: true });
  const port = options.port ? await findAvailablePort(options.port) : undefined;
  const uiPort = ui ? await findAvailablePort(options.uiPort) : undefined;

  const server = await startHost(onNotice, {
    ip: LOOPBACK,
    namespace: options.namespace,
    port,
    uiPort,
    dbFilename,
    startupTimeout: '30s',
    log: { format: 'text', level: 'error' },
    extraArgs: buildServerFlags(options),
  });
  return ui ? { ...server, uiUrl: `http://${LOOPBACK}:${uiPort}` } : server;
}

export function buildServerFlags({
  tuned = true,
  searchAttributes = true,
  dynamicConfig,
}: EmbeddedServerOptions): string[] {
  const settings = Object.entries({
    ...(tuned && TUNED_SETTINGS),
    ...dynamicConfig,
  });
  const attributes = searchAttributes ? Object.entries(SEARCH_ATTRIBUTES) : [];
  return [
    ...settings.map(([name, value]) => `--dynamic-config-value=${name}=${JSON.stringify(value)}`),
    ...attributes.map(([name, type]) => `--search-attribute=${name}=${type}`),
  ];
}

/** The SDK only waits for a listener on the port, so a port in use would look like a successful start. */
async function findAvailablePort(requestedPort = 0): Promise<number> {
  const probe = createServer().listen(requestedPort, LOOPBACK);
  try {
    await once(probe, 'listening');
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== 'EADDRINUSE') throw error;
    throw new Error(
      `Port ${requestedPort} is taken. Stop what listens there or choose another port. ` +
        'If it is a Temporal server, set TEMPORAL_ADDRESS to use it.',
      { cause: error },
    );
  }
  const { port } = probe.address() as AddressInfo;
  await once(probe.close(), 'close');
  return port;
}

async function startHost(onNotice: (message: string) => void, request: HostRequest): Promise<EmbeddedServer> {
  const host = fork(HOST_SCRIPT, [JSON.stringify(request)], {
    // Out of the terminal's process group, so that the server keeps running while a worker drains.
    detached: true,
    execArgv: [],
    // Under Jest, the default is not the environment that a test sees.
    env: process.env,
    stdio: ['ignore', 'ignore', 'pipe', 'ipc'],
  });
  let log = '';
  host.stderr?.on('data', (chunk: Buffer) => (log = (log + chunk.toString()).slice(-MAX_LOG_CHARS)));
  const exited = once(host, 'exit');

  const reply = await new Promise<HostReply>((resolve, reject) => {
    host.on('message', (message: HostMessage) =>
      'notice' in message ? onNotice(message.notice) : resolve(message),
    );
    exited.then(() => resolve({ error: 'Its process ended.' }), reject);
  });
  if ('error' in reply) {
    await exited;
    throw new Error(`Temporal's dev server did not start. ${reply.error}\n${log}`.trim());
  }
  return {
    address: reply.address,
    async stop() {
      if (host.connected) host.disconnect();
      await exited;
    },
  };
}
