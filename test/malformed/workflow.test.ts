import { RawValue } from '@temporalio/common';
import fc from 'fast-check';
import { defineAgent } from 'perdure';
import { scriptedModel } from 'perdure/testing';
import { expectRunsReplay, createTaskQueue, fetchRuns, waitUntil } from '../support/harness';
import {
  INTERNAL_ERROR_PATTERN,
  corruptValue,
  corruptJsonText,
  arbitraryText,
  arbitraryValue,
  runs,
} from './arbitraries';

const HISTORY = [
  { role: 'user', content: 'Hi' },
  { role: 'assistant', content: [{ type: 'tool_use', id: 'a', name: 'look', input: { n: 1 } }] },
  { role: 'user', content: [{ type: 'tool_result', tool_use_id: 'a', content: 'Seen' }] },
];
const START = { agent: 'agent', message: 'Hi', context: { tenant: 'acme', note: 1 }, stream: false };
const COMMANDS = {
  send: { message: 'Hi', requestId: 'r', whenBusy: 'queue', tenant: 'acme' },
  decide: { id: 'a', approved: true, by: 'me', roles: ['boss'], reason: 'Fine' },
  dismiss: { id: 'a' },
  stop: {},
  'perdure.relay': { type: 'decided', id: 'a' },
  absent: {},
};
const QUERIES = { log: { from: 0, to: 1 }, locate: { requestId: 'r' }, status: {}, context: {}, absent: {} };

/** As a caller in another language might send it. */
const createPayload = (valid) =>
  fc.oneof(
    { weight: 4, arbitrary: corruptJsonText(valid).map((text) => ({ encoding: 'json/plain', text })) },
    {
      weight: 1,
      arbitrary: fc.record({
        encoding: fc.constantFrom(
          'json/plain',
          'binary/plain',
          'binary/null',
          'json/protobuf',
          'xml',
          undefined,
        ),
        text: arbitraryText,
      }),
    },
  );
const raw = ({ encoding, text }) =>
  RawValue.fromPayload({
    metadata: encoding ? { encoding: Buffer.from(encoding) } : {},
    data: Buffer.from(text),
  });
const calls = (valid) =>
  fc.oneof(
    ...Object.entries(valid).map(([name, input]) => fc.tuple(fc.constant(name), createPayload(input))),
  );
const brief = (value) => fc.stringify(value).slice(0, 300);

async function setUpAgent() {
  const fixture = await createTaskQueue();
  await fixture.work([defineAgent({ name: 'agent', model: scriptedModel(() => 'Hello') })]);
  return fixture;
}

/** Waits for the work, unless a workflow task fails first: that one would be retried for ever. */
async function withNoFailedTask(client, id, what, work) {
  let outcome;
  const settled = work.then(
    (value) => (outcome = { value }),
    (error) => (outcome = { error }),
  );
  await Promise.race([settled, new Promise((resolve) => setTimeout(resolve, 2_000).unref())]);
  const failure = await waitUntil(async () => {
    const ended = outcome;
    const events = (await fetchRuns(client, id)).flatMap((run) => run.events);
    const failed = events.find((event) => event.workflowTaskFailedEventAttributes?.failure);
    return failed
      ? `${brief(what)}: ${failed.workflowTaskFailedEventAttributes.failure.message}`
      : ended && 'none';
  });
  expect(failure).toBe('none');
  return outcome;
}

test('a malformed start is answered, or rejected with a clear error', async () => {
  const { client, taskQueue } = await setUpAgent();
  const inputs = await fc.sample(
    fc.oneof(createPayload(START), createPayload({ ...START, history: HISTORY })),
    runs(50),
  );
  const outcomes = await Promise.all(
    inputs.map(async (input, index) => {
      const workflowId = `${taskQueue}-${index}`;
      const handle = await client.temporal.workflow.start('agentConversation', {
        taskQueue,
        workflowId,
        args: [raw(input)],
      });
      const { value, error } = await withNoFailedTask(client, workflowId, input, handle.result());
      if (value) return value.status;
      expect(error.cause.message).not.toMatch(INTERNAL_ERROR_PATTERN);
      return error.cause.details[0].error.code;
    }),
  );
  const expected = ['completed', 'invalid_input', 'invalid_history', 'unknown_agent', 'too_large'];
  expect(expected).toEqual(expect.arrayContaining(outcomes));
  expect(outcomes).toEqual(expect.arrayContaining(['completed', 'invalid_input']));
});

test('malformed updates, signals and queries leave a conversation working', async () => {
  const { client, taskQueue: id } = await setUpAgent();
  const chat = client.conversation('agent', id, { context: { tenant: 'acme' } });
  await (await chat.send('Hi')).result();
  const handle = client.temporal.workflow.getHandle(id);
  const send = {
    update: (name, payload) => handle.executeUpdate(name, { args: [payload] }),
    signal: (name, payload) => handle.signal(name, payload),
    query: (name, payload) => handle.query(name, payload),
  };
  const cases = fc.oneof(
    fc.tuple(fc.constantFrom('update', 'signal'), calls(COMMANDS)),
    fc.tuple(fc.constant('query'), calls(QUERIES)),
  );
  const refusals = [];
  for (const [kind, [name, payload]] of await fc.sample(cases, runs(120))) {
    const sending = client.temporal.withDeadline(Date.now() + 20_000, () => send[kind](name, raw(payload)));
    const error = await sending.then(
      () => undefined,
      (error) => error,
    );
    if (error)
      refusals.push({ kind, name, payload: brief(payload), message: (error.cause ?? error).message });
  }
  const isPlain = ({ message }) =>
    /must be|has no field|limit|could not be read|handler for|is unknown|unknown outcome|another owner/.test(
      message,
    );
  expect(refusals.filter((refusal) => !isPlain(refusal))).toEqual([]);
  expect(refusals.length).toBeGreaterThan(20);

  const { value } = await withNoFailedTask(
    client,
    id,
    'the end',
    chat.send('Still there?').then((turn) => turn.result()),
  );
  expect(value.status).toBe('completed');
  await expectRunsReplay(client, id);
});

test('the client refuses what it cannot send, with an error of its own', async () => {
  const { client, taskQueue } = await createTaskQueue();
  const options = {
    id: taskQueue,
    context: { tenant: 'acme', note: 1 },
    history: HISTORY,
    priority: 3,
    stream: true,
  };
  const files = [{ name: 'a.pdf', data: Buffer.from('%PDF-1.4') }];
  // With no worker up, what passes every check ends as `no_worker`, and nothing is started.
  jest
    .spyOn(client.transport, 'requireWorker')
    .mockRejectedValue(Object.assign(new Error('Passed'), { code: 'no_worker' }));
  const attempts = fc.oneof(
    corruptValue(['agent', 'Hi', options], arbitraryValue)
      .filter(Array.isArray)
      .map((args) => () => client.start(...args)),
    corruptValue({ requestId: 'r', whenBusy: 'queue', files }, arbitraryValue).map(
      (given) => () => client.conversation('agent', taskQueue).send('Hi', given),
    ),
  );
  await fc.assert(
    fc.property(attempts, async (attempt) => {
      const error = await Promise.resolve()
        .then(attempt)
        .catch((error) => error);
      expect(`${error.code}: ${error.message}`).toMatch(/^(invalid_input|too_large|no_worker): /);
    }),
    { ...runs(300), endOnFailure: true },
  );
});
