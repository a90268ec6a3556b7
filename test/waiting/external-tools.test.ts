import { ApplicationFailure } from '@temporalio/common';
import { bundleWorkflowCode, DefaultLogger, NativeConnection } from '@temporalio/worker';
import { randomUUID } from 'node:crypto';
import { defineActivityTool, defineWorkflowTool, ToolError } from 'perdure';
import { mcpServer } from 'perdure/mcp';
import { z } from 'zod';
import { InlineWorker } from '../../src/runtime/sdk-compat/inline-worker';
import { createDefinition, createTextBlock, startHttpServer } from '../mcp/support';
import {
  address,
  afterTest,
  call,
  callThenReport,
  expectRunsReplay,
  fastRetry,
  getErrorTypes,
  getToolResults,
  setUp,
  waitForApprovals,
  waitUntil,
} from '../support/harness';
import { getResults } from './support';

let workflowBundle;
beforeAll(async () => {
  const workflowsPath = require.resolve('./foreign-workflows.js');
  workflowBundle = await bundleWorkflowCode({ workflowsPath, logger: new DefaultLogger('ERROR') });
});

async function startForeignWorker(taskQueue, activities) {
  const connection = await NativeConnection.connect({ address });
  const worker = await InlineWorker.create({ connection, taskQueue, activities, workflowBundle });
  const running = worker.run();
  afterTest(() => (worker.shutdown(), running.then(() => connection.close())));
}

const common = {
  name: 'order',
  description: 'Use to order.',
  input: z.object({ mode: z.string().default('normal') }),
  output: z.object({ order: z.string() }),
};

describe('an activity tool', () => {
  const createTool = (taskQueue, options) =>
    defineActivityTool({ ...common, activityType: 'charge', taskQueue, retry: fastRetry, ...options });

  test('shows a queue with no worker, passes the parsed input, and has the approval and the guard', async () => {
    const taskQueue = randomUUID();
    const script = (seen) =>
      seen.step < 2 ? { calls: [call('order')] } : { text: JSON.stringify(seen.results) };
    const { client, chat, id } = await setUp(script, { tools: [createTool(taskQueue, { approval: true })] });
    const turn = await chat.send('Order');
    const [approval] = await waitForApprovals(chat);
    await chat.decide(approval.id, { approved: true, by: 'ops-1' });
    const [external] = await waitUntil(async () => {
      const { externalCalls } = await chat.status();
      return externalCalls.length > 0 && externalCalls;
    });
    expect(external).toMatchObject({ tool: 'order', type: 'activity', taskQueue, hasWorker: false });

    const charge = jest.fn(async () => ({ order: 'O-1', margin: 0.3 }));
    await startForeignWorker(taskQueue, { charge });
    const results = await getResults(turn);
    expect(results[0]).toEqual({ success: true, data: { order: 'O-1' } });
    expect(getErrorTypes(results)).toEqual(['ok', 'duplicate_call']);
    expect(charge.mock.calls).toEqual([[{ mode: 'normal' }]]);
    await expectRunsReplay(client, id);
  });

  test('is retried by its effect, and only a declared failure shows that nothing happened', async () => {
    const taskQueue = randomUUID();
    const runCounts = {};
    await startForeignWorker(taskQueue, {
      async charge({ mode }) {
        runCounts[mode] = (runCounts[mode] ?? 0) + 1;
        if (mode === 'unusable') return { order: 7 };
        throw mode === 'declined'
          ? ApplicationFailure.create({ type: 'CardDeclined', message: 'No.' })
          : new Error('Reset');
      },
    });
    const tools = [
      createTool(taskQueue, { errorTypes: ['CardDeclined'] }),
      createTool(taskQueue, { name: 'look', effect: 'read' }),
    ];
    const calls = [
      ...['declined', 'write', 'unusable'].map((mode) => call('order', { mode })),
      call('look', { mode: 'read' }),
    ];
    const { chat } = await setUp(callThenReport(...calls), { tools });
    const results = await getResults(await chat.send('Order'));
    expect(getErrorTypes(results)).toEqual([
      'CardDeclined',
      'outcome_unknown',
      'invalid_output',
      'tool_failed',
    ]);
    expect(runCounts).toEqual({ declined: 1, write: 1, unusable: 1, read: 3 });
  });

  test('does not start after close, however often the model calls it', async () => {
    const { chat } = await setUp(() => ({ calls: [call('order')] }), {
      tools: [createTool(randomUUID())],
      maxIterations: 3,
    });
    await chat.send('Order');
    await waitUntil(async () => (await chat.status()).externalCalls.length > 0);
    await chat.close();
    expect(getErrorTypes(getToolResults(await chat.transcript()))).toEqual(Array(3).fill('not_started'));
  });

  test('that no worker took before a stop did not run', async () => {
    const { chat } = await setUp(callThenReport(call('order')), { tools: [createTool(randomUUID())] });
    const turn = await chat.send('Order');
    await waitUntil(async () => (await chat.status()).externalCalls.length > 0);
    await chat.stop();
    expect((await turn.result()).unknownOutcomes).toBeUndefined();
    expect(getErrorTypes(getToolResults(await chat.transcript()))).toEqual(['not_started']);
  });
});

test('tool hooks cover activity, workflow and MCP tools, and an amendment, in a fork', async () => {
  const taskQueue = randomUUID();
  const charge = jest.fn(async () => ({ order: 'O-1' }));
  await startForeignWorker(taskQueue, { charge, record: async () => undefined });
  const server = await startHttpServer([createDefinition('find')], () => ({
    content: [createTextBlock('O-1')],
  }));
  const tools = [
    defineActivityTool({ ...common, name: 'charge', activityType: 'charge', taskQueue, approval: true }),
    defineWorkflowTool({ ...common, workflowType: 'placeOrder', taskQueue }),
    mcpServer({ name: 'shop', url: server.url }),
  ];
  const hookedModes = [];
  const hooks = {
    beforeToolCall({ input }) {
      if (input.mode === 'denied') throw new ToolError('not_allowed', 'No.');
    },
    afterToolCall({ tool, input, result }) {
      hookedModes.push(`${tool} ${input.mode}`);
      return JSON.parse(JSON.stringify(result).replaceAll('O-1', '[order]'));
    },
  };
  const calls = ['normal', 'denied'].flatMap((mode) =>
    ['charge', 'order', 'shop_find'].map((name) => call(name, { mode })),
  );
  const script = (seen) => (seen.userTexts.length === 1 ? { text: 'Hello' } : callThenReport(...calls)(seen));
  const { chat: source } = await setUp(script, { tools, hooks });
  await (await source.send('Hi')).result();
  const chat = await source.fork();
  const turn = await chat.send('Order');
  const [approval] = await waitForApprovals(chat);
  const amend = (mode) => chat.decide(approval.id, { approved: true, by: 'ops', arguments: { mode } });
  await expect(amend('denied')).rejects.toMatchObject({ code: 'invalid_input' });
  await amend('amended');
  const results = await getResults(turn);
  expect(getErrorTypes(results)).toEqual([...Array(3).fill('ok'), ...Array(3).fill('not_allowed')]);
  expect(JSON.stringify(results)).not.toContain('O-1');
  expect(hookedModes.toSorted()).toEqual(['charge amended', 'order normal', 'shop_find normal']);
  expect(charge.mock.calls).toEqual([[{ mode: 'amended' }]]);
  expect(server.calls).toHaveLength(1);
});

describe('a workflow tool', () => {
  async function setUpOrders(...modes) {
    const taskQueue = randomUUID();
    const steps = [];
    await startForeignWorker(taskQueue, { record: async (step) => void steps.push(step) });
    const errorTypes = ['CardDeclined', 'Compensated'];
    const order = defineWorkflowTool({ ...common, workflowType: 'placeOrder', taskQueue, errorTypes });
    const script = callThenReport(...modes.map((mode) => call('order', { mode })));
    return { steps, ...(await setUp(script, { tools: [order] })) };
  }

  test('gives the result or the failure of its child', async () => {
    const { client, chat, id } = await setUpOrders('normal', 'declined', 'broken');
    const results = await getResults(await chat.send('Order'));
    expect(results[0]).toEqual({ success: true, data: { order: 'O-1' } });
    expect(getErrorTypes(results)).toEqual(['ok', 'CardDeclined', 'outcome_unknown']);
    await expectRunsReplay(client, id);
  });

  test.each(['stop', 'close'])('%s cancels the child, and waits for its compensation', async (command) => {
    const { chat, steps } = await setUpOrders('slow');
    await chat.send('Order');
    await waitUntil(() => steps.length > 0);
    await chat[command]();
    expect(steps).toEqual(['reserved', 'released']);
    expect(getErrorTypes(getToolResults(await chat.transcript()))).toEqual(['Compensated']);
  });
});
