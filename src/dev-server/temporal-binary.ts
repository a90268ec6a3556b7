import { execFile } from 'node:child_process';
import { existsSync } from 'node:fs';
import { mkdir, mkdtemp, rename, rm } from 'node:fs/promises';
import path from 'node:path';
import { promisify } from 'node:util';
import type { EphemeralServerExecutable } from '@temporalio/testing';
import envPaths from 'env-paths';
import which from 'which';

const CONDA_PACKAGE = 'temporalio-cli';
const INSTALL_TIMEOUT_MS = 10 * 60_000;

/** Temporal's CLI from PATH, else from conda-forge, else by the SDK's own download. */
export async function findTemporalBinary(
  onNotice: (message: string) => void,
): Promise<EphemeralServerExecutable> {
  const executableOnPath = await which('temporal', { nothrow: true });
  if (executableOnPath) return { type: 'existing-path', path: executableOnPath };

  const { cache } = envPaths('perdure', { suffix: '' });
  const cachedExecutable = path.join(cache, process.platform === 'win32' ? 'temporal.exe' : 'temporal');
  if (existsSync(cachedExecutable)) return { type: 'existing-path', path: cachedExecutable };

  const installer =
    (await which('micromamba', { nothrow: true })) ?? (await which('conda', { nothrow: true }));
  if (installer) {
    onNotice(`Installing Temporal's dev server (conda-forge's ${CONDA_PACKAGE}) into ${cache}, once.`);
    await installFromCondaForge(installer, cachedExecutable);
    return { type: 'existing-path', path: cachedExecutable };
  }

  const downloadDir = path.join(cache, 'download');
  const isFirstUse = await mkdir(downloadDir, { recursive: true });
  if (isFirstUse) onNotice(`Downloading Temporal's dev server into ${downloadDir}, once.`);
  // The SDK's default of one day would download it again daily.
  return { type: 'cached-download', downloadDir, ttl: '365d' };
}

/** Concurrent processes install into separate directories, and publish the binary with an atomic rename. */
async function installFromCondaForge(installer: string, destination: string): Promise<void> {
  await mkdir(path.dirname(destination), { recursive: true });
  const stagingDirectory = await mkdtemp(`${destination}-install-`);
  const prefix = path.join(stagingDirectory, 'environment');
  const channel = ['--override-channels', '--channel', 'conda-forge'];
  try {
    await promisify(execFile)(
      installer,
      ['create', '--yes', '--quiet', '--prefix', prefix, ...channel, CONDA_PACKAGE],
      {
        timeout: INSTALL_TIMEOUT_MS,
        env: { ...process.env, CONDA_PKGS_DIRS: path.join(stagingDirectory, 'packages') },
      },
    );
    const binaryDirectories = [path.join(prefix, 'bin'), path.join(prefix, 'Library', 'bin')];
    await rename(await which('temporal', { path: binaryDirectories.join(path.delimiter) }), destination);
  } catch (error) {
    throw new Error(
      `Could not install ${CONDA_PACKAGE} from conda-forge. Put Temporal's CLI on PATH ` +
        `(https://docs.temporal.io/cli), or set TEMPORAL_ADDRESS to a running server.\n${(error as Error).message}`,
      { cause: error },
    );
  } finally {
    await rm(stagingDirectory, { recursive: true, force: true });
  }
}
