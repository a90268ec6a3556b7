import type { Logger } from '@temporalio/worker';
import { startWorker, type PerdureWorker, type WorkerOptions } from '../runtime';
import type { AgentModule } from '../runtime/load-module';
import { LOCAL_TELEMETRY, type TelemetrySettings } from './telemetry-options';
import { installRuntime } from './temporal-runtime';
import { print } from './terminal';
import { logUncaughtErrors } from './uncaught-errors';

type WorkerSettings = Omit<WorkerOptions, 'agents' | 'telemetry'> & { telemetry?: TelemetrySettings };

/** Serves a module's agents until `use` ends or the worker does, between its `setup` and `teardown`. */
export async function withWorker(
  module: AgentModule,
  settings: WorkerSettings,
  use: (worker: PerdureWorker, logger: Logger) => Promise<void>,
): Promise<void> {
  const { notify, onTurnEnd, onClose } = module.exports as WorkerSettings;
  const hooks = { notify, onTurnEnd, onClose };
  for (const [name, hook] of Object.entries(hooks)) {
    if (hook !== undefined && typeof hook !== 'function')
      throw new Error(`The module's \`${name}\` must be a function.`);
  }
  await module.setup?.();
  try {
    const { log, ...telemetry } = settings.telemetry ?? LOCAL_TELEMETRY;
    const logs = installRuntime(log);
    logUncaughtErrors(logs);
    const worker = await startWorker({
      ...settings,
      agents: module.agents,
      telemetry: { ...telemetry, logs },
      ...hooks,
    });
    try {
      await Promise.race([use(worker, logs), worker.finished]);
    } finally {
      await worker.stop();
    }
  } finally {
    await module.teardown?.();
  }
}

/** Serves the module until `waitForStop` resolves. Calls it after the worker has started. */
export function serveUntil(
  module: AgentModule,
  telemetry: TelemetrySettings,
  waitForStop: () => Promise<unknown>,
): Promise<void> {
  return withWorker(module, { telemetry }, async (worker, logger) => {
    const stopped = waitForStop();
    const agents = module.agents.map((agent) => agent.name);
    const url = worker.telemetry?.url;
    if (telemetry.log.format === 'json') {
      logger.info('Worker ready', { agents, taskQueue: worker.taskQueue, telemetryUrl: url });
    } else {
      if (url) print(`Telemetry at ${url}: /metrics, /healthz, /readyz`);
      print(`Worker ready: ${agents.join(', ')}`, 'green');
    }
    await stopped;
  });
}
