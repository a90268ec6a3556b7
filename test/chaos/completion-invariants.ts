// The checks of calls that complete later.
import { LATE_RESULT } from '../../src/core/outcomes';
import { getCalls, getResolutions } from './log-views';
import type { Evidence } from './run';

export function* checkSuspensionsEnd({ conversations, externalWorkflows }: Evidence) {
  for (const { id: conversationId, log } of conversations)
    for (const { id, suspensionCount, resumptionCount, updateCount, isBackground } of getCalls(log)) {
      if (suspensionCount > 1 || resumptionCount !== suspensionCount)
        yield `${conversationId}: ${id} has ${suspensionCount} suspensions and ${resumptionCount} resumptions`;
      if (updateCount !== (isBackground ? 1 : 0))
        yield `${conversationId}: ${id} has ${updateCount} background results`;
    }
  for (const { id, status } of externalWorkflows)
    if (status === 'RUNNING') yield `${id} outlived its conversation`;
}

/** A `duplicate` response also tells its sender that a completion stands. */
export function* checkCompletions({ conversations, completions }: Evidence) {
  const calls = conversations.flatMap(({ log }) => getCalls(log));
  const resolutions = conversations.flatMap(({ log }) => getResolutions(log));
  for (const [key, records] of Map.groupBy(completions, ({ key }) => key)) {
    const acceptedCount = records.filter(({ response }) => response === 'accepted').length;
    if (acceptedCount > 1) yield `${key} accepted ${acceptedCount} completions`;
    const isAcknowledged = acceptedCount > 0 || records.some(({ response }) => response === 'duplicate');
    const isResult = calls.some(({ data, error }) => (records[0].isError ? error?.message : data) === key);
    const isResolution = resolutions.some(({ id, by }) => id === key && by === LATE_RESULT);
    if (isAcknowledged && !isResult && !isResolution) yield `${key} lost its accepted completion`;
    if (!isAcknowledged && (isResult || isResolution)) yield `${key} applied a rejected completion`;
  }
}
