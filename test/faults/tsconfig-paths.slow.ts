import { mkdirSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { createCommandShell, ROOT } from '../support/command';

const shell = createCommandShell();

function writeFiles(files) {
  for (const [name, content] of Object.entries(files)) {
    const file = path.join(shell.directory, name);
    mkdirSync(path.dirname(file), { recursive: true });
    writeFileSync(file, content);
  }
}

const createTsconfig = (target) => `{ "compilerOptions": { "paths": { "@/*": ["${target}/*"] } } }`;
const createModule = (specifier) => `
  import { scriptedModel } from ${JSON.stringify(path.join(ROOT, 'dist/testing/scripted-model.js'))};
  import { name } from '${specifier}';
  console.log('loaded', name);
  export default [{ name, model: scriptedModel([]) }];`;

test.each([
  ['ts', '@/lib/db'],
  ['mts', '@/lib/db.js'],
  ['mjs', '@/lib/db'],
])('a .%s module imports %s through the paths of an extended tsconfig.json', async (extension, specifier) => {
  writeFiles({
    'app/package.json': '{ "type": "module" }',
    'app/tsconfig.json': '{ /* Comment */ "extends": "./config/base.json", }',
    'app/config/base.json': createTsconfig('../src'),
    'app/src/lib/db.ts': "export { name } from '@/lib/names';",
    'app/src/lib/names/index.ts': "export const name: string = 'aliased';",
    [`app/src/agents.${extension}`]: createModule(specifier),
  });
  const { code, stdout, stderr } = await shell.perdure(['check', `app/src/agents.${extension}`]).ended;
  expect({ code, stderr }).toEqual({ code: 0, stderr: '' });
  expect(stdout).toContain('loaded aliased');
});

test('a tsconfig.json whose base is not installed fails only a module that needs it, and is named', async () => {
  writeFiles({
    'pruned/tsconfig.json': '{ "extends": "@tsconfig/node26/tsconfig.json" }',
    'pruned/db.ts': "export const name = 'relative';",
    'pruned/relative.ts': createModule('./db'),
    'pruned/aliased.ts': createModule('@/db'),
  });
  expect(await shell.perdure(['check', 'pruned/relative.ts']).ended).toMatchObject({ code: 0 });
  const { stderr } = await shell.perdure(['check', 'pruned/aliased.ts']).ended;
  expect(stderr).toMatch(/@\/db[^]*tsconfig\.json.*@tsconfig\/node26/);
});

test('perdure dev reloads after a change to an aliased file or to tsconfig.json', async () => {
  writeFiles({
    'tsconfig.json': createTsconfig('./first'),
    'first/lib/db.ts': "export const name = 'first';",
    'second/lib/db.ts': "export const name = 'second';",
    'agents.ts': createModule('@/lib/db'),
  });
  const dev = shell.perdure(['dev', 'agents.ts']);
  await dev.waitFor(/Worker ready: first/);
  writeFiles({ 'first/lib/db.ts': "export const name = 'edited';" });
  await dev.waitFor(/Worker ready: edited/);
  writeFiles({ 'tsconfig.json': createTsconfig('./second') });
  await dev.waitFor(/Worker ready: second/);
  expect((await dev.stop('SIGINT')).code).toBe(0);
}, 120_000);
