import { LogReader } from '../../src/storage/log-reader';
import { SegmentBlobStore } from '../../src/storage/segment-blob-store';
import { startServer } from '../chaos/cluster';
import { getCalls, getTurnEnds } from '../chaos/log-views';
import { startForeignWorker } from '../support/foreign-worker';
import { afterTest, call, expectRunsReplay, fetchRuns, setUp, tool, waitUntil } from '../support/harness';
import { retryTransientErrors } from '../support/retry-transient-errors';
import { createTempDirectory, setUpProcesses } from '../support/worker-processes';
import { createAddressTool, createBookingTool, getResults } from '../waiting/support';

jest.setTimeout(400_000);

const ROLLOVER_EVENTS = 40;
/** A conversation's first message is its kind. */
const CALLS_BY_KIND = {
  callback: call('callback'),
  background: call('background'),
  client: call('client'),
  question: call('ask_user', { question: 'Which colour?' }),
  workflow: call('workflow'),
  // The delay must outlast the start of each fault.
  reminder: call('set_reminder', { message: 'Check the parcel', delay: '25 seconds' }),
};
const KINDS = [...Object.keys(CALLS_BY_KIND), 'pause'];
const mapKinds = (action) => Promise.all(KINDS.map(action));

function generateReply({ userTexts, results }) {
  const firstCall = results.length === 0 && CALLS_BY_KIND[userTexts[0]];
  return firstCall ? { calls: [firstCall] } : { text: JSON.stringify(userTexts) };
}

/** Starts one conversation of each kind, and resolves when all of them wait. */
async function suspendEveryKind(options = {}) {
  const toolsModule = require.resolve('./waiting-tools.js');
  const fixture = await setUpProcesses(generateReply, { ...options, toolsModule });
  const { client, address, taskQueue, effects } = fixture;
  const workflowsPath = require.resolve('./waiting-workflows.js');
  afterTest(await startForeignWorker({ address, taskQueue: `${taskQueue}-orders`, workflowsPath }));
  const worker = await fixture.spawnWorker();
  const getChat = (kind) => client.conversation('agent', `${taskQueue}-${kind}`);
  const readLog = (kind) =>
    new LogReader(
      client.temporal,
      new SegmentBlobStore(client.temporal, taskQueue),
      getChat(kind).id,
    ).readEntries(0);

  /** Returns what the conversation waits for, or undefined. */
  async function getSuspension(kind) {
    const chat = getChat(kind);
    if (kind === 'reminder') return (await chat.listReminders())[0];
    if (kind === 'pause') return (await chat.status()).paused;
    if (kind === 'workflow') return (await chat.status()).externalCalls[0]?.workflowId;
    return (await chat.listPendingCalls())[0];
  }

  const suspensions = await mapKinds(async (kind) => {
    const turn = await getChat(kind).send(kind);
    if (['background', 'reminder', 'pause'].includes(kind)) await turn.result();
    if (kind === 'pause') await getChat(kind).pause({ by: 'ops-1' });
    return waitUntil(() => getSuspension(kind));
  });

  async function completeAndCheck(kind, index) {
    const [chat, suspension, data] = [getChat(kind), suspensions[index], `result of ${kind}`];
    if (kind === 'reminder') {
      await retryTransientErrors(() => chat.turn(suspension.id).result());
    } else {
      expect(await retryTransientErrors(() => getSuspension(kind))).toEqual(suspension);
    }
    if (['callback', 'background', 'client'].includes(kind)) {
      const token = effects()
        .find((line) => line.startsWith(kind))
        ?.split(' ')[1];
      const complete = (completion) =>
        token ? client.completeCallback(token, completion) : chat.completeCall(suspension.id, completion);
      expect(await complete({ data })).toEqual({ duplicate: false });
      expect(await complete({ data: 'second result' })).toEqual({ duplicate: true });
    }
    if (kind === 'question') await chat.send(data);
    if (kind === 'workflow') await client.temporal.workflow.getHandle(suspension).signal('deliver', data);
    if (kind === 'pause') {
      await (await chat.send('While paused')).result();
      await chat.resume({ by: 'ops-1' });
      const { text } = await (await chat.send('After resume')).result();
      expect(JSON.parse(text)).toEqual(['pause', 'While paused', 'After resume']);
    }
    await waitUntil(async () => (await chat.status()).state === 'idle');
    await chat.close();

    const log = await readLog(kind);
    const statuses = getTurnEnds(log).map(({ result }) => result.status);
    if (kind === 'pause') return expect(statuses).toEqual(['completed', 'paused', 'completed']);
    const hasSecondTurn = kind === 'background' || kind === 'reminder';
    expect([kind, statuses]).toEqual([kind, Array(hasSecondTurn ? 2 : 1).fill('completed')]);
    expect(getCalls(log)).toMatchObject([
      {
        answers: 1,
        updateCount: kind === 'background' ? 1 : 0,
        data: kind === 'reminder' ? { reminder_id: suspension.id } : data,
      },
    ]);
  }

  async function expectOneResultEach() {
    await mapKinds(completeAndCheck);
    expect(
      effects()
        .map((line) => line.split(' ')[0])
        .sort(),
    ).toEqual(['background', 'callback']);
    for (const kind of KINDS) await expectRunsReplay(client, getChat(kind).id);
  }
  const expectReminderPending = () =>
    expect(Date.parse(suspensions[KINDS.indexOf('reminder')].dueAt)).toBeGreaterThan(Date.now());
  return { ...fixture, worker, getChat, expectReminderPending, expectOneResultEach };
}

describe('each kind of suspended call gets exactly one result after', () => {
  test('a killed worker', async () => {
    const { worker, spawnWorker, expectReminderPending, expectOneResultEach } = await suspendEveryKind();
    await worker.kill();
    expectReminderPending();
    await spawnWorker();
    await expectOneResultEach();
  });

  test('a restarted server', async () => {
    const directory = createTempDirectory();
    let server = await startServer(directory);
    afterTest(() => server.stop());
    const { address } = server;
    const { expectReminderPending, expectOneResultEach } = await suspendEveryKind({ address });
    await server.stop();
    expectReminderPending();
    server = await startServer(directory, Number(address.split(':')[1]));
    await expectOneResultEach();
  });

  test.each([
    ['changes the agent and its tools', 2],
    ['removes the tools', 3],
  ])('a deploy that %s', async (_, version) => {
    const { worker, spawnWorker, provider, expectReminderPending, expectOneResultEach } =
      await suspendEveryKind();
    worker.signal('SIGTERM');
    await worker.exited;
    expectReminderPending();
    await spawnWorker({ version, agent: { instructions: 'The new instructions.' } });
    await expectOneResultEach();
    expect(provider.requests.at(-1).system).toContain('The new instructions.');
  });

  test('continue-as-new, which a running workflow tool postpones', async () => {
    const { client, getChat, expectReminderPending, expectOneResultEach } = await suspendEveryKind({
      rolloverEvents: ROLLOVER_EVENTS,
    });
    const countRuns = async (kind) => (await fetchRuns(client, getChat(kind).id)).length;
    const addedRunCounts = await mapKinds(async (kind) => {
      const handle = client.temporal.workflow.getHandle(getChat(kind).id);
      const [{ runId }, runCount] = [await handle.describe(), await countRuns(kind)];
      // These signals add history, and change no state.
      await waitUntil(async () => {
        await handle.signal(kind === 'pause' ? 'pause' : 'resume', { by: 'ops-1' });
        const current = await handle.describe();
        return (
          current.runId !== runId || (kind === 'workflow' && current.historyLength > 2 * ROLLOVER_EVENTS)
        );
      });
      return (await countRuns(kind)) - runCount;
    });
    expect(KINDS.filter((_, index) => addedRunCounts[index] === 0)).toEqual(['workflow']);
    expectReminderPending();
    const runCount = await countRuns('workflow');
    await expectOneResultEach();
    expect(await countRuns('workflow')).toBeGreaterThan(runCount);
  });
});

test('1,000 suspended calls hold no activity slot, and all complete', async () => {
  const [conversationCount, callCount] = [25, 40];
  const { book, tokens } = createBookingTool();
  const calls = Array.from({ length: callCount }, (_, index) =>
    index % 2 === 0 ? call('book', { index }) : call('pick_address', { country: `C${index}` }),
  );
  const script = ({ step, userTexts, lastResults }) =>
    step > 0
      ? { text: JSON.stringify(lastResults) }
      : { calls: userTexts[0] === 'Wait' ? calls : [call('look')] };
  const { client, chat, id } = await setUp(script, {
    tools: [book, createAddressTool(), tool('look', () => 'served')],
    workerOptions: { temporal: { maxConcurrentActivityTaskExecutions: 4 } },
  });
  const chats = Array.from({ length: conversationCount }, (_, index) =>
    client.conversation('agent', `${id}-${index}`),
  );
  const turns = await Promise.all(chats.map((chat) => chat.send('Wait')));
  await waitUntil(() => tokens.length === (conversationCount * callCount) / 2, 200_000);
  const pendingCalls = [];
  for (const chat of chats) {
    await waitUntil(async () => (await chat.listPendingCalls()).length === callCount);
    pendingCalls.push(await chat.listPendingCalls());
    const { raw } = await client.temporal.workflow.getHandle(chat.id).describe();
    expect(raw.pendingActivities).toEqual([]);
  }
  expect(pendingCalls.flat()).toHaveLength(1_000);
  expect(await getResults(await chat.send('Look'))).toEqual([{ success: true, data: 'served' }]);

  const remainingTokens = tokens.values();
  await Promise.all(
    chats.map(async (chat, index) => {
      for (const { id } of pendingCalls[index].filter(({ reason }) => reason === 'client'))
        await chat.completeCall(id, { data: { street: id } });
      for (const token of remainingTokens)
        await client.completeCallback(token, { data: { tracking: `T-${tokens.indexOf(token)}` } });
    }),
  );
  const results = (await Promise.all(turns.map(getResults))).flat();
  expect(results.filter(({ success }) => success)).toHaveLength(1_000);
  expect(new Set(results.map(({ data }) => data.street ?? data.tracking)).size).toBe(1_000);
});
