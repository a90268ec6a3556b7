import { execFileSync } from 'node:child_process';
import { copyFileSync, existsSync, readFileSync } from 'node:fs';
import path from 'node:path';

const TO_STDERR = ['ignore', 2, 2];

/** Runs `npm ci` in a directory of the benchmark, unless its lockfile is the one last installed. */
export function installPackages(directory) {
  const cwd = path.join(import.meta.dirname, '..', directory);
  const lockfile = path.join(cwd, 'package-lock.json');
  const installed = path.join(cwd, 'node_modules', '.installed-lock.json');
  if (existsSync(installed) && readFileSync(installed).equals(readFileSync(lockfile))) return;
  console.error(`Installing bench/${directory}.`);
  execFileSync('npm', ['ci', '--ignore-scripts', '--loglevel=error'], { cwd, stdio: TO_STDERR });
  copyFileSync(lockfile, installed);
}
