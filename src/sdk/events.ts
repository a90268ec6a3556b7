import { WorkflowNotFoundError } from '@temporalio/common';
import { EventCursor, type ConversationEvent } from '../core/events';
import { retry } from '../temporal/retry';
import { retryTransientErrors } from './outage-retry';
import type { ClientTransport } from './transport';
import type { Snapshot } from './watch';

export interface EventOptions {
  /** The `cursor` of the last event received. Default: the start. */
  from?: string;
  /** Ends the iteration. The turn continues. */
  signal?: AbortSignal;
  /** With `false`, the iteration ends after the existing events. */
  wait?: boolean;
}

/** A reader may subscribe just before the send that starts the conversation. */
const START_TIMEOUT_MS = 2_000;

/** Yields every event after `from`, across continue-as-new, until the conversation closes. */
export async function* streamEvents(
  transport: ClientTransport,
  conversationId: string,
  { from, signal, wait = true }: EventOptions,
): AsyncGenerator<ConversationEvent> {
  const cursor = new EventCursor(from);
  using subscription = transport.watchers.subscribe(conversationId);
  const startDeadline = Date.now() + START_TIMEOUT_MS;
  const waitForSnapshot = (previous?: Snapshot): Promise<Snapshot> =>
    retry(() => subscription.waitForSnapshot(previous, signal), {
      // Each attempt waits for the next poll, so no further delay is needed.
      getDelayMs: (error) =>
        error instanceof WorkflowNotFoundError && !previous && Date.now() < startDeadline ? 0 : undefined,
    });
  const readWithRetry = <Result>(read: () => Promise<Result>): Promise<Result> =>
    retryTransientErrors(transport, conversationId, read, signal);
  try {
    for (let previous: Snapshot | undefined; !previous?.closed;) {
      const snapshot = await readWithRetry(() => waitForSnapshot(previous));
      for (let length = snapshot.version === previous?.version ? 0 : Infinity; cursor.index < length;) {
        const page = await readWithRetry(() => snapshot.pages.readPage(cursor.index));
        if (signal?.aborted) return;
        for (const entry of page.entries) yield* cursor.readEntry(entry);
        length = page.length;
      }
      if (snapshot.progress) yield* cursor.readProgress(snapshot.progress);
      for (const progress of snapshot.toolProgress) yield* cursor.readToolProgress(progress);
      if (!wait) return;
      transport.modelRetryWarner.warnIfRetrying(snapshot.description);
      previous = snapshot;
    }
  } catch (error) {
    if (!signal?.aborted) throw error;
  }
}
