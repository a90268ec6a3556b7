import { readFileSync } from 'node:fs';
import path from 'node:path';
import { parseEnv } from 'node:util';
import { decodeUtf8 } from './decode';

export const ENV_FILE = '.env';

/** The variables before `loadEnvFile`, for a child process that reads the file again. */
export const SHELL_ENVIRONMENT = { ...process.env };

/** Adds the variables of `.env` to `process.env`. A variable that is already set keeps its value. */
export function loadEnvFile(): void {
  for (const [name, value] of Object.entries(parseEnv(readEnvFile()))) process.env[name] ??= value;
}

function readEnvFile(): string {
  const file = path.resolve(ENV_FILE);
  try {
    return decodeUtf8(readFileSync(file), file).replace(/\r\n?/g, '\n');
  } catch (error) {
    // The file is optional, and `.env` can also be a directory, such as a Python virtual environment.
    const { code } = error as NodeJS.ErrnoException;
    if (code === 'ENOENT' || code === 'EISDIR') return '';
    throw error;
  }
}
