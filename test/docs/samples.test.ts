import { execFile, fork } from 'node:child_process';
import { once } from 'node:events';
import { cpSync, mkdirSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { promisify } from 'node:util';
import { createCommandShell, ROOT } from '../support/command';
import { startMockServer } from '../support/mock-provider';
import { compileSamples, extractSamples } from './compile-samples';
import { getCodeBlocks, MANUAL, read } from './pages';
import { sampleReplies } from './replies';

/** The samples of these pages are run, and must print the page's `text` blocks. The rest are only compiled. */
const RUN = [
  'tutorial',
  'guides/agents',
  'guides/budgets',
  'guides/conversations',
  'guides/files',
  'guides/migrating',
  'guides/outages',
  'guides/subagents',
  'guides/tools',
  'guides/waiting',
  'reference/errors',
  'reference/events',
];

const shell = createCommandShell();
const project = path.join(shell.directory, 'samples');
const getPageDirectory = (page: string) => path.join(project, path.basename(page, '.md'));
const getSamples = (page: string) => extractSamples(page, project);
const built = (file: string) => file.replace(/\.ts$/, '.js');
let compilerErrors, provider, runner;

async function run(page: string, scripts: string[]) {
  const module = getSamples(page).find(({ file }) => file.endsWith('agents.ts'))?.file;
  runner.send({ module, scripts });
  return (await once(runner, 'message'))[0];
}

beforeAll(async () => {
  mkdirSync(project);
  cpSync(path.join(__dirname, 'inference.ts'), path.join(project, 'inference.ts'));
  cpSync(path.join(ROOT, 'examples/production/invoice.pdf'), path.join(project, 'invoice.pdf'));
  compilerErrors = await compileSamples(project, MANUAL.flatMap(getSamples));

  provider = await startMockServer(sampleReplies);
  runner = fork(path.join(__dirname, 'run-samples.mjs'), {
    cwd: project,
    env: {
      ...process.env,
      TEMPORAL_ADDRESS: process.env.TEST_TEMPORAL_ADDRESS,
      ANTHROPIC_BASE_URL: provider.url,
      ANTHROPIC_API_KEY: 'mock-key',
      OPENAI_BASE_URL: `${provider.url}/v1`,
      OPENAI_API_KEY: 'mock-key',
    },
  });
}, 180_000);

afterAll(async () => {
  runner?.kill('SIGKILL');
  await provider?.close();
});

test('every sample compiles', () => {
  expect(compilerErrors.filter((error) => !error.includes('inference.ts'))).toEqual([]);
});

test('inputs, outputs and contexts are inferred', () => {
  expect(compilerErrors.filter((error) => error.includes('inference.ts'))).toEqual([]);
});

test("the README's agent runs its tool after an approval", async () => {
  const script = path.join(getPageDirectory('README.md'), 'ask.js');
  writeFileSync(
    script,
    `const client = await (await import('perdure/client')).connect();
     const chat = client.conversation('refunds', 'readme-refund');
     for await (const event of (await chat.send('Refund $150 on order 123.')).events()) {
       if (event.type === 'approval-requested') {
         console.log(event.approval.tool);
         await chat.decide(event.approval.id, { approved: true, by: 'ops-1' });
       }
       if (event.type === 'tool-result') console.log(JSON.stringify(event.result.data));
     }
     await client.close();`,
  );
  expect(await run('README.md', [script])).toBe('issue_refund\n{"refunded":150}\n');
});

test.each(RUN.map((name) => `docs/${name}.md`))('the samples of %s print what it says', async (page) => {
  const scripts = getSamples(page).filter(({ code }) => !/^declare /m.test(code));
  const printed = await run(
    page,
    scripts.map(({ file }) => built(file)),
  );
  const expectedOutput = getCodeBlocks(page, 'text').map(({ code }) => code);
  expect(expectedOutput).not.toEqual([]);
  expect(printed).toBe(expectedOutput.join(''));
  expect(provider.refusals).toEqual([]);
});

test('the tests in docs/guides/testing.md pass, run as it says', async () => {
  const page = 'docs/guides/testing.md';
  const tests = getSamples(page).filter(({ file }) => file.endsWith('.test.ts'));
  expect(read(page)).toContain('npx jiti <file>');
  expect(tests).toHaveLength(1);
  for (const { file } of tests) {
    const args = ['--test-reporter=tap', path.join(ROOT, 'node_modules/jiti/lib/jiti-cli.mjs'), file];
    const { stdout } = await promisify(execFile)(process.execPath, args, {
      env: process.env,
      timeout: 50_000,
    });
    expect(stdout).toMatch(/# pass 2\n# fail 0/);
  }
});
