import { WorkflowFailedError } from '@temporalio/client';
import { ApplicationFailure, CancelledFailure } from '@temporalio/common';
import { PerdureError } from '../core/errors';
import { EventCursor, type ConversationEvent } from '../core/events';
import type { Json } from '../core/json';
import { createTerminatedResult, type TurnResult } from '../core/turn-result';
import { streamEvents, type EventOptions } from './events';
import { checkOptions } from './options';
import { retryTransientErrors } from './outage-retry';
import { warnIfStalled } from './stall-warning';
import type { ClientTransport } from './transport';
import type { Snapshot } from './watch';

/** One message's turn. Any process can get the same handle again from the conversation and `id`. */
export class Turn<Output = Json> {
  constructor(
    private readonly transport: ClientTransport,
    readonly conversationId: string,
    /** The message's request id. */
    readonly id: string,
    /** Returns the result with less latency than polling the log, or `undefined` if it cannot. */
    private readonly longPoll?: () => Promise<TurnResult | undefined>,
  ) {}

  /** Resolves however the turn ends: check `status`. `signal` ends the wait, and the turn continues. */
  async result(options: { signal?: AbortSignal } = {}): Promise<TurnResult<Output>> {
    checkOptions('result', options);
    const { signal } = options;
    const pendingResult = (async () =>
      (await this.longPollForResult(signal)) ?? (await this.watchForResult(signal)))();
    return (await warnIfStalled(this.transport, this.conversationId, pendingResult, {
      isTurn: true,
    })) as TurnResult<Output>;
  }

  /** This turn's events, ending with its `turn-end`. */
  async *events(options: EventOptions = {}): AsyncGenerator<ConversationEvent> {
    checkOptions('events', options);
    const { transport, conversationId, id } = this;
    const { from, signal } = options;
    const readWithRetry = <Result>(read: () => Promise<Result>): Promise<Result> =>
      retryTransientErrors(transport, conversationId, read, signal);
    const cursor = from === undefined ? undefined : new EventCursor(from);
    using subscription = transport.watchers.subscribe(conversationId);
    const startIndex = await readWithRetry(async () =>
      this.findStartIndex(await subscription.waitForSnapshot(undefined)),
    );
    if (cursor && (await readWithRetry(() => this.hasEndedBefore(cursor, startIndex)))) return;
    const start = from ?? String(startIndex);
    let hasStarted = from !== undefined;
    for await (const event of streamEvents(transport, conversationId, { ...options, from: start })) {
      const isTurnEnd =
        (event.type === 'turn-end' && event.requestIds.includes(id)) ||
        (event.type === 'reminder-cancelled' && event.id === id);
      hasStarted ||=
        isTurnEnd ||
        (event.type === 'turn-start' && event.turnId === id) ||
        ((event.type === 'user-message' || event.type === 'call-resumed') && event.requestId === id);
      if (hasStarted) yield event;
      if (isTurnEnd) return;
    }
  }

  private async longPollForResult(signal?: AbortSignal): Promise<TurnResult | undefined> {
    const { longPoll, transport } = this;
    if (!longPoll || !signal) return longPoll?.();
    signal.throwIfAborted();
    // Only the long poll gets the signal: a watch is shared with other readers.
    return transport.temporal.withAbortSignal(signal, longPoll).finally(() => signal.throwIfAborted());
  }

  private async watchForResult(signal?: AbortSignal): Promise<TurnResult> {
    for await (const event of this.events({ signal })) {
      if (event.type === 'turn-end') return event.result;
      if (event.type === 'reminder-cancelled' && event.id === this.id)
        return createTerminatedResult('The reminder was cancelled before it was due.', true);
    }
    signal?.throwIfAborted();
    return createTerminatedResult('The conversation was terminated before the turn ended.');
  }

  /** Whether the turn's `turn-end` is the event at `cursor`, or precedes it. */
  private async hasEndedBefore(cursor: EventCursor, startIndex: number): Promise<boolean> {
    let index = startIndex;
    for await (const entries of this.transport.createLogReader(this.conversationId).readPages(startIndex)) {
      for (const entry of entries) {
        if (!cursor.hasReached(index++)) return false;
        if (entry.type === 'turn-end' && entry.requestIds.includes(this.id)) return true;
      }
    }
    return false;
  }

  private async findStartIndex({ pages }: Snapshot): Promise<number> {
    const reader = this.transport.createLogReader(this.conversationId);
    const recentIndex = await pages.locateTurn(this.id);
    if (recentIndex !== null) return recentIndex;
    let [index, turnStartIndex] = [0, 0];
    for await (const entries of reader.readPages(0)) {
      for (const entry of entries) {
        index++;
        if (entry.type === 'turn-end' && entry.requestIds.includes(this.id)) return turnStartIndex;
        if (entry.type === 'turn-end') turnStartIndex = index;
      }
    }
    throw new PerdureError(
      'not_found',
      `Conversation "${this.conversationId}" has no turn "${this.id}". Use the id that send returned.`,
    );
  }
}

/** Waits for the conversation to close, and returns its last turn's result, whatever its status. */
export function waitForFinalResult(
  transport: ClientTransport,
  conversationId: string,
): Promise<TurnResult | undefined> {
  return retryTransientErrors(transport, conversationId, async () => {
    try {
      return (await transport.temporal.workflow.result(conversationId)) as TurnResult | undefined;
    } catch (error) {
      if (!(error instanceof WorkflowFailedError)) throw error;
      const { cause } = error;
      const details =
        cause instanceof ApplicationFailure || cause instanceof CancelledFailure ? cause.details : undefined;
      return (
        (details?.[0] as TurnResult | undefined) ??
        createTerminatedResult(
          `The conversation ended early: ${cause?.message}`,
          cause instanceof CancelledFailure,
        )
      );
    }
  });
}
