import { Client } from '@temporalio/client';
import { NativeConnection, Worker } from '@temporalio/worker';
import { randomUUID } from 'node:crypto';
import { join } from 'node:path';
import { defineAgent } from 'perdure';
import { EncryptionCodec } from 'perdure/client';
import { scriptedModel } from 'perdure/testing';
import { z } from 'zod';
import { generateKey } from '../encryption/support';
import { createCommandShell, ROOT } from '../support/command';
import {
  address,
  afterTest,
  call,
  fetchHistoryText,
  waitForApprovals,
  createTaskQueue,
  tool,
  waitUntil,
} from '../support/harness';

const shell = createCommandShell();
const workflowBundle = { codePath: join(shell.directory, 'workflows.js') };
beforeAll(async () => {
  const bundled = await shell.start('test/embedding/bundle-parent.js', [workflowBundle.codePath]).ended;
  expect(bundled).toMatchObject({ code: 0 });
});

const agents = [
  defineAgent({
    name: 'count',
    context: z.object({ tenant: z.string() }),
    model: scriptedModel(({ messages }) => ({ output: { messages: messages.length } })),
    output: z.object({ messages: z.number() }),
  }),
  defineAgent({ name: 'broken', model: scriptedModel(() => Promise.reject(new Error('marzipan'))) }),
  defineAgent({
    name: 'refund',
    model: scriptedModel(({ messages }) =>
      messages.length === 1 ? { calls: [call('refund')] } : 'Refunded',
    ),
    tools: [tool('refund', () => 1, { effect: 'write', approval: true })],
  }),
];

/** The application's worker and Perdure's, in this process and on one connection. */
async function setUpApplication({ payloadCodecs, ...encoding } = {}) {
  const queue = await createTaskQueue({ payloadCodecs, ...encoding });
  const connection = await NativeConnection.connect({ address });
  afterTest(() => connection.close());
  const encryptionCodecs = encoding.encryptionKeys ? [new EncryptionCodec(encoding.encryptionKeys)] : [];
  const dataConverter = { payloadCodecs: [...(payloadCodecs ?? []), ...encryptionCodecs] };
  const taskQueue = randomUUID();
  const application = await Worker.create({ connection, taskQueue, workflowBundle, dataConverter });
  const running = application.run();
  afterTest(() => (application.shutdown(), running));
  const worker = await queue.work(agents, { connection, payloadCodecs, ...encoding });
  const { workflow } = new Client({ connection, dataConverter });
  const start = async (type, agent, { id = randomUUID(), ...options } = {}) => {
    const args = [agent, 'Hi', { ...options, id, taskQueue: queue.taskQueue }];
    const parent = await workflow.start(type, { taskQueue, workflowId: randomUUID(), args });
    return { parent, id, child: workflow.getHandle(id), chat: queue.client.open(id) };
  };
  const ask = async (...input) => (await start('ask', ...input)).parent.result();
  return { ...queue, worker, workflow, start, ask };
}

test("a parent receives each turn outcome as a result, and the application's connection stays open", async () => {
  const { ask, client, worker, workflow } = await setUpApplication();
  const id = randomUUID();
  const history = [
    { role: 'user', content: 'Before' },
    { role: 'assistant', content: 'Yes' },
  ];
  expect(await ask('count', { id, history, context: { tenant: 'acme' } })).toMatchObject({
    status: 'completed',
    output: { messages: 3 },
  });
  expect(await waitUntil(async () => (await client.list({ tenant: 'acme' }))[0])).toMatchObject({ id });
  const failures = await Promise.all([ask('broken'), ask('typo'), ask('count')]);
  expect(failures.map(({ status, error }) => `${status} ${error.code}`)).toEqual([
    'failed internal',
    'failed unknown_agent',
    'failed invalid_context',
  ]);
  await expect(ask('count', { id })).rejects.toMatchObject({
    cause: { message: expect.stringMatching(/already started/) },
  });
  await worker.stop();
  expect((await workflow.getHandle(id).describe()).status.name).toBe('COMPLETED');
});

test('a waiting child can be approved, cancelled or terminated, and is cancelled with its parent', async () => {
  const { start } = await setUpApplication();
  const runScenario = async (type, act) => {
    const run = await start(type, 'refund');
    await waitUntil(() => run.child.describe().catch(() => undefined));
    await act(run, (await waitForApprovals(run.chat))[0]);
    const result = await run.parent.result().catch(({ cause }) => ({ status: cause.name }));
    await run.child.result().catch(() => undefined);
    return [result?.status, result?.error?.code, (await run.child.describe()).status.name];
  };
  expect(
    await Promise.all([
      runScenario('ask', ({ chat }, { id }) => chat.decide(id, { approved: true, by: 'ops' })),
      runScenario('ask', ({ child }) => child.cancel()),
      runScenario('ask', ({ child }) => child.terminate()),
      runScenario('ask', ({ parent }) => parent.cancel()),
      runScenario('leave', ({ parent }) => parent.signal('leave')),
    ]),
  ).toEqual([
    ['completed', undefined, 'COMPLETED'],
    ['stopped', 'stopped', 'CANCELLED'],
    ['failed', 'terminated', 'TERMINATED'],
    ['CancelledFailure', undefined, 'CANCELLED'],
    [undefined, undefined, 'CANCELLED'],
  ]);
});

/** A mock application codec: it inverts every bit, and marks what it has inverted. */
const invert = ({ data }) => data?.map((byte) => ~byte);
const invertingCodec = {
  encode: async (payloads) =>
    payloads.map((payload) => ({
      data: invert(payload),
      metadata: { ...payload.metadata, inverted: Buffer.from('1') },
    })),
  decode: async (payloads) =>
    payloads.map(({ metadata: { inverted, ...metadata }, data }) => ({
      metadata,
      data: inverted ? invert({ data }) : data,
    })),
};

test.each([
  ['no codec', true, {}],
  ["Perdure's keys", false, { encryptionKeys: generateKey('shared') }],
  ["the application's codec", false, { payloadCodecs: [invertingCodec] }],
  ['both', false, { payloadCodecs: [invertingCodec], encryptionKeys: generateKey('shared') }],
])(
  "with %s, a child's failure reaches its parent (readable in history: %s)",
  async (_, readable, encoding) => {
    const { start, client } = await setUpApplication(encoding);
    const { parent, id, chat } = await start('ask', 'broken');
    expect((await parent.result()).error.message).toContain('marzipan');
    expect((await chat.transcript())[0].text).toBe('Hi');
    for (const workflowId of [parent.workflowId, id])
      expect((await fetchHistoryText(client, workflowId)).includes('marzipan')).toBe(readable);
  },
);

test('a data converter for the worker is rejected, not ignored', async () => {
  const { work } = await createTaskQueue();
  await expect(
    work(agents, { temporal: { dataConverter: { payloadCodecs: [invertingCodec] } } }),
  ).rejects.toThrow(/payloadCodecs/);
});

test('the example routes a ticket, with encryption on', async () => {
  const script = join(ROOT, 'examples/embedded-worker/main.ts');
  const env = { PERDURE_ENCRYPTION_KEYS: generateKey('example') };
  expect(await shell.start('node_modules/jiti/lib/jiti-cli.mjs', [script], env).ended).toMatchObject({
    code: 0,
    stdout: 'Assigned to billing\n',
  });
});
