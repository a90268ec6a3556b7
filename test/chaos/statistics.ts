import type { RecordedConversation } from './evidence';
import { getCalls, getTurnEnds } from './log-views';
import type { Evidence } from './run';

/** Such as "5 (3 cut, 2 stalled)". */
function formatCounts(items: string[]): string {
  const counts = new Map<string, number>();
  for (const item of items) counts.set(item, (counts.get(item) ?? 0) + 1);
  const parts = [...counts].sort(([, a], [, b]) => b - a).map(([item, count]) => `${count} ${item}`);
  return items.length > 0 ? `${items.length} (${parts.join(', ')})` : '0';
}

/** For each `duplicate_call`: the state of the first call, and where that call was made. */
function listDuplicateReasons({ log }: RecordedConversation): string[] {
  const calls = getCalls(log);
  return calls.flatMap((call) => {
    if (call.outcome !== 'duplicate_call') return [];
    const state = /unknown|pending/.exec(call.error.message.slice(0, 100))?.[0] ?? 'done';
    const first = calls.find(({ name, op }) => name === call.name && op === call.op);
    if (first.outcome === 'duplicate_call') return `${state} in another agent`;
    return first.turnIndex < call.turnIndex ? `${state} in an earlier turn` : state;
  });
}

/** Counts the faults and outcomes of a run, to show its coverage. */
export function computeStatistics(evidence: Evidence): Record<string, string> {
  const { callerRecords, conversations, ledger, replay, unknownOutcomes } = evidence;
  const results = conversations.flatMap(({ log }) => getTurnEnds(log).map(({ result }) => result));
  const calls = conversations.flatMap(({ log }) => getCalls(log));
  const appliedKeys = new Set(ledger.map(({ key }) => key));
  const entries = conversations.flatMap(({ log }) => log);
  return {
    Conversations: formatCounts(callerRecords.map(({ scenario }) => scenario.kind)),
    'With a quick agent': String(callerRecords.filter(({ scenario }) => scenario.quick).length),
    'Injected faults': formatCounts(evidence.injectedFaults),
    'Provider requests': formatCounts(evidence.requests),
    Callers: formatCounts(callerRecords.flatMap(({ actions }) => actions)),
    Turns: formatCounts(
      results.map(({ status, error }) =>
        status === 'failed' ? `failed: ${error.code}` : (error?.code ?? status),
      ),
    ),
    'Turns that fell back': String(results.filter(({ fallbacks }) => fallbacks).length),
    'Waits for a model retry': formatCounts(
      entries.flatMap(({ type, code }) => (type === 'model-retry' ? code : [])),
    ),
    'Tool calls': formatCounts(calls.map(({ outcome }) => outcome)),
    'Duplicates rejected': formatCounts(conversations.flatMap(listDuplicateReasons)),
    'Backend responses': formatCounts(evidence.backendResponses),
    Reconciliations: formatCounts(evidence.reconciliations),
    Approvals: formatCounts(calls.flatMap(({ decision }) => decision ?? [])),
    Completions: formatCounts(evidence.completions.map(({ source, response }) => `${source} ${response}`)),
    'Suspended calls': formatCounts(
      entries.flatMap(({ type, outcome }) => (type === 'call-resumed' ? outcome : [])),
    ),
    'Workflows of tools': formatCounts(evidence.externalWorkflows.map(({ status }) => status.toLowerCase())),
    'Effects in the ledger': formatCounts(ledger.map(({ tool }) => tool)),
    'Unknown outcomes': formatCounts(
      unknownOutcomes.map(({ id }) => (appliedKeys.has(id) ? 'had happened' : 'had not')),
    ),
    Resolutions: formatCounts(
      unknownOutcomes.flatMap(({ resolution }) =>
        resolution ? `${resolution.status} by ${resolution.by}` : [],
      ),
    ),
    'Histories replayed': `${replay.histories} (${replay.events} events, ${replay.rollovers} rollovers, ${conversations.length - callerRecords.length} subagents, ${replay.segments} segments, ${unknownOutcomes.length} outcome workflows)`,
    'Stale copies dropped': String(replay.staleCopies),
    'Seconds under faults': String(Math.round(evidence.loadMs / 1_000)),
  };
}
