import { execFile } from 'node:child_process';
import { mkdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { promisify } from 'node:util';
import { createCommandShell, ROOT } from '../support/command';
import { startMockServer } from '../support/mock-provider';

const shell = createCommandShell();
const resolveInDirectory = (...names: string[]) => path.join(shell.directory, ...names);

beforeAll(async () => {
  mkdirSync(resolveInDirectory('node_modules'));
  symlinkSync(ROOT, resolveInDirectory('node_modules/perdure'));
  symlinkSync(path.join(ROOT, 'node_modules/zod'), resolveInDirectory('node_modules/zod'));
  await shell.perdure(['init']).ended;
});

test('init overwrites nothing', async () => {
  writeFileSync(resolveInDirectory('.env.example'), 'MINE=1\n');
  const { code, stdout } = await shell.perdure(['init']).ended;
  expect(stdout).toMatch(/^Kept your agents\.ts\n[^]*Kept your \.env\.example\n[^]*No key\?/);
  expect(readFileSync(resolveInDirectory('.env.example'), 'utf8')).toBe('MINE=1\n');
  expect(code).toBe(0);
});

test('what it wrote passes its own test and the strict check, with no key', async () => {
  const [tested, checked] = await Promise.all([
    promisify(execFile)(process.execPath, ['--test', '--test-reporter=tap'], {
      cwd: shell.directory,
      env: process.env,
    }),
    shell.perdure(['check', 'agents.ts', '--strict']).ended,
  ]);
  expect(tested.stdout).toMatch(/# pass 1\n# fail 0/);
  expect(checked.code).toBe(0);
});

test('dev finds agents.ts, outlasts a missing key and a syntax error, and serves the changed code', async () => {
  const provider = await startMockServer(({ system }) => ({ text: system }));
  const source = readFileSync(resolveInDirectory('agents.ts'), 'utf8');
  try {
    const dev = shell.perdure(['dev']);
    await dev.waitFor(/ANTHROPIC_API_KEY[^]*No worker is running/);

    writeFileSync(resolveInDirectory('.env'), `LOCAL_MODEL=local\nLOCAL_MODEL_URL=${provider.url}/v1\n`);
    await dev.waitFor(/Worker ready: assistant/);

    writeFileSync(resolveInDirectory('agents.ts'), `${source}\nconst broken = {`);
    await dev.waitFor(/Could not load agents\.ts[^]*No worker is running/);

    writeFileSync(resolveInDirectory('agents.ts'), source.replace(/You help.*tool\./, 'Changed.'));
    await dev.waitFor(/Worker ready[^]*Worker ready/);
    expect((await shell.perdure(['run', 'assistant', 'Hello']).ended).stdout).toBe('Changed.\n');
    expect((await dev.stop('SIGTERM')).code).toBe(0);
  } finally {
    await provider.close();
  }
});
