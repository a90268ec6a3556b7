import { randomUUID } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import path from 'node:path';
import { createCommandShell, ROOT } from '../support/command';

const shell = createCommandShell();
const runCommand = (...args: string[]) => shell.perdure(args).ended;
const readJson = async (...args: string[]) => JSON.parse((await runCommand(...args, '--json')).stdout);
let worker;

beforeAll(async () => {
  worker = shell.perdure(['worker', path.join(ROOT, 'test/cli/fixtures/waiting.ts')]);
  await worker.waitFor(/Worker ready/);
});

test('a run shows progress and its wait, and `callback` reads the token from stdin', async () => {
  const run = shell.perdure(['run', 'desk', 'book {}']);
  await run.waitFor(/… book {"stage":"booking"}/);
  writeFileSync(path.join(shell.directory, 'progress-read'), '');
  await run.waitFor(/… book {"stage":"booking"}\nbook waits for a callback/);
  const [, token] = await worker.waitFor(/token (\S+)\n/);
  const sendCallback = (data: string) => {
    const command = shell.perdure(['callback', '--data', data]);
    command.child.stdin.end(`${token}\n`);
    return command.ended;
  };
  expect((await sendCallback('{}')).code).toBe(2);
  expect((await sendCallback('{"code":"A"}')).stdout).toBe('The call was completed.\n');
  const { stdout, stderr } = await run.ended;
  expect(stdout).toContain('{"code":"A"}');
  expect(stderr).not.toContain(token);
  expect(await readJson('callback', token, '--text', 'B')).toEqual({ outcome: 'duplicate' });
});

test('`pending` lists a client tool, and `complete` can fail it', async () => {
  const id = randomUUID();
  const run = shell.perdure(['run', 'desk', 'scan {}', '--id', id]);
  await run.waitFor(/perdure complete /);
  const [call] = await readJson('pending', id);
  expect((await runCommand('complete', id, call.id)).code).toBe(2);
  expect((await runCommand('complete', id, 'unknown', '--data', 'null')).code).toBe(8);
  await runCommand('complete', id, call.id, '--error', 'No camera.', '--error-type', 'no_camera');
  expect((await run.ended).stdout).toContain('"error_type":"no_camera","message":"No camera."');
});

test('`approve --arguments` amends a call', async () => {
  const run = shell.perdure(['run', 'desk', 'pay {"amount":9}']);
  const [, approve] = await run.waitFor(/perdure (approve .*)\n/);
  expect((await runCommand(...approve.split(' '), '--arguments', '{"amount":')).code).toBe(2);
  await runCommand(...approve.split(' '), '--arguments', '{"amount":5}');
  const { stdout, stderr } = await run.ended;
  expect(stdout).toContain('"data":{"amount":5}');
  expect(stderr).toContain('with the arguments {"amount":5}');
});

test('a run names the task queue that has no worker', async () => {
  const run = shell.perdure(['run', 'desk', 'order {}']);
  const [line] = await run.waitFor(/order waits .*\n/);
  expect(line).toContain('task queue "without-worker". No worker polls');
});

test("a stall warning names an activity tool's own task queue", async () => {
  const run = shell.perdure(['run', 'desk', 'charge {}']);
  const [, taskQueue] = await run.waitFor(/waiting for a worker on task queue "(.*)"/);
  expect(taskQueue).toBe('without-worker');
});

test('reminders and a takeover appear in `show`', async () => {
  const id = randomUUID();
  const options = ['--agent', 'desk', '--author', 'system', '--by', 'cron', '--delay', '2d'];
  const { requestId } = await readJson('send', id, 'Follow up', ...options);
  await runCommand('pause', id, '--by', 'ops-1');
  const chat = shell.perdure(['chat', 'desk', '--id', id]);
  chat.child.stdin.end('Hello\n');
  expect((await chat.ended).code).toBe(11);
  await runCommand('append', id, 'I am here.', '--by', 'ops-1');
  expect((await runCommand('show', id)).stdout).toMatch(
    /Paused +by ops-1[^]*> Hello\s+\[staff ops-1\] I am here\.[^]*system +cron +Follow up/,
  );
  await runCommand('resume', id);
  await runCommand('cancel-reminder', id, requestId);
  expect(await readJson('reminders', id)).toEqual([]);
  expect((await readJson('show', id)).status.state).toBe('idle');
});
