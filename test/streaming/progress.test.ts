import fc from 'fast-check';
import { Heartbeat } from '../../src/activities/heartbeat';
import { EventCursor } from '../../src/core/events';
import { ProgressMerger } from '../../src/streaming/progress-merger';
import { resolveServerSettings } from '../../src/temporal/settings';
import { createWords } from './support';

const source = { runId: 'run', activityId: '1', attempt: 1, isLocal: false };
const createProgress = (fields) => ({ step: 0, attempt: 'a', time: 1, offset: 0, ...fields });

describe('merging Redis messages and heartbeats', () => {
  test('any loss, repetition or order gives a part of the text at its right index', () => {
    const text = createWords('w', 20).join('');
    const part = fc.record({ isHeartbeat: fc.boolean(), offset: fc.nat(30), length: fc.nat(40) });
    const property = fc.property(fc.array(part), (parts) => {
      const merger = new ProgressMerger();
      for (const { isHeartbeat, offset, length } of parts) {
        const progress = createProgress({ offset, text: text.slice(offset, offset + length) });
        if (isHeartbeat) merger.beginPoll()([progress], () => true);
        else merger.addMessage(source, progress);
        const current = merger.getCurrent().progress;
        if (current) expect(text.startsWith(current.text, current.offset)).toBe(true);
      }
      merger.addMessage(source, createProgress({ text }));
      merger.beginPoll()([], () => true);
      expect(merger.getCurrent().progress.text).toBe(text);
    });
    return fc.assert(property, { seed: 15, numRuns: 200 });
  });

  test('progress is current only between the polls that see its activity start and end', () => {
    const merger = new ProgressMerger();
    const applyEarlierPoll = merger.beginPoll();
    merger.addMessage(source, createProgress({ text: 'Hello' }));
    applyEarlierPoll([], () => false);
    expect(merger.getCurrent().progress).toBeUndefined();
    merger.beginPoll()([], () => true);
    expect(merger.getCurrent().progress.text).toBe('Hello');
    merger.beginPoll()([], () => false);
    expect(merger.getCurrent().progress).toBeUndefined();
  });

  test("a failed attempt's heartbeat does not replace the next attempt's text", () => {
    const merger = new ProgressMerger();
    merger.addMessage(source, createProgress({ attempt: 'b', time: 2, text: 'New' }));
    expect(merger.beginPoll()([createProgress({ text: 'Old and longer' })], () => true)).toBe(false);
    expect(merger.getCurrent().progress.text).toBe('New');
  });
});

test("a local activity's text is delivered only to a reader at its step", () => {
  const progress = createProgress({ step: 3, isLocal: true, text: 'Hello' });
  const eventCounts = ['2', '3', '4'].map((from) => [...new EventCursor(from).readProgress(progress)].length);
  expect(eventCounts).toEqual([0, 1, 0]);
});

describe('heartbeats', () => {
  let activity, heartbeat;
  beforeEach(() => {
    jest.useFakeTimers();
    activity = { info: { workflowExecution: { workflowId: 'id', runId: 'run' } }, heartbeat: jest.fn() };
    heartbeat = new Heartbeat(activity);
  });
  afterEach(() => {
    heartbeat.stop();
    jest.useRealTimers();
  });

  test('a call of 3 s sends none, and a longer one sends one within every 4.5 s', () => {
    jest.advanceTimersByTime(3_000);
    expect(activity.heartbeat).toHaveBeenCalledTimes(0);
    jest.advanceTimersByTime(6_000);
    expect(activity.heartbeat).toHaveBeenCalledTimes(2);
  });

  test('an activity with the 5 s heartbeat timeout of release 0.1.0 sends one every 2.5 s', () => {
    heartbeat.stop();
    heartbeat = new Heartbeat({ ...activity, info: { ...activity.info, heartbeatTimeoutMs: 5_000 } });
    jest.advanceTimersByTime(10_000);
    expect(activity.heartbeat).toHaveBeenCalledTimes(4);
  });

  test('a stream of 8 s sends its first token at once, and fewer than 40 in all', () => {
    const { onText } = heartbeat.startStream(0);
    onText('First');
    expect(activity.heartbeat).toHaveBeenCalledWith(expect.objectContaining({ text: 'First' }));
    for (let index = 0; index < 320; index++) {
      jest.advanceTimersByTime(25);
      onText('token');
    }
    expect(activity.heartbeat.mock.calls.length).toBeLessThan(40);
  });

  test('an expected cancellation of their run sends them early', () => {
    Heartbeat.expectCancellation('another-run');
    jest.advanceTimersByTime(500);
    expect(activity.heartbeat).toHaveBeenCalledTimes(0);
    Heartbeat.expectCancellation('run');
    jest.advanceTimersByTime(500);
    expect(activity.heartbeat).toHaveBeenCalledTimes(2);
  });
});

test.each([
  'http://:secret@127.0.0.1',
  '127.0.0.1:6379',
  'redis://:secret%@127.0.0.1',
  'redis://:se/cret@127.0.0.1',
  6379,
])('redisUrl %p is rejected, and not quoted', (redisUrl) => {
  const resolve = () => resolveServerSettings({ redisUrl });
  expect(resolve).toThrow(/PERDURE_REDIS_URL.*must have the form/);
  expect(resolve).not.toThrow(/cret/);
});
