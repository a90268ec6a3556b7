import { randomUUID } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { connect } from 'perdure/client';
import { createCommandShell } from '../support/command';
import { startInTerminal } from './screen';

const shell = createCommandShell();
const WORKSHOP = path.join(__dirname, 'fixtures/workshop.ts');
const run = (...args: string[]) => shell.perdure(['run', ...args]);
const perdure = (...args: string[]) => shell.perdure(args).ended;
const json = async (...args: string[]) => JSON.parse((await perdure(...args, '--json')).stdout);
const release = (name: string) => writeFileSync(path.join(shell.directory, name), '');

let worker: ReturnType<typeof shell.perdure>;
let client;

// The last test stops it.
beforeAll(async () => {
  worker = shell.perdure(['worker', WORKSHOP]);
  await worker.waitFor(/Worker ready/);
  client = await connect({ address: process.env.TEST_TEMPORAL_ADDRESS, taskQueue: shell.taskQueue });
});

afterAll(() => client.close());

/** Polls, because visibility is eventually consistent. */
async function waitForInboxItem(filter) {
  for (let pollCount = 0; pollCount < 200 && (await client.inbox(filter)).length === 0; pollCount++)
    await sleep(50);
}

async function startUntilApproval(id: string, message: string, context = {}) {
  const turn = await client.conversation('clerk', id, { context }).send(message);
  for await (const event of turn.events()) if (event.type === 'approval-requested') return { turn, ...event };
}

test('a pipe gets the answer alone, even in CI, and stderr the tool calls, which see --context', async () => {
  const args = ['run', 'tenant', 'Who am I?', '--context', '{"tenant":"acme"}'];
  const { code, stdout, stderr } = await shell.perdure(args, {
    CI: '1',
    NO_COLOR: undefined,
    FORCE_COLOR: undefined,
  }).ended;
  expect(stderr).toMatch(/^Conversation \S+\n→ whoami {}\n✓ whoami \([\d.]+ m?s\) "acme"\n$/);
  expect(stdout).toBe('{"success":true,"data":"acme"}\n');
  expect(code).toBe(0);
});

test('--json prints the result, and --id refuses another message', async () => {
  const id = randomUUID();
  const first = await run('endless', 'Go', '--id', id, '--json').ended;
  expect(JSON.parse(first.stdout)).toMatchObject({
    conversationId: id,
    status: 'max_iterations',
    toolCalls: [{ result: { success: true } }, { result: { error: { error_type: 'not_started' } } }],
  });
  expect(first.code).toBe(3);

  const second = await run('endless', 'Something else', '--id', id).ended;
  expect(second).toMatchObject({ code: 8, stderr: expect.stringContaining(id) });
});

test('an unknown agent is answered with the known ones', async () => {
  expect(await run('nobody', 'Hello').ended).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/nobody.*tenant/),
  });
});

test('control characters never reach the terminal, and JSON keeps them escaped', async () => {
  const [plain, json] = await Promise.all([run('noisy', 'Go').ended, run('noisy', 'Go', '--json').ended]);
  expect(plain.stderr + plain.stdout).toMatch(/loud: left.*right\nbefore.*after/);
  expect(plain.stderr + plain.stdout + json.stdout).not.toMatch(/(?!\n)[\p{Cc}\u202e]/u);
  expect(JSON.parse(json.stdout).text).toContain('\u009b1m\r\u202e');
});

test('a draft taller than the screen streams to a terminal and is erased at a retry, and a pipe never gets it', async () => {
  const id = randomUUID();
  const screen = startInTerminal(shell, ['run', 'unsteady', 'retry', '--id', id]);
  await screen.waitForText(/Withdrawn[^]*\nEnd of draft$/);
  const piped = run('unsteady', 'retry', '--id', id);
  await piped.waitFor(/Conversation/);
  release('retry');

  expect((await screen.ended).stdout).not.toMatch(/\[2J|\]0;/);
  expect(await screen.text()).toBe(`Conversation ${id}\nAnswer to retry`);
  expect(await piped.ended).toMatchObject({ code: 0, stdout: 'Answer to retry\n' });
});

test('Ctrl-C stops the turn of run, and of a chat, which goes on', async () => {
  const [once, chat] = [run('unsteady', 'halt'), startInTerminal(shell, ['chat', 'unsteady'])];
  await worker.waitFor(/drafted halt/);
  // The command handles SIGINT only once it has the response to its start request.
  await once.waitFor(/Conversation/);
  expect(await once.stop('SIGINT')).toMatchObject({ code: 4, stdout: '' });

  await chat.waitForText(/> ?$/);
  chat.type('pause\r');
  await chat.waitForText(/End of draft/);
  chat.child.kill('SIGINT');
  await chat.waitForText(/> pause\nStopping.*\nThe turn was stopped\.\n\n> ?$/);
  chat.type('pause\r');
  await chat.waitForText(/Answer to pause\n\n> ?$/);
  chat.type('\x04');
  expect((await chat.ended).code).toBe(0);
});

test('a chat asks in line, ignores what was typed ahead, and notices what others do', async () => {
  const id = randomUUID();
  const conversation = client.open(id);
  await startUntilApproval(id, 'pay first');
  const chat = startInTerminal(shell, ['chat', 'clerk', '--id', id, '--by', 'desk']);
  chat.type('y\r');
  await chat.waitForText(/> pay first[^]*Arguments +{"note":"first"}[^]*Approve\?.*\) ?$/);
  chat.type('n, too much\r');
  await chat.waitForText(/denied by desk: too much[^]*\n> ?$/);

  chat.type('pay second\r');
  await chat.waitForText(/"second"[^]*Approve\?/);
  await conversation.decide((await conversation.approvals())[0].id, { approved: true, by: 'ops' });
  await chat.waitForText(/Expires.*\nThe call was approved by ops[^]*"paid"}\n\n> ?$/);

  chat.type('pay th');
  await chat.waitForText(/> pay th$/);
  await conversation.send('elsewhere');
  await chat.waitForText(/"paid"}\n\n> elsewhere\nHeard elsewhere\n\n> pay th$/);
  chat.type('ird\r');
  await chat.waitForText(/"third"[^]*Approve\?/);
  chat.type('y\r');
  await chat.waitForText(/approved by desk[^]*\n> ?$/);

  chat.type('defer\r');
  await chat.waitForText(/perdure approve [^]*awaiting_approval[^]*\n> ?$/);
  await conversation.decide((await conversation.approvals())[0].id, { approved: true, by: 'ops' });
  await chat.waitForText(/Heard The defer call[^]*deferred[^]*\n> ?$/);

  await conversation.close();
  expect((await chat.ended).code).toBe(0);
});

test('a piped chat answers each line', async () => {
  const chat = shell.perdure(['chat', 'clerk', '--json']);
  chat.child.stdin.end('\ufeffone\r\n\r\ntwo');
  const turns = (await chat.ended).stdout.trimEnd().split('\n');
  expect(turns.map((line) => JSON.parse(line).text)).toEqual(['Heard one', 'Heard two']);
});

test.each([
  [
    'Windows-1252',
    Buffer.concat([Buffer.from('Müller €\n'), Buffer.from('Müller\nthree\n', 'latin1')]),
    ['Heard Müller €'],
  ],
  ['UTF-16', Buffer.from('one\r\ntwo\r\n', 'utf16le'), []],
])('a piped chat stops at a line in %s, and names the encoding', async (encoding, bytes, expected) => {
  const chat = shell.perdure(['chat', 'clerk', '--json']);
  chat.child.stdin.end(bytes);
  const { code, stdout, stderr } = await chat.ended;
  expect(stderr).toMatch(new RegExp(`Line ${expected.length + 1} of stdin is not valid UTF-8.*${encoding}`));
  expect(
    stdout
      .split('\n')
      .filter(Boolean)
      .map((line) => JSON.parse(line).text),
  ).toEqual(expected);
  expect(code).not.toBe(0);
});

test('with no terminal, run says how to approve and waits; the decision needs the role, and stands', async () => {
  const waiting = run('clerk', 'wire it');
  const [, id, approval] = await waiting.waitFor(/perdure approve (\S+) (\S+) --role manager\n[^]*Waiting/);
  expect((await perdure('approve', id, approval)).code).toBe(9);
  expect(await json('approve', id, approval, '--role', 'manager')).toMatchObject({ outcome: 'approved' });
  expect(await waiting.ended).toMatchObject({ code: 0, stdout: expect.stringContaining('wired') });
  expect((await perdure('deny', id, approval, '--role', 'manager')).code).toBe(8);
});

test('the inbox shows arguments whole, with what is invisible spelled out, and a denial is recorded', async () => {
  const [tenant, long] = [randomUUID(), 'x'.repeat(5_000)];
  const id = `${tenant}; echo`;
  const { turn, approval } = await startUntilApproval(id, `pay ${long}\u202e\u200bend`, { tenant });
  await waitForInboxItem({ tenant });

  const [inbox, table] = await Promise.all([
    perdure('approvals', '--tenant', tenant),
    perdure('list', '--tenant', tenant),
  ]);
  expect(inbox.stdout).toContain(`{"note":"${long}\\u202e\\u200bend"}\n`);
  expect(inbox.stdout).toContain(`perdure deny '${id}' ${approval.id}\n`);
  expect(table.stdout).toMatch(
    /^ID +AGENT +STATE .*\n\S+ echo +clerk +awaiting_approval +\S+ +- +1 +0 +\S+Z +-\n$/,
  );

  await perdure('deny', id, approval.id, '--by', 'ops', '--reason', 'Not today');
  await turn.result();
  expect((await perdure('show', id)).stdout).toMatch(/State +idle[^]*→ pay[^]*denied by ops: Not today/);
});

test('an unknown outcome reaches the notify hook, and is in the inbox until it is dismissed', async () => {
  const id = randomUUID();
  await (await client.conversation('clerk', id, { context: { user: id } }).send('crash')).result();
  await worker.waitFor(new RegExp(`notified of unknown-outcome in ${id}`));
  await waitForInboxItem({ user: id });

  const [, outcome] = /Outcome unknown: crash[^]*perdure dismiss \S+ (\S+)/.exec(
    (await perdure('approvals', '--user', id)).stdout,
  );
  expect((await perdure('dismiss', id, outcome)).code).toBe(0);
  expect(await json('show', id)).toMatchObject({ id, status: { unknownOutcomes: [] } });
});

test('stop ends the turn, and close the conversation', async () => {
  const id = randomUUID();
  const { turn } = await startUntilApproval(id, 'pay');
  expect((await perdure('stop', id)).code).toBe(0);
  expect((await turn.result()).status).toBe('stopped');
  expect(await json('close', id)).toEqual({ conversationId: id, outcome: 'closed' });
  expect((await client.open(id).info()).state).toBe('closed');
  expect((await perdure('close', 'absent')).code).toBe(7);
});

test('delete asks first in a terminal', async () => {
  const id = randomUUID();
  await startUntilApproval(id, 'pay');
  async function answer(keys: string) {
    const screen = startInTerminal(shell, ['delete', id]);
    await screen.waitForText(/clerk, awaiting_approval[^]*Delete it\?/);
    screen.type(keys);
    const { code } = await screen.ended;
    return [
      code,
      await client
        .open(id)
        .info()
        .then(
          ({ state }) => state,
          (error) => error.code,
        ),
    ];
  }
  expect(await answer('\r')).toEqual([4, 'awaiting_approval']);
  // The server terminates the workflow immediately, and deletes it asynchronously.
  expect(await answer('y\r')).toEqual([0, expect.stringMatching(/^(not_found|closed)$/)]);
});

test('SIGTERM lets a running write finish, then tears down', async () => {
  run('slow', 'Go');
  await worker.waitFor(/write started/);
  const stopped = worker.stop('SIGTERM');
  await worker.waitFor(/Stopping/);
  release('release');

  const { code, stdout } = await stopped;
  expect(stdout).toMatch(/setup ran[^]*write finished[^]*teardown ran/);
  expect(code).toBe(0);
});
