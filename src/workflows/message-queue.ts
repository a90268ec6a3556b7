// Queues requests for their turns, and deduplicates them by request id.
import { PerdureError } from '../core/errors';
import { countJsonBytes, LIMITS } from '../core/limits';
import type { QueuedMessage } from '../core/status';
import type { SendInput } from '../core/wire';
import { getLedger, type QueuedRequest, type State, type UserRequest } from './state';

export function checkQueueCapacity(state: State, send: SendInput): void {
  const queued = [...state.inbox.filter((request) => 'message' in request), ...(state.appended ?? [])];
  const bytes = queued.reduce((sum, request) => sum + countMessageBytes(request), countMessageBytes(send));
  if (queued.length >= LIMITS.queuedMessages || bytes > LIMITS.messageBytes) {
    throw new PerdureError(
      'queue_full',
      `The queue holds at most ${LIMITS.queuedMessages} messages and ${LIMITS.messageBytes} bytes. Send again when a turn has ended.`,
    );
  }
}

function countMessageBytes({ message, files }: Pick<SendInput, 'message' | 'files'>): number {
  return countJsonBytes(message) + (files ? countJsonBytes(files) : 0);
}

export function enqueueRequest(state: State, request: QueuedRequest, { atFront = false } = {}): void {
  if (atFront) state.inbox.unshift(request);
  else state.inbox.push(request);
}

export function dequeueRequest(state: State): QueuedRequest | undefined {
  return state.inbox.shift();
}

export function listQueuedMessages({ inbox }: State): QueuedMessage[] {
  return inbox
    .filter((request) => 'message' in request)
    .map(({ id, message, files, author, by }) => ({ requestId: id, text: message, files, author, by }));
}

export function hasSteeringRequest(state: State): boolean {
  return state.inbox.some(isSteeringRequest);
}

export function dequeueSteeringRequests(state: State): UserRequest[] {
  const requests = state.inbox.filter(isSteeringRequest);
  state.inbox = state.inbox.filter((request) => !isSteeringRequest(request));
  return requests;
}

function isSteeringRequest(request: QueuedRequest): request is UserRequest & { steer: true } {
  return 'steer' in request && request.steer === true;
}

/** Whether the request is queued, or belongs to the running turn. */
export function isPendingRequest({ turn, inbox }: State, requestId: string): boolean {
  return (
    turn?.id === requestId || turn?.joined.includes(requestId) || inbox.some(({ id }) => id === requestId)
  );
}

export function isKnownRequest(state: State, requestId: string): boolean {
  return locateRequest(state, requestId) !== undefined;
}

/** A log index at or before the start of the request's turn, if the request is pending or recent. */
export function locateRequest(state: State, requestId: string): number | undefined {
  const delayed = state.delayed?.find(({ id }) => id === requestId);
  if (delayed) return delayed.logIndex;
  return isPendingRequest(state, requestId)
    ? state.turn!.startedAt
    : state.recent.find(([id]) => id === requestId)?.[1];
}

export function recordCompletedRequests(state: State, requestIds: string[], turnStartIndex: number): void {
  for (const id of requestIds) state.recent.push([id, turnStartIndex]);
  state.recent.splice(0, state.recent.length - LIMITS.recentRequests);
}

/** Records a hash of the request's content, to detect a later request with the same id and other content. */
export function recordRequestContent(state: State, requestId: string, content: Partial<SendInput>): void {
  const { requestHashes } = getLedger(state);
  requestHashes.push([computeHash(requestId), computeContentHash(content)]);
  requestHashes.splice(0, requestHashes.length - LIMITS.recentRequests - 2 * LIMITS.queuedMessages);
}

export function hasOtherContent(state: State, requestId: string, content: Partial<SendInput>): boolean {
  const idHash = computeHash(requestId);
  const recorded = state.ledger?.requestHashes.findLast(([hash]) => hash === idHash);
  return recorded !== undefined && recorded[1] !== computeContentHash(content);
}

function computeContentHash({ message, files, author = 'user' }: Partial<SendInput>): string {
  return computeHash([message, files, author]);
}

/** Two 32-bit polynomial hashes of the value's JSON, since the sandbox has no `crypto`. */
function computeHash(value: unknown): string {
  const text = JSON.stringify(value);
  // Reading a global is slow in the sandbox, so the loop must not do it for each character.
  const { imul } = Math;
  let [first, second] = [0, 0];
  for (let index = 0; index < text.length; index++) {
    first = (imul(first, 16_777_619) + text.charCodeAt(index)) | 0;
    second = imul(second ^ (second >>> 15) ^ text.charCodeAt(index), 1_540_483_477);
  }
  return (first >>> 0).toString(36) + (second >>> 0).toString(36);
}
