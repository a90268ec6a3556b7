// What `npm run chaos` and `npm run soak` have in common.
import { InvalidArgumentError } from 'commander';
import { mkdtempSync, rmSync } from 'node:fs';
import { availableParallelism, tmpdir, totalmem } from 'node:os';
import path from 'node:path';

const MAX_PRINTED_VIOLATIONS = 10;

export interface RunReport {
  statistics: Record<string, string>;
  violations: Record<string, string[]>;
}

export function parsePositiveInteger(text: string): number {
  if (!/^[1-9]\d{0,8}$/.test(text)) throw new InvalidArgumentError('Give a whole number from 1 up.');
  return Number(text);
}

export const createProgressLogger = (total: number) => (finished: number) => {
  if (finished % Math.ceil(total / 10) === 0)
    console.error(`${finished} of ${total} conversations after ${Math.round(process.uptime())} s`);
};

/** Prints the statistics and checks. If any check failed, exits with 1 and keeps the directory. */
export async function runAndReport(run: (directory: string) => Promise<RunReport>) {
  // A run must never reach a real vendor or server, whatever the shell holds.
  for (const name of Object.keys(process.env))
    if (/^(ANTHROPIC|OPENAI|TEMPORAL|PERDURE)_/.test(name)) delete process.env[name];
  const directory = mkdtempSync(path.join(tmpdir(), 'perdure-faults-'));
  const { statistics, violations } = await run(directory);

  const machine = `${availableParallelism()} cores, ${Math.round(totalmem() / 2 ** 30)} GB, Node ${process.version}`;
  const totals = { 'Seconds in all': Math.round(process.uptime()), Machine: machine };
  for (const [name, value] of Object.entries({ ...statistics, ...totals }))
    console.log(name.padEnd(28), value);
  console.log();
  for (const [name, found] of Object.entries(violations)) {
    console.log(found.length === 0 ? `pass  ${name}` : `FAIL  ${name}: ${found.length}`);
    for (const violation of found.slice(0, MAX_PRINTED_VIOLATIONS)) console.log(`        ${violation}`);
  }
  const passed = Object.values(violations).flat().length === 0;
  if (passed) rmSync(directory, { recursive: true });
  else console.log(`\nThe server's data and the logs are kept in ${directory}`);
  process.exit(passed ? 0 : 1);
}
