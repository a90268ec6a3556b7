// Bundles the console's page into one JSON module, so that users install no UI library.
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { build } from 'rolldown';

const ROOT = path.join(import.meta.dirname, '..');
const PAGE_DIRECTORY = path.join(ROOT, 'src/console/page');
const OUTPUT_DIRECTORY = path.join(ROOT, 'dist/console');
const BUNDLED_PACKAGES = ['preact', 'eventsource-parser'];

const readText = (...segments) => readFileSync(path.join(...segments), 'utf8');

const { output } = await build({
  input: path.join(PAGE_DIRECTORY, 'main.tsx'),
  tsconfig: path.join(PAGE_DIRECTORY, 'tsconfig.json'),
  platform: 'browser',
  output: { minify: true },
  write: false,
});
const licenses = BUNDLED_PACKAGES.map(
  (name) => `/*! ${name}\n${readText(ROOT, 'node_modules', name, 'LICENSE')}*/\n`,
);
const assets = { 'app.js': licenses.join('') + output[0].code };
for (const fileName of ['index.html', 'icon.svg']) assets[fileName] = readText(PAGE_DIRECTORY, fileName);
assets['style.css'] = ['base', 'layout', 'conversation']
  .map((name) => readText(PAGE_DIRECTORY, 'styles', `${name}.css`))
  .join('\n');

mkdirSync(OUTPUT_DIRECTORY, { recursive: true });
writeFileSync(path.join(OUTPUT_DIRECTORY, 'assets.json'), JSON.stringify(assets));
