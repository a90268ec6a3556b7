import {
  CancellationScope,
  condition,
  getExternalWorkflowHandle,
  log,
  setCurrentDetails,
} from '@temporalio/workflow';
import { RESOLUTION_SIGNAL, type OutcomeRecord, type Resolution } from '../core/outcomes';
import { formatUnknownOutcome } from './details';
import { runNotifyHook } from './notify';
import { setResolutionHandlers } from './resolution-handlers';

/**
 * Stays open until its unknown outcome is resolved, so that the outcome stays in the inbox after its
 * conversation has closed and passed its retention. It accepts `resolve` and `dismiss` in that case.
 */
export async function conversationOutcome(
  record: OutcomeRecord,
  options?: { notifies?: boolean },
): Promise<Resolution> {
  const { conversationId, agent, tenant, user, ...outcome } = record;
  let resolution: Resolution | undefined;
  const accept = (received: Resolution): void => {
    if (received.id === outcome.id) resolution ??= received;
  };
  setResolutionHandlers({
    isUnresolved: (id) => id === outcome.id && !resolution,
    onCommand: accept,
    onSignal: accept,
    onSignalRejected: (name, error) => log.warn('Refused a signal', { signal: name, code: error.type }),
  });
  setCurrentDetails(formatUnknownOutcome(outcome).join('\n\n'));

  const resolved = condition(() => resolution !== undefined);
  if (options?.notifies) {
    const attention = { type: 'unknown-outcome', ...outcome } as const;
    await Promise.race([resolved, runNotifyHook({ conversationId, agent, tenant, user, attention })]);
  }
  await resolved;
  // The conversation ignores a resolution that it already has, and a closed one gets none.
  await CancellationScope.nonCancellable(() =>
    getExternalWorkflowHandle(conversationId).signal(RESOLUTION_SIGNAL, resolution),
  ).catch(() => undefined);
  return resolution as Resolution;
}
