import { randomUUID } from 'node:crypto';
import { z } from 'zod';
import type { AnyAgent } from '../agents/agent';
import { checkSettings } from '../agents/schema';
import { PerdureError } from '../core/errors';
import { createOptionsSchema, synchronousValue } from '../core/options-schema';
import type { Model } from '../providers/contract';
import type * as Runtime from '../runtime';
import { WORKER_SHAPE } from '../runtime/options';
import { connect, type PerdureClient } from '../sdk';

export interface TestEnvironmentOptions extends Omit<Runtime.WorkerOptions, 'taskQueue'> {
  /** Replaces every agent's models, so that no test can call a provider by accident. */
  model: Model | ((agent: AnyAgent) => Model);
}

export interface TestEnvironment {
  client: PerdureClient;
  address: string;
  taskQueue: string;
  stop(): Promise<void>;
}

const { taskQueue, ...workerShape } = WORKER_SHAPE;
const OPTIONS_SCHEMA = createOptionsSchema({
  ...workerShape,
  agents: z.array(z.unknown()),
  model: synchronousValue,
});

/** A real Temporal server (unless you give an `address`), a worker with your agents, and a client. */
export async function startTestEnvironment(
  environmentOptions: TestEnvironmentOptions,
): Promise<TestEnvironment> {
  checkSettings("the test environment's options", OPTIONS_SCHEMA, environmentOptions);
  const { model, ...options } = environmentOptions;
  if (!model) {
    throw new PerdureError(
      'invalid_input',
      "startTestEnvironment needs a model to replace the agents' models, such as scriptedModel(['Hello']).",
    );
  }
  // Loaded here, so that tests of tools alone need no native module.
  // eslint-disable-next-line @typescript-eslint/no-require-imports
  const { startEmbeddedServer, startWorker } = require('../runtime') as typeof Runtime;
  // Disposed here only if a step throws: on success, `move` transfers the resources to `stop`.
  await using stack = new AsyncDisposableStack();
  const server = options.address ? undefined : await startEmbeddedServer({ ui: false });
  stack.defer(async () => server?.stop());
  const connectionOptions = {
    address: (options.address ?? server?.address) as string,
    namespace: options.namespace ?? 'default',
    taskQueue: `test-${randomUUID()}`,
    profile: server ? (false as const) : options.profile,
    encryptionKeys: options.encryptionKeys,
    payloadCodecs: options.payloadCodecs,
    // The sweepers of a temporary server would never delete its objects from the application's store.
    blobUrl: options.blobUrl ?? '',
    redisUrl: options.redisUrl ?? (server ? '' : undefined),
  };
  const agents = options.agents.map((agent) => ({
    ...agent,
    fallback: [],
    model: typeof model === 'function' ? model(agent) : model,
  }));
  const worker = await startWorker({ ...options, ...connectionOptions, agents });
  stack.defer(() => worker.stop());
  const client = await connect(connectionOptions);
  stack.defer(() => client.close());
  const resources = stack.move();
  return {
    client,
    address: connectionOptions.address,
    taskQueue: connectionOptions.taskQueue,
    stop: () => resources.disposeAsync(),
  };
}
