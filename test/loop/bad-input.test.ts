import { anthropic, defineAgent } from 'perdure';
import { connect } from 'perdure/client';
import { scriptedModel } from 'perdure/testing';
import { startWorker } from 'perdure/worker';
import { createServer } from 'node:net';
import { z } from 'zod';
import { address, createTaskQueue, setUp, tool, waitUntil } from '../support/harness';

const model = scriptedModel(() => 'Hello');
const expectRejection = (code, message) => ({ code, message: expect.stringMatching(message) });

test('a wrong start input fails the workflow, naming the cause', async () => {
  const { client, taskQueue } = await setUp([]);
  const cases = [
    [[], /must be a JSON object/],
    [['Hello'], /must be a JSON object/],
    [[{ message: 'Hi' }], /"agent"/],
    [[{ agent: 'agent' }], /needs a "message"/],
    [[{ agent: 'agent', message: ' ' }], /not blank/],
    [[{ agent: 'agent', prompt: 'Hi' }], /no field "prompt"/],
    [[{ agent: 'agent', message: 'Hi', context: [] }], /"context"/],
    [[{ agent: 'agent', message: 'x'.repeat(1_100_000) }], /limit is 1000000/],
    [[{ agent: 'agent', message: 'Hi', history: [{ role: 'wizard' }] }], /history/i],
    [[{ agent: 'agnet', message: 'Hi' }, { log: {} }], /no agent "agnet". It has "agent"/],
  ];
  for (const [index, [args, message]] of cases.entries()) {
    await expect(
      client.temporal.workflow.execute('agentConversation', {
        taskQueue,
        workflowId: `${taskQueue}-${index}`,
        args,
      }),
    ).rejects.toMatchObject({
      cause: { type: 'failed', nonRetryable: true, message: expect.stringMatching(message) },
    });
  }
});

test('the client refuses bad input before it starts anything', async () => {
  const { client } = await createTaskQueue();
  await expect(client.run('agent', '')).rejects.toMatchObject(expectRejection('invalid_input', /message/));
  await expect(client.run('agent', 'Hi', { id: 'x'.repeat(300) })).rejects.toMatchObject(
    expectRejection('invalid_input', /id/),
  );
  await expect(client.run('agent', 'x'.repeat(5_000_000))).rejects.toMatchObject(
    expectRejection('too_large', /takes at least \d+ bytes, and the limit is/),
  );
});

test('a context that does not match the schema refuses the start', async () => {
  const { client, provider } = await setUp([], { context: z.object({ tenant: z.string() }) });
  expect((await client.run('agent', 'Hi', { context: {} })).error).toEqual(
    expectRejection('invalid_context', /tenant/),
  );
  expect(provider.requests).toEqual([]);
});

test('a missing worker is refused, and nothing is started', async () => {
  const { client, taskQueue: id } = await createTaskQueue();
  await expect(client.run('agent', 'Hi', { id })).rejects.toMatchObject(
    expectRejection('no_worker', /perdure worker/),
  );
  await expect(client.open(id).info()).rejects.toMatchObject({ code: 'not_found' });
});

test('a start can be queued for a later worker, and says that it waits', async () => {
  const notices = [];
  const { client, work } = await createTaskQueue({
    requireWorker: false,
    onWaiting: (notice) => notices.push(notice),
  });
  const result = client.run('agent', 'Hi');
  await waitUntil(() => notices.length > 0);
  await work([defineAgent({ name: 'agent', model })]);
  expect((await result).text).toBe('Hello');
  expect(notices).toEqual([expect.stringMatching(/waiting for a worker/)]);
});

test('an unreachable server and an unknown namespace are named', async () => {
  const listener = createServer().listen(0, '127.0.0.1');
  await waitUntil(() => listener.listening);
  const closed = `127.0.0.1:${listener.address().port}`;
  await new Promise((resolve) => listener.close(resolve));
  const agents = [defineAgent({ name: 'agent', model })];
  await Promise.all(
    [connect, (options) => startWorker({ agents, ...options })].flatMap((open) => [
      expect(open({ address: closed })).rejects.toMatchObject(expectRejection('server_unreachable', closed)),
      expect(open({ address, namespace: 'missing' })).rejects.toMatchObject(
        expectRejection('invalid_settings', /"missing"/),
      ),
    ]),
  );
});

describe('what would fail at run time stops the worker', () => {
  const broken = (options) => ({ tools: [tool('broken', () => 1, options)] });
  const union = z.union([z.object({ a: z.string() }), z.object({ b: z.string() })]);

  test.each([
    [broken({ input: union }), /tool "broken".*z\.object/],
    [broken({ input: z.object({ at: z.date() }) }), /tool "broken".*z\.iso\.date/],
    [broken({ name: 'has.dot' }), /tool "has\.dot".*name/],
    [broken({ timeout: 'soon' }), /tool "broken".*timeout/],
    [broken({ retry: { maximumAttempts: 0 } }), /tool "broken".*maximumAttempts/],
    [broken({ effect: 'write', quick: true }), /tool "broken".*quick/],
    [broken({ approval: { roles: [] } }), /tool "broken".*roles/],
    [{ tools: [tool('twin', () => 1), tool('twin', () => 2)] }, /tool "twin".*Two tools/],
    [{ toolChoice: 'absent' }, /toolChoice/],
    [{ maxIterations: 0 }, /maxIterations/],
    [{ model: 'claude' }, /model must be a model/],
    [{ model: anthropic('claude-sonnet-5-6') }, /ANTHROPIC_API_KEY/],
  ])('case %#', async (options, message) => {
    const agents = [defineAgent({ name: 'agent', model, ...options })];
    await expect(startWorker({ agents, address })).rejects.toMatchObject(
      expectRejection('invalid_agent', message),
    );
  });

  test('or, where it depends on the context, fails the turn', async () => {
    const { client } = await setUp([], { tools: () => broken({ input: union }).tools });
    expect((await client.run('agent', 'Hi')).error).toEqual(
      expectRejection('invalid_agent', /tool "broken"/),
    );
  });
});
