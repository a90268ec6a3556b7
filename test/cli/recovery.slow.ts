import { randomUUID } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import path from 'node:path';
import { connect } from 'perdure/client';
import { createCommandShell } from '../support/command';
import { waitUntil } from '../support/harness';

const AUDIT_TOKEN = 'audit-token-value';
const shell = createCommandShell();
const runCommand = (...args: string[]) => shell.perdure(args).ended;
const repairProvider = (message: string) => writeFileSync(path.join(shell.directory, message), '');

let worker: ReturnType<typeof shell.perdure>;
let client;

beforeAll(async () => {
  worker = shell.perdure(['worker', path.join(__dirname, 'fixtures/recovery.ts')], { AUDIT_TOKEN });
  await worker.waitFor(/Worker ready/);
  client = await connect({ address: process.env.TEST_TEMPORAL_ADDRESS, taskQueue: shell.taskQueue });
});

afterAll(() => client.close());

test('run prints the command that resolves an unknown outcome, and show prints the resolution', async () => {
  const { stderr } = await runCommand('run', 'clerk', 'disconnect');
  expect(stderr).toMatch(/Outcome unknown: disconnect/);
  const args = /Applied +perdure (.*)/.exec(stderr)[1].split(' ');
  expect(await runCommand(...args.slice(0, -1))).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('--applied or --not-applied'),
  });
  expect(await runCommand(...args, '--data', '{"id":7}', '--by', 'ops-1')).toMatchObject({ code: 0 });
  const { stdout } = await runCommand('show', args[1]);
  expect(stdout).toMatch(/Resolved: disconnect\n +Outcome +applied\n +Result +{"id":7}\n +By +ops-1/);
  expect(stdout).not.toContain('Outcome unknown');
});

test.each([
  [['dismiss'], 'dismissed'],
  [['resolve', '--not-applied'], 'not_applied'],
])('%s records who and why', async (command, status) => {
  const chat = client.conversation('clerk', randomUUID());
  const [{ id }] = (await (await chat.send('disconnect')).result()).unknownOutcomes;
  const { stdout } = await runCommand(
    ...command,
    chat.id,
    id,
    '--by',
    'ops-1',
    '--reason',
    'Checked',
    '--json',
  );
  expect(JSON.parse(stdout)).toEqual({ conversationId: chat.id, outcome: status, outcomeId: id });
  const events = await Array.fromAsync(chat.events({ wait: false }));
  expect(events.at(-1).resolution).toMatchObject({ status, by: 'ops-1', reason: 'Checked' });
});

test('run and show print the cause of a wait, as one line of text', async () => {
  const id = randomUUID();
  const run = shell.perdure(['run', 'clerk', 'outage', '--id', id]);
  const notice =
    /Attempt \d+ failed: connect ECONNREFUSED 127.0.0.1:9 \(provider_unavailable\)\. Next attempt at \d{4}-/;
  await run.waitFor(notice);
  expect((await runCommand('show', id)).stdout).toMatch(notice);
  repairProvider('outage');
  expect(await run.ended).toMatchObject({ code: 0, stdout: 'Answer to outage\n' });
  expect((await run.ended).stderr).not.toContain('is waiting for its model');
});

test('run prints the command that retries a failed turn', async () => {
  const { code, stderr } = await runCommand('run', 'clerk', 'single');
  expect(code).toBe(1);
  const args = /failed turn: perdure (.*)/.exec(stderr)[1].split(' ');
  repairProvider('single');
  expect(await runCommand(...args)).toMatchObject({ code: 0, stdout: 'Answer to single\n' });
  expect(await runCommand(...args)).toMatchObject({ code: 8 });
});

test('retry --failed retries the recent failures, and exits with 1 if one fails again', async () => {
  const context = { tenant: randomUUID() };
  await client.run('clerk', 'batch', { context });
  await (await client.conversation('clerk', randomUUID(), { context }).send('batch')).result();
  const revokedId = randomUUID();
  await client.run('clerk', 'revoked', { context, id: revokedId });
  const filter = { ...context, lastTurnStatus: 'failed' };
  await waitUntil(async () => (await client.list(filter)).length === 3);
  repairProvider('batch');
  const retryFailed = (...args) => runCommand('retry', '--failed', '--tenant', context.tenant, ...args);
  expect(await retryFailed('--since', '1ms')).toMatchObject({
    code: 0,
    stdout: 'No turn failed in that period.\n',
  });
  const { code, stdout } = await retryFailed('--since', '1h', '--concurrency', '2', '--json');
  const { counts, conversations } = JSON.parse(stdout);
  expect([code, counts]).toEqual([1, { completed: 2, failed: 1 }]);
  expect(conversations.find(({ status }) => status === 'failed').conversationId).toBe(revokedId);
});

test("a tool's unhandled rejection and uncaught exception are logged, and interrupt no write", async () => {
  const finished = client.run('clerk', 'leak');
  const { text } = await Promise.race([finished, worker.ended.then(({ stderr }) => ({ text: stderr }))]);
  expect(text).toBe('{"success":true,"data":"written"}');
  const { code, stderr } = await worker.stop('SIGTERM');
  expect(code).toBe(0);
  expect(stderr).toMatch(
    /ERROR Unhandled promise rejection error="Audit failed for \[redacted\]" at=.*recovery\.ts/,
  );
  expect(stderr).toMatch(/ERROR Uncaught exception error="Timer failed"/);
  expect(stderr).not.toContain(AUDIT_TOKEN);
});
