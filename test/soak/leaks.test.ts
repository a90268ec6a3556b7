import { BATCHES, analyzeMemory, findLeakedHandles } from './leaks';

const idle = { heapMb: 50, residentMb: 200, handles: ['PipeWrap', 'Timeout'], descriptors: 20 };
const samples = (heapAt) =>
  Array.from({ length: BATCHES }, (_, batch) => ({ ...idle, heapMb: heapAt(batch) }));

test('a cache that fills up is not reported as a leak, and growth of 1 MB per batch is', () => {
  expect(
    analyzeMemory(
      'Worker',
      samples((batch) => Math.min(50 + 20 * batch, 90)),
    ).growth,
  ).toEqual([]);
  expect(
    analyzeMemory(
      'Worker',
      samples((batch) => 50 + batch),
    ).growth,
  ).toEqual([expect.stringMatching(/heap grew by 6/)]);
});

test('an extra timer and extra file descriptors are reported as leaks', () => {
  expect(findLeakedHandles(idle, { ...idle, handles: ['PipeWrap'] })).toEqual([]);
  expect(
    findLeakedHandles(idle, { ...idle, handles: [...idle.handles, 'Timeout'], descriptors: 30 }),
  ).toHaveLength(2);
});
