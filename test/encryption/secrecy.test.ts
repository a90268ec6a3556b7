import { temporal } from '@temporalio/proto';
import { createHash } from 'node:crypto';
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { inspect } from 'node:util';
import { defineAgent, defineSubagent, withFiles } from 'perdure';
import { startEmbeddedServer } from 'perdure/worker';
import {
  call,
  fastRetry,
  logs,
  waitForApprovals,
  createTaskQueue,
  fetchRuns,
  startMockProvider,
  tool,
  waitUntil,
} from '../support/harness';
import { generateKey, createPdf } from './support';

const { History } = temporal.api.history.v1;
const { DescribeWorkflowExecutionResponse, ListWorkflowExecutionsResponse, QueryWorkflowResponse } =
  temporal.api.workflowservice.v1;

// One marker for each way in which content reaches the server. Letters only, which Markdown leaves alone.
const MARKER_NAMES = [
  'user',
  'context',
  'imported',
  'instructions',
  'message',
  'filename',
  'file',
  'arguments',
  'result',
  'quick',
  'toolfile',
  'crash',
  'preview',
  'reason',
  'task',
  'subanswer',
  'sealed',
  'streamed',
  'failure',
];

let directory, dataFile, server;
beforeAll(async () => {
  directory = mkdtempSync(join(tmpdir(), 'perdure-test-'));
  dataFile = join(directory, 'temporal.db');
  server = await startEmbeddedServer({ dataFile });
});
afterAll(async () => {
  await server.stop();
  rmSync(directory, { recursive: true });
});

/** Uses every feature that stores content, and returns the bytes that the server then stores and returns. */
async function runConversation(prefix, encryptionKeys) {
  const markers = Object.fromEntries(MARKER_NAMES.map((name) => [name, `${prefix}${name}x`]));
  const apiKey = `${prefix}credential0123456789`;
  const provider = await startMockProvider(({ system, step, userTexts }) => {
    const lastMessage = userTexts.at(-1);
    if (system === 'Helper') return { text: markers.subanswer };
    if (lastMessage === 'Fail')
      return { error: { status: 400, message: `${markers.failure} with ${apiKey}` } };
    if (lastMessage === 'Stream') return { text: [markers.streamed], fault: 'stall' };
    if (step === 1) return { calls: [call('quick')] };
    if (step > 0) return { text: 'Done' };
    const calls = [call('scan', { note: markers.arguments }), call('crash'), call('large'), call('refund')];
    return { calls: [...calls, call('helper', { message: markers.task })] };
  });
  const model = provider.anthropic({ retry: fastRetry, apiKey });
  const large = markers.sealed.padEnd(249_000, '.');
  const tools = [
    tool('scan', () => withFiles(markers.result, [createPdf(markers.toolfile)])),
    tool('quick', () => markers.quick, { quick: true }),
    tool('crash', () => Promise.reject(new Error(`${markers.crash} Authorization: Bearer ${apiKey}`))),
    tool('large', () => large, { maxResultChars: 250_000 }),
    tool('refund', () => large, {
      effect: 'write',
      maxResultChars: 250_000,
      approval: { preview: () => markers.preview },
    }),
    defineSubagent({ agent: 'helper', description: 'Use to delegate.' }),
  ];
  const { client, work, taskQueue: id } = await createTaskQueue({ address: server.address, encryptionKeys });
  const { workflowService, options } = client.temporal;
  const target = { namespace: options.namespace, execution: { workflowId: id } };
  await work(
    [
      defineAgent({ name: 'agent', model, instructions: markers.instructions, tools }),
      defineAgent({ name: 'helper', model, instructions: 'Helper' }),
    ],
    { encryptionKeys, rolloverEvents: 25 },
  );
  const chat = client.conversation('agent', id, {
    context: { user: markers.user, note: markers.context },
    history: [
      { role: 'user', content: markers.imported },
      { role: 'assistant', content: 'Noted' },
    ],
  });

  const file = createPdf(markers.file, markers.filename);
  const turn = await chat.send(markers.message, { files: [file] });
  const [approval] = await waitForApprovals(chat);
  expect(approval.preview).toBe(markers.preview);
  const queries = await Promise.all(
    ['status', '__temporal_workflow_metadata'].map((queryType) =>
      workflowService.queryWorkflow({ ...target, query: { queryType } }),
    ),
  );
  await chat.decide(approval.id, { approved: true, by: 'ops', reason: markers.reason });
  expect(await turn.result()).toMatchObject({ status: 'completed', text: 'Done' });

  const streaming = await chat.send('Stream', { stream: true });
  for await (const event of streaming.events()) if (event.text === markers.streamed) break;
  const description = await workflowService.describeWorkflowExecution(target);
  const databaseWhileStreaming = readFileSync(dataFile);
  await chat.stop();
  const failed = await client.run('agent', 'Fail', { id: `${id}-failed` });
  expect(failed.error.message).toContain(markers.failure);

  // All of it can be read back, from segments too.
  const transcript = await chat.transcript();
  for (const name of ['imported', 'message', 'result', 'quick', 'crash', 'subanswer', 'sealed'])
    expect(JSON.stringify(transcript)).toContain(markers[name]);
  expect(await chat.readFile(transcript.find(({ files }) => files).files[0])).toEqual(file.data);
  expect(
    provider.requests.some(({ raw }) => raw.includes(createPdf(markers.toolfile).data.toString('base64'))),
  ).toBe(true);
  expect(JSON.stringify(provider.requests[0].headers)).toContain(apiKey);
  const runs = await fetchRuns(client, id);
  expect(runs.length).toBeGreaterThan(1);

  // The conversation's runs, the failed one, a subagent, two files and at least one archived segment.
  const listing = await waitUntil(async () => {
    const page = await workflowService.listWorkflowExecutions({
      namespace: options.namespace,
      query: `TaskQueue = '${id}'`,
    });
    const ids = new Set(page.executions.map(({ execution }) => execution.workflowId));
    const runIds = new Set(page.executions.map(({ execution }) => execution.runId));
    const hasLatestRuns = ids.has(`${id}-failed`) && runs.every(({ runId }) => runIds.has(runId));
    return hasLatestRuns && ids.size >= 6 && page.executions.length >= runs.length + 5 && page;
  });
  expect(await client.list({ user: markers.user })).toMatchObject([{ id }]);
  const histories = await Promise.all(
    listing.executions.map(({ execution: { workflowId, runId } }) =>
      client.temporal.workflow.getHandle(workflowId, runId).fetchHistory(),
    ),
  );
  const bytes = (type, messages) => Buffer.concat(messages.map((message) => type.encode(message).finish()));
  const locations = {
    history: bytes(History, histories),
    visibility: bytes(ListWorkflowExecutionsResponse, [listing]),
    heartbeat: bytes(DescribeWorkflowExecutionResponse, [description]),
    queries: bytes(QueryWorkflowResponse, queries),
    database: Buffer.concat([databaseWhileStreaming, readFileSync(dataFile)]),
  };
  const fileDigest = createHash('sha256').update(id).update(file.data).digest('hex').slice(0, 36);
  const findMarkers = (location) =>
    MARKER_NAMES.filter((name) => locations[location].includes(markers[name]));
  return { locations, findMarkers, fileDigest, apiKey };
}

const getLogText = () => inspect(logs, { depth: 8, maxArrayLength: null, maxStringLength: null });

test('with keys, no marker string is in history, visibility, heartbeats, queries or the database file', async () => {
  const key = generateKey('only');
  const { locations, findMarkers, fileDigest } = await runConversation('hidden', key);
  for (const location of Object.keys(locations))
    expect([location, findMarkers(location)]).toEqual([location, []]);
  expect(locations.database.includes(fileDigest)).toBe(false);
  const secret = key.split(':')[1];
  for (const form of [secret, Buffer.from(secret, 'base64')])
    expect(locations.database.includes(form)).toBe(false);
  expect(getLogText()).not.toContain(secret);
});

test("without keys, the same search finds each marker, but never the vendor's API key, in logs either", async () => {
  const { locations, findMarkers, fileDigest, apiKey } = await runConversation('visible', undefined);
  expect(findMarkers('history')).toEqual(MARKER_NAMES.filter((name) => name !== 'streamed'));
  expect(findMarkers('database')).toEqual(MARKER_NAMES);
  // The memo has the preview only while its approval is pending.
  expect(findMarkers('visibility').filter((name) => name !== 'preview')).toEqual(['user']);
  expect(findMarkers('heartbeat')).toContain('streamed');
  expect(findMarkers('queries')).toContain('preview');
  expect(locations.database.includes(fileDigest)).toBe(true);

  for (const [location, bytes] of Object.entries(locations))
    expect([location, bytes.includes(apiKey)]).toEqual([location, false]);
  expect(getLogText()).toContain('visiblecrashx');
  expect(getLogText()).not.toContain(apiKey);
});
