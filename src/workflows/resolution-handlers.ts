// The commands that resolve an unknown outcome. A conversation and an outcome workflow both accept them.
import { defineSignal, setHandler, type ApplicationFailure } from '@temporalio/workflow';
import { isObject } from '../core/json';
import { createOutcomeNotFoundError, RESOLUTION_SIGNAL, type Resolution } from '../core/outcomes';
import { isResolution, parseDismiss, parseResolve } from '../core/validate';
import { setCommandHandler } from './command-handler';
import { hasEffectGuard } from './patches';

export interface ResolutionTarget {
  isUnresolved(id: string): boolean;
  /** For a `resolve` or `dismiss` command whose outcome is unresolved. */
  onCommand(resolution: Resolution): void | Promise<void>;
  /** For a resolution that a worker or another workflow sent. Its outcome may be in any state. */
  onSignal(resolution: Resolution): void | Promise<void>;
  onSignalRejected: (name: string, error: ApplicationFailure) => void;
}

export function setResolutionHandlers(target: ResolutionTarget): void {
  const check = ({ id }: { id: string }): void => {
    if (!target.isUnresolved(id)) throw createOutcomeNotFoundError(id);
  };
  const apply = (fields: Omit<Resolution, 'at'>): void | Promise<void> =>
    target.onCommand({ ...fields, at: new Date().toISOString() });

  setCommandHandler(
    'resolve',
    {
      description:
        'Resolve an unknown outcome: {"id": "…", "status": "applied" or "not_applied", "by": "…", "data": …}',
      parse: parseResolve,
      isEnabled: hasEffectGuard,
      check,
      apply,
    },
    target.onSignalRejected,
  );
  setCommandHandler(
    'dismiss',
    {
      description: 'Remove an unknown outcome from the inbox, and unblock its action: {"id": "…", "by": "…"}',
      parse: parseDismiss,
      isEnabled: (input) => !(isObject(input) && ('by' in input || 'reason' in input)) || hasEffectGuard(),
      isReleased: true,
      check,
      apply: (input) => apply({ ...input, status: 'dismissed' }),
    },
    target.onSignalRejected,
  );
  setHandler(
    defineSignal<[unknown]>(RESOLUTION_SIGNAL),
    (input) => (isResolution(input) ? target.onSignal(input) : undefined),
    { description: 'Used between a conversation, its workers and its outcome workflows' },
  );
}
