import { constants, copyFileSync } from 'node:fs';
import path from 'node:path';
import { Command } from 'commander';
import { print } from '../terminal';

const STARTER_DIRECTORY = path.join(__dirname, '../../../examples/starter');
const FILES = ['agents.ts', 'agents.test.mjs', '.env.example'];

const NEXT_STEPS = `
Next:
  1. Copy .env.example to .env, and fill in a key. Keep .env and .perdure out of git.
  2. npx perdure dev
  3. npx perdure chat assistant   (in a second terminal)

No key? \`node --test\` runs the agent on a scripted model, and .env.example shows how to use a local one.`;

export function createInitCommand(): Command {
  return new Command('init')
    .description('write a first agent and its test into the current directory')
    .action(() => {
      for (const file of FILES) print(copyUnlessPresent(file) ? `Wrote ${file}` : `Kept your ${file}`);
      print(NEXT_STEPS);
    });
}

function copyUnlessPresent(file: string): boolean {
  try {
    copyFileSync(path.join(STARTER_DIRECTORY, file), file, constants.COPYFILE_EXCL);
    return true;
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === 'EEXIST') return false;
    throw error;
  }
}
