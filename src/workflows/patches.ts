// Changes to the commands of release 0.1.0. Call a function only where the behaviour differs: the
// first call in a run adds a marker to its history. Each returns false while 0.1.0's events replay.
import { patched } from '@temporalio/workflow';

/** Sticky and resolvable unknown outcomes, `reconcile`, and one duplicate guard for a turn and its subagents. */
export const hasEffectGuard = (): boolean => patched('effect-guard');

/** The workflow waits out transient provider errors, and takes the `retry` signal. */
export const hasModelRetries = (): boolean => patched('model-retries');

/** The memo has the last turn's status, the model retry and the pending approvals. */
export const hasDetailedMemo = (): boolean => patched('detailed-memo');

/** A run does not wait for the `notify` hook. */
export const hasDetachedNotify = (): boolean => patched('detached-notify');

/** A waiting conversation archives a large log. */
export const hasIdleArchiving = (): boolean => patched('idle-archiving');

/** A signal that reuses a request id for another message is rejected. */
export const hasRequestConflicts = (): boolean => patched('request-conflicts');

/** A segment reads its content from its own history before it continues as new. */
export const hasSegmentReload = (): boolean => patched('segment-reload');

/** The `rewind` command. */
export const hasRewind = (): boolean => patched('rewind');

/** Calls that complete later, authors, reminders, takeovers, amendments and handoffs. */
export const hasLaterCompletion = (): boolean => patched('later-completion');

/** The worker has `onTurnEnd` or `onClose`. */
export const hasLifecycleHooks = (): boolean => patched('lifecycle-hooks');
