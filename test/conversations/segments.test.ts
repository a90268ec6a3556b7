import { defineAgent } from 'perdure';
import { scriptedModel } from 'perdure/testing';
import { runTurn } from '../effects/support';
import { call, createTaskQueue, fetchRuns, setUp, tool, waitUntil } from '../support/harness';

const fetchSegmentIds = async (client, id) =>
  (await fetchRuns(client, id))
    .flatMap(({ events }) => events)
    .flatMap(
      (event) => event.childWorkflowExecutionStartedEventAttributes?.workflowExecution.workflowId ?? [],
    );

test('a missing segment fails one turn at once, and the next turn continues without it', async () => {
  // Five results exceed one segment, so the first segment ends between the results of one reply.
  const calls = [1, 2, 3, 4, 5, 6].map((page) => call('read', { page }));
  const { chat, client, id, provider } = await setUp(
    (seen) => (seen.userTexts.at(-1) === 'Read' && seen.step === 0 ? { calls } : { text: 'Done' }),
    {
      tools: [tool('read', () => 'x'.repeat(240_000), { maxResultChars: 250_000 })],
      modelOptions: { contextWindow: 10_000_000 },
      workerOptions: { cacheBytes: 0, rolloverEvents: 20 },
    },
  );
  await runTurn(chat, 'Read');
  const [workflowId] = await waitUntil(async () => {
    const ids = await fetchSegmentIds(client, id);
    return ids.length > 0 && ids;
  });
  const request = { namespace: 'default', workflowExecution: { workflowId } };
  await client.temporal.workflowService.deleteWorkflowExecution(request);
  await waitUntil(() =>
    client.temporal.workflow
      .getHandle(workflowId)
      .fetchHistory()
      .then(
        () => false,
        () => true,
      ),
  );

  const { error } = await runTurn(chat, 'Any news?');
  expect(error).toEqual({ code: 'segment_missing', message: expect.stringContaining(workflowId) });
  expect((await runTurn(chat, 'Try again')).status).toBe('completed');
  const { system, toolNames, raw, results } = provider.requests.at(-1);
  expect([system, toolNames, results]).toEqual(['Help.', ['read'], []]);
  expect(raw).toContain('no longer stored');
});

test('a codec gets the same context when it decodes a segment as when it encoded it', async () => {
  const problems = [];
  const getOwner = (context) => `${context?.type}:${context?.namespace}:${context?.workflowId}`;
  const codec = {
    async encode(payloads, context) {
      if (!context) return payloads;
      const owner = Buffer.from(getOwner(context));
      return payloads.map(({ data, metadata }) => ({ data, metadata: { ...metadata, owner } }));
    },
    async decode(payloads, context) {
      for (const owner of payloads.flatMap(({ metadata }) => metadata.owner ?? [])) {
        if (Buffer.from(owner).toString() !== getOwner(context))
          problems.push(`${Buffer.from(owner)} was decoded as ${getOwner(context)}`);
      }
      return payloads;
    },
  };
  const { client, work, taskQueue: id } = await createTaskQueue({ payloadCodecs: [codec] });
  const model = scriptedModel(['One', 'Again', { calls: [call('pay')] }, 'Two']);
  const tools = [tool('pay', () => 'Paid', { effect: 'write' })];
  await work([defineAgent({ name: 'agent', model, tools })], {
    payloadCodecs: [codec],
    cacheBytes: 0,
    rolloverEvents: 13,
  });
  const chat = client.conversation('agent', id);
  await runTurn(chat, 'x'.repeat(300_000));
  await runTurn(chat, 'Again');
  await waitUntil(async () => (await fetchSegmentIds(client, id)).length > 0);
  expect((await runTurn(chat, 'Pay')).text).toBe('Two');
  expect(problems).toEqual([]);
});
