import { proxySinks, workflowInfo, type Sinks } from '@temporalio/workflow';
import type { CallFailed, Report, TraceContext, TurnEnded } from '../core/reports';
import { getActiveAgent, getTurnNumber, type State } from './state';

interface ReportSinks extends Sinks {
  perdure: { report(report: Report): void; expectCancellation(): void };
}

/** Requires a running turn. */
export function getTraceContext(state: State): TraceContext {
  const key = `${workflowInfo().firstExecutionRunId}/${getTurnNumber(state)}`;
  return { id: state.turn!.id, key, above: state.parent?.turns };
}

/** Sends `event` to this worker's telemetry, outside history. */
export function sendReport(state: State, event: TurnEnded | CallFailed): void {
  proxySinks<ReportSinks>().perdure.report({
    agent: getActiveAgent(state),
    turn: getTraceContext(state),
    ...event,
  });
}

/** Makes this worker's activities of this run heartbeat early, since a cancellation reaches them in the response. */
export function announceCancellation(): void {
  proxySinks<ReportSinks>().perdure.expectCancellation();
}
