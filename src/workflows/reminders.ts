// Messages that are queued at a later time: a `send` with a delay, or a call of the reminder tool.
import { PerdureError } from '../core/errors';
import { countJsonBytes, LIMITS } from '../core/limits';
import type { Reminder } from '../core/pending-calls';
import type { Conversation } from './conversation';
import { enqueueRequest, recordCompletedRequests } from './message-queue';
import type { DelayedRequest, State } from './state';

export function listReminders(state: State): Reminder[] {
  return (state.delayed ?? []).map(toReminder);
}

function toReminder({ id, message, author, by, dueAt }: DelayedRequest): Reminder {
  return { id, message, author: author ?? 'user', by, dueAt: new Date(dueAt).toISOString() };
}

export function checkReminderCapacity({ delayed = [] }: State, content: unknown): void {
  if (delayed.length < LIMITS.reminders && countJsonBytes([delayed, content]) <= LIMITS.heldBytes) return;
  throw new PerdureError(
    'queue_full',
    `A conversation holds at most ${LIMITS.reminders} reminders of ${LIMITS.heldBytes} bytes in all. Cancel one, or shorten the message.`,
  );
}

export function addReminder({ state, log }: Conversation, fields: Omit<DelayedRequest, 'logIndex'>): void {
  const request = { ...fields, logIndex: log.length };
  state.delayed = [...(state.delayed ?? []), request].sort((first, second) => first.dueAt - second.dueAt);
  log.append({ type: 'reminder-set', reminder: toReminder(request) });
}

export function checkCancelReminder(state: State, id: string): void {
  if (state.delayed?.some((request) => request.id === id)) return;
  throw new PerdureError(
    'not_found',
    `This conversation has no reminder "${id}". It may be due or cancelled already.`,
  );
}

export function cancelReminder({ state, log }: Conversation, id: string): void {
  state.delayed = state.delayed?.filter((request) => request.id !== id);
  recordCompletedRequests(state, [id], log.length);
  log.append({ type: 'reminder-cancelled', id });
  // The idle timeout starts again.
  state.idleSince = Date.now();
}

/** The caller starts their turns. */
export function enqueueDueReminders(state: State, now: number): void {
  while (state.delayed?.[0] && state.delayed[0].dueAt <= now) {
    const { dueAt, logIndex, ...request } = state.delayed.shift()!;
    enqueueRequest(state, request);
  }
}
