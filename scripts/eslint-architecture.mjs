// ESLint rules for the import graph of src. Both count type imports, which import plugins skip.
import { existsSync, readFileSync } from 'node:fs';
import path from 'node:path';
import ts from 'typescript';

const SOURCE_DIRECTORY = path.join(import.meta.dirname, '../src');

/** Static imports, re-exports, `import()` and `require()`, each with the source file that it resolves to. */
function findImports(file, text) {
  return ts.preProcessFile(text, true, true).importedFiles.flatMap(({ fileName: specifier, pos }) => {
    if (!specifier.startsWith('.')) return [];
    const base = path.resolve(path.dirname(file), specifier).replace(/\.js$/, '');
    const target = [`${base}.ts`, `${base}.tsx`, path.join(base, 'index.ts')].find((candidate) =>
      existsSync(candidate),
    );
    return target ? [{ target, offset: pos }] : [];
  });
}

const importsByFile = new Map();

/** The files on an import path from `file` to `destination`, if there is one. */
function findImportPath(file, destination, visited) {
  if (file === destination) return [file];
  if (visited.has(file)) return undefined;
  visited.add(file);
  const imports = importsByFile.getOrInsertComputed(file, () =>
    findImports(file, readFileSync(file, 'utf8')),
  );
  for (const { target } of imports) {
    const rest = findImportPath(target, destination, visited);
    if (rest) return [file, ...rest];
  }
  return undefined;
}

const toSourcePath = (file) => path.relative(SOURCE_DIRECTORY, file).replaceAll(path.sep, '/');
const getLayer = (file) => toSourcePath(file).split('/')[0];

/** `getProblem(file, target, option)` returns a message for a forbidden import. */
function createImportRule(getProblem) {
  return {
    meta: { type: 'problem', schema: false },
    create: (context) => ({
      Program() {
        const { filename, sourceCode, options } = context;
        for (const { target, offset } of findImports(filename, sourceCode.text)) {
          const message = getProblem(filename, target, options[0]);
          if (message) context.report({ loc: sourceCode.getLocFromIndex(offset), message });
        }
      },
    }),
  };
}

export default {
  rules: {
    layers: createImportRule((file, target, allowedImports) => {
      const [layer, targetLayer] = [getLayer(file), getLayer(target)];
      const allowed = allowedImports[layer] ?? [];
      if (layer === targetLayer || allowed.includes(targetLayer)) return undefined;
      return `Layer "${layer}" must not import "${targetLayer}". It may import: ${allowed.join(', ') || 'no other layer'}.`;
    }),
    'no-cycle': createImportRule((file, target) => {
      const cycle = findImportPath(target, file, new Set());
      return cycle && `Import cycle: ${[file, ...cycle].map(toSourcePath).join(' -> ')}.`;
    }),
  },
};
