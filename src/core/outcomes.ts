// How an unknown outcome is resolved, and the workflow that keeps it in the inbox until then.
import { PerdureError } from './errors';
import type { UnknownOutcome } from './approvals';
import type { Json } from './json';
import type { Owner } from './owner';

export const OUTCOME_WORKFLOW = 'conversationOutcome';
/** The memo key under which an outcome workflow stores its `OutcomeRecord`. */
export const OUTCOME_MEMO = 'perdureOutcome';
/** Carries a `Resolution` from a worker with a late result, or between a conversation and an outcome workflow. */
export const RESOLUTION_SIGNAL = 'perdure.resolution';
/** The `by` of a resolution that comes from the call's own late result. */
export const LATE_RESULT = 'late-result';

/** Whether a call had its effect. `data` is its result. */
export type KnownOutcome<Data = Json> = { status: 'applied'; data?: Data } | { status: 'not_applied' };

export type OutcomeVerdict = KnownOutcome & {
  by: string;
  /** Shown to the model. */
  reason?: string;
};

export interface Resolution {
  /** The id of the unknown outcome. */
  id: string;
  /** `dismissed`: removed from the inbox, with no statement about the effect. */
  status: 'applied' | 'not_applied' | 'dismissed';
  data?: Json;
  by?: string;
  reason?: string;
  /** ISO 8601. */
  at: string;
}

/** The input of an outcome workflow. */
export interface OutcomeRecord extends UnknownOutcome, Owner {
  conversationId: string;
  agent: string;
}

export function createOutcomeNotFoundError(id: string): PerdureError {
  return new PerdureError(
    'not_found',
    `This conversation has no unknown outcome "${id}". It may be resolved already. List the inbox for the current ids.`,
  );
}
