import { readdirSync, readFileSync } from 'node:fs';
import path from 'node:path';

export const HISTORIES_DIRECTORY = path.join(__dirname, '../histories');
export const STORED_VERSIONS = readdirSync(HISTORIES_DIRECTORY);

export function readHistories(version) {
  const directory = path.join(HISTORIES_DIRECTORY, version);
  return readdirSync(directory).map((file) => ({
    name: path.basename(file, '.json'),
    ...JSON.parse(readFileSync(path.join(directory, file), 'utf8')),
  }));
}
