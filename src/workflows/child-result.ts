import { ApplicationFailure, CancelledFailure, ChildWorkflowFailure } from '@temporalio/workflow';
import type { TurnResult } from '../core/turn-result';

/** A turn that did not complete fails its workflow, with its result in the details. */
export function getResultFromFailure(error: unknown): TurnResult | undefined {
  const cause = error instanceof ChildWorkflowFailure ? error.cause : undefined;
  const reported = cause instanceof ApplicationFailure || cause instanceof CancelledFailure;
  return reported ? (cause.details?.[0] as TurnResult | undefined) : undefined;
}
