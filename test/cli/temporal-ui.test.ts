import { randomUUID } from 'node:crypto';
import { defineAgent } from 'perdure';
import { scriptedModel } from 'perdure/testing';
import { startEmbeddedServer } from 'perdure/worker';
import {
  afterTest,
  call,
  callThenReport,
  waitForApprovals,
  createTaskQueue,
  fetchRuns,
  setUp,
  tool,
  waitUntil,
} from '../support/harness';

const MARKUP = '` **bold** <img src=x>\n\n```\n# [link](http://127.0.0.1/)\r- item\u202e';

async function fetchDetails(client, id) {
  return (await client.temporal.workflow.getHandle(id).query('__temporal_workflow_metadata')).currentDetails;
}

const stripCodeSpans = (markdown: string) => markdown.replace(/`[^`\n]+`/g, '');

test('the timeline names each step, with foreign text in one code span', async () => {
  const tools = [tool('pay', () => 'paid', { approval: true })];
  const { chat, client, id } = await setUp(callThenReport(call('pay', { note: '`<b>`' })), { tools });
  const turn = await chat.send('Pay `them`\n# now');
  await chat.decide((await waitForApprovals(chat))[0].id, { approved: true, by: 'ops' });
  await turn.result();

  const [{ events }] = await fetchRuns(client, id);
  const steps = events
    .filter((event) => event.userMetadata?.summary && !event.timerCanceledEventAttributes)
    .map((event) => [
      event.activityTaskScheduledEventAttributes?.activityType.name,
      JSON.parse(Buffer.from(event.userMetadata.summary.data).toString()),
    ]);
  expect(steps).toEqual([
    ['claude-sonnet-5-6', "Step 1 of at most 10: `Pay 'them' # now`"],
    [undefined, 'Waiting for approval'],
    ['pay', '`{"note":"\'<b>\'"}`'],
    ['claude-sonnet-5-6', 'Step 2 of at most 10'],
  ]);
});

test('the details show the state and the exact call as code, and a decision that can be sent', async () => {
  const approval = { roles: ['manager'], preview: ({ note }) => note };
  const script = [
    { calls: [call('pay', { note: MARKUP })], usage: { input: 70, output: 9 } },
    { text: 'Done' },
  ];
  const { chat, client, id } = await setUp(script, { tools: [tool('pay', () => 'paid', { approval })] });
  const turn = await chat.send('Pay');
  await waitForApprovals(chat);
  const handle = client.temporal.workflow.getHandle(id);
  await handle.signal('decide', { [MARKUP]: 1 });

  const details = await fetchDetails(client, id);
  expect(details).toMatch(/`agent`\n.*awaiting approval\n.*1 of 10\n.*70 in.* 9 out\n.*refused signal/);
  expect(JSON.parse(/Arguments: `(.*)`/.exec(details)[1])).toEqual({ note: MARKUP });
  expect(stripCodeSpans(details)).not.toMatch(/bold|img|link|item|`/);

  await handle.executeUpdate('decide', { args: [{ ...JSON.parse(details.split('`').at(-2)), by: 'ops' }] });
  expect((await turn.result()).text).toBe('Done');
  expect(await fetchDetails(client, id)).toMatch(/idle\n.* out(\n.*refused signal.*)$/);
});

test('the details say when they leave something out', async () => {
  const calls = [1, 2, 3, 4, 5, 6].map((part) => call('pay', { part, note: 'x'.repeat(3_000) }));
  const { chat, client, id } = await setUp([{ calls }], {
    tools: [tool('pay', () => 'paid', { approval: true })],
  });
  await chat.send('Pay');
  await waitForApprovals(chat, 6);
  const details = await fetchDetails(client, id);
  expect(details.match(/Cut short/g)).toHaveLength(5);
  expect(details).toMatch(/There are more/);
});

test('a conversation is listed without the search attributes, and by them once they are registered', async () => {
  const server = await startEmbeddedServer({ searchAttributes: false });
  afterTest(() => server.stop());

  async function awaitApproval() {
    const { client, work } = await createTaskQueue({ address: server.address });
    const model = scriptedModel([{ calls: [call('pay')] }, 'Done']);
    await work([
      defineAgent({ name: 'agent', model, tools: [tool('pay', () => 'paid', { approval: true })] }),
    ]);
    const chat = client.conversation('agent', randomUUID(), { context: { tenant: 'acme' } });
    const turn = await chat.send('Pay');
    const [item] = await waitUntil(async () => {
      const inbox = await client.inbox({ tenant: 'acme' });
      return inbox.length > 0 && inbox;
    });
    const attributes = async () => {
      const { searchAttributes } = await client.temporal.workflow.getHandle(chat.id).describe();
      return Object.fromEntries(
        Object.entries(searchAttributes).filter(([name]) => name.startsWith('Perdure')),
      );
    };
    const waiting = await attributes();
    await chat.decide(item.id, { approved: true, by: 'ops' });
    expect((await turn.result()).status).toBe('completed');
    return { client, waiting, after: await attributes() };
  }

  const bare = await awaitApproval();
  expect([bare.waiting, bare.after]).toEqual([{}, {}]);

  await bare.client.registerSearchAttributes();
  const { waiting, after } = await awaitApproval();
  expect(waiting).toEqual({
    PerdureAgent: ['agent'],
    PerdureTenant: ['acme'],
    PerdureState: ['awaiting_approval'],
    PerdurePendingApprovals: [1],
    PerdureUnknownOutcomes: [0],
  });
  expect(after).toMatchObject({ PerdureState: ['idle'], PerdurePendingApprovals: [0] });
});
