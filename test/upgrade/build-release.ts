import envPaths from 'env-paths';
import { execFile } from 'node:child_process';
import { existsSync } from 'node:fs';
import { mkdir, mkdtempDisposable, rename } from 'node:fs/promises';
import path from 'node:path';
import { promisify } from 'node:util';
import { ROOT } from '../support/command';

export const BUILD_TIMEOUT_MS = 600_000;

const runCommand = (command, args, cwd) => promisify(execFile)(command, args, { cwd });

/**
 * Builds `commit` with the dependencies of its own lockfile, once, and returns the package directory.
 * The directory is outside the checkout, so that no import can resolve to today's node_modules.
 */
export async function buildRelease(version, commit) {
  const cacheDirectory = path.join(envPaths('perdure', { suffix: '' }).cache, 'releases');
  const releaseDirectory = path.join(cacheDirectory, commit);
  if (existsSync(releaseDirectory)) return releaseDirectory;

  await runCommand('git', ['cat-file', '-e', `${commit}^{commit}`], ROOT).catch((cause) => {
    throw new Error(
      `Cannot build release ${version}: commit ${commit} was not found in ${ROOT}. Use a git clone with full history; in a shallow clone, run "git fetch --unshallow".`,
      { cause },
    );
  });
  await mkdir(cacheDirectory, { recursive: true });
  await using staging = await mkdtempDisposable(path.join(cacheDirectory, 'staging-'));
  const archive = path.join(staging.path, 'release.tar');
  const packageDirectory = path.join(staging.path, 'package');
  await runCommand('git', ['archive', '--prefix=package/', `--output=${archive}`, commit], ROOT);
  await runCommand('tar', ['-xf', 'release.tar'], staging.path);
  await runCommand('npm', ['ci', '--ignore-scripts', '--include=dev', '--no-audit'], packageDirectory);
  await runCommand('npm', ['run', 'build'], packageDirectory);
  // The rename is atomic, so an interrupted build is never cached. A concurrent build may finish first.
  await rename(packageDirectory, releaseDirectory).catch((error) => {
    if (!existsSync(releaseDirectory)) throw error;
  });
  return releaseDirectory;
}
