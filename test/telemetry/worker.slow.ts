import { InMemorySpanExporter } from '@opentelemetry/sdk-trace';
import { once } from 'node:events';
import { connect as connectSocket, createServer } from 'node:net';
import { defineAgent, defineSubagent, ToolError } from 'perdure';
import { startWorker } from 'perdure/worker';
import {
  address,
  afterTest,
  call,
  callThenReport,
  createDeferred,
  fastRetry,
  createTaskQueue,
  fetchRuns,
  setUp,
  startMockProvider,
  tool,
  waitUntil,
} from '../support/harness';

const PRIVATE = 'marzipan';

function createRecorder(options = {}) {
  const exporter = new InMemorySpanExporter();
  const entries = [];
  const logs = Object.fromEntries(
    ['debug', 'info', 'warn', 'error'].map((level) => [
      level,
      (message, meta) => entries.push({ level, message, ...meta }),
    ]),
  );
  const spans = () =>
    exporter.getFinishedSpans().map((span) => ({
      name: span.name,
      trace: span.spanContext().traceId,
      id: span.spanContext().spanId,
      parent: span.parentSpanContext?.spanId,
      status: span.status,
      attributes: span.attributes,
    }));
  return { entries, spans, telemetry: { logs, traces: { exporter }, metrics: true, ...options } };
}

/** The sum of a metric's series that have each of the labels. */
const sumMetric = (text, name, ...labels) =>
  text
    .split('\n')
    .filter((line) => line.startsWith(`perdure_${name}{`) && labels.every((label) => line.includes(label)))
    .reduce((sum, line) => sum + Number(line.split(' ').at(-1)), 0);

/** A turn with a throttled model, a tool that throws once, one that refuses, and one that does not exist. */
async function runTurnWithErrors(options) {
  const { telemetry, ...recorded } = createRecorder(options);
  const usage = { input: 100, cacheRead: 50, output: 10 };
  const { chat, worker, id } = await setUp(
    [
      { error: { status: 429, message: `Slow down, ${PRIVATE}` } },
      { calls: [call('flaky', { word: PRIVATE }), call('find'), call(`${PRIVATE}_tool`)], usage },
      { text: `Done, ${PRIVATE}.`, usage },
    ],
    {
      instructions: `Mention ${PRIVATE}.`,
      tools: [
        tool('flaky', (_, { attempt }) => {
          if (attempt === 1) throw new Error(`No ${PRIVATE} yet`);
          return `Fresh ${PRIVATE}`;
        }),
        tool('find', () => {
          throw new ToolError('not_found', `Out of ${PRIVATE}`);
        }),
      ],
      modelOptions: { price: { input: 1_000, cacheRead: 0, output: 10_000 } },
      workerOptions: { telemetry },
    },
  );
  await (await chat.send(`Some ${PRIVATE}, please`, { requestId: 'r-1' })).result();
  await worker.stop();
  return {
    id,
    entries: recorded.entries,
    spans: recorded.spans(),
    metrics: await worker.telemetry.metrics(),
  };
}

test('logs, spans and metrics record the events of a turn and none of its content', async () => {
  const { id, entries, spans, metrics } = await runTurnWithErrors();
  expect(JSON.stringify({ entries, spans, metrics })).not.toContain(PRIVATE);

  for (const entry of entries)
    expect(entry).toMatchObject({ conversationId: id, turnId: 'r-1', agent: 'agent' });
  const callId = expect.stringMatching(/^call_/);
  expect(entries.filter(({ level }) => level === 'warn')).toMatchObject([
    { message: 'Attempt failed', kind: 'model', attempt: 1, code: 'rate_limited' },
    { message: 'Attempt failed', name: 'flaky', callId, code: 'tool_failed' },
  ]);
  expect(entries.filter(({ level }) => level === 'info')).toMatchObject([
    { message: 'Tool call failed', tool: '(unknown)', callId, code: 'unknown_tool' },
    { message: 'Tool call failed', tool: 'find', callId, code: 'not_found' },
    { message: 'Turn ended', status: 'completed', iterations: 2, outputTokens: 20 },
  ]);

  const turn = spans.at(-1);
  expect(turn).toMatchObject({ name: 'invoke_agent agent', parent: undefined });
  expect(turn.attributes).toMatchObject({
    'gen_ai.conversation.id': id,
    'gen_ai.provider.name': 'anthropic',
    'gen_ai.usage.input_tokens': 300,
    'gen_ai.usage.cache_read.input_tokens': 100,
    'gen_ai.usage.cache_write.input_tokens': 0,
  });
  const children = spans.filter(({ trace, parent }) => trace === turn.trace && parent === turn.id);
  expect(
    children.map(({ name, attributes }) => `${name}: ${attributes['error.type'] ?? 'ok'}`).sort(),
  ).toEqual([
    'chat claude-sonnet-5-6: ok',
    'chat claude-sonnet-5-6: ok',
    'chat claude-sonnet-5-6: rate_limited',
    'execute_tool find: not_found',
    'execute_tool flaky: ok',
    'execute_tool flaky: tool_failed',
  ]);

  expect(sumMetric(metrics, 'tokens_total', 'type="input"')).toBe(200);
  expect(sumMetric(metrics, 'tokens_total', 'type="cache_read"')).toBe(100);
  expect(sumMetric(metrics, 'cost_dollars_total')).toBeCloseTo(0.4);
  expect(sumMetric(metrics, 'turn_duration_seconds_count', 'status="completed"')).toBe(1);
  expect(sumMetric(metrics, 'model_call_duration_seconds_count', 'outcome="rate_limited"')).toBe(1);
  expect(sumMetric(metrics, 'model_first_text_seconds_count')).toBe(1);
  expect(sumMetric(metrics, 'tool_attempt_duration_seconds_count', 'tool="flaky"')).toBe(2);
  expect(sumMetric(metrics, 'tool_errors_total')).toBe(2);
  expect(['model', 'tool'].map((kind) => sumMetric(metrics, 'retries_total', `kind="${kind}"`))).toEqual([
    1, 1,
  ]);
  expect(sumMetric(metrics, 'transcript_reads_total', 'hit')).toBe(3);
});

test('the content option controls which content is recorded', async () => {
  const errors = await runTurnWithErrors({ content: 'errors' });
  expect(errors.entries).toContainEqual(expect.objectContaining({ error: `No ${PRIVATE} yet` }));
  expect(JSON.stringify(errors.spans.map((span) => span.attributes))).not.toContain(PRIVATE);

  const { spans } = await runTurnWithErrors({ content: 'all' });
  const values = (name) =>
    spans.flatMap(({ attributes }) => (attributes[name] ? [JSON.parse(attributes[name])] : []));
  const toTextParts = (content) => [{ type: 'text', content }];
  expect(values('gen_ai.input.messages')[0]).toEqual([
    { role: 'user', parts: toTextParts(`Some ${PRIVATE}, please`) },
  ]);
  expect(values('gen_ai.output.messages').at(-1)).toMatchObject([
    { parts: toTextParts(`Done, ${PRIVATE}.`) },
  ]);
  expect(values('gen_ai.tool.call.arguments')).toContainEqual({ word: PRIVATE });
  expect(values('gen_ai.tool.call.result')).toEqual([`Fresh ${PRIVATE}`]);
});

test('a turn is one trace with its subagent, across continue-as-new and a replay at every step', async () => {
  const provider = await startMockProvider((seen) => {
    if (seen.system === 'Helper' || seen.step === 2 || seen.userTexts.length > 1) return { text: 'Done.' };
    return { calls: [seen.step === 0 ? call('look') : call('helper', { message: 'Help' })] };
  });
  const model = provider.anthropic({ retry: fastRetry });
  const tools = [tool('look', () => 1), defineSubagent({ agent: 'helper', description: 'Use to delegate.' })];
  const { telemetry, spans, entries } = createRecorder();
  const { client, work, taskQueue: id } = await createTaskQueue();
  const worker = await work(
    [
      defineAgent({ name: 'lead', model, tools }),
      defineAgent({ name: 'helper', model, instructions: 'Helper' }),
    ],
    { telemetry, rolloverEvents: 15, cacheBytes: 0, temporal: { maxCachedWorkflows: 0 } },
  );
  const chat = client.conversation('lead', id);
  for (const message of ['One', 'Two']) await (await chat.send(message)).result();
  await chat.transcript();
  expect((await fetchRuns(client, id)).length).toBeGreaterThan(1);
  await worker.stop();

  const getSpanTree = (span) => [
    span.name,
    ...spans()
      .filter(({ trace, parent }) => trace === span.trace && parent === span.id)
      .map(getSpanTree),
  ];
  const step = ['chat claude-sonnet-5-6'];
  const tree = ['invoke_agent lead', step, ['execute_tool look'], step, ['invoke_agent helper', step], step];
  const roots = spans().filter(({ parent }) => !parent);
  expect(roots.map(getSpanTree)).toEqual([tree, ['invoke_agent lead', step]]);
  expect(roots[0].trace).not.toBe(roots[1].trace);
  expect(spans()).toHaveLength(9);
  expect(entries.filter(({ message }) => message === 'Turn ended')).toHaveLength(3);
  expect(sumMetric(await worker.telemetry.metrics(), 'transcript_reads_total', 'miss')).toBe(5);
});

test('label cardinality is bounded for unknown agents, unknown tools and custom error types', async () => {
  const generateMany = (make) => Array.from({ length: 205 }, (_, n) => make(n));
  const throwToolError = ({ n }) => {
    throw new ToolError(`no_order_${n}`, 'No.');
  };
  const { client, worker } = await setUp(
    callThenReport(...generateMany((n) => call(`made_up_${n}`)), ...generateMany((n) => call('find', { n }))),
    {
      tools: [tool('find', throwToolError, { quick: true })],
      modelId: 'claude-sonnet-4-5',
      workerOptions: { telemetry: { metrics: true } },
    },
  );
  await client.run('agent', 'Go');
  await client.run('made_up_agent', 'Go').catch(() => undefined);
  const metrics = await worker.telemetry.metrics();
  expect(metrics).not.toContain('made_up');
  expect(sumMetric(metrics, 'tool_errors_total', 'tool="(unknown)"')).toBe(205);
  expect(sumMetric(metrics, 'tool_errors_total', 'error_type="(other)"')).toBe(6);
  expect(sumMetric(metrics, 'turn_duration_seconds_count', 'agent="(unknown)"')).toBe(1);
  // This model has no price of its own, so the cost is the catalogue's.
  expect(sumMetric(metrics, 'cost_dollars_total')).toBeGreaterThan(0);
});

test('telemetry adds no history events, and its own errors change no result', async () => {
  const throwError = () => {
    throw new Error('Broken');
  };
  const logs = { debug: throwError, info: throwError, warn: throwError, error: throwError };
  const run = async (telemetry) => {
    const { client, id } = await setUp(callThenReport(call('pay')), {
      tools: [tool('pay', () => 'Paid', { effect: 'write' })],
      workerOptions: { telemetry },
    });
    const { text } = await client.run('agent', 'Go', { id });
    const [{ events }] = await fetchRuns(client, id);
    // On a busy machine, a workflow task can time out in the sticky queue, and is scheduled again.
    const isTimedOut = (event) => event?.workflowTaskTimedOutEventAttributes;
    const remainingEvents = events.filter(
      (event, index) => !isTimedOut(event) && !isTimedOut(events[index + 1]),
    );
    return { text, events: remainingEvents.map((event) => event.eventType) };
  };
  expect(await run({ logs, traces: { exporter: { export: throwError } }, metrics: true })).toEqual(
    await run(),
  );
});

test('a worker is not ready while Temporal is unreachable or it drains, and stays live', async () => {
  const sockets = new Set();
  let isDisconnected = false;
  const [host, port] = address.split(':');
  const proxy = createServer((downstream) => {
    if (isDisconnected) return downstream.destroy();
    const upstream = connectSocket(Number(port), host);
    for (const socket of [downstream, upstream]) sockets.add(socket.on('error', () => undefined));
    downstream.pipe(upstream).pipe(downstream);
  });
  await once(proxy.listen(0, '127.0.0.1'), 'listening');
  afterTest(() => void proxy.close());

  const [toolStarted, toolResult] = [createDeferred(), createDeferred()];
  const { client, worker } = await setUp(callThenReport(call('pay')), {
    tools: [tool('pay', () => (toolStarted.resolve(), toolResult.promise), { effect: 'write' })],
    workerOptions: { address: `127.0.0.1:${proxy.address().port}`, telemetry: { port: 0 } },
  });
  afterTest(() => toolResult.resolve());
  const { url } = worker.telemetry;
  const status = async (path, method?) => (await fetch(url + path, { method })).status;
  expect(url).toMatch(/^http:\/\/127\.0\.0\.1:/);
  expect([await status('/readyz'), await status('/other'), await status('/metrics', 'POST')]).toEqual([
    200, 404, 405,
  ]);
  expect(await (await fetch(`${url}/metrics`)).text()).toContain('process_resident_memory_bytes');

  await client.start('agent', 'Pay');
  await toolStarted.promise;
  isDisconnected = true;
  for (const socket of sockets) socket.destroy();
  await waitUntil(async () => (await status('/readyz')) === 503);
  expect(await status('/healthz')).toBe(200);
  isDisconnected = false;
  await waitUntil(async () => (await status('/readyz')) === 200);

  const stopped = worker.stop();
  expect([await status('/readyz'), await status('/healthz')]).toEqual([503, 200]);
  toolResult.resolve();
  await stopped;
  await expect(fetch(url)).rejects.toThrow();
});

test('invalid settings and a port in use are rejected at start-up', async () => {
  const { agent, worker, taskQueue } = await setUp([], { workerOptions: { telemetry: { port: 0 } } });
  for (const [telemetry, expectedText] of [
    [{ port: Number(new URL(worker.telemetry.url).port) }, 'EADDRINUSE'],
    [{ port: 0, host: '' }, 'host'],
    [{ traces: { url: 'localhost:4318' } }, 'http or https'],
    [{ traces: { ratio: 2 } }, 'ratio'],
    [{ content: true }, 'content'],
    [{ log: true }, '"log"'],
  ]) {
    await expect(startWorker({ address, taskQueue, agents: [agent], telemetry })).rejects.toMatchObject({
      code: 'invalid_settings',
      message: expect.stringContaining(expectedText),
    });
  }
});
