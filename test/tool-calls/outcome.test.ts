import fc from 'fast-check';
import { createToolFailure, mayHaveHadEffect } from '../../src/core/tool-result';
import { applyEarlyCompletion, getCallResult } from '../../src/workflows/tool-calls/outcome';
import { getErrorType } from './fixtures';

const ATTEMPTS = {
  success: { type: 'returned', result: { success: true, data: 'paid' } },
  toolError: { type: 'returned', result: createToolFailure('conflict', 'Conflict') },
  retry: { type: 'retry-requested', result: createToolFailure('busy', 'Busy', true) },
  crash: { type: 'crashed', result: createToolFailure('timeout', 'Timed out', true) },
  cancel: { type: 'cancelled' },
  applied: { type: 'resolved', outcome: { status: 'applied', data: 'paid' } },
  notApplied: { type: 'resolved', outcome: { status: 'not_applied' } },
};
const getResult = (effect, names) =>
  getCallResult(
    effect,
    names.map((name) => ATTEMPTS[name]),
  );

test.each([
  [['success'], undefined, undefined, undefined],
  [['retry', 'success'], undefined, undefined, undefined],
  [['toolError'], 'conflict', 'conflict', 'conflict'],
  [['retry', 'retry'], 'busy', 'busy', 'busy'],
  [['crash'], 'timeout', 'outcome_unknown', 'outcome_unknown'],
  [['crash', 'retry', 'retry'], 'busy', 'outcome_unknown', 'outcome_unknown'],
  [['crash', 'toolError'], 'conflict', 'outcome_unknown', 'outcome_unknown'],
  [['crash', 'notApplied'], 'not_applied', 'not_applied', 'not_applied'],
  [['cancel'], 'interrupted', 'outcome_unknown', 'not_started'],
])(
  'the attempts %j give %s for a read, %s for an idempotent call and %s for a write',
  (names, ...expected) => {
    expect(['read', 'idempotent', 'write'].map((effect) => getErrorType(getResult(effect, names)))).toEqual(
      expected,
    );
  },
);

test.each([
  [['crash'], 'conflict'],
  [['crash', 'notApplied'], 'not_applied'],
  [['crash', 'applied'], undefined],
  [['crash', 'crash'], 'outcome_unknown'],
])('the attempts %j with an early error callback give %s', (names, expected) => {
  const attempts = applyEarlyCompletion(
    names.map((name) => ATTEMPTS[name]),
    ATTEMPTS.toolError,
  );
  expect(getErrorType(getCallResult('idempotent', attempts))).toBe(expected);
});

test('a success is always the result, a read is never unknown, and only a resolution clears a crash', async () => {
  const property = fc.property(
    fc.constantFrom('read', 'idempotent', 'write'),
    fc.array(fc.constantFrom('retry', 'crash'), { maxLength: 4 }),
    fc.constantFrom(...Object.keys(ATTEMPTS)),
    (effect, earlier, last) => {
      const result = getResult(effect, [...earlier, last]);
      expect(result.success).toBe(last === 'success' || last === 'applied');
      if (effect === 'read') expect(getErrorType(result)).not.toBe('outcome_unknown');
      else if ([...earlier, last].includes('crash') && last !== 'notApplied')
        expect(mayHaveHadEffect(result)).toBe(true);
    },
  );
  await fc.assert(property, { seed: 10, numRuns: 500 });
});
