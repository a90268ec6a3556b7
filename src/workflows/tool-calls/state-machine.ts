// The states of a tool call and the transitions between them. Pure.
import type { Decision } from '../../core/approvals';
import type { PendingCall } from '../../core/pending-calls';
import { createNotStarted, createToolFailure, type ToolFailure } from '../../core/tool-result';
import type { SuspendableCall } from '../state';
import type { Attempt } from './outcome';

export interface Suspension {
  reason: 'approval' | PendingCall['reason'];
  id: string;
  /** Epoch milliseconds. */
  deadline: number;
}

export type ToolCallState =
  /**
   * With `rejection`, the call cannot start, and completes with that result. With `completion`, it has
   * run and was suspended: its next start only determines its result.
   */
  | { status: 'queued'; rejection?: ToolFailure; completion?: Attempt }
  | ({ status: 'suspended' } & Suspension)
  | { status: 'running' }
  | { status: 'completed' };

export type ToolCallEvent =
  /** Before the call runs. */
  | { type: 'suspend'; approval: NonNullable<SuspendableCall['approval']> }
  | { type: 'resume'; decision: Decision }
  | { type: 'start' }
  /** The running call waits for its result. */
  | { type: 'defer'; pending: NonNullable<SuspendableCall['pending']> }
  | { type: 'deliver'; completion: Attempt }
  | { type: 'complete' };

/** Throws if `event` is not valid in `state`. */
export function getNextState(state: ToolCallState, event: ToolCallEvent): ToolCallState {
  const isRunnable = state.status === 'queued' && !state.rejection;
  const isAwaitingApproval = state.status === 'suspended' && state.reason === 'approval';
  if (event.type === 'suspend' && isRunnable && !state.completion)
    return toSuspended('approval', event.approval);
  if (event.type === 'resume' && isAwaitingApproval)
    return { status: 'queued', rejection: getRejection(event.decision) };
  if (event.type === 'start' && isRunnable) return { status: 'running' };
  if (event.type === 'defer' && state.status === 'running')
    return toSuspended(event.pending.reason, event.pending);
  if (event.type === 'deliver' && state.status === 'suspended' && !isAwaitingApproval)
    return { status: 'queued', completion: event.completion };
  if (event.type === 'complete' && (state.status === 'queued' || state.status === 'running'))
    return { status: 'completed' };
  throw new Error(`Invalid tool call transition: event "${event.type}" in state "${state.status}".`);
}

function toSuspended(
  reason: Suspension['reason'],
  { id, expiresAt }: { id: string; expiresAt: string },
): ToolCallState {
  return { status: 'suspended', reason, id, deadline: Date.parse(expiresAt) };
}

/** The state of a stored call. Running and completed calls are never stored. */
export function deriveState({ approval, decision, pending, completion }: SuspendableCall): ToolCallState {
  const events: (ToolCallEvent | undefined)[] = [
    approval && { type: 'suspend', approval },
    decision && { type: 'resume', decision },
    pending && { type: 'start' },
    pending && { type: 'defer', pending },
    completion && { type: 'deliver', completion },
  ];
  return events.reduce<ToolCallState>((state, event) => (event ? getNextState(state, event) : state), {
    status: 'queued',
  });
}

function getRejection({ outcome, reason }: Decision): ToolFailure | undefined {
  switch (outcome) {
    case 'approved':
      return undefined;
    case 'denied':
      return createToolFailure(
        'denied',
        `The call did not run: approval was denied.${reason ? ` Reason: ${reason}` : ''}`,
      );
    case 'expired':
      return createToolFailure('approval_expired', 'The call did not run: nobody approved it in time.');
    case 'withdrawn':
      return createNotStarted(`${reason} before it was approved.`);
  }
}
