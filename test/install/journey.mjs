import assert from 'node:assert/strict';
import { cpSync, existsSync, readFileSync } from 'node:fs';
import { createJiti } from 'jiti';
import { createEmptyProject } from './project.mjs';

const { startMockServer } = await createJiti(import.meta.url).import('../support/mock-provider/index.ts');

const QUESTION = 'Where is order 123?';
const ANSWER = 'Order 123: shipped\n';
const ASK = ['npx', '--no', 'perdure', 'run', 'assistant', QUESTION];
const USER_TOOLS = ['typescript@7', '@types/node@26', 'jest@30', 'esbuild@0.28'];

const reply = ({ step, lastResults }) =>
  step === 0
    ? { calls: [{ name: 'get_order', args: { orderId: '123' } }] }
    : { text: `Order 123: ${lastResults[0].data?.status}` };

function getCodeBlock(page, start) {
  const text = readFileSync(new URL(`../../${page}`, import.meta.url), 'utf8');
  return [...text.matchAll(/^```\w+\r?\n([^]*?)^```/gm)].find(([, code]) => code.startsWith(start))[1];
}

/** What a new user does with the package, step by step in one directory. */
export async function runUserJourney(t, specifier, node) {
  const began = Date.now();
  const project = createEmptyProject(node);
  const provider = await startMockServer(reply);
  t.after(() => project.discard());
  t.after(() => provider.close());
  const { run, start, write } = project;
  const answers = async (command) => assert.equal((await run(command)).stdout, ANSWER);
  Object.assign(project.env, { ANTHROPIC_BASE_URL: provider.url });

  await run(['npm', 'init', '-y']);
  const installed = await run(['npm', 'install', '--no-audit', '--no-fund', specifier]);
  t.diagnostic(`Installed in ${secondsSince(began)} s on Node ${(await run(['node', '-v'])).stdout.trim()}`);
  await t.test('every dependency supports this Node', () => assert.doesNotMatch(installed.all, /EBADENGINE/));

  const firstAgent = getCodeBlock('docs/tutorial.md', '// agents.ts, for the crash');
  write('agents.ts', firstAgent);
  write('.env', 'ANTHROPIC_API_KEY=mock-key\n');
  const dev = start(['perdure', 'dev', '--port', '0', '--ui-port', '0']);
  [, project.env.TEMPORAL_ADDRESS] = await dev.waitFor(/Temporal: (\S+)[^]*Worker ready/);

  await t.test('perdure dev serves the console, whose UI library is not installed', async () => {
    const [, consoleUrl] = await dev.waitFor(/Console: (\S+)/);
    const fetchText = async (path) => {
      const response = await fetch(new URL(path, consoleUrl));
      assert.equal(response.status, 200, path);
      return response.text();
    };
    const assetPaths = [...(await fetchText('')).matchAll(/(?:src|href)="(.+?)"/g)].map(([, path]) => path);
    assert.match((await Promise.all(assetPaths.map(fetchText))).join(), /Try an agent/);
    assert.deepEqual(JSON.parse(await fetchText('v1/me')).agents, ['assistant']);
    for (const name of ['preact', 'rolldown'])
      assert.ok(!existsSync(`${project.directory}/node_modules/${name}`));
  });

  await t.test("the tutorial's agent answers, and survives a killed worker", async () => {
    await answers(ASK);
    write('agents.ts', firstAgent.replace('// if (attempt', 'if (attempt'));
    await dev.waitFor(/Worker ready[^]*Worker ready/);
    await answers(ASK);
    await dev.waitFor(/killed by SIGKILL/);
    assert.equal(provider.requests.length, 4);
    t.diagnostic(`From an empty directory to a survived kill: ${secondsSince(began)} s`);
  });

  project.remove('agents.ts');
  project.env.PERDURE_TASK_QUEUE = 'starter';
  await t.test('init writes an agent whose test passes, and a worker serves it', async () => {
    await run(['npx', '--no', 'perdure', 'init']);
    assert.match((await run(['node', '--test', '--test-reporter=tap'])).stdout, /# pass 1\n# fail 0/);
    await start(['perdure', 'worker', 'agents.ts']).waitFor(/Worker ready/);
    await answers(ASK);
  });

  await run(['npm', 'install', '--no-audit', '--no-fund', '--save-dev', ...USER_TOOLS]);
  cpSync(new URL('app', import.meta.url), project.directory, { recursive: true });

  await t.test('ES modules and CommonJS both work, with types', async () => {
    const options = ['--strict', '--module', 'nodenext', '--types', 'node', '--skipLibCheck'];
    await run(['tsc', ...options, 'esm.mts', 'commonjs.cts', 'agents.ts']);
    await answers(['node', 'esm.mjs']);
    await answers(['node', 'commonjs.cjs']);
    await run(['node', 'entries.mjs']);
  });

  await t.test('a Jest test that uses perdure/testing passes, and exits unaided', async () => {
    const { all } = await run(['jest', '--runInBand', '--testMatch', '**/user.jest.js']);
    assert.match(all, /2 passed/);
    assert.doesNotMatch(all, /did not exit/);
  });

  await t.test('a worker built to one file needs no installed Perdure', async () => {
    const page = 'docs/guides/deployment.md';
    write('build.mjs', getCodeBlock(page, '// build.ts'));
    write(
      'main.ts',
      getCodeBlock(page, '// main.ts').replace(/^declare .*/m, "import agents from './agents.ts';"),
    );
    await run(['node', 'build.mjs']);
    await run(['sh', '-c', getCodeBlock(page, 'esbuild')]);
    await run([
      'esbuild',
      'commonjs.cts',
      '--bundle',
      '--platform=node',
      '--outfile=client.cjs',
      '--external:@temporalio/*',
    ]);
    project.remove('node_modules/perdure');
    project.env.PERDURE_TASK_QUEUE = 'one-file';
    await start(['node', 'main.cjs'], { ANTHROPIC_API_KEY: 'mock-key' }).waitFor(/RUNNING/);
    await answers(['node', 'client.cjs']);
  });

  assert.deepEqual(provider.refusals, []);
}

const secondsSince = (time) => Math.round((Date.now() - time) / 1_000);
