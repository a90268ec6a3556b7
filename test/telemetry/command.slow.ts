import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import path from 'node:path';
import { buffer } from 'node:stream/consumers';
import { parse } from 'protobufjs';
import { createCommandShell, ROOT } from '../support/command';
import { afterTest, call, createTaskQueue, startMockProvider, waitUntil } from '../support/harness';

const { directory, perdure } = createCommandShell();

/** As much of OTLP's export request as is read here. */
const ExportRequest = parse(`
  syntax = "proto3";
  message Request { repeated Resource resources = 1; }
  message Resource { repeated Scope scopes = 2; }
  message Scope { repeated Span spans = 2; }
  message Span { bytes trace = 1; bytes id = 2; bytes parent = 4; string name = 5; }
`).root.lookupType('Request');

async function startCollector() {
  const spans = [];
  const server = createServer(async (request, response) => {
    const { resources } = ExportRequest.decode(await buffer(request)).toJSON();
    spans.push(...resources.flatMap(({ scopes }) => scopes.flatMap((scope) => scope.spans)));
    response.end();
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  afterTest(() => server.close().closeAllConnections());
  return { spans, url: `http://127.0.0.1:${server.address().port}/v1/traces` };
}

async function setUpCommand(script) {
  const provider = await startMockProvider(script);
  const { client, taskQueue } = await createTaskQueue();
  writeFileSync(
    path.join(directory, 'agents.js'),
    `const { anthropic, defineAgent, defineTool } = require(${JSON.stringify(ROOT)});
     const { z } = require(${JSON.stringify(require.resolve('zod'))});
     const tool = (name, effect, run) => defineTool({ name, description: name, input: z.object({}), effect, run });
     const libraries = () => Object.keys(require.cache).filter((file) => /@opentelemetry.(?!api)|prom-client|genai-prices/.test(file));
     module.exports = [defineAgent({
       name: 'agent',
       model: anthropic('claude-sonnet-5-6', { baseURL: '${provider.url}', apiKey: 'test-key', retry: { initialInterval: 10 } }),
       tools: [tool('pay', 'write', () => process.kill(process.pid, 'SIGKILL')), tool('libraries', 'read', libraries)],
     })];`,
  );
  const startWorker = async (flags = [], env = {}) => {
    const worker = perdure(['worker', 'agents.js', ...flags], { PERDURE_TASK_QUEUE: taskQueue, ...env });
    await worker.waitFor(/Worker ready/);
    return worker;
  };
  return { client, startWorker };
}

test('by default a worker prints a line for each turn and each failed attempt, and loads no telemetry library', async () => {
  let throttled = false;
  const { client, startWorker } = await setUpCommand((seen) => {
    if (!throttled) return ((throttled = true), { error: { status: 429 } });
    // Temporal warns of a payload over 512 KB, unless told not to.
    if (seen.userTexts.length > 1) return { text: 'x'.repeat(600_000) };
    return seen.step === 0
      ? { calls: [call('libraries')] }
      : { text: JSON.stringify(seen.lastResults[0].data) };
  });
  const worker = await startWorker([], { PERDURE_TELEMETRY_PORT: '', PERDURE_LOG_LEVEL: ' ' });
  const chat = client.conversation('agent', 'a "b" code=1');
  const turn = await chat.send('Look', { requestId: 'r-1' });
  expect((await turn.result()).text).toBe('[]');
  await (await chat.send('At length', { requestId: 'r-2' })).result();

  const { stdout, stderr, code } = await worker.stop('SIGTERM');
  const ids = (turnId) => `conversationId="a \\"b\\" code=1" turnId=${turnId} agent=agent`;
  expect({ stdout, code }).toEqual({ stdout: 'Worker ready: agent\n', code: 0 });
  expect(stderr.trim().split('\n')).toEqual([
    expect.stringContaining(
      `WARN Attempt failed ${ids('r-1')} kind=model name=claude-sonnet-5-6 attempt=1 code=rate_limited`,
    ),
    expect.stringContaining(`INFO Turn ended ${ids('r-1')} status=completed`),
    expect.stringContaining(`INFO Turn ended ${ids('r-2')} status=completed`),
    expect.stringContaining('Stopping.'),
  ]);
});

test('a turn that outlives its worker is one trace, and the lost write is logged and counted', async () => {
  const { spans, url } = await startCollector();
  const { client, startWorker } = await setUpCommand(async (seen) => {
    if (seen.step === 0) return { calls: [call('libraries')] };
    // What a worker has not yet sent dies with it.
    await waitUntil(() => spans.length >= 2);
    return seen.step === 1 ? { calls: [call('pay')] } : { text: 'Please check.' };
  });
  const crashingWorker = await startWorker(['--traces-url', url], { OTEL_BSP_SCHEDULE_DELAY: '10' });
  const turn = await client.start('agent', 'Pay');
  await crashingWorker.ended;
  const replacementWorker = await startWorker(['--log-format', 'json', '--telemetry-port', '0'], {
    PERDURE_TRACES_URL: url,
  });
  await turn.result();

  const [, telemetryUrl] = await replacementWorker.waitFor(/"telemetryUrl":"(.*?)"/);
  expect(await (await fetch(`${telemetryUrl}/metrics`)).text()).toContain(
    'perdure_tool_errors_total{agent="agent",tool="pay",error_type="outcome_unknown"} 1',
  );
  const { stdout } = await replacementWorker.stop('SIGTERM');
  expect(
    stdout
      .trim()
      .split('\n')
      .map((line) => JSON.parse(line)),
  ).toContainEqual(
    expect.objectContaining({ level: 'error', tool: 'pay', code: 'outcome_unknown', turnId: 'start' }),
  );
  const root = spans.pop();
  expect(root.name).toBe('invoke_agent agent');
  expect(spans.map(({ name }) => name)).toEqual(expect.arrayContaining(['execute_tool libraries']));
  expect(spans.filter(({ name }) => name.startsWith('chat')).length).toBeGreaterThanOrEqual(2);
  for (const span of spans) expect(span).toMatchObject({ trace: root.trace, parent: root.id });
});
