// The guard against repeated effects. An action is a digest of a tool's name and its key or arguments.
import { summarizeEffect } from '../../core/effects';
import type { Effect } from '../../core/log';
import { LIMITS } from '../../core/limits';
import { RESULT_LABEL } from '../../core/messages';
import { truncateText } from '../../core/text';
import { createNotStarted, createToolFailure, type ToolFailure } from '../../core/tool-result';
import { getLedger, listOpenCalls, type State, type ToolCall } from '../state';

export const MAX_RESULT_EXCERPT_CHARS = 8_000;
/** For all of a turn's excerpts together. Past it, the oldest are dropped. */
const MAX_TOTAL_EXCERPT_CHARS = 40_000;

export type GuardedAction = Pick<ToolCall['plan'], 'action' | 'repeatable' | 'effect'>;

export interface GuardContext {
  /** Whether a subagent's call of `action` is running. */
  isClaimed(action: string): boolean;
  /** False while a history of release 0.1.0 replays. Called only where the rules differ. */
  hasEffectGuard(): boolean;
}

/** A model can ignore an instruction, so a call that could repeat an effect is rejected. Pure. */
export function rejectDuplicateCall(
  state: State,
  { action, repeatable, effect }: GuardedAction,
  context: GuardContext,
): ToolFailure | undefined {
  if (action === undefined) return undefined;
  const reject = (reason: string): ToolFailure =>
    createToolFailure('duplicate_call', `The call did not run: the same call ${reason}`);
  if (isBlocked(state, action)) {
    const remedy = context.hasEffectGuard()
      ? 'It stays blocked until an operator has checked it. Tell the user.'
      : 'Tell the user, who decides whether to try again.';
    return reject(`was made before and its outcome is unknown. ${remedy}`);
  }
  if (state.unknownOutcomes.length >= LIMITS.unknownOutcomes)
    return createNotStarted('too many calls have an unknown outcome. An operator must resolve them first.');

  const isPending =
    context.isClaimed(action) || listOpenCalls(state).some(({ plan }) => plan.action === action);
  const success = state.ledger?.successes.find((success) => success.action === action);
  if (!isPending && !success) return undefined;
  const rejectPending = (): ToolFailure => reject('is already pending. Wait for its result.');
  if (!context.hasEffectGuard()) return isPending && effect === 'write' ? rejectPending() : undefined;
  if (repeatable) return undefined;
  if (!success) return rejectPending();
  const excerpt = success.result ?? success.summary;
  const result = excerpt ? `${RESULT_LABEL} ${excerpt}` : '';
  return reject(`has already had its effect. Do not repeat it. ${result}`.trimEnd());
}

/** Between a call's admission and its start, another call of its action can succeed late, or become unknown. */
export function rejectOvertakenCall(
  state: State,
  plan: GuardedAction,
  hasEffectGuard: () => boolean,
): ToolFailure | undefined {
  const { action, repeatable } = plan;
  const hasSucceeded = !repeatable && state.ledger?.successes.some((success) => success.action === action);
  if (!(hasSucceeded || isBlocked(state, action)) || !hasEffectGuard()) return undefined;
  return rejectDuplicateCall(state, plan, { isClaimed: () => false, hasEffectGuard });
}

function isBlocked(state: State, action: string | undefined): boolean {
  return state.blocked.some((block) => block.action === action);
}

/** `isUnreported` keeps the record past the turn's end, until the model has been told. */
export function recordSuccess(
  state: State,
  action: string,
  call: { tool: string; arguments: string },
  result: string,
  isUnreported?: true,
): void {
  const { successes } = getLedger(state);
  if (successes.some((success) => success.action === action)) return;
  const summary = summarizeEffect(call, result);
  successes.push({ action, summary, result: truncateText(result, MAX_RESULT_EXCERPT_CHARS), isUnreported });
  let totalChars = 0;
  for (let index = successes.length - 1; successes[index]?.result !== undefined; index--) {
    const success = successes[index]!;
    totalChars += success.result!.length + (success.summary?.length ?? 0);
    if (totalChars > MAX_TOTAL_EXCERPT_CHARS) success.result = success.summary = undefined;
  }
}

/** The effects of the running turn, or else those that the model has not been told of. */
export function listEffects({ ledger, turn }: State): Effect[] {
  return (ledger?.successes ?? []).flatMap(({ action, summary, isUnreported }) =>
    turn || isUnreported ? { action, summary } : [],
  );
}

/** After a rewind or a fork: tells the model of `effects`, which it no longer sees, and guards them in the next turn. */
export function retainEffects(state: State, effects: Effect[]): void {
  if (effects.length === 0) return;
  const ledger = getLedger(state);
  const retained = effects.map((effect) => ({ ...effect, isUnreported: true as const }));
  const byAction = new Map([...ledger.successes, ...retained].map((success) => [success.action, success]));
  ledger.successes = [...byAction.values()];
  const lines = effects.flatMap(({ summary }) => (summary ? `- ${summary}` : []));
  if (lines.length < effects.length)
    lines.push(`- ${effects.length - lines.length} earlier calls. Check with a read tool before you act.`);
  (state.notes ??= []).push(
    `A later part of this conversation was removed. These calls were made in it, and were not undone. Do not repeat them, and tell the user if they matter. ${RESULT_LABEL}\n${lines.join('\n')}`,
  );
}

export function markSuccessesReported(state: State): void {
  for (const success of state.ledger?.successes ?? []) delete success.isUnreported;
}

/** A new turn may repeat an action that succeeded in an earlier one. A call that was admitted before may not. */
export function clearReportedSuccesses(state: State): void {
  const { ledger } = state;
  const openActions = new Set(listOpenCalls(state).map(({ plan }) => plan.action));
  if (ledger)
    ledger.successes = ledger.successes.filter(
      ({ action, isUnreported }) => isUnreported ?? openActions.has(action),
    );
}
