import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { createServer, type AddressInfo } from 'node:net';
import path from 'node:path';
import { createCommandShell, ROOT } from '../support/command';

const shell = createCommandShell();
const WORKSHOP = path.join(__dirname, 'fixtures/workshop.ts');

async function expectCommandError(command, message: RegExp, code = 1) {
  const ended = await command.ended;
  expect(ended.stderr).toMatch(message);
  expect(ended.stderr).not.toMatch(/^\s+at /m);
  expect(ended.code).toBe(code);
}

test('--help loads nothing heavy', () => {
  const script = `process.on('exit', () => console.log(Object.keys(require.cache).join('\\n')));
    process.argv = ['node', '--help']; require('./dist/cli/main.js')`;
  const output = execFileSync(process.execPath, ['-e', script], { cwd: ROOT, encoding: 'utf8' });
  expect(output).toContain('Usage: perdure');
  expect(output).not.toMatch(
    /node_modules.(@temporalio|@anthropic-ai|openai|zod|jiti|log-update|cli-table3|chokidar)/,
  );
});

test.each([
  [['frobnicate'], /unknown command/],
  [['run', 'support'], /missing required argument 'message'/],
  [['run', 'support', 'Hello', '--context', '[1]'], /JSON object/],
  [['list', '--limit', '0'], /1 or more/],
  [['dev', '--port', '70000'], /0 to 65535/],
])('%j is a usage error', (args, message) => expectCommandError(shell.perdure(args), message, 2));

test('a missing module', () =>
  expectCommandError(shell.perdure(['worker', 'absent.ts']), /no file .*absent\.ts/));

test.each([
  ['named.ts', 'export const agents: string[] = [];', /named\.ts has no default export/],
  ['single.mjs', 'export default { name: "a" };', /not an array/],
  ['stray.mjs', 'export default [undefined];', /Item 1 .* is not an agent/],
  ['syntax.ts', 'export default [', /Could not load syntax\.ts/],
  ['hook.mjs', 'export default [{}]; export const setup = 1;', /`setup` .* must be a function/],
  ['notes.txt', '', /must end in/],
])('a wrong module: %s', async (name, source, message) => {
  writeFileSync(path.join(shell.directory, name), source);
  await expectCommandError(shell.perdure(['worker', name]), message);
});

test('a tool that would fail stops the worker', () =>
  expectCommandError(shell.perdure(['worker', path.join(__dirname, 'fixtures/broken.js')]), /book/));

test('a missing worker is named', () =>
  expectCommandError(shell.perdure(['run', 'tenant', 'Hello']), /No worker .*perdure worker/, 10));

test('an unreachable server is named', async () => {
  const placeholder = createServer().listen(0, '127.0.0.1');
  await once(placeholder, 'listening');
  const address = `127.0.0.1:${(placeholder.address() as AddressInfo).port}`;
  await once(placeholder.close(), 'close');

  await Promise.all(
    [
      ['run', 'tenant', 'Hello'],
      ['worker', WORKSHOP],
    ].map((args) =>
      expectCommandError(shell.perdure(args, { TEMPORAL_ADDRESS: address }), new RegExp(address), 10),
    ),
  );
});
