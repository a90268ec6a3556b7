import { spawnSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import path from 'node:path';
import { createCommandShell, ROOT } from '../support/command';

const shell = createCommandShell();
const getModulePath = (example: string) => path.join(ROOT, 'examples', example, 'agents.ts');

test.each([
  ['erp', {}],
  ['erp', { OPENAI_API_KEY: 'unused' }],
  ['invoice-extraction', { ANTHROPIC_API_KEY: 'unused' }],
  ['invoice-extraction', { OPENAI_API_KEY: 'unused' }],
])('%s is clean under perdure check, given %j', async (example, env) => {
  const { stdout } = await shell.perdure(['check', getModulePath(example), '--json'], env).ended;
  expect(JSON.parse(stdout)).toEqual({ ok: true, findings: [] });
});

test('npm run worker answers npm run client and perdure chat, and passes the compose health check', async () => {
  const worker = shell.npmRun('worker', [], { PERDURE_TELEMETRY_PORT: '0' });
  const [, url] = await worker.waitFor(/Telemetry at (\S+):/);
  const compose = readFileSync(path.join(ROOT, 'docker-compose.yml'), 'utf8');
  const check = /fetch\(.*/.exec(compose)[0].replace('http://127.0.0.1:9464', url);
  const health = () => spawnSync(process.execPath, ['--eval', check]).status;
  await worker.waitFor(/Worker ready/);

  const refund = await shell.npmRun('client', ['Refund $100 on order 123']).ended;
  expect(refund.stdout).toBe('I refunded $100.00 on order #123.\n');

  const chat = shell.perdure(['chat', 'support']);
  chat.child.stdin.end('Email freight@example.com about order 125\nYes\nRefund $100.01 on order 123\n');
  const [, approve] = await chat.waitFor(/Refunded so far: \$100\.00[^]*perdure (approve .*)\n/);
  await shell.perdure(approve.split(' ')).ended;
  expect((await chat.ended).stdout).toMatch(
    /is processing[^]*Shall I send it\?\n.*is in the outbox\.\nI refunded \$100\.01/,
  );
  expect(health()).toBe(0);
  await worker.stop('SIGKILL');
  expect(health()).toBe(1);
});

test('the extraction script prints the invoice', async () => {
  const env = { PERDURE_TASK_QUEUE: `${shell.taskQueue}-extraction` };
  await shell.perdure(['worker', getModulePath('invoice-extraction')], env).waitFor(/Worker ready/);
  const script = path.join(ROOT, 'examples/invoice-extraction/extract.ts');
  const { stdout } = await shell.start('node_modules/jiti/lib/jiti-cli.mjs', [script], env).ended;
  expect(JSON.parse(stdout)).toEqual({
    invoiceNumber: '2026-0917',
    vendor: 'Example Paper Mill Ltd',
    dueOn: '2026-12-15',
    currency: 'USD',
    lines: [
      { description: 'Recycled paper, 500 sheets', quantity: 200, unitPrice: 4.1 },
      { description: 'Desk planner', quantity: 30, unitPrice: 9.5 },
    ],
    total: 1105,
  });
});
