import { FAULT_KINDS } from '../chaos/faults';
import { checkInvariants } from '../chaos/invariants';
import { runChaos } from '../chaos/run';
import { createTempDirectory } from '../support/worker-processes';

test('every invariant holds under each kind of fault', async () => {
  const size = { conversations: 60, callers: 30, workers: 3, faultEvery: 6 };
  const evidence = await runChaos({ seed: 1, directory: createTempDirectory(), ...size });
  expect(Object.values(checkInvariants(evidence)).flat()).toEqual([]);
  expect(evidence.injectedFaults.toSorted()).toEqual(FAULT_KINDS.toSorted());
}, 600_000);

test('the run fails on a second success and a false reconcile', async () => {
  const size = { conversations: 60, callers: 30, workers: 1, faultEvery: Infinity };
  const evidence = await runChaos({ seed: 1, directory: createTempDirectory(), sabotage: true, ...size });
  expect(checkInvariants(evidence)).toMatchObject({
    'No effect happens twice': expect.arrayContaining([
      expect.stringMatching(/^print \S+ happened again, in another call/),
      expect.stringMatching(/^charge \S+ happened again, in another call/),
    ]),
    'Every effect is reported as done or unknown': expect.arrayContaining([
      expect.stringMatching(/^charge \S+ happened, and is reported as \[not_applied/),
    ]),
  });
}, 600_000);
