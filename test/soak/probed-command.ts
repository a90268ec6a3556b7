import { fork } from 'node:child_process';
import { once } from 'node:events';
import { createWriteStream } from 'node:fs';
import path from 'node:path';

export interface Sample {
  /** After a full collection, with buffers. */
  heapMb: number;
  residentMb: number;
  /** What keeps the event loop alive. */
  handles: string[];
  descriptors: number;
}

/** Runs `perdure <args>` until it says that it is ready. */
export async function startProbed(args: string[], directory: string, env: NodeJS.ProcessEnv) {
  const child = fork(path.join(__dirname, '../../dist/cli/main.js'), args, {
    cwd: directory,
    env: { ...env, NO_COLOR: '1' },
    execArgv: ['--expose-gc', '--require', path.join(__dirname, 'probe.js')],
    silent: true,
  });
  const log = path.join(directory, `${args[0]}.log`);
  child.stderr.pipe(createWriteStream(log));
  const exited = once(child, 'exit');
  const next = async (source, event: string) => {
    const ended = exited.then(() => Promise.reject(new Error(`perdure ${args[0]} ended. See ${log}.`)));
    return (await Promise.race([once(source, event), ended]))[0];
  };
  return {
    readyLine: String(await next(child.stdout, 'data')).trim(),
    sample: (): Promise<Sample> => (child.send('sample'), next(child, 'message')),
    stop: () => (child.kill('SIGTERM'), exited),
  };
}
