import type { SuspendableCall } from '../state';
import { deriveState, getNextState, type ToolCallEvent, type ToolCallState } from './state-machine';

/** The current state of each call in one workflow run. The only writer of the fields that it derives from. */
export class ToolCallStates {
  private readonly states = new WeakMap<SuspendableCall, ToolCallState>();

  getState(call: SuspendableCall): ToolCallState {
    return this.states.get(call) ?? deriveState(call);
  }

  hasStatus(call: SuspendableCall, status: ToolCallState['status']): boolean {
    return this.getState(call).status === status;
  }

  /** Also writes the stored fields from which the next run derives the new state. */
  applyEvent(call: SuspendableCall, event: ToolCallEvent): void {
    this.states.set(call, getNextState(this.getState(call), event));
    if (event.type === 'suspend') call.approval = event.approval;
    if (event.type === 'resume') call.decision = event.decision;
    if (event.type === 'defer') call.pending = event.pending;
    if (event.type === 'deliver') call.completion = event.completion;
  }
}
