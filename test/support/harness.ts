import { historyToJSON } from '@temporalio/common/proto-utils';
import { DefaultLogger, Runtime } from '@temporalio/worker';
import { randomUUID } from 'node:crypto';
import { setTimeout as delay } from 'node:timers/promises';
import { defineAgent, defineTool } from 'perdure';
import { connect } from 'perdure/client';
import { startWorker } from 'perdure/worker';
import { z } from 'zod';
import { InlineWorker } from '../../src/runtime/sdk-compat/inline-worker';
import { loadWorkflowBundle } from '../../src/runtime/workflow-bundle';
import { startMockServer } from './mock-provider';

export { delay };

export const address = process.env.TEST_TEMPORAL_ADDRESS;
export const fastRetry = { initialInterval: 10, maximumInterval: 50 };

/** Everything that the workers of this test file logged. */
export const logs = [];
Runtime.install({
  shutdownSignals: [],
  logger: new DefaultLogger('INFO', (entry) => {
    logs.push(entry);
    if (process.env.TEST_LOGS)
      process.stderr.write(`${entry.level} ${entry.message} ${entry.meta?.error?.stack ?? ''}\n`);
  }),
  telemetryOptions: { logging: { filter: { core: 'WARN' }, forward: {} } },
});

// A runtime that no worker has used would keep the process alive.
afterAll(() => Runtime.instance().shutdown());

const cleanUps = [];
export const afterTest = (cleanUp) => cleanUps.push(cleanUp);

afterEach(async () => {
  const errors = [];
  while (cleanUps.length > 0) await Promise.resolve(cleanUps.pop()()).catch((error) => errors.push(error));
  if (errors.length > 0) throw errors[0];
});

export function tool(name, run, options = {}) {
  const input = z.looseObject({});
  return defineTool({
    name,
    description: `Use for ${name}.`,
    input,
    effect: 'read',
    retry: fastRetry,
    run,
    ...options,
  });
}

export const call = (name, args = {}) => ({ name, args });

/** Starts a mock provider that fails the test if it received an invalid request. */
export async function startMockProvider(script, options) {
  const provider = await startMockServer(script, options);
  afterTest(async () => {
    await provider.close();
    expect(provider.refusals).toEqual([]);
  });
  return provider;
}

/** A task queue of the test's own, with a client and a way to start workers on it. */
export async function createTaskQueue(options = {}) {
  const fixture = {
    address: options.address ?? address,
    taskQueue: options.taskQueue ?? `test-${randomUUID()}`,
  };
  // On a busy machine, this process can stall past the connection's timeout.
  const connectClient = () => connect({ onWaiting: () => {}, ...options, ...fixture });
  const client = await connectClient().catch((error) =>
    error.code === 'server_unreachable' ? connectClient() : Promise.reject(error),
  );
  afterTest(() => client.close());
  const work = async (agents, workerOptions = {}) => {
    const worker = await startWorker({ ...fixture, agents, ...workerOptions });
    afterTest(() => worker.stop());
    return worker;
  };
  return { ...fixture, client, work };
}

/** Starts a worker with one agent named "agent", which calls the mock provider through a real SDK. */
export async function setUp(
  script,
  {
    api = 'anthropic',
    modelOptions,
    modelId,
    providerOptions,
    workerOptions,
    otherAgents = [],
    ...agentOptions
  } = {},
) {
  const provider = await startMockProvider(script, providerOptions);
  const model = provider[api]({ retry: fastRetry, ...modelOptions }, modelId);
  const agent = defineAgent({ name: 'agent', model, instructions: 'Help.', ...agentOptions });
  const fixture = await createTaskQueue();
  const worker = await fixture.work([agent, ...otherAgents], workerOptions);
  const id = `conversation-${randomUUID()}`;
  return { ...fixture, provider, agent, worker, id, chat: fixture.client.conversation('agent', id) };
}

/** Makes the calls at a turn's first step, and then answers with their results as JSON. */
export const callThenReport =
  (...calls) =>
  (seen) =>
    seen.step === 0 ? { calls } : { text: JSON.stringify(seen.lastResults) };

export const getErrorTypes = (results) => results.map((result) => result.error?.error_type ?? 'ok');
export const getToolResults = (messages) =>
  messages.filter(({ role }) => role === 'tool').map(({ result }) => result);

export const createDeferred = () => Promise.withResolvers();

export async function waitUntil(check, timeoutMs = 30_000) {
  const deadline = Date.now() + timeoutMs;
  // The last check starts after the deadline, so that a stall of this process does not cause a timeout.
  for (let isLastCheck = false; !isLastCheck; await delay(50)) {
    isLastCheck = Date.now() >= deadline;
    const value = await check();
    if (value) return value;
  }
  throw new Error(`Still not true after ${timeoutMs} ms: ${check}`);
}

export const waitForApprovals = (chat, count = 1) =>
  waitUntil(async () => {
    const approvals = await chat.approvals();
    return approvals.length === count && approvals;
  });

/** The history of each run, oldest first. */
export async function fetchRuns(client, id) {
  const runs = [];
  let { runId } = await client.temporal.workflow.getHandle(id).describe();
  while (runId) {
    const handle = client.temporal.workflow.getHandle(id, runId);
    const [history, { historySize }] = await Promise.all([handle.fetchHistory(), handle.describe()]);
    runs.unshift({ runId, history, events: history.events, bytes: historySize });
    runId = history.events[0].workflowExecutionStartedEventAttributes.continuedExecutionRunId;
  }
  return runs;
}

/** All of a conversation's history as text, with its payloads decoded. */
export async function fetchHistoryText(client, id) {
  const json = (await fetchRuns(client, id)).map(({ history }) => historyToJSON(history)).join('\n');
  return json.replace(/"data": ?"([\w+/=]+)"/g, (_, data) => Buffer.from(data, 'base64').toString());
}

export async function expectReplay(allHistories) {
  // A continued run has only its start event until its first task is due, and the SDK's replay would hang.
  const histories = allHistories.filter(({ history }) => history.events.length > 1);
  const workflowBundle = { code: await loadWorkflowBundle() };
  const errors = [];
  for await (const { error } of InlineWorker.runReplayHistories({ workflowBundle }, histories))
    errors.push(error?.message);
  expect(errors).toEqual(histories.map(() => undefined));
}

export async function expectRunsReplay(client, id) {
  await expectReplay((await fetchRuns(client, id)).map(({ history }) => ({ workflowId: id, history })));
}
