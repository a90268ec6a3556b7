import { randomUUID } from 'node:crypto';
import path from 'node:path';
import { createCommandShell } from '../support/command';
import { startInTerminal } from './screen';

const shell = createCommandShell();

beforeAll(() =>
  shell.perdure(['worker', path.join(__dirname, 'fixtures/waiting.ts')]).waitFor(/Worker ready/),
);

const QUESTION = `ask_user ${JSON.stringify({ question: 'Which\u001b[2J colour?', choices: ['red', 'blue'] })}`;

test('a piped chat takes the next line as an answer or a result, and shows a handoff', async () => {
  const chat = shell.perdure(['chat', 'desk']);
  const lines = [QUESTION, '2', 'scan {}', 'text', '{"code":7}', '{"code":"A"}', 'transfer_to_billing {}'];
  chat.child.stdin.end(lines.join('\n'));
  const { code, stdout, stderr } = await chat.ended;
  expect(stdout).toMatch(/"data":"blue"}\n.*"data":{"code":"A"}}\n/);
  expect(stderr).toMatch(/Question +Which.* colour\?\n +Choices +1\. red\n.*2\. blue/);
  expect(stderr).toMatch(/not JSON.*\n.*not a valid result of scan/);
  expect(stderr).toContain('desk transferred the conversation to billing.');
  expect(stderr).not.toContain('\u001b');
  expect(code).toBe(0);
});

test('a chat in a terminal prompts for a question that was open before it started', async () => {
  const id = randomUUID();
  await shell.perdure(['send', id, QUESTION, '--agent', 'desk']).ended;
  const chat = startInTerminal(shell, ['chat', 'desk', '--id', id]);
  await chat.waitForText(/2\. blue[^]*Answer:$/);
  chat.type('green\r');
  await chat.waitForText(/"data":"green"}\s+>$/);
  chat.type('\u0004');
  expect((await chat.ended).code).toBe(0);
});

test('show lists the turns, by whose ids fork and rewind split a conversation', async () => {
  const id = randomUUID();
  const runCommand = async (...args) => (await shell.perdure(args).ended).stdout;
  await runCommand('send', id, QUESTION, '--agent', 'desk', '--request-id', 'turn-1');
  await runCommand('stop', id);
  expect(await runCommand('show', id)).toMatch(/\nturn-1 +\d{4}-.* stopped +ask_user/);
  await runCommand('fork', id, '--id', `${id}-b`);
  await runCommand('rewind', id, '--before-turn', 'turn-1');
  const reports = await Promise.all([id, `${id}-b`].map((each) => runCommand('show', each, '--json')));
  expect(reports.map((text) => JSON.parse(text).turns)).toMatchObject([[], [{ id: 'turn-1' }]]);
});
