import { LogWindowCache } from '../../src/activities/cache/log-window-cache';
import { SizedCache } from '../../src/activities/cache/sized-cache';
import { LocalModelCalls } from '../../src/activities/model/local-calls';

const createActivity = (info) => ({ info: { workflowExecution: { runId: 'run' }, attempt: 1, ...info } });

describe('the window cache', () => {
  function createReader() {
    const cache = new LogWindowCache(new SizedCache(1_000_000));
    return async ({ isLocal = true, offer, localOffer, from, texts }) => {
      cache.storePrefetchedRange('run', { offer, from, entries: texts.map((text) => ({ text })) });
      const window = { from: 0, to: from + texts.length, offer, localOffer };
      return (await cache.getEntries(createActivity({ isLocal }), window)).map(({ text }) => text);
    };
  }

  test.each([true, false])('drops the entries of a failed workflow task (isLocal: %s)', async (isLocal) => {
    const readWindow = createReader();
    await readWindow({ isLocal: false, offer: 'a', from: 0, texts: ['recorded'] });
    await readWindow({ offer: 'b', from: 1, texts: ['lost 1'] });
    expect(await readWindow({ offer: 'c', localOffer: 'b', from: 2, texts: ['lost 2'] })).toEqual([
      'recorded',
      'lost 1',
      'lost 2',
    ]);
    expect(await readWindow({ isLocal, offer: 'd', from: 1, texts: ['new 1', 'new 2'] })).toEqual([
      'recorded',
      'new 1',
      'new 2',
    ]);
  });

  test('declines a local activity that continues entries from another worker', async () => {
    const readWindow = createReader();
    await readWindow({ offer: 'a', from: 0, texts: ['lost'] });
    await expect(readWindow({ offer: 'c', localOffer: 'b', from: 1, texts: ['new'] })).rejects.toMatchObject({
      type: 'local_declined',
    });
  });
});

test('a local model call is declined if its workflow task runs again, and not if it is retried', async () => {
  const calls = new LocalModelCalls(1, () => true);
  const runCall = (info) =>
    calls.runCall(createActivity(info), async () => 'called').catch(({ type }) => type);
  expect(await runCall({ activityId: '2' })).toBe('called');
  expect(await runCall({ activityId: '2', attempt: 2 })).toBe('called');
  expect(await runCall({ activityId: '4' })).toBe('called');
  expect(await runCall({ activityId: '2' })).toBe('local_declined');
  expect(await runCall({ activityId: '4' })).toBe('called');
});
