// Reads the running activities from a workflow's description.
import type { Client, WorkflowExecutionDescription } from '@temporalio/client';
import { temporal } from '@temporalio/proto';
import type { StreamProgress, ToolProgress } from '../core/events';
import type { ActivityAttempt } from '../streaming/redis-messages';
import type { Progress } from '../streaming/transport';
import { decodePayloadAtIndex } from '../temporal/payloads';

const { PENDING_ACTIVITY_STATE_CANCEL_REQUESTED } = temporal.api.enums.v1.PendingActivityState;

function listUncancelledActivities({
  raw,
}: WorkflowExecutionDescription): temporal.api.workflow.v1.IPendingActivityInfo[] {
  return (raw.pendingActivities ?? []).filter(
    ({ state }) => state !== PENDING_ACTIVITY_STATE_CANCEL_REQUESTED,
  );
}

/** A local activity is not listed, so it counts as running while a workflow task is. */
export function isActivityRunning(
  description: WorkflowExecutionDescription,
  source: ActivityAttempt,
): boolean {
  if (description.runId !== source.runId) return false;
  if (source.isLocal) return Boolean(description.raw.pendingWorkflowTask);
  return listUncancelledActivities(description).some(
    ({ activityId, attempt }) => activityId === source.activityId && attempt === source.attempt,
  );
}

export async function decodeHeartbeats(
  { options: { loadedDataConverter, namespace } }: Client,
  description: WorkflowExecutionDescription,
): Promise<Progress[]> {
  const { workflowId } = description;
  const details = await Promise.all(
    listUncancelledActivities(description).map(({ activityId, heartbeatDetails }) =>
      decodePayloadAtIndex<(StreamProgress & ToolProgress) | undefined>(
        loadedDataConverter,
        0,
        heartbeatDetails?.payloads,
        { type: 'activity', namespace, workflowId, activityId: activityId ?? undefined, isLocal: false },
      ),
    ),
  );
  // An activity tool's heartbeat can hold anything.
  return details.flatMap((detail) =>
    detail?.attempt ? (typeof detail.text === 'string' ? detail : []) : detail?.callId ? detail : [],
  );
}
