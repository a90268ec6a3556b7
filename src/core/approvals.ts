import type { JsonObject } from './json';

export interface PendingApproval {
  id: string;
  callId: string;
  tool: string;
  /** The JSON text that will run, exactly as the model wrote it. */
  arguments: string;
  preview?: string;
  /** A decider needs one of these. */
  roles?: string[];
  /** The conversation's user may decide it. */
  approver?: 'user';
  background?: true;
  /** ISO 8601. */
  requestedAt: string;
  expiresAt: string;
}

export interface Verdict {
  approved: boolean;
  by: string;
  roles?: string[];
  /** Shown to the model on a denial or an amendment. */
  reason?: string;
  /** With `approved: true`: runs the call with these in place of all of the model's. An object, or its JSON text. */
  arguments?: JsonObject | string;
}

export interface Decision {
  /** `withdrawn`: the turn was stopped, or the conversation closed. */
  outcome: 'approved' | 'denied' | 'expired' | 'withdrawn';
  by?: string;
  reason?: string;
  /** The JSON text that ran, if the approver amended the model's arguments. */
  arguments?: string;
  at: string;
}

export interface ApprovalRecord extends PendingApproval {
  decision?: Decision;
}

/** A call that may or may not have had its effect. A person must check the system that the tool calls. */
export interface UnknownOutcome {
  /** The call's `idempotencyKey`. */
  id: string;
  callId: string;
  tool: string;
  /** Truncated to 200 characters. The transcript has the full text. */
  arguments: string;
  at: string;
}

/** A hook's delivery whose attempts have all failed. It has the fields that every other inbox item has. */
export interface FailedHook {
  /** The event's `id`. */
  id: string;
  /** The same as `id`. */
  callId: string;
  /** The hook's name. */
  tool: 'onTurnEnd' | 'onClose';
  /** JSON text, with the `turnId` for `onTurnEnd`. */
  arguments: string;
  /** The last attempt's error message. */
  reason: string;
  /** When the last attempt failed, in ISO 8601. */
  at: string;
}

/** An approval, an unknown outcome or a failed hook that needs a person. */
export type InboxItem =
  | ({ type: 'approval' } & PendingApproval)
  | ({ type: 'unknown-outcome' } & UnknownOutcome)
  | ({ type: 'failed-hook' } & FailedHook);

/** An inbox item with its conversation. */
export type Notification = InboxItem & {
  conversationId: string;
  agent: string;
  tenant?: string;
  user?: string;
};
