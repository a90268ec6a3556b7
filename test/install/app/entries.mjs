// Node guesses the named exports of a CommonJS file, and a wrong guess shows only from an ES module.
import assert from 'node:assert/strict';
import { createRequire } from 'node:module';

const require = createRequire(import.meta.url);
for (const subpath of Object.keys(require('perdure/package.json').exports)) {
  if (subpath === './package.json') continue;
  const entry = `perdure${subpath.slice(1)}`;
  const [required, imported] = [require(entry), await import(entry)];
  assert.notDeepEqual(Object.keys(required), []);
  for (const name of Object.keys(required)) assert.equal(imported[name], required[name], `${entry}: ${name}`);
}
