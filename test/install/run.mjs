// npm run test:install -- [--from pack|git]… [--node <binary>]…
// Installs the package outside the checkout, and uses it there. `git` installs the last commit.
import { execFileSync } from 'node:child_process';
import path from 'node:path';
import { after, test } from 'node:test';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { parseArgs } from 'node:util';
import { runUserJourney } from './journey.mjs';
import { createEmptyProject } from './project.mjs';

const ROOT = fileURLToPath(new URL('../..', import.meta.url));

const { values } = parseArgs({
  options: {
    from: { type: 'string', multiple: true, default: ['pack', 'git'] },
    node: { type: 'string', multiple: true, default: [process.execPath] },
  },
});
if (!values.from.every((source) => source === 'pack' || source === 'git'))
  throw new Error('--from takes "pack" or "git".');

const packing = createEmptyProject(process.execPath);
after(() => packing.discard());
const packed = execFileSync('npm', ['pack', '--silent', '--pack-destination', packing.directory], {
  cwd: ROOT,
  encoding: 'utf8',
});
const tarball = path.join(packing.directory, packed.trim().split('\n').at(-1));
const specifiers = { pack: tarball, git: `git+${pathToFileURL(ROOT)}` };

test('publint and attw accept the tarball', async () => {
  await packing.run(['npm', 'init', '-y']);
  await packing.run([
    'npm',
    'install',
    '--no-audit',
    '--no-fund',
    'publint@0.3',
    '@arethetypeswrong/cli@0.18',
  ]);
  await packing.run(['publint', 'run', tarball, '--strict']);
  // TypeScript has deprecated its "node10" resolution, which knows no `exports`.
  await packing.run(['attw', tarball, '--profile', 'node16']);
});

for (const node of values.node) {
  for (const source of values.from)
    test(`from ${source}, on ${node}`, (t) => runUserJourney(t, specifiers[source], path.resolve(node)));
}
