import { temporal } from '@temporalio/proto';
import { connect } from 'perdure/client';
import { z } from 'zod';
import { call, callThenReport, createDeferred, delay, getErrorTypes, setUp, tool } from '../support/harness';
import { startTcpProxy } from '../sdk-compat/tcp-proxy';

const { QUERY_RESULT_TYPE_FAILED } = temporal.api.enums.v1.QueryResultType;

/** Polls one workflow task, as a worker would. */
function pollWorkflowTask({ client, taskQueue }) {
  const request = { namespace: 'default', taskQueue: { name: taskQueue } };
  return client.temporal.withDeadline(Date.now() + 50_000, () =>
    client.temporal.workflowService.pollWorkflowTaskQueue(request),
  );
}

function failQuery(client, { taskToken }) {
  const failure = {
    namespace: 'default',
    taskToken,
    completedType: QUERY_RESULT_TYPE_FAILED,
    errorMessage: 'Nondeterminism error',
  };
  return client.temporal.workflowService.respondQueryTaskCompleted(failure);
}

test('an update that a worker does not process, or whose workflow task fails, is retried', async () => {
  const fixture = await setUp(() => ({ text: 'Hello' }));
  const { agent, chat, client, work } = fixture;
  await (await chat.send('One')).result();

  async function dropUpdate(worker, response, update) {
    await worker.stop();
    const updated = update();
    updated.catch(() => {});
    const { taskToken, messages } = await pollWorkflowTask(fixture);
    expect(messages).toHaveLength(1);
    await client.temporal.workflowService[response]({ namespace: 'default', taskToken });
    const next = await work([agent]);
    await updated;
    return next;
  }
  const next = await dropUpdate(fixture.worker, 'respondWorkflowTaskCompleted', async () =>
    (await chat.send('Two')).result(),
  );
  await dropUpdate(next, 'respondWorkflowTaskFailed', () => chat.close());
  expect((await chat.transcript()).flatMap(({ text }) => text ?? [])).toEqual(['One', 'Two']);
  expect(await chat.info()).toMatchObject({ state: 'closed' });
});

test('an update that is pending when its conversation ends fails with the code closed', async () => {
  const fixture = await setUp([{ text: 'Hello' }]);
  const { chat, client, id, worker } = fixture;
  await (await chat.send('One')).result();
  await worker.stop();

  const failure = chat.decide('late', { approved: true, by: 'operator' }).catch((error) => error);
  expect((await pollWorkflowTask(fixture)).messages).toHaveLength(1);
  await client.temporal.workflow.getHandle(id).terminate();
  expect(await failure).toMatchObject({ code: 'closed' });
});

test('closing a client while it retries fails the call, and not the process', async () => {
  const proxy = await startTcpProxy();
  const client = await connect({ address: proxy.address });
  proxy.close();

  const failure = client.list().catch((error) => error);
  await delay(100);
  await client.close();
  expect((await failure).details).toBe('The client is closed.');
});

test('a query that a worker fails is retried, and not reported as not_found', async () => {
  const fixture = await setUp([{ text: 'Hello' }]);
  const { agent, chat, client, worker, work } = fixture;
  await (await chat.send('One')).result();
  await worker.stop();

  const status = chat.status().catch((error) => error);
  await failQuery(client, await pollWorkflowTask(fixture));
  await work([agent]);
  expect(await status).toMatchObject({ state: 'idle' });
});

test('a history that no worker can replay is reported as a replay failure', async () => {
  const fixture = await setUp([{ text: 'Hello' }]);
  const { chat, client, worker } = fixture;
  await (await chat.send('One')).result();
  await worker.stop();

  const status = chat.status().catch((error) => error);
  for (let attempt = 0; attempt < 4; attempt++) await failQuery(client, await pollWorkflowTask(fixture));
  expect(await status).toMatchObject({ code: 'no_worker', message: expect.stringContaining('replay') });
});

test('a deploy that interrupts an idempotent call and changes its tool results in outcome_unknown', async () => {
  const toolStarted = createDeferred();
  const sync = tool(
    'sync',
    (_, { signal }) => (toolStarted.resolve(), delay(60_000, undefined, { signal })),
    {
      effect: 'idempotent',
    },
  );
  const { agent, chat, worker, work } = await setUp(callThenReport(call('sync')), { tools: [sync] });
  const turn = await chat.send('Go');
  await toolStarted.promise;
  await worker.stop();
  await work([{ ...agent, tools: [{ ...sync, input: z.object({ all: z.boolean().default(true) }) }] }]);
  expect(getErrorTypes(JSON.parse((await turn.result()).text))).toEqual(['outcome_unknown']);
});
