import { NativeConnection, Worker } from '@temporalio/worker';
import { execFile } from 'node:child_process';
import { mkdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { promisify } from 'node:util';
import { defineAgent } from 'perdure';
import { createCommandShell, ROOT } from '../support/command';
import {
  address,
  afterTest,
  waitForApprovals,
  createTaskQueue,
  startMockProvider,
  waitUntil,
} from '../support/harness';
import { getApiKey, refundScript, refundTool } from './support';

const shell = createCommandShell();
const page = readFileSync(path.join(ROOT, 'docs/guides/callers.md'), 'utf8');

/** The code blocks under a heading, pointed at this test's task queue. */
function getExamples(heading) {
  const section = page.split(/^#{2,} /m).find((text) => text.startsWith(`${heading}\n`));
  return [...section.matchAll(/^```\w+\n(.*?)^```/gms)].map(([, code]) =>
    code.replace(/(queue |Queue: ')perdure/g, `$1${shell.taskQueue}`),
  );
}

const bin = path.join(shell.directory, 'bin');
mkdirSync(bin);
symlinkSync(process.env.TEST_TEMPORAL_BINARY, path.join(bin, 'temporal'));

async function run(program, code, variables) {
  const env = {
    PATH: bin + path.delimiter + process.env.PATH,
    HOME: shell.directory,
    TEMPORAL_ADDRESS: address,
    ...variables,
  };
  return (await promisify(execFile)(program, [program === 'sh' ? '-ec' : '-c', code], { env })).stdout;
}

async function startSupport() {
  const model = (await startMockProvider(refundScript)).anthropic();
  const { taskQueue } = shell;
  const { client, work } = await createTaskQueue({ taskQueue });
  await work([defineAgent({ name: 'support', model, instructions: 'Help.', tools: [refundTool()] })]);
  return client;
}

test('curl and Python, against perdure serve', async () => {
  const KEY = getApiKey('service');
  const PERDURE_API_KEYS = JSON.stringify([{ key: KEY, tenant: shell.taskQueue, user: 'service' }]);
  const server = shell.perdure(['serve', '--agent', 'support', '--port', '0'], { PERDURE_API_KEYS });
  await startSupport();
  const [GATEWAY] = await server.waitFor(/http:\S+/);
  const [question, conversation] = getExamples('curl');
  expect(JSON.parse(await run('sh', question, { GATEWAY, KEY })).result).toEqual({
    status: 'completed',
    text: 'Hello.',
  });
  expect(JSON.parse(await run('sh', question, { GATEWAY, KEY: 'wrong' })).status).toBe(401);
  expect(await run('sh', conversation, { GATEWAY, KEY })).toMatch(/"text-delta".*Hello.*event: end/s);
  expect(await run('python3', getExamples('Python')[0], { GATEWAY, KEY })).toBe('Hello.\n[completed]\n');
  expect((await server.stop('SIGTERM')).code).toBe(0);
});

test('perdure serve refuses broken authentication settings, and quotes no key', async () => {
  const settings = [{ PERDURE_API_KEYS: 'hunter2' }, { PERDURE_JWT_ISSUER: 'issuer' }];
  const serve = (env) => shell.perdure(['serve', '--agent', 'support', '--port', '0'], env).ended;
  expect(await Promise.all(settings.map(serve))).toMatchObject([
    { code: 1, stderr: expect.stringMatching(/^(?!.*hunter2).*must be a JSON array/s) },
    { code: 1, stderr: expect.stringContaining('an issuer and an audience') },
  ]);
});

test('the temporal command and a schedule', async () => {
  const client = await startSupport();
  const [question, conversation, decision] = getExamples('The `temporal` command');
  const answer = await run('sh', question);
  expect(answer).toContain('"text":"Hello."');
  expect(await run('sh', question)).toContain(/RunId +(\S+)/.exec(answer)[1]);
  expect(await run('sh', conversation)).toMatch(/Hello\..*"approvals"/s);
  const [{ id: APPROVAL }] = await waitForApprovals(client.open('ticket-44'));
  expect(await run('sh', decision, { APPROVAL })).toContain('"text":"Done."');

  await run('sh', getExamples('A schedule')[0]);
  const schedule = client.temporal.schedule.getHandle('morning-report');
  afterTest(() => schedule.delete());
  const { action } = await waitUntil(async () => (await schedule.describe()).info.recentActions[0]);
  expect((await client.temporal.workflow.result(action.workflow.workflowId)).text).toBe('Hello.');
});

test('a parent workflow', async () => {
  const client = await startSupport();
  const workflowsPath = path.join(shell.directory, 'workflows.ts');
  writeFileSync(workflowsPath, getExamples('A parent workflow')[0]);
  symlinkSync(path.join(ROOT, 'node_modules'), path.join(shell.directory, 'node_modules'));
  // Temporal's bundler does not load under Jest.
  const codePath = path.join(shell.directory, 'bundle.js');
  const bundler = path.join(shell.directory, 'bundler.js');
  writeFileSync(
    bundler,
    `require('@temporalio/worker').bundleWorkflowCode({ workflowsPath: process.argv[2] })
      .then(({ code }) => require('node:fs').writeFileSync(process.argv[3], code));`,
  );
  expect(await shell.start(bundler, [workflowsPath, codePath]).ended).toMatchObject({ code: 0 });
  const connection = await NativeConnection.connect({ address });
  afterTest(() => connection.close());
  const taskQueue = `${shell.taskQueue}-parent`;
  const worker = await Worker.create({ connection, taskQueue, workflowBundle: { codePath } });
  const answer = client.temporal.workflow.execute('answerTicket', {
    taskQueue,
    workflowId: taskQueue,
    args: ['Hi'],
  });
  expect(await worker.runUntil(answer)).toBe('Hello.');
});
