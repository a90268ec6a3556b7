import { execFile } from 'node:child_process';
import { mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { promisify } from 'node:util';
import { ROOT } from '../support/command';
import { getCodeBlocks } from './pages';

/** A first line such as `// agents.ts` names the file, for the page's other samples to import. */
export function extractSamples(page: string, projectDirectory: string) {
  const usedNames = new Set();
  return getCodeBlocks(page, 'ts').map(({ code, line }) => {
    const declaredName = /^\/\/ ([\w.-]+\.ts)\b/.exec(code)?.[1];
    const name = declaredName && !usedNames.has(declaredName) ? declaredName : `line-${line}.ts`;
    usedNames.add(name);
    return { code, file: path.join(projectDirectory, path.basename(page, '.md'), name) };
  });
}

/**
 * Compiles `samples` against the built package, and returns the compiler's errors.
 * Links this checkout's node_modules into the parent of `projectDirectory`.
 */
export async function compileSamples(projectDirectory: string, samples: { code: string; file: string }[]) {
  mkdirSync(path.join(projectDirectory, 'node_modules'), { recursive: true });
  symlinkSync(path.join(ROOT, 'node_modules'), path.join(projectDirectory, '../node_modules'));
  symlinkSync(ROOT, path.join(projectDirectory, 'node_modules/perdure'));
  for (const { file, code } of samples) {
    mkdirSync(path.dirname(file), { recursive: true });
    writeFileSync(file, code);
  }
  const compilerOptions = {
    strict: true,
    module: 'nodenext',
    target: 'es2025',
    types: ['node'],
    skipLibCheck: true,
  };
  writeFileSync(path.join(projectDirectory, 'package.json'), '{ "type": "module" }');
  writeFileSync(path.join(projectDirectory, 'tsconfig.json'), JSON.stringify({ compilerOptions }));
  const compilerPath = path.join(ROOT, 'node_modules/@typescript/native/bin/tsc');
  return promisify(execFile)(process.execPath, [compilerPath], { cwd: projectDirectory }).then(
    () => [],
    ({ stdout, stderr }) => (stdout + stderr).trim().split(/\n(?! )/),
  );
}
