// A failed one-turn run has closed, so its retry is a new run that starts from the failed run's state.
import { setDefaultQueryHandler, upsertMemo } from '@temporalio/workflow';
import { countJsonBytes } from '../core/limits';
import type { Resolution } from '../core/outcomes';
import { OVERTAKEN_QUERY } from '../core/queries';
import { ORIGIN_MEMO, RETRY_SOURCE_MEMO } from '../core/status';
import type { RetrySnapshot, TaskInput, TaskOutput } from '../core/tasks';
import type { Conversation } from './conversation';
import { getOriginRunId } from './continue-as-new';
import type { State } from './state';
import { runTask } from './tasks';

/** The `retrySnapshot` query. The log's tail is left out, since it may exceed one payload. */
export function getRetrySnapshot({ state, log }: Conversation): RetrySnapshot | null {
  if (state.keepOpen || state.rejected || state.turn || state.ledger?.lastTurn?.status !== 'failed')
    return null;
  const { closing, ...rest } = state;
  const snapshot: State = { ...rest, log: { ...state.log, tail: [] }, originRunId: getOriginRunId(state) };
  return {
    state: snapshot,
    stateBytes: countJsonBytes(snapshot),
    segments: state.log.segments,
    logLength: log.length,
    outcomeIds: state.unknownOutcomes.map(({ id }) => id),
  };
}

/** Returns the state of run `runId`, and the resolutions that its unknown outcomes have had since it closed. */
export async function restoreState(runId: string): Promise<{ state: State; resolutions: Resolution[] }> {
  const restored = await runStartTask('perdure.restore', 'restore', { runId });
  const { segments, tail, resolutions } = restored;
  const state = { ...(restored.state as State), log: { segments, tail, offered: 0 } };
  upsertMemo({ [ORIGIN_MEMO]: state.originRunId, [RETRY_SOURCE_MEMO]: null });
  return { state, resolutions };
}

/** Runs a task that builds the initial state. Until it ends, commands are buffered and queries are repeated. */
export function runStartTask<Kind extends 'restore' | 'fork'>(
  name: string,
  kind: Kind,
  input: TaskInput<Kind>,
): Promise<TaskOutput<Kind>> {
  // Clients repeat a query that fails with this message.
  setDefaultQueryHandler(() => {
    throw new Error(OVERTAKEN_QUERY);
  });
  return runTask(name, kind, input, { startToCloseTimeout: '1 hour' }).finally(() =>
    setDefaultQueryHandler(undefined),
  );
}
