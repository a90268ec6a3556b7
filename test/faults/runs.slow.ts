import { defineAgent, defineSubagent } from 'perdure';
import { scriptedModel } from 'perdure/testing';
import { startEmbeddedServer } from 'perdure/worker';
import { runTurn } from '../effects/support';
import {
  afterTest,
  call,
  createTaskQueue,
  delay,
  expectRunsReplay,
  fetchRuns,
  tool,
  waitUntil,
} from '../support/harness';

const parsePayload = ({ data }) => JSON.parse(Buffer.from(data).toString());

test("a subagent that starts after its parent's time has run out gets a time budget of 0", async () => {
  const { client, work, taskQueue: id } = await createTaskQueue();
  const parent = defineAgent({
    name: 'agent',
    model: scriptedModel([{ calls: [call('wait'), call('helper', { message: 'Help' })] }]),
    tools: [tool('wait', () => delay(6_100)), defineSubagent({ agent: 'helper', description: 'Helps.' })],
    parallelToolCalls: false,
    budget: { turn: { time: '6s' } },
  });
  await work([parent, defineAgent({ name: 'helper', model: scriptedModel(['Done']) })]);
  await client.run('agent', 'Go', { id });
  const [{ events }] = await fetchRuns(client, id);
  const starts = events.flatMap((event) => event.startChildWorkflowExecutionInitiatedEventAttributes ?? []);
  expect(starts.map(({ input }) => parsePayload(input.payloads[0]).parent.allowance)).toEqual([
    { timeMs: 0 },
  ]);
});

test("a retried run does not read the previous run's cached transcript", async () => {
  const { client, work, taskQueue: id } = await createTaskQueue();
  const model = scriptedModel(({ messages }) => messages.map(({ text }) => text).join());
  await work([defineAgent({ name: 'agent', model })]);
  const handle = await client.temporal.workflow.start('agentConversation', {
    taskQueue: id,
    workflowId: id,
    args: [{ agent: 'agent', keepOpen: true }],
    workflowRunTimeout: '8s',
    retry: { maximumAttempts: 2, initialInterval: 1 },
  });
  const chat = client.conversation('agent', id);
  expect((await runTurn(chat, 'First run')).text).toBe('First run');
  await waitUntil(async () => (await handle.describe()).runId !== handle.firstExecutionRunId);
  expect((await runTurn(chat, 'Second run')).text).toBe('Second run');
});

test('a compaction result that the worker cannot decode fails the workflow task', async () => {
  let corruptedCount = 0;
  const corruptFirstSummary = (payload) =>
    Buffer.from(payload.data ?? []).includes('"type":"compaction"') && corruptedCount++ === 0
      ? { ...payload, data: Buffer.from('not JSON') }
      : payload;
  const codec = {
    encode: async (payloads) => payloads,
    decode: async (payloads) => payloads.map(corruptFirstSummary),
  };
  const { client, work, taskQueue: id } = await createTaskQueue();
  const model = scriptedModel(() => 'Short', { contextWindow: 6_000, maxOutputTokens: 500 });
  await work([defineAgent({ name: 'agent', model })], { payloadCodecs: [codec] });
  const history = Array.from({ length: 20 }, (_, index) => ({
    role: index % 2 ? 'assistant' : 'user',
    content: 'word '.repeat(200),
  }));
  expect((await client.run('agent', 'Go', { id, history })).status).toBe('completed');
  const [{ events }] = await fetchRuns(client, id);
  expect(corruptedCount).toBeGreaterThan(0);
  expect(events.filter((event) => event.workflowTaskFailedEventAttributes)).toHaveLength(1);
});

test('a segment keeps its content when it continues as new', async () => {
  const dynamicConfig = { 'limit.historyCount.suggestContinueAsNew': 5 };
  const server = await startEmbeddedServer({ dynamicConfig });
  afterTest(() => server.stop());
  const { client, work, taskQueue } = await createTaskQueue({ address: server.address });
  await work([defineAgent({ name: 'agent', model: scriptedModel(['Hello']) })]);
  await client.run('agent', 'Hi', { id: 'owner' });
  const content = 'x'.repeat(1_500_000);
  const handle = await client.temporal.workflow.start('conversationSegment', {
    taskQueue,
    workflowId: 'segment',
    args: [{ conversationId: 'owner', checkEveryMs: 100 }, content],
  });
  await waitUntil(async () => (await fetchRuns(client, 'segment')).length > 2);
  await client.temporal.workflow.getHandle(handle.workflowId).terminate();
  for (const { events } of await fetchRuns(client, 'segment'))
    expect(
      parsePayload(events[0].workflowExecutionStartedEventAttributes.input.payloads[1]) === content,
    ).toBe(true);
  await expectRunsReplay(client, 'segment');
});
