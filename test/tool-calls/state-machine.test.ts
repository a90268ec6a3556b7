import fc from 'fast-check';
import { ToolCallStates } from '../../src/workflows/tool-calls/call-states';
import { deriveState, getNextState } from '../../src/workflows/tool-calls/state-machine';
import { createApproval, createCall, getErrorType, NOW } from './fixtures';

const suspend = { type: 'suspend', approval: createApproval() };
const resume = (outcome) => ({ type: 'resume', decision: { outcome, reason: 'a reason', at: 'now' } });
const [start, complete] = [{ type: 'start' }, { type: 'complete' }];
const defer = { type: 'defer', pending: createApproval('key-1', { reason: 'callback' }) };
const deliver = (data) => ({
  type: 'deliver',
  completion: { type: 'returned', result: { success: true, data } },
});
const applyEvents = (events) =>
  events.reduce((state, event) => getNextState(state, event), { status: 'queued' });

test('an approved call goes from queued through suspended and running to completed', () => {
  const events = [suspend, resume('approved'), start, complete];
  expect(events.map((_, index) => applyEvents(events.slice(0, index + 1)))).toEqual([
    { status: 'suspended', reason: 'approval', id: 'key-1', deadline: NOW + 1_000 },
    { status: 'queued' },
    { status: 'running' },
    { status: 'completed' },
  ]);
});

test.each(['callback', 'client', 'question'])(
  'a call that waits for a %s is queued with its completion',
  (reason) => {
    const events = [
      start,
      { ...defer, pending: { ...defer.pending, reason } },
      deliver('first'),
      start,
      complete,
    ];
    expect(events.map((_, index) => applyEvents(events.slice(0, index + 1)))).toEqual([
      { status: 'running' },
      { status: 'suspended', reason, id: 'key-1', deadline: NOW + 1_000 },
      { status: 'queued', completion: deliver('first').completion },
      { status: 'running' },
      { status: 'completed' },
    ]);
  },
);

test.each([
  ['denied', 'denied'],
  ['expired', 'approval_expired'],
  ['withdrawn', 'not_started'],
])('a call whose approval is %s cannot start, and has the result %s', (outcome, errorType) => {
  const state = applyEvents([suspend, resume(outcome)]);
  expect(getErrorType(state.rejection)).toBe(errorType);
  expect(() => getNextState(state, start)).toThrow('event "start" in state "queued"');
  expect(getNextState(state, complete)).toEqual({ status: 'completed' });
});

test.each([
  ['starting a suspended call', [suspend, start]],
  ['completing a suspended call', [suspend, complete]],
  ['a second decision', [suspend, resume('denied'), resume('approved')]],
  ['a second start', [start, start]],
  ['deferring a call that has not started', [defer]],
  ['a delivery to a running call', [start, deliver('first')]],
  ['a delivery in place of an approval', [suspend, deliver('first')]],
  ['an approval in place of a delivery', [start, defer, resume('approved')]],
  ['completing a deferred call', [start, defer, complete]],
  ['a second delivery', [start, defer, deliver('first'), deliver('second')]],
  ['an approval request after a delivery', [start, defer, deliver('first'), suspend]],
  ['a second result', [start, complete, complete]],
])('%s is an invalid transition', (_, events) => {
  applyEvents(events.slice(0, -1));
  expect(() => applyEvents(events)).toThrow('Invalid tool call transition');
});

test('in any event sequence, a call starts and completes at most once, and never starts unapproved', async () => {
  const event = fc.constantFrom(
    suspend,
    start,
    complete,
    ...['approved', 'denied', 'expired', 'withdrawn'].map(resume),
  );
  let approvedStartCount = 0;
  const property = fc.property(fc.boolean(), fc.array(event, { maxLength: 12 }), (isGated, events) => {
    const [states, call, applied] = [new ToolCallStates(), createCall(), []];
    // Admission suspends a call at most once, before any other event.
    for (const next of [...(isGated ? [suspend] : []), ...events.filter((other) => other !== suspend)]) {
      const before = JSON.stringify([call, states.getState(call)]);
      try {
        states.applyEvent(call, next);
        applied.push(next);
      } catch {
        expect(JSON.stringify([call, states.getState(call)])).toBe(before);
      }
      // What continue-as-new stores must give the same state in the next run.
      if (!applied.includes(start) && !applied.includes(complete))
        expect(deriveState(JSON.parse(JSON.stringify(call)))).toEqual(states.getState(call));
    }
    for (const type of ['start', 'complete', 'resume'])
      expect(applied.filter((other) => other.type === type).length).toBeLessThanOrEqual(1);
    if (isGated && applied.includes(start)) {
      expect(applied.slice(1, 3)).toEqual([resume('approved'), start]);
      approvedStartCount++;
    }
  });
  await fc.assert(property, { seed: 10, numRuns: 1_000 });
  expect(approvedStartCount).toBeGreaterThan(10);
});

test('in any event sequence, a deferred call takes one delivery, and continue-as-new keeps its state', async () => {
  const event = fc.constantFrom(
    start,
    defer,
    deliver('first'),
    deliver('second'),
    resume('approved'),
    complete,
  );
  let deliveredCount = 0;
  const property = fc.property(
    fc.boolean(),
    fc.array(event, { maxLength: 30, size: 'max' }),
    (isGated, events) => {
      const [states, call, applied] = [new ToolCallStates(), createCall(), []];
      for (const next of [...(isGated ? [suspend] : []), ...events]) {
        // The scheduler does not run the tool of a call that has a completion, so that call cannot defer.
        if (next === defer && call.completion) continue;
        const before = JSON.stringify([call, states.getState(call)]);
        try {
          states.applyEvent(call, next);
          applied.push(next);
        } catch {
          expect(JSON.stringify([call, states.getState(call)])).toBe(before);
        }
        if (states.hasStatus(call, 'queued') || states.hasStatus(call, 'suspended'))
          expect(deriveState(JSON.parse(JSON.stringify(call)))).toEqual(states.getState(call));
      }
      expect(applied.map(({ type }) => `${type} `).join('')).toMatch(
        /^(suspend |(suspend resume )?(start defer |(start defer deliver )?(start )?(complete )?))$/,
      );
      expect(call.completion).toBe(applied.find(({ type }) => type === 'deliver')?.completion);
      if (call.completion) deliveredCount++;
    },
  );
  await fc.assert(property, { seed: 13, numRuns: 300 });
  expect(deliveredCount).toBeGreaterThan(10);
});
