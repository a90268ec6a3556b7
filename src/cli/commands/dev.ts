import { existsSync } from 'node:fs';
import { Command } from 'commander';
import { createModuleArgument, parsePort } from '../options';
import { waitForStopSignal } from '../stop-signal';
import { print } from '../terminal';

const DEFAULT_MODULES = ['agents.ts', 'agents.js', 'agents.mjs'];

export function createDevCommand(): Command {
  return new Command('dev')
    .description(
      'start a local Temporal with its UI, the console, and a reloading worker for agents.ts or the module',
    )
    .addArgument(createModuleArgument().argOptional())
    .option('--port <port>', "Temporal's port, or 0 for a free one", parsePort, 7233)
    .option('--ui-port <port>', "the UI's port, or 0 for a free one", parsePort, 8233)
    .option('--console-port <port>', "the console's port; a free one is used if it is busy", parsePort, 8234)
    .action(runDevServer);
}

async function runDevServer(
  moduleFile: string | undefined,
  { consolePort, ...ports }: { port: number; uiPort: number; consolePort: number },
): Promise<void> {
  const file = moduleFile ?? DEFAULT_MODULES.find((name) => existsSync(name));
  if (!file && process.env.TEMPORAL_ADDRESS) {
    throw new Error(
      'There is nothing to start: TEMPORAL_ADDRESS is set, and there is no agents.ts. `perdure init` writes one.',
    );
  }
  // Fail now: the watcher cannot recover from a wrong module path.
  if (file) (await import('../../runtime/load-module.js')).checkModulePath(file);

  const { withServer } = await import('../with-server.js');
  await withServer({ ...ports, dataFileName: 'temporal.db' }, async ({ target, uiUrl }) => {
    if (uiUrl) print(`Temporal UI: ${uiUrl}`);
    let agents: string[] = [];
    const stopped = waitForStopSignal();
    // Not awaited, so that the worker starts concurrently.
    const consoleServer = import('../local-console.js').then(async ({ startLocalConsole }) => {
      const server = await startLocalConsole({
        settings: target,
        listAgents: () => agents,
        port: consolePort,
        temporalUiUrl: uiUrl,
      });
      if (server) print(`Console: ${server.url}`, 'bold');
      return server;
    });
    try {
      if (file) {
        const { serveReloading } = await import('../reload/reloading-worker.js');
        return await serveReloading(file, target, { stopped, onAgents: (names) => (agents = names) });
      }
      print(
        'Server ready. There is no agents.ts here, so start a worker with `perdure worker <module>`.',
        'green',
      );
      await stopped;
    } finally {
      await (await consoleServer)?.stop();
    }
  });
}
