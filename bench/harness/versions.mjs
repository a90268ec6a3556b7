import { existsSync, readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import path from 'node:path';

/** The installed versions, as seen from a module. Read from disk, since not all packages export theirs. */
export function getVersions(moduleUrl, ...packages) {
  const { resolve } = createRequire(moduleUrl);
  const getVersion = (name) => {
    const manifests = resolve.paths(name).map((directory) => path.join(directory, name, 'package.json'));
    return JSON.parse(readFileSync(manifests.find(existsSync), 'utf8')).version;
  };
  return Object.fromEntries(packages.map((name) => [name, getVersion(name)]));
}
