// The checks that compare the backend's ledger with what Perdure reported.
import { getCalls, getResolutions } from './log-views';
import type { Evidence } from './run';
import { EFFECT_TOOLS, IDEMPOTENT_TOOLS, RECONCILED_TOOLS } from './scenarios';

const listCalls = ({ conversations }: Evidence) =>
  conversations.flatMap(({ id, log }) => getCalls(log).map((call) => ({ ...call, conversationId: id })));

/** Compares actions: a repeat by the model has a new key. Only an idempotent call may repeat, under its key. */
export function* checkAtMostOnce({ ledger }: Evidence) {
  const keysByAction = new Map();
  for (const { tool, op, key } of ledger) {
    if (!keysByAction.has(op)) keysByAction.set(op, key);
    else if (keysByAction.get(op) !== key) yield `${tool} ${op} happened again, in another call`;
    else if (!IDEMPOTENT_TOOLS.includes(tool)) yield `${tool} ${op} happened again, in the same call`;
  }
}

/** A successful call returns its key, and the id of an unknown outcome is its call's key. */
export function* checkReportedOutcomes(evidence: Evidence) {
  const { ledger, unknownOutcomes } = evidence;
  const calls = listCalls(evidence);
  const appliedKeys = new Set(ledger.map(({ key }) => key));
  const reportedKeys = new Set(unknownOutcomes.map(({ id }) => id));
  for (const { id, name, op, answers, outcome, data, conversationId } of calls) {
    if (answers !== 1) yield `${conversationId}: ${id} has ${answers} results`;
    if (!EFFECT_TOOLS.includes(name)) continue;
    if (outcome === 'done') reportedKeys.add(data);
    if (outcome === 'done' && !appliedKeys.has(data))
      yield `${name} ${op} is reported as done, and never happened`;
    const isRecorded = (record) =>
      record.callId === id && record.conversationId === conversationId.split('/')[0];
    if (outcome === 'outcome_unknown' && !unknownOutcomes.some(isRecorded))
      yield `${name} ${op} has an unknown outcome with no outcome workflow`;
  }
  for (const { tool, op } of ledger.filter(({ key }) => !reportedKeys.has(key))) {
    const outcomes = calls.filter((call) => call.op === op).map(({ outcome }) => outcome);
    yield `${tool} ${op} happened, and is reported as [${outcomes}]`;
  }
}

export function* checkResolutions({ conversations, callerRecords, ledger, unknownOutcomes }: Evidence) {
  const appliedKeys = new Set(ledger.map(({ key }) => key));
  const stored = unknownOutcomes.flatMap(({ resolution }) => resolution ?? []);
  const logged = conversations.flatMap(({ log }) => getResolutions(log));
  for (const { id, status, by, data } of [...stored, ...logged]) {
    if (status !== (appliedKeys.has(id) ? 'applied' : 'not_applied'))
      yield `${by} resolved ${id} as ${status}, which contradicts the ledger`;
    else if (status === 'applied' && data !== id) yield `${by} resolved ${id} with the result ${data}`;
  }
  const resolvedIds = [...logged.map(({ id }) => id), ...callerRecords.flatMap((one) => one.resolvedIds)];
  for (const id of new Set(resolvedIds))
    if (unknownOutcomes.some((outcome) => outcome.id === id && !outcome.resolution))
      yield `${id} was resolved, and its outcome workflow is still open`;
}

export function* checkReconciled(evidence: Evidence) {
  for (const { name, op, outcome } of listCalls(evidence))
    if (RECONCILED_TOOLS.includes(name) && outcome === 'outcome_unknown')
      yield `${name} ${op} has an unknown outcome`;
}
