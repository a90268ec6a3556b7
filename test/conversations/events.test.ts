import { temporal } from '@temporalio/proto';
import fc from 'fast-check';
import { EventCursor } from '../../src/core/events';
import { collectEvents, createWords, getEventTypes, getShownText } from '../streaming/support';
import { call, createDeferred, delay, fetchRuns, setUp, tool, waitUntil } from '../support/harness';
import { setUpProcesses } from '../support/worker-processes';

const { TIMEOUT_TYPE_SCHEDULE_TO_START } = temporal.api.enums.v1.TimeoutType;

test('events come in order, live, and a late reader gets the same events', async () => {
  const live = [];
  const words = createWords('w', 40);
  // Every tenth chunk waits for the reader, so the reply has at least four deltas.
  const beforeChunk = (index) =>
    index % 10 === 0 && waitUntil(() => getShownText(live) === `Looking. ${words.slice(0, index).join('')}`);
  const { chat } = await setUp(
    [
      { text: 'Looking. ', calls: [call('look')] },
      { text: words, beforeChunk },
    ],
    { tools: [tool('look', () => 1)] },
  );
  const turn = await chat.send('Go', { stream: true });
  for await (const event of turn.events()) live.push(event);
  const order = [
    'turn-start',
    'user-message',
    'text-delta',
    'tool-call',
    'step-end',
    'tool-result',
    'text-delta',
    'step-end',
    'turn-end',
  ];
  expect(getEventTypes(live)).toEqual(order);
  expect(live.length).toBeGreaterThan(order.length + 2);
  expect(getShownText(live)).toBe(`Looking. ${words.join('')}`);
  const late = await collectEvents(turn.events());
  expect([getEventTypes(late), getShownText(late)]).toEqual([order, getShownText(live)]);
  for (const [index, { cursor }] of live.slice(0, -1).entries()) {
    const resumed = [...live.slice(0, index + 1), ...(await collectEvents(turn.events({ from: cursor })))];
    expect([getEventTypes(resumed), getShownText(resumed)]).toEqual([order, getShownText(live)]);
  }
});

/** Omits the two events of each workflow task that waited in the sticky queue for longer than its 1 s timeout. */
function countEvents({ events }) {
  const stickyTimeouts = events.filter(
    (event) => event.workflowTaskTimedOutEventAttributes?.timeoutType === TIMEOUT_TYPE_SCHEDULE_TO_START,
  );
  return events.length - 2 * stickyTimeouts.length;
}

test('streaming and readers add no history events, and readers share one poll', async () => {
  const { client, id } = await setUp(() => ({ text: createWords('w', 30), chunkDelayMs: 30 }));
  await client.run('agent', 'Go', { id: `${id}-plain` });
  const describe = jest.spyOn(client.temporal.workflowService, 'describeWorkflowExecution');
  const startedAt = Date.now();
  const turn = await client.start('agent', 'Go', { id, stream: true });
  const readers = await Promise.all(
    Array.from({ length: 20 }, () => collectEvents(client.open(id).events())),
  );
  expect(describe.mock.calls.length).toBeLessThan(5 + (Date.now() - startedAt) / 19);
  expect(readers.map(getShownText)).toEqual(Array(20).fill((await turn.result()).text));
  const [[plain], [streamed]] = [await fetchRuns(client, `${id}-plain`), await fetchRuns(client, id)];
  expect(countEvents(streamed)).toBe(countEvents(plain));
});

test('a retried call resets its text, and raises no approval for a half-written call', async () => {
  const refund = tool('refund', () => 1, { approval: true });
  const oldTextRead = createDeferred();
  const { chat, provider } = await setUp(
    () =>
      provider.requests.length === 1
        ? { text: createWords('old'), calls: [call('refund')], fault: 'stall' }
        : oldTextRead.promise.then(() => ({ text: createWords('new'), chunkDelayMs: 20 })),
    {
      tools: [refund],
      modelOptions: { idleTimeout: '2s' },
    },
  );
  const events = await collectEvents(
    (await chat.send('Go', { stream: true })).events(),
    ({ type }) => type === 'text-delta' && oldTextRead.resolve(),
  );
  expect(getEventTypes(events)).toEqual([
    'turn-start',
    'user-message',
    'text-delta',
    'step-reset',
    'text-delta',
    'step-end',
    'turn-end',
  ]);
  expect(getShownText(events)).toBe(createWords('new').join(''));
});

test('a worker killed in mid-stream gives a reset, and then the whole text', async () => {
  const { chat, spawnWorker } = await setUpProcesses([
    { text: createWords('old'), fault: 'stall' },
    { text: createWords('new'), chunkDelayMs: 20 },
  ]);
  let workerToKill = await spawnWorker();
  const events = await collectEvents((await chat.send('Go', { stream: true })).events(), async ({ type }) => {
    if (type !== 'text-delta' || !workerToKill) return;
    await Promise.all([workerToKill.kill(), spawnWorker()]);
    workerToKill = undefined;
  });
  expect(getEventTypes(events)).toContain('step-reset');
  expect(getShownText(events)).toBe(createWords('new').join(''));
});

test('stop resets uncommitted text, and disconnecting does not stop the turn', async () => {
  const finish = createDeferred();
  const { chat } = await setUp((seen) =>
    seen.userTexts.length === 1 ? { text: 'Half', fault: 'stall' } : finish.promise,
  );
  const stopped = await collectEvents(
    (await chat.send('one', { stream: true })).events(),
    ({ type }) => type === 'text-delta' && chat.stop(),
  );
  expect([getShownText(stopped), stopped.at(-1).result.status]).toEqual(['', 'stopped']);

  const turn = await chat.send('two', { stream: true });
  const disconnectController = new AbortController();
  await collectEvents(turn.events({ signal: disconnectController.signal }), () =>
    disconnectController.abort(),
  );
  finish.resolve({ text: 'Whole' });
  expect((await turn.result()).text).toBe('Whole');
});

test('a reader follows rollovers to the close, and polls an idle conversation slowly', async () => {
  const { chat, client, id } = await setUp(
    (seen) => ({ text: createWords(seen.userTexts.at(-1), 3), chunkDelayMs: 10 }),
    { workerOptions: { rolloverEvents: 15 } },
  );
  const reading = collectEvents(chat.events());
  for (const word of 'abcd') await (await chat.send(word, { stream: true })).result();
  await waitUntil(async () => (await chat.info()).state === 'idle');
  // A new reader makes the shared watch poll, so its backoff starts from the final history.
  await collectEvents(chat.events({ wait: false }));
  await delay(1_000);
  const describe = jest.spyOn(client.temporal.workflowService, 'describeWorkflowExecution');
  await delay(2_000);
  expect(describe.mock.calls.length).toBeLessThan(10);
  await chat.close();
  expect(getShownText(await reading)).toBe([...'abcd'].flatMap((word) => createWords(word, 3)).join(''));
  expect((await fetchRuns(client, id)).length).toBeGreaterThan(2);
});

test('whatever windows of whatever attempts a reader sees, its text ends as the committed text', async () => {
  const snapshot = fc.record({
    attempt: fc.nat(2),
    end: fc.nat(60),
    window: fc.integer({ min: 1, max: 30 }),
  });
  const property = fc.property(fc.array(snapshot), (snapshots) => {
    const texts = ['a', 'b', 'c'].map((word) => createWords(word).join(''));
    const events = [];
    // A new reader for each, so that the cursor has to carry everything.
    const reader = () => new EventCursor(events.at(-1)?.cursor);
    for (const { attempt, end, window } of snapshots.sort((a, b) => a.attempt - b.attempt)) {
      const offset = Math.max(0, end - window);
      events.push(
        ...reader().readProgress({
          step: 0,
          attempt: `a${attempt}`,
          offset,
          text: texts[attempt].slice(offset, end),
        }),
      );
    }
    events.push(
      ...reader().readEntry({
        type: 'message',
        attempt: 'a2',
        message: { role: 'assistant', content: [{ type: 'text', text: texts[2] }] },
      }),
    );
    expect(getShownText(events)).toBe(texts[2]);
    expect(events.every(({ text = '' }) => text.isWellFormed())).toBe(true);
  });
  await fc.assert(property, { seed: 24, numRuns: 500 });
});
