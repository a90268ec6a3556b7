import fc from 'fast-check';
import { computeRequestSpend, RESERVATION_TTL_MS } from '../../src/core/shared-budget';
import { createLedger, getLedgerUsage, syncLedger } from '../../src/core/shared-ledger';

const NOW = Date.parse('2027-01-31T12:00:00Z');
const NEXT_DAY = Date.parse('2027-02-01T00:00:00Z');

const createRequest = (id, budget = {}, output = {}) => ({
  id,
  workerId: 'first',
  budgets: [{ key: 'acme', period: 'day', tokens: 40_000, ...budget }],
  input: { tokens: 500, cost: 0.5 },
  costPerOutputToken: 0.001,
  output: { minimum: 16, sufficient: 500, maximum: 500, ...output },
});
const sync = (ledger, input, now = NOW) =>
  syncLedger(ledger, { requests: [], renewedIds: [], settlements: [], ...input }, now);
const createSettlement = (id, tokens) => ({ id, spend: { tokens, cost: tokens / 1_000 } });
const getTokens = (ledger, now = NOW) => {
  const { tokens, reserved } = getLedgerUsage('acme', ledger, now);
  return [tokens, reserved.tokens];
};

test('a request waits for a settlement, and repeating a request or a settlement has no effect', () => {
  const ledger = createLedger();
  const requests = ['a', 'b', 'c'].map((id) => createRequest(id));
  expect(Object.keys(sync(ledger, { requests }))).toEqual(['a', 'b']);
  expect(Object.keys(sync(ledger, { requests }))).toEqual(['a', 'b']);
  const input = { requests: [createRequest('d'), requests[2]], settlements: [createSettlement('a', 700)] };
  expect(Object.keys(sync(ledger, input))).toEqual(['c']);
  sync(ledger, input);
  expect(getTokens(ledger)).toEqual([700, 2_000]);
});

test('an expired reservation counts in full only if its worker got it, until a late settlement', () => {
  const ledger = createLedger();
  sync(ledger, { requests: ['a', 'b', 'c'].map((id) => createRequest(id)) });
  sync(ledger, { settlements: [createSettlement('a', 0)] });
  const expiredAt = NOW + RESERVATION_TTL_MS;
  expect([getTokens(ledger), getTokens(ledger, expiredAt)]).toEqual([
    [0, 2_000],
    [1_000, 0],
  ]);
  expect(getTokens(ledger, NOW + 5_000)).toEqual([0, 1_000]);
  const abandoned = structuredClone(ledger);
  sync(abandoned, {}, NOW + 3_600_000);
  expect([getTokens(abandoned, NOW + 3_600_000), abandoned.reservations]).toEqual([[1_000, 0], []]);
  sync(ledger, { settlements: [createSettlement('b', 600)] }, expiredAt);
  expect(getTokens(ledger, expiredAt)).toEqual([600, 0]);
});

test("a worker that holds its share of the limit delays no other worker's request", () => {
  const requests = [
    ...['a', 'b', 'c'].map((id) => createRequest(id)),
    { ...createRequest('d'), workerId: 'second' },
  ];
  expect(Object.keys(sync(createLedger(), { requests }))).toEqual(['a', 'b', 'd']);
});

test('a renewed reservation does not expire', () => {
  const ledger = createLedger();
  sync(ledger, { requests: [createRequest('a')] });
  sync(ledger, { renewedIds: ['a'] }, NOW + 5_000);
  expect(getTokens(ledger, NOW + RESERVATION_TTL_MS)).toEqual([0, 1_000]);
});

test.each([
  ['day', NEXT_DAY - 86_400_000],
  ['month', Date.parse('2027-01-01T00:00:00Z')],
])('a %s ends at midnight UTC', (period, startsAt) => {
  const ledger = createLedger();
  const requestOutput = (id, now) =>
    sync(ledger, { requests: [createRequest(id, { period })] }, now)[id].outputTokens;
  requestOutput('a', startsAt);
  sync(ledger, { settlements: [createSettlement('a', 39_900)] }, startsAt);
  expect(getLedgerUsage('acme', ledger, NOW).resetsAt).toBe('2027-02-01T00:00:00.000Z');
  expect([requestOutput('b', NEXT_DAY - 1), requestOutput('c', NEXT_DAY)]).toEqual([0, 500]);
});

test('concurrent calls use nearly all of a limit, and never more', () => {
  const calls = fc.array(fc.record({ maximum: fc.integer({ min: 500, max: 64_000 }), index: fc.nat() }), {
    minLength: 1,
  });
  fc.assert(
    fc.property(
      calls,
      fc.constantFrom({ tokens: 50_000 }, { tokens: undefined, cost: 50 }),
      (shapes, budget) => {
        const ledger = createLedger();
        let requests = Array.from({ length: 120 }, (_, id) => ({
          ...createRequest(String(id), budget, { maximum: shapes[id % shapes.length].maximum }),
          workerId: String(id % 7),
        }));
        const running = [];
        for (let round = 0; round < 500 && requests.length + running.length > 0; round++) {
          const settlements = running.splice(shapes[round % shapes.length].index % (running.length || 1), 1);
          const grants = sync(ledger, { requests, settlements });
          for (const request of requests.filter(({ id }) => grants[id]?.outputTokens))
            running.push({
              id: request.id,
              spend: computeRequestSpend(request, grants[request.id].outputTokens),
            });
          requests = requests.filter(({ id }) => !grants[id]);
        }
        const [spent, reserved] = getTokens(ledger);
        expect([requests.length, reserved]).toEqual([0, 0]);
        expect(spent).toBeGreaterThan(49_000);
        expect(spent).toBeLessThanOrEqual(50_000);
      },
    ),
    { seed: 1, numRuns: 20 },
  );
});
