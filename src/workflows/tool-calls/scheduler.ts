// Takes the calls of a model response through admission, execution and completion.
import { condition } from '@temporalio/workflow';
import { getToolCalls } from '../../core/messages';
import { DEFAULT_RESULT_CHARS, type ModelResponse, type ToolOutcome } from '../../core/tasks';
import {
  createNotStarted,
  createToolFailure,
  createWithheldResult,
  hadEffect,
  isOutcomeUnknown,
  type Deferral,
  type ToolFailure,
} from '../../core/tool-result';
import type { TurnError } from '../../core/turn-result';
import { recordUsage } from '../budget';
import { archiveLargeLog, shouldContinueAsNew } from '../continue-as-new';
import type { Conversation } from '../conversation';
import { hasEffectGuard, hasLaterCompletion } from '../patches';
import { isLocalToolCall } from '../quick';
import type { ToolCall, Turn } from '../state';
import { publishStatus } from '../status';
import { decideAdmission } from './admission';
import { requestApproval } from './approvals';
import { claimAction, isClaimed, needsClaim, releaseClaim } from './claims';
import { deferCall } from './completions';
import { recordSuccess, rejectOvertakenCall } from './deduplication';
import { executeCall } from './executors';
import { applyEarlyCompletion, findRefusal, getCallResult, getDeferral, type Attempt } from './outcome';
import { recordPlan, releasePlan, reservePlan } from './plans';
import { resolveAttempts } from './reconcile';
import { applyResultHook, needsResultHook } from './result-hooks';
import { reportCallResult } from './results';
import { withdrawSuspensions } from './suspensions';
import { addUnknownOutcome, toUnknownOutcome } from './unknown-outcomes';

/** These keep the inputs and results of concurrent calls within Temporal's size limits. */
const MAX_RUNNING_BYTES = 2_000_000;
const MAX_RUNNING_CALLS = 500;
/** All local results go into one workflow task. Past this, quick calls run as ordinary activities. */
const MAX_LOCAL_BYTES = 1_500_000;

const REFUSED = createNotStarted('a guardrail ended the turn.');

/** Each call gets its result now, or is added to `turn.calls`. `rejection` is the result of all of them. */
export function admitToolCalls(
  conversation: Conversation,
  turn: Turn,
  response: ModelResponse,
  rejection?: ToolFailure,
): void {
  turn.refusal = response
    .plans!.map((plan) => ('answer' in plan ? plan.answer.refusal : undefined))
    .find(Boolean);
  getToolCalls(response.message).forEach(({ id, name: tool, arguments: argumentsText }, order) => {
    const plan = rejection ? { answer: rejection } : response.plans![order]!;
    const result =
      'answer' in plan
        ? omitHookFields(plan.answer)
        : turn.refusal
          ? REFUSED
          : admitCall(conversation, turn, { id, tool, arguments: argumentsText, order, plan });
    if (result) reportCallResult(conversation, { id, tool, order }, result);
  });
}

/** Applies the admission decision. Returns a result if the turn does not wait for the call. */
function admitCall(conversation: Conversation, turn: Turn, candidate: ToolCall): ToolFailure | undefined {
  const { state } = conversation;
  const decision = decideAdmission(state, turn, candidate, {
    now: Date.now(),
    isClaimed: (action) => isClaimed(conversation, action),
    hasEffectGuard,
  });
  if (decision.type === 'reject') {
    turn.overBudget = decision.exhaustedLimit;
    return decision.result;
  }
  const { call } = decision;
  recordUsage(state, turn, { toolCalls: 1 });
  reservePlan(state, call);
  if (decision.type === 'suspend') requestApproval(conversation, call, decision.approval);
  if (!call.approval?.background) {
    turn.calls.push(call);
    return undefined;
  }
  state.background.push(call);
  return createToolFailure(
    'awaiting_approval',
    `The call has not run yet: it awaits approval (id ${call.approval.id}). Do not call it again. You will be told the outcome.`,
  );
}

/** Runs `turn.calls` concurrently until all have completed, or none is running and continue-as-new is due. */
export async function runToolCalls(conversation: Conversation, turn: Turn): Promise<void> {
  const { state, log, children, callStates } = conversation;
  const running = new Set<ToolCall>();
  let runningBytes = 0;
  let localBytes = conversation.unrecordedBytes;
  const estimateBytes = (call: ToolCall): number =>
    call.arguments.length +
    (call.plan.maxResultChars ?? DEFAULT_RESULT_CHARS) +
    (call.plan.subagent ? conversation.contextBytes : 0);

  /** With `completion`, the call has run already, and was suspended. */
  const runCall = async (call: ToolCall, completion: Attempt | undefined): Promise<void> => {
    const { effect, key, reconcile } = call.plan;
    const bytes = estimateBytes(call);
    const startedAt = call.pending ? Date.parse(call.pending.requestedAt) : Date.now();
    const isLocal = isLocalToolCall(conversation, turn, call) && (localBytes += 3 * bytes) <= MAX_LOCAL_BYTES;
    callStates.applyEvent(call, { type: 'start' });
    running.add(call);
    runningBytes += bytes;
    const isClaimNeeded = needsClaim(conversation, call);
    const rejection = isClaimNeeded && !completion && (await claimAction(conversation, call));
    let attempts: Attempt[] = completion
      ? getResumedAttempts(call, completion)
      : rejection
        ? [{ type: 'returned', result: rejection }]
        : applyEarlyCompletion(
            await executeCall(conversation, call, isLocal),
            conversation.earlyCompletions.get(key),
          );
    const deferral = getDeferral(attempts);
    const isDeferred = deferral !== undefined && hasLaterCompletion();
    const isResolvable = !isDeferred && (reconcile ?? conversation.lateResolutions.has(key));
    if (isResolvable && isOutcomeUnknown(getCallResult(effect, attempts)) && hasEffectGuard())
      attempts = await resolveAttempts(conversation, call, attempts);
    if (!isDeferred) attempts = applyEarlyCompletion(attempts, conversation.earlyCompletions.get(key));
    let outcome = getCallResult(effect, attempts);
    if (!isDeferred && needsResultHook(call, outcome))
      outcome = await applyResultHook(conversation, call, outcome);
    running.delete(call);
    runningBytes -= bytes;
    if (isDeferred) return suspendCall(conversation, turn, call, deferral, attempts);
    const refusal = findRefusal([...attempts, { type: 'returned', result: outcome }]);
    if (refusal) refuseTurn(conversation, turn, refusal);
    const result = omitHookFields(outcome);
    if (isClaimNeeded) releaseClaim(conversation, call, result);
    completeCall(conversation, turn, call, result, Date.now() - startedAt);
  };
  const isBelowConcurrency = ({ tool, plan }: ToolCall): boolean =>
    !plan.concurrency || [...running].filter((other) => other.tool === tool).length < plan.concurrency;
  const hasCapacity = (call: ToolCall): boolean =>
    running.size === 0 ||
    (!conversation.settings.sequentialCalls &&
      running.size < MAX_RUNNING_CALLS &&
      isBelowConcurrency(call) &&
      runningBytes + estimateBytes(call) <= MAX_RUNNING_BYTES);

  while (turn.calls.length > 0) {
    const isPausing = shouldContinueAsNew(conversation);
    for (const call of turn.calls) {
      const callState = callStates.getState(call);
      if (callState.status !== 'queued') continue;
      if (callState.completion) {
        conversation.spawn(runCall(call, callState.completion));
        continue;
      }
      const rejection =
        callState.rejection ??
        (turn.stopping && createNotStarted('the turn was stopped.')) ??
        (turn.refusal && REFUSED) ??
        rejectOvertakenCall(state, call.plan, hasEffectGuard);
      if (rejection) completeCall(conversation, turn, call, rejection);
      else if (!isPausing && hasCapacity(call)) conversation.spawn(runCall(call, undefined));
    }
    if (turn.calls.length === 0 || (isPausing && running.size === 0)) return;
    publishStatus(conversation);
    if (running.size === 0) archiveLargeLog(conversation);
    const { length } = log;
    const suspendedChildren = [...children.values()].filter(({ calls }) =>
      calls.some((call) => callStates.hasStatus(call, 'suspended')),
    );
    // Like a suspended call, a workflow tool may wait for days, which the time budget does not count.
    const workflowCount = [...running].filter(({ plan }) => plan.executor?.type === 'workflow').length;
    const busySince = running.size > suspendedChildren.length + workflowCount ? Date.now() : undefined;
    // Every transition that the scheduler must react to appends to the log.
    await condition(() => log.length > length || (running.size === 0 && shouldContinueAsNew(conversation)));
    if (busySince) recordUsage(state, turn, { timeMs: Date.now() - busySince });
  }
}

/** No further call starts. One that has started still gets its own result. */
function refuseTurn(conversation: Conversation, turn: Turn, refusal: TurnError): void {
  turn.refusal ??= refusal;
  const unstartedCalls = turn.calls.filter(({ pending }) => !pending);
  withdrawSuspensions(conversation, unstartedCalls, 'a guardrail ended the turn');
}

function omitHookFields({ refusal, isHooked, ...result }: ToolOutcome): ToolOutcome {
  return result;
}

export function rejectQueuedCalls(conversation: Conversation, turn: Turn, result: ToolFailure): void {
  for (const call of turn.calls) {
    // A call that has run keeps its own result.
    const ownResult =
      call.completion && getCallResult(call.plan.effect, getResumedAttempts(call, call.completion));
    const checked =
      ownResult && needsResultHook(call, ownResult)
        ? createWithheldResult(ownResult, result.error.message)
        : ownResult;
    completeCall(conversation, turn, call, omitHookFields(checked ?? result));
  }
}

function getResumedAttempts({ crash }: ToolCall, completion: Attempt): Attempt[] {
  return crash ? [crash, completion] : [completion];
}

function suspendCall(
  conversation: Conversation,
  turn: Turn,
  call: ToolCall,
  deferral: Deferral,
  attempts: Attempt[],
): void {
  const { state } = conversation;
  deferCall(conversation, call, deferral, attempts);
  if (!call.pending?.background) {
    if (turn.stopping) withdrawSuspensions(conversation, [call], 'the turn was stopped');
    if (state.closing) withdrawSuspensions(conversation, [call], 'the conversation was closed');
    return;
  }
  turn.calls = turn.calls.filter((other) => other !== call);
  state.background.push(call);
  const message = `The call has started, and its result will arrive later (id ${call.plan.key}). Do not call it again. You will be told the outcome.`;
  reportCallResult(conversation, call, createToolFailure('awaiting_callback', message), {
    isAnswered: call.approval?.background,
  });
}

function completeCall(
  conversation: Conversation,
  turn: Turn,
  call: ToolCall,
  { files, deferral, ...outcome }: ToolOutcome,
  durationMs?: number,
): void {
  const { state, callStates } = conversation;
  callStates.applyEvent(call, { type: 'complete' });
  turn.calls = turn.calls.filter((other) => other !== call);
  const result = recordPlan(state, call, outcome);
  releasePlan(state, call, result);
  const { action, key } = call.plan;
  conversation.lateResolutions.delete(key);
  conversation.earlyCompletions.delete(key);
  if (action && hadEffect(result)) recordSuccess(state, action, call, JSON.stringify(result));
  if (action && isOutcomeUnknown(result)) addUnknownOutcome(conversation, action, toUnknownOutcome(call));
  const isAnswered = call.approval?.background ?? call.pending?.background;
  reportCallResult(conversation, call, result, { isAnswered, durationMs, files });
}
