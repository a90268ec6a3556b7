import { truncateSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { defineAgent } from 'perdure';
import { createCommandShell } from '../support/command';
import { createTaskQueue, startMockProvider } from '../support/harness';

const shell = createCommandShell();
const png = Buffer.from('89504e470d0a1a0a0000000d49484452', 'hex');
const pdf = Buffer.from('%PDF-1.7 an invoice');

test('run sends each --file, and names the model that was passed over and the cost', async () => {
  const down = await startMockProvider(() => ({ error: { status: 401 } }));
  const up = await startMockProvider([{ text: 'Both read', usage: { input: 1_000, output: 100 } }]);
  const fallback = [up.openai({ price: { input: 3, output: 12 } })];
  const { work, taskQueue: id } = await createTaskQueue();
  await work([defineAgent({ name: 'clerk', model: down.anthropic(), fallback })]);
  writeFileSync(path.join(shell.directory, 'a chart.png'), png);
  writeFileSync(path.join(shell.directory, 'invoice.pdf'), pdf);
  const perdure = (...args) => shell.perdure(args, { PERDURE_TASK_QUEUE: id }).ended;

  const run = await perdure(
    'run',
    'clerk',
    '--file',
    'a chart.png',
    'Read',
    '--file',
    'invoice.pdf',
    '--id',
    id,
  );
  expect(run).toMatchObject({ code: 0, stdout: 'Both read\n' });
  expect(run.stderr).toMatch(
    /claude-sonnet-5-6 was passed over: .*\nThe last reply came from openai.*\nCost: \$0\.0042\n/,
  );
  for (const file of [png, pdf]) expect(up.requests[0].raw).toContain(file.toString('base64'));
  expect((await perdure('show', id)).stdout).toMatch(
    /Cost +\$0\.0042[^]*File: a chart\.png \(image\/png, 16 bytes\)/,
  );
});

test.each([
  ['missing.pdf', /Cannot read --file missing\.pdf: ENOENT/],
  ['huge.pdf', /With huge\.pdf, the files exceed/],
])('run refuses %s', async (name, message) => {
  writeFileSync(path.join(shell.directory, 'huge.pdf'), pdf);
  truncateSync(path.join(shell.directory, 'huge.pdf'), 30_000_000);
  const { code, stderr } = await shell.perdure(['run', 'clerk', 'Read', '--file', name]).ended;
  expect([code, stderr]).toEqual([2, expect.stringMatching(message)]);
});
