import { randomUUID } from 'node:crypto';
import { mkdirSync } from 'node:fs';
import { access, link, mkdir, open, readdir, readFile, rm, rmdir, writeFile } from 'node:fs/promises';
import { dirname, join, resolve } from 'node:path';
import { createUnavailableError, type ObjectStore } from './object-store';

const TEMPORARY_SUFFIX = '.tmp';

/** Stores each object as a file under `rootDirectory`, which the constructor creates. */
export class DirectoryObjectStore implements ObjectStore {
  private readonly rootDirectory: string;

  constructor(
    readonly url: string,
    rootDirectory: string,
  ) {
    this.rootDirectory = resolve(rootDirectory);
    mkdirSync(this.rootDirectory, { recursive: true });
  }

  createObject(key: string, bytes: Uint8Array): Promise<void> {
    return this.runOperation(key, async (path) => {
      await access(this.rootDirectory);
      await mkdir(dirname(path), { recursive: true });
      const temporaryPath = `${path}.${randomUUID()}${TEMPORARY_SUFFIX}`;
      try {
        await writeFile(temporaryPath, bytes, { flush: true });
        // Unlike `rename`, `link` never replaces an existing file.
        await link(temporaryPath, path).catch(ignoreErrorCode('EEXIST'));
      } finally {
        await rm(temporaryPath, { force: true });
      }
      await Promise.all([...this.listParentDirectories(path), this.rootDirectory].map(syncDirectory));
    });
  }

  readObject(key: string): Promise<Uint8Array | undefined> {
    return this.runOperation(key, async (path) => {
      const bytes = await readFile(path).catch(ignoreErrorCode('ENOENT'));
      // A missing root directory is an outage, such as an unmounted volume.
      if (!bytes) await access(this.rootDirectory);
      return bytes;
    });
  }

  listKeys(prefix: string): Promise<string[]> {
    return this.runOperation(prefix, async (path) => {
      const names = (await readdir(path).catch(ignoreErrorCode('ENOENT'))) ?? [];
      return names.filter((name) => !name.endsWith(TEMPORARY_SUFFIX)).map((name) => prefix + name);
    });
  }

  deleteObject(key: string): Promise<void> {
    return this.runOperation(key, (path) => rm(path, { force: true }));
  }

  deletePrefix(prefix: string): Promise<void> {
    return this.runOperation(prefix, async (path) => {
      await access(this.rootDirectory);
      await rm(path, { recursive: true, force: true, maxRetries: 3 });
      for (const directory of this.listParentDirectories(path))
        await rmdir(directory).catch(ignoreErrorCode('ENOTEMPTY', 'ENOENT'));
    });
  }

  [Symbol.dispose](): void {}

  /** The directories between `path` and `rootDirectory`, innermost first. */
  private listParentDirectories(path: string): string[] {
    const parent = dirname(path);
    return parent === this.rootDirectory ? [] : [parent, ...this.listParentDirectories(parent)];
  }

  private runOperation<Result>(key: string, operation: (path: string) => Promise<Result>): Promise<Result> {
    return operation(join(this.rootDirectory, key)).catch((error: unknown) => {
      throw createUnavailableError(this.url, error);
    });
  }
}

async function syncDirectory(path: string): Promise<void> {
  // Windows cannot flush a directory.
  if (process.platform === 'win32') return;
  await using directory = await open(path);
  await directory.sync();
}

function ignoreErrorCode(...codes: string[]): (error: NodeJS.ErrnoException) => undefined {
  return (error) => {
    if (!codes.includes(error.code ?? '')) throw error;
  };
}
