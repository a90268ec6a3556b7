import { writeFileSync } from 'node:fs';
import path from 'node:path';
import { createCommandShell, ROOT } from '../support/command';
import { createStdioServer, isRunning } from './support';

const shell = createCommandShell();

test('perdure worker serves the example', async () => {
  const worker = shell.perdure(['worker', path.join(ROOT, 'examples/mcp/agents.ts')]);
  await worker.waitFor(/Worker ready/);
  expect((await shell.perdure(['run', 'notes', 'Read hours.txt']).ended).stdout).toMatch(/^We are open/);
  expect((await worker.stop('SIGTERM')).code).toBe(0);
});

test("perdure check reports each server's tools, and leaves no child process", async () => {
  const server = createStdioServer();
  const servers = [
    { ...server.options, only: ['pay', 'refund'] },
    { name: 'missing', command: path.join(shell.directory, 'missing') },
  ];
  writeFileSync(
    path.join(shell.directory, 'agents.js'),
    `const { anthropic } = require(${JSON.stringify(ROOT)});
     const { mcpServer } = require(${JSON.stringify(path.join(ROOT, 'dist/mcp'))});
     const tools = ${JSON.stringify(servers)}.map(mcpServer);
     module.exports = [{ name: 'clerk', model: anthropic('claude-sonnet-5-6', { apiKey: 'unused' }), tools }];`,
  );
  const { code, stdout } = await shell.perdure(['check', 'agents.js']).ended;
  expect(stdout).toMatch(/error: clerk \(mcp\)\n.*has no tool "refund"/);
  expect(stdout).toMatch(/warning: clerk \(mcp\)\n.*"missing" is unavailable.*ENOENT/);
  expect(stdout).toMatch(/advice: clerk › shop_pay \(ungated-write\)/);
  expect([code, server.pids().map(isRunning)]).toEqual([1, [false]]);
});
