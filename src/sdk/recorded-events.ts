import type { Client } from '@temporalio/client';
import type { UnknownOutcome } from '../core/approvals';
import type { ConversationEvent } from '../core/events';
import { getOutcomeWorkflowId } from '../core/ids';
import { readResolution } from '../storage/outcomes';
import type { Conversation } from './conversation';

export interface RecordedEventOptions {
  signal?: AbortSignal;
  /** Yields only the events after this one. */
  after?: ConversationEvent;
}

/**
 * Yields the existing events, then an `outcome-resolved` event for each resolution that only an outcome
 * workflow holds, because the conversation had closed.
 */
export async function* readRecordedEvents(
  temporal: Client,
  conversation: Conversation<unknown>,
  { signal, after }: RecordedEventOptions = {},
): AsyncGenerator<ConversationEvent> {
  const unresolved = new Map<string, UnknownOutcome>();
  let cursor = '0';
  const trackEvent = (event: ConversationEvent): void => {
    cursor = event.cursor;
    if (event.type === 'outcome-resolved') unresolved.delete(event.resolution.id);
    if (event.type === 'turn-end')
      for (const outcome of event.result.unknownOutcomes ?? []) unresolved.set(outcome.id, outcome);
  };
  if (after) trackEvent(after);
  for await (const event of conversation.events({ from: after?.cursor, wait: false, signal })) {
    trackEvent(event);
    yield event;
  }
  if (unresolved.size === 0 || signal?.aborted || (await conversation.info()).state !== 'closed') return;
  for (const { id, callId, tool } of unresolved.values()) {
    const resolution = await readResolution(temporal, getOutcomeWorkflowId(conversation.id, id));
    if (resolution) yield { type: 'outcome-resolved', callId, tool, resolution, cursor };
  }
}

/** Omits the rewinds, and the events that they have dropped. A resolution stays: it can concern an earlier turn. */
export async function omitDroppedEvents(
  events: AsyncIterable<ConversationEvent>,
): Promise<ConversationEvent[]> {
  const kept: ConversationEvent[] = [];
  for await (const event of events) {
    if (event.type !== 'rewind') {
      kept.push(event);
      continue;
    }
    const index = kept.findLastIndex(
      (item) => item.type === 'turn-start' && item.turnId === event.beforeTurn,
    );
    for (const dropped of kept.splice(index)) if (dropped.type === 'outcome-resolved') kept.push(dropped);
  }
  return kept;
}
