// Calls that wait for a result from outside: a callback, a client tool's output, or the answer to a question.
import { PerdureError } from '../../core/errors';
import { LATE_RESULT } from '../../core/outcomes';
import type { CallEnding, CompletionReceipt, PendingCall } from '../../core/pending-calls';
import { truncateText } from '../../core/text';
import { countJsonBytes, LIMITS } from '../../core/limits';
import type { ValidatedResult } from '../../core/tasks';
import { createToolFailure, type Deferral } from '../../core/tool-result';
import type { CompleteInput } from '../../core/wire';
import type { Conversation } from '../conversation';
import { relayEvent } from '../relay';
import {
  getActiveAgent,
  isOwnCall,
  type State,
  type SuspendableCall,
  type ToolCall,
  type UserRequest,
} from '../state';
import type { Attempt } from './outcome';
import { findSuspendedCall, listSuspendedCalls, recordCallEnding, resumePendingCall } from './suspensions';
import { receiveResolution } from './unknown-outcomes';
import { validateResult } from './validation';

export function listPendingCalls(conversation: Conversation): PendingCall[] {
  return listSuspendedCalls(conversation).flatMap(({ call }) => (call.pending ? toPendingCall(call) : []));
}

function toPendingCall(call: SuspendableCall): PendingCall {
  const { pending } = call;
  const input = (isOwnCall(call) ? call.plan.input : undefined) ?? call.arguments;
  return { ...pending!, arguments: pending!.reason === 'callback' ? truncateText(input, 200) : input };
}

/** Suspends a running call. `attempts` are those before the one that deferred it. */
export function deferCall(
  conversation: Conversation,
  call: ToolCall,
  deferral: Deferral,
  attempts: Attempt[],
): void {
  const { state } = conversation;
  // The turn waits for the call if no later turn can report its result, or if it is too large to keep.
  const isBackground =
    deferral.background &&
    state.keepOpen &&
    !state.closing &&
    countJsonBytes([call, ...state.background]) <= LIMITS.heldBytes;
  call.crash = attempts.findLast(({ type }) => type === 'crashed');
  suspendRunningCall(conversation, call, {
    id: call.plan.key,
    callId: call.id,
    tool: call.tool,
    reason: deferral.reason,
    background: isBackground || undefined,
    requestedAt: new Date().toISOString(),
    expiresAt: new Date(Date.now() + deferral.timeoutMs).toISOString(),
  });
}

function suspendRunningCall(
  conversation: Conversation,
  call: SuspendableCall,
  pending: NonNullable<SuspendableCall['pending']>,
): void {
  const { state, log, callStates } = conversation;
  callStates.applyEvent(call, { type: 'defer', pending });
  const pendingCall = toPendingCall(call);
  log.append({ type: 'call-suspended', call: pendingCall });
  relayEvent(conversation, state.parent?.id, {
    type: 'deferred',
    call: pendingCall,
    agent: call.agent ?? getActiveAgent(state),
    hookOwners: call.hookOwners ?? state.hookOwners,
    hasResultHook: hasResultHook(call),
  });
}

function hasResultHook(call: SuspendableCall): true | undefined {
  return isOwnCall(call) ? call.plan.hasResultHook : call.hasResultHook;
}

/** Lists a subagent's pending call in this conversation, where it can be completed too. */
export function trackChildCall(
  conversation: Conversation,
  childId: string,
  pendingCall: PendingCall,
  { agent, hookOwners, hasResultHook }: Pick<SuspendableCall, 'agent' | 'hookOwners' | 'hasResultHook'>,
): void {
  const { arguments: argumentsText, ...pending } = pendingCall;
  const call = { arguments: argumentsText, child: childId, agent, hookOwners, hasResultHook };
  conversation.children.get(childId)?.calls.push(call);
  conversation.callStates.applyEvent(call, { type: 'start' });
  suspendRunningCall(conversation, call, pending);
}

export function getCallEnding(state: State, id: string): CallEnding | undefined {
  return state.endedCalls?.findLast(([endedId]) => endedId === id)?.[1];
}

type CompletionTarget =
  | { type: 'duplicate' }
  | { type: 'suspended'; call: SuspendableCall; tool: string; agent?: string }
  /** The callback has overtaken the tool's `run`. */
  | { type: 'running'; call: ToolCall; tool: string; agent?: string }
  /** The tool gave out its token, and did not report back. */
  | { type: 'unknown'; tool: string; agent: string };

/** Throws if the call cannot take a completion. Changes no state. */
export function findCompletionTarget(
  conversation: Conversation,
  { id, clientOnly }: CompleteInput,
): CompletionTarget {
  const { state, callStates } = conversation;
  const ending = getCallEnding(state, id);
  if (ending === 'completed') return { type: 'duplicate' };
  const { call, deadline = 0 } = findSuspendedCall(conversation, id) ?? {};
  if (call?.pending && deadline > Date.now() && !(clientOnly && call.pending.reason === 'callback'))
    return { type: 'suspended', call, tool: call.pending.tool, agent: call.agent };
  if (!ending && !clientOnly) {
    const running = state.turn?.calls.find(
      (call) => call.plan.key === id && callStates.hasStatus(call, 'running'),
    );
    if (running && !running.plan.executor && !running.plan.subagent)
      return { type: 'running', call: running, tool: running.tool, agent: running.agent };
    const unblocked = state.unblocked?.map(({ outcome }) => outcome) ?? [];
    const outcome = [...state.unknownOutcomes, ...unblocked].find((outcome) => outcome.id === id);
    const agent = state.blocked.find((block) => block.id === id)?.activeAgent ?? state.agent;
    if (outcome) return { type: 'unknown', tool: outcome.tool, agent };
  }
  const cause = ending
    ? `was ${ending} before this completion arrived`
    : 'is unknown, or is not waiting for a result';
  const remedy =
    ending && !clientOnly
      ? 'If its outcome is unknown, resolve that instead.'
      : 'List the pending calls for the open ones.';
  throw new PerdureError('call_not_pending', `Call "${id}" ${cause}. ${remedy}`);
}

/** The first completion that passes the tool's `output` schema stands. */
export async function applyCompletion(
  conversation: Conversation,
  input: CompleteInput,
): Promise<CompletionReceipt> {
  const { id, data = null, error, by } = input;
  const candidate = findCompletionTarget(conversation, input);
  if (candidate.type === 'duplicate') return { duplicate: true };
  const call = 'call' in candidate ? candidate.call : undefined;
  const hasHook = call && hasResultHook(call);
  const { tool, agent } = candidate;
  const reference = {
    tool,
    agent,
    hookOwners: call?.hookOwners,
    key: id,
    arguments: hasHook && call.arguments,
  };
  const failure = error && createToolFailure(error.type, error.message);
  const result: ValidatedResult =
    failure && !hasHook
      ? failure
      : await validateResult(conversation, reference, failure ? { result: failure } : { data });
  if (!error && !result.success && !result.isHooked)
    throw new PerdureError(
      'invalid_input',
      `"data" is not a valid result of ${candidate.tool}. ${result.error.message}`,
    );

  // The call may have moved on during the validation.
  const target = findCompletionTarget(conversation, input);
  if (target.type === 'duplicate') return { duplicate: true };
  const completion: Attempt = { type: 'returned', result };
  if (target.type === 'suspended') {
    resumePendingCall(conversation, target.call, { outcome: 'completed', completion, by });
    return { duplicate: false };
  }
  recordCallEnding(conversation, id, 'completed');
  if (target.type === 'running') {
    conversation.earlyCompletions.set(id, completion);
  } else {
    const outcome = error
      ? ({ status: 'not_applied' } as const)
      : ({ status: 'applied', data: result.success ? result.data : undefined } as const);
    receiveResolution(conversation, { id, ...outcome, by: LATE_RESULT, at: new Date().toISOString() });
  }
  return { duplicate: false };
}

/** The oldest open question, which a user's message answers. */
export function findOpenQuestion(conversation: Conversation): SuspendableCall | undefined {
  return listSuspendedCalls(conversation).find(({ reason }) => reason === 'question')?.call;
}

export function answerQuestion(
  conversation: Conversation,
  question: SuspendableCall,
  { id, message, files }: UserRequest,
): void {
  const completion: Attempt = { type: 'returned', result: { success: true, data: message, files } };
  resumePendingCall(conversation, question, { outcome: 'completed', completion, requestId: id });
}
