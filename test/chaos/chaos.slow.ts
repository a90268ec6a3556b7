import path from 'node:path';
import { createCommandShell, ROOT } from '../support/command';
// Keeps the replay's log out of the output.
import '../support/harness';
import { checkInvariants } from './invariants';
import { getTurnEnds, getReplies } from './log-views';
import { runChaos, type Evidence } from './run';

const shell = createCommandShell();
const findViolations = (evidence: Evidence) =>
  Object.entries(checkInvariants(evidence)).filter(([, violations]) => violations.length > 0);

let evidence: Evidence;
let sabotaged;

beforeAll(async () => {
  // In this seed's first conversation, a payment throws just after its effect.
  const flags = ['--sabotage', '--seed', '2610', '--conversations', '1', '--workers', '1'];
  sabotaged = shell.start('node_modules/.bin/jiti', [path.join(ROOT, 'test/chaos/main.ts'), ...flags], {
    TMPDIR: shell.directory,
  }).ended;
  // A fault that loses a write delays its turn by 33 s. Those faults are in test/faults/chaos.slow.ts.
  const faultKinds = ['worker drained', 'worker frozen'];
  const size = { conversations: 20, callers: 20, workers: 2, faultEvery: 10, faultKinds };
  evidence = await runChaos({ seed: 1, directory: shell.directory, ...size });
}, 400_000);

test('every invariant holds for each kind of conversation, while workers are drained and frozen', () => {
  expect(findViolations(evidence)).toEqual([]);
  expect(evidence.injectedFaults).toHaveLength(2);
  expect(evidence.ledger.length).toBeGreaterThan(0);
  expect(evidence.replay.rollovers).toBeGreaterThan(0);
});

test('the run fails when Temporal is allowed to retry a write', async () => {
  const { code, stdout } = await sabotaged;
  expect(stdout).toMatch(/FAIL {2}No effect happens twice: \d+\s+pay c0-0:\S+ happened again/);
  expect(code).toBe(1);
});

const createUnexpectedEffect = (tool, key = 'unexpected') => ({
  tool,
  op: 'unexpected',
  key,
  conversationId: 'c0',
  at: 0,
});
const findAgentLog = ({ conversations }, agent) =>
  conversations.find((one) => one.agent === agent && getReplies(one.log).length > 0).log;

const addUnknownCall = (copy, name) =>
  findAgentLog(copy, 'clerk').push(
    { message: { role: 'assistant', content: [{ type: 'tool-call', id: 'added', name, arguments: '{}' }] } },
    { message: { role: 'tool', callId: 'added', result: { error: { error_type: 'outcome_unknown' } } } },
  );
const addResolution = (copy, resolution) =>
  findAgentLog(copy, 'clerk').push({ type: 'outcome-resolved', resolution });
function addSuspension(copy, fields, resumptionCount) {
  addUnknownCall(copy, 'look');
  findAgentLog(copy, 'clerk').push(
    { type: 'call-suspended', call: { id: 'key', callId: 'added', ...fields } },
    ...Array(resumptionCount).fill({ type: 'call-resumed', callId: 'added' }),
  );
}

test.each([
  [
    'exactly one turn',
    (copy) => findAgentLog(copy, 'clerk').push(getTurnEnds(findAgentLog(copy, 'clerk'))[0]),
  ],
  ['exactly one turn', (copy) => copy.callerRecords[0].results.set('lost', [])],
  ['stuck', (copy) => (copy.conversations[0].status = 'RUNNING')],
  ['twice', (copy) => copy.ledger.push(createUnexpectedEffect('pay'), createUnexpectedEffect('pay'))],
  [
    'twice',
    (copy) => copy.ledger.push(createUnexpectedEffect('sync', 'a'), createUnexpectedEffect('sync', 'b')),
  ],
  [
    'No turn fails',
    (copy) =>
      Object.assign(getTurnEnds(findAgentLog(copy, 'clerk'))[0].result, {
        status: 'failed',
        error: { code: 'rate_limited' },
      }),
  ],
  ['done or unknown', (copy) => addUnknownCall(copy, 'pay')],
  ['done or unknown', (copy) => copy.ledger.push({ ...copy.ledger[0], key: 'another call' })],
  ['with reconcile', (copy) => addUnknownCall(copy, 'charge')],
  ['resolution', (copy) => addResolution(copy, { id: copy.ledger[0].key, status: 'not_applied' })],
  ['resolution', (copy) => addResolution(copy, { id: copy.ledger[0].key, status: 'applied', data: 'other' })],
  [
    'resolution',
    (copy) => copy.unknownOutcomes.push({ resolution: { id: 'a', status: 'applied', data: 'a' } }),
  ],
  [
    'resolution',
    (copy) => (copy.unknownOutcomes.push({ id: 'a' }), copy.callerRecords[0].resolvedIds.push('a')),
  ],
  ['suspended call', (copy) => addSuspension(copy, {}, 0)],
  ['suspended call', (copy) => addSuspension(copy, {}, 2)],
  ['suspended call', (copy) => addSuspension(copy, { background: true }, 1)],
  ['suspended call', (copy) => copy.externalWorkflows.push({ id: 'a', status: 'RUNNING' })],
  ['one completion', (copy) => copy.completions.push({ key: 'lost', response: 'accepted' })],
  [
    'one completion',
    (copy) => copy.completions.push(...Array(2).fill({ key: copy.ledger[0].key, response: 'accepted' })),
  ],
  ['its approval', (copy) => copy.ledger.push(createUnexpectedEffect('refund'))],
  ['its approval', (copy) => copy.ledger.push(createUnexpectedEffect('move'))],
  ['done or unknown', (copy) => copy.ledger.push(createUnexpectedEffect('pay'))],
  ['done or unknown', (copy) => (copy.ledger.length = 0)],
  ['cap or budget', (copy) => (getTurnEnds(findAgentLog(copy, 'clerk'))[0].result.iterations = 6)],
  ['cap or budget', (copy) => (getReplies(findAgentLog(copy, 'thrifty'))[0].tokens = 6_001)],
  ['Streamed text', (copy) => (copy.callerRecords[0].streamed = 'Taken back')],
])('the check for "%s" detects tampered evidence (%#)', (invariant, tamper) => {
  const copy = structuredClone(evidence);
  tamper(copy);
  expect(findViolations(copy).map(([name]) => name)).toContainEqual(expect.stringContaining(invariant));
});
