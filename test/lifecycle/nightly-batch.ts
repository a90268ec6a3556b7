import path from 'node:path';
import { ROOT } from '../support/command';

/** Runs the example, and checks that the webhook received each invoice's result once, with its cost. */
export async function expectBatchDelivered(shell, count) {
  const directory = path.join(ROOT, 'examples/nightly-batch');
  await shell.perdure(['worker', path.join(directory, 'agents.ts')]).waitFor(/Worker ready/);
  const args = [path.join(directory, 'service.ts'), String(count)];
  const { code, stdout, stderr } = await shell.start('node_modules/jiti/lib/jiti-cli.mjs', args).ended;
  expect({ code, stderr }).toEqual({ code: 0, stderr: expect.stringContaining(`Received ${count} results`) });
  const reports = stdout
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));
  expect(reports.map(({ output }) => output.invoiceNumber).sort()).toEqual(
    Array.from({ length: count }, (_, index) => `2026-${index + 1}`).sort(),
  );
  expect(reports.filter(({ status, cost }) => status !== 'completed' || !(cost > 0))).toEqual([]);
}
