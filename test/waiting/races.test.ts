import fc from 'fast-check';
import { LogReader } from '../../src/storage/log-reader';
import { SegmentBlobStore } from '../../src/storage/segment-blob-store';
import { getCalls, getResolutions } from '../chaos/log-views';
import { call, createDeferred, delay, expectRunsReplay, setUp, tool } from '../support/harness';

const DEADLINE_MS = 1_000;
const action = fc.constantFrom('data', 'data', 'data', 'error', 'error', 'stop', 'close');
const delayMs = fc.constantFrom(0, 0, 30, 300, DEADLINE_MS - 50, DEADLINE_MS, DEADLINE_MS + 300);
const race = fc.record({
  name: fc.constantFrom('write', 'write', 'write', 'read', 'client'),
  ending: fc.constantFrom('defer', 'defer', 'background', 'crash'),
  /** Concurrent actions that are answered before the tool's `run` ends. */
  earlyActions: fc.oneof(fc.constant([]), fc.array(action, { maxLength: 2 })),
  /** Each delay counts from the end of `run`, or from the suspension of a client tool's call. */
  laterActions: fc.array(fc.tuple(delayMs, action), { minLength: 1, maxLength: 4 }),
});
/** These have one possible outcome, however slow the machine is. */
const EXAMPLES = [
  { name: 'write', ending: 'defer', earlyActions: ['data', 'data'], laterActions: [[0, 'error']] },
  { name: 'write', ending: 'crash', earlyActions: ['error'], laterActions: [[0, 'data']] },
  { name: 'write', ending: 'background', earlyActions: [], laterActions: [[0, 'close']] },
];

/** Each completion has its own `label`, so that a result identifies its completion. */
const createCompletion = (type, label) =>
  type === 'data' ? { data: label } : { error: { type: 'declined', message: label } };

test('in any race, a call gets one result, and an accepted completion is that result', async () => {
  const races = [...EXAMPLES, ...(await fc.sample(race, { seed: 13, numRuns: 21 }))].map((fields) => ({
    ...fields,
    runEnded: createDeferred(),
    responses: [],
  }));
  const getChat = (index) => client.conversation('agent', `${id}-${index}`);

  async function performAction(index, type) {
    const { token, key, responses } = races[index];
    const chat = getChat(index);
    if (type === 'stop' || type === 'close') {
      // The client's own methods would wait for the end of `run`, which may be waiting for this action.
      return client.temporal.workflow
        .getHandle(chat.id)
        .signal(type)
        .catch((error) => expect(error.name).toBe('WorkflowNotFoundError'));
    }
    const label = crypto.randomUUID();
    const completion = createCompletion(type, label);
    const sent = token ? client.completeCallback(token, completion) : chat.completeCall(key, completion);
    const response = await sent.then(
      ({ duplicate }) => (duplicate ? 'duplicate' : 'accepted'),
      (error) => error.code ?? error.message,
    );
    responses.push({ type, label, response });
  }

  async function run({ index }, { callbackToken, defer }) {
    const { earlyActions, ending, runEnded } = Object.assign(races[index], { token: callbackToken });
    await Promise.all(earlyActions.map((type) => performAction(index, type)));
    runEnded.resolve();
    if (ending === 'crash') throw new Error('socket hang up');
    return defer({ timeout: DEADLINE_MS, background: ending === 'background' });
  }

  const tools = [
    tool('write', run, { effect: 'write' }),
    tool('read', run, { retry: { maximumAttempts: 1 } }),
    tool('client', undefined, {
      executor: 'client',
      effect: 'write',
      retry: undefined,
      timeout: DEADLINE_MS,
    }),
  ];
  const script = ({ userTexts: [index], results }) =>
    results.length > 0 ? { text: 'Done.' } : { calls: [call(races[index].name, { index: Number(index) })] };
  const { client, id, taskQueue } = await setUp(script, { tools });
  const blobStore = new SegmentBlobStore(client.temporal, taskQueue);

  async function runRace({ name, laterActions, runEnded }, index) {
    const chat = getChat(index);
    const turn = await chat.send(String(index));
    if (name !== 'client') await runEnded.promise;
    else {
      for await (const event of turn.events()) {
        races[index].key = event.type === 'call-suspended' && event.call.id;
        if (races[index].key) break;
      }
    }
    await Promise.all(laterActions.map(([ms, type]) => delay(ms).then(() => performAction(index, type))));
    await turn.result();
    await chat.close();
    await client.temporal.workflow.getHandle(chat.id).result();
    return new LogReader(client.temporal, blobStore, chat.id).readEntries(0);
  }
  const logs = await Promise.all(races.map(runRace));

  const violations = races.flatMap(({ runEnded, token, ...race }, index) => {
    const [calls, resolutions] = [getCalls(logs[index]), getResolutions(logs[index])];
    const problems = [...checkRace(race, calls, resolutions)];
    return problems.length > 0 ? JSON.stringify({ problems, race, calls, resolutions }) : [];
  });
  expect(violations).toEqual([]);
  const allResponses = races.flatMap(({ responses }) => responses.map(({ response }) => response));
  expect(allResponses).toEqual(expect.arrayContaining(['accepted', 'duplicate']));
  await expectRunsReplay(client, `${id}-1`);
});

function* checkRace({ name, responses }, calls, resolutions) {
  const [{ answers, updateCount, isBackground, outcome, data, error }] = calls;
  if (calls.length !== 1 || answers !== 1 || updateCount !== (isBackground ? 1 : 0))
    yield 'The call does not have exactly one result.';
  if (responses.some(({ response }) => !['accepted', 'duplicate', 'call_not_pending'].includes(response)))
    yield 'A completion got an unexpected error.';

  const [accepted, ...others] = responses.filter(({ response }) => response === 'accepted');
  if (others.length > 0) yield 'More than one completion was accepted.';
  if (!accepted) {
    if (responses.some(({ response }) => response === 'duplicate')) yield 'A duplicate has no original.';
    // Every call has started, so only a completion can show that a write had no effect.
    const expected = name === 'read' ? ['timeout', 'interrupted', 'tool_failed'] : ['outcome_unknown'];
    if (!expected.includes(outcome) || resolutions.length > 0)
      yield 'An outcome is known without a completion.';
  } else if (outcome === 'outcome_unknown') {
    const [{ status, data } = {}] = resolutions;
    const isMatch = accepted.type === 'data' ? data === accepted.label : status === 'not_applied';
    if (resolutions.length !== 1 || !isMatch) yield 'The accepted completion did not resolve the outcome.';
  } else if ((accepted.type === 'data' ? data : error?.message) !== accepted.label) {
    yield 'The accepted completion is not the result.';
  }
}

test.each(['outcome_unknown', 'invalid_output'])(
  'a callback with the error type %s does not resolve a write as not applied',
  async (type) => {
    const tokens = [];
    const crash = (_, { callbackToken }) => (tokens.push(callbackToken), Promise.reject(new Error('Reset')));
    const script = ({ step }) => (step === 0 ? { calls: [call('book')] } : { text: 'Done.' });
    const { client, chat } = await setUp(script, { tools: [tool('book', crash, { effect: 'write' })] });
    await (await chat.send('Ship it')).result();
    const sent = client.completeCallback(tokens[0], { error: { type, message: 'The booking may exist.' } });
    await expect(sent).rejects.toMatchObject({
      code: 'invalid_input',
      message: expect.stringContaining(type),
    });
    expect((await chat.status()).unknownOutcomes).toMatchObject([{ tool: 'book' }]);
  },
);
