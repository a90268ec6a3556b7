import { readdirSync, readFileSync, statSync } from 'node:fs';
import path from 'node:path';
import { PerdureError } from '../../core/errors';
import { decodeUtf8 } from '../decode';

/** Replaces each directory with its .json files. */
export function listExportFiles(paths: readonly string[]): string[] {
  return paths.flatMap((inputPath) => {
    const stats = statSync(inputPath, { throwIfNoEntry: false });
    if (!stats)
      throw new PerdureError('invalid_input', `There is no file or directory ${path.resolve(inputPath)}.`);
    if (!stats.isDirectory()) return inputPath;
    const names = readdirSync(inputPath).filter((name) => /^[^.].*\.json$/i.test(name));
    if (names.length === 0)
      throw new PerdureError('invalid_input', `The directory ${inputPath} has no .json file.`);
    return names.sort().map((name) => path.join(inputPath, name));
  });
}

export function readExportFile(file: string): unknown {
  const text = decodeUtf8(readFileSync(file), 'The file');
  try {
    return JSON.parse(text);
  } catch (error) {
    throw new Error(`The file is not JSON (${(error as Error).message}). Write it with \`perdure export\`.`, {
      cause: error,
    });
  }
}
