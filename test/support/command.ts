import { spawn } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { scripts } from '../../package.json';

export const ROOT = path.join(__dirname, '../..');

/** A user's shell: an empty directory, the shared server and a task queue of its own. Call it outside a test. */
export function createCommandShell() {
  const directory = mkdtempSync(path.join(tmpdir(), 'perdure-'));
  const taskQueue = randomUUID();
  const started: ReturnType<typeof start>[] = [];

  function start(script: string, args: string[] = [], env: NodeJS.ProcessEnv = {}) {
    const child = spawn(process.execPath, [path.resolve(ROOT, script), ...args], {
      cwd: directory,
      env: {
        ...process.env,
        NO_COLOR: '1',
        TEMPORAL_ADDRESS: process.env.TEST_TEMPORAL_ADDRESS,
        PERDURE_TASK_QUEUE: taskQueue,
        ...env,
      },
    });
    const output = { stdout: '', stderr: '' };
    child.stdout.setEncoding('utf8').on('data', (text) => (output.stdout += text));
    child.stderr.setEncoding('utf8').on('data', (text) => (output.stderr += text));
    const ended = once(child, 'close').then(([code]) => ({ code, ...output }));
    const command = {
      ended,
      child,
      stop(signal: NodeJS.Signals) {
        child.kill(signal);
        return ended;
      },
      async waitFor(pattern: RegExp) {
        for (let pollCount = 0; pollCount < 1000; pollCount++) {
          const match = pattern.exec(output.stdout + output.stderr);
          if (match) return match;
          await sleep(50);
        }
        throw new Error(`Never saw ${pattern} in:\n${output.stdout}${output.stderr}`);
      },
    };
    started.push(command);
    return command;
  }

  afterAll(async () => {
    await Promise.all(started.map((command) => command.stop('SIGKILL')));
    rmSync(directory, { recursive: true, force: true, maxRetries: 5 });
  });

  return {
    directory,
    taskQueue,
    start,
    perdure: (args: string[], env?: NodeJS.ProcessEnv) => start('dist/cli/main.js', args, env),
    /** What `npm run <name> -- <args>` runs, but in this directory. */
    npmRun: (name: 'start' | 'worker' | 'client', args?: string[], env?: NodeJS.ProcessEnv) =>
      start(scripts[name].replace(/^node /, ''), args, env),
  };
}
