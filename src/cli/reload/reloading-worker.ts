import { fork } from 'node:child_process';
import { once } from 'node:events';
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { watch } from 'chokidar';
import { ENV_FILE, SHELL_ENVIRONMENT } from '../environment';
import { printNotice } from '../terminal';
import type { LocalServer } from '../with-server';

const SOURCE_FILE = /\.[cm]?[jt]sx?$|^tsconfig(\..+)?\.json$/;
/** An editor may save a file in several writes, and several files at once. */
const DEBOUNCE_MS = 100;
/** Limits the restart rate when the module crashes every worker. */
const RESTART_DELAY_MS = 1_000;

interface ReloadOptions {
  stopped: Promise<void>;
  /** Called with the names of the module's agents, each time a worker has loaded it. */
  onAgents: (names: string[]) => void;
}

/** Serves the module until `stopped` resolves, with a new worker after a kill, or a change to the code or to `.env`. */
export async function serveReloading(
  file: string,
  target: LocalServer['target'],
  { stopped, onAgents }: ReloadOptions,
): Promise<void> {
  const directories = [...new Set([process.cwd(), path.dirname(path.resolve(file))])];
  const watcher = watch(directories, {
    ignoreInitial: true,
    ignorePermissionErrors: true,
    ignored: (entry, stats) => !directories.includes(entry) && !affectsWorker(entry, stats?.isFile()),
  }).on('error', (error) =>
    printNotice(
      `The file watcher failed, so some changes will not reload the worker. ${(error as Error).message}`,
    ),
  );
  const ready = new Promise<void>((resolve) => watcher.once('ready', resolve));
  const waitForChange = (): Promise<string> =>
    new Promise((resolve) => watcher.once('all', (_kind, changed) => resolve(changed)));

  try {
    await Promise.race([ready, stopped]);
    for (;;) {
      const change = waitForChange();
      const worker = forkWorker(file, target, onAgents);
      const changed = await Promise.race([stopped, change, worker.killed]);
      if (changed) printNotice(`${path.relative('.', changed)} changed. Reloading.`, 'dim');
      await worker.drain();
      if (!(await Promise.race([stopped, sleep(DEBOUNCE_MS, true)]))) return;
    }
  } finally {
    await watcher.close();
  }
}

/** Data files do not count: a tool that wrote one would restart its own worker. */
function affectsWorker(entry: string, isFile = false): boolean {
  const name = path.basename(entry);
  if (name === ENV_FILE) return true;
  return name !== 'node_modules' && !name.startsWith('.') && (!isFile || SOURCE_FILE.test(name));
}

function forkWorker(
  file: string,
  { address, namespace }: LocalServer['target'],
  onAgents: ReloadOptions['onAgents'],
): { killed: Promise<void>; drain(): Promise<unknown> } {
  const server = address && {
    TEMPORAL_ADDRESS: address,
    TEMPORAL_NAMESPACE: namespace,
    TEMPORAL_TLS: 'false',
  };
  const child = fork(path.join(__dirname, 'worker-process.js'), [file], {
    env: { ...SHELL_ENVIRONMENT, ...server },
  });
  // The user's module can send messages of its own.
  child.on('message', (message: { perdureAgents?: string[] } | null) => {
    if (message?.perdureAgents) onAgents(message.perdureAgents);
  });
  const exited = once(child, 'exit');
  let draining = false;
  const killed = new Promise<void>((resolve) => {
    child.on('exit', (_code, signal) => {
      if (draining) return;
      if (signal) setTimeout(resolve, RESTART_DELAY_MS);
      printNotice(
        signal
          ? `The worker was killed by ${signal}. Starting another.`
          : `No worker is running. It starts again when you save ${file} or ${ENV_FILE}.`,
        'yellow',
      );
    });
  });
  return {
    killed,
    drain() {
      draining = true;
      // Sending fails only if the worker has ended already.
      child.send('drain', () => undefined);
      return exited;
    },
  };
}
