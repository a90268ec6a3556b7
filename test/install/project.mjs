import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';

const COMMAND_TIMEOUT_MS = 600_000;
/** No real key or server, and nothing of the checkout that `npm run` has put in the environment. */
const EXCLUDED_VARIABLES =
  /^(ANTHROPIC_|OPENAI_|TEMPORAL_|PERDURE_|LOCAL_MODEL|NODE_TEST|npm_(?!config_(registry|cache|userconfig)))/;

/** An empty directory outside the checkout, and a shell in it whose `node` is the given one. */
export function createEmptyProject(node) {
  const directory = mkdtempSync(path.join(tmpdir(), 'perdure-install-'));
  const outside = process.env.PATH.split(path.delimiter).filter((entry) => !entry.includes('node_modules'));
  const env = {
    ...Object.fromEntries(Object.entries(process.env).filter(([name]) => !EXCLUDED_VARIABLES.test(name))),
    PATH: [path.dirname(node), path.join(directory, 'node_modules/.bin'), ...outside].join(path.delimiter),
    NO_COLOR: '1',
  };
  const started = [];

  function start([command, ...args], variables) {
    const options = { cwd: directory, env: { ...env, ...variables }, timeout: COMMAND_TIMEOUT_MS };
    const child = spawn(command, args, { ...options, stdio: ['ignore', 'pipe', 'pipe'] });
    const output = { stdout: '', all: '' };
    child.stdout.setEncoding('utf8').on('data', (text) => (output.stdout += text));
    for (const stream of [child.stdout, child.stderr]) stream.on('data', (text) => (output.all += text));
    const ended = once(child, 'close').then(([code]) => ({ code, ...output }));
    const running = {
      ended,
      stop: () => (child.kill(), ended),
      async waitFor(pattern) {
        for (let pollCount = 0; pollCount < 2_400 && child.exitCode === null; pollCount++, await delay(50)) {
          const match = pattern.exec(output.all);
          if (match) return match;
        }
        throw new Error(`${command} never printed ${pattern}:\n${output.all}`);
      },
    };
    started.push(running);
    return running;
  }

  return {
    directory,
    env,
    start,
    /** Throws unless the command ends by itself, with 0. */
    async run(command, variables) {
      const result = await start(command, variables).ended;
      if (result.code !== 0)
        throw new Error(`${command.join(' ')} ended with ${result.code}:\n${result.all}`);
      return result;
    },
    read: (file) => readFileSync(path.join(directory, file), 'utf8'),
    write: (file, content) => writeFileSync(path.join(directory, file), content),
    remove: (file) => rmSync(path.join(directory, file), { recursive: true }),
    async discard() {
      for (const running of started.reverse()) await running.stop();
      rmSync(directory, { recursive: true, force: true, maxRetries: 5 });
    },
  };
}
