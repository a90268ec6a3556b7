import { CommanderError, type Command } from 'commander';
import { loadEnvFile } from './environment';
import { EXIT_CODES, getExitCode } from './exit-codes';
import { printError } from './terminal';

/**
 * Runs `program` and exits the process. An action throws on an error, and sets `process.exitCode` for any
 * other outcome. Actions import slow modules lazily, so that `--help` stays fast.
 */
export async function executeProgram(program: Command): Promise<never> {
  for (const command of [program, ...program.commands]) {
    command.exitOverride().showHelpAfterError('Add --help for usage.');
  }
  try {
    loadEnvFile();
    await program.parseAsync();
  } catch (error) {
    if (error instanceof CommanderError) {
      process.exitCode = error.exitCode === 0 ? 0 : EXIT_CODES.usage;
    } else {
      printError(error instanceof Error ? error.message : String(error));
      if (process.env.PERDURE_DEBUG) console.error(error);
      process.exitCode = getExitCode(error);
    }
  }
  // A user's module may leave handles open, so the process cannot wait for its event loop to empty.
  await Promise.all([process.stdout, process.stderr].map(flush));
  process.exit();
}

function flush(stream: NodeJS.WriteStream): Promise<unknown> {
  // Ignore EPIPE from a closed reader, such as `head`.
  return new Promise((resolve) => stream.on('error', resolve).write('', resolve));
}
