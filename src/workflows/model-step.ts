import {
  CancellationScope,
  isCancellation,
  sleep,
  TemporalFailure,
  workflowInfo,
} from '@temporalio/workflow';
import { getText } from '../core/messages';
import type { CompactResult, HookRejection, ModelResponse, StepOutcome } from '../core/tasks';
import { truncateText } from '../core/text';
import type { TurnError, TurnOutcome } from '../core/turn-result';
import { createEmptyUsage } from '../core/usage';
import { createBudgetOutcome, findExhaustedLimit, getRemainingBudget, recordUsage } from './budget';
import type { Conversation } from './conversation';
import { runWithFallback } from './fallback';
import { toCodeSpan } from './markdown';
import { OutageError, planModelRetry } from './model-retry';
import { relayEvent } from './relay';
import type { ModelFailure, Turn } from './state';
import { getModelRetry } from './status';
import { describeFailure } from './tasks';

const MAX_TURN_TEXT_CHARS = 8_000;
/** A parent cannot continue as new while its subagent runs, so it is told of a bounded number of retries. */
const MAX_RELAYED_RETRIES = 100;

export type StepResult =
  | { type: 'response'; response: ModelResponse }
  | { type: 'ended'; outcome: TurnOutcome }
  /** `turn.retry` says when the step runs again. */
  | { type: 'retry' };

/** Calls the model and logs its response. Without a response, the step is retried or the turn ends. */
export async function runModelStep(conversation: Conversation, turn: Turn): Promise<StepResult> {
  const { state } = conversation;
  const remaining = getRemainingBudget(state, turn);
  const exhausted = findExhaustedLimit(remaining, ['tokens', 'cost', 'timeMs']);
  if (exhausted) return endWith(createBudgetOutcome(exhausted));
  const startedAt = Date.now();
  const previousRetry = turn.retry;
  const runStep = (): Promise<StepOutcome> => compactAndCallModel(conversation, turn);
  try {
    const outcome = await conversation.turnScope.run(() =>
      remaining.timeMs ? CancellationScope.withTimeout(remaining.timeMs, runStep) : runStep(),
    );
    return commitStep(conversation, turn, outcome);
  } catch (error) {
    if (error instanceof OutageError) return scheduleRetry(conversation, turn, error.failures);
    if (!(error instanceof TemporalFailure)) throw error;
    if (remaining.timeMs && isCancellation(error)) return endWith(createBudgetOutcome('timeMs'));
    return failStep(describeFailure(error));
  } finally {
    if (previousRetry && turn.retry === previousRetry) {
      delete turn.retry;
      relayEvent(conversation, state.parent?.id, { type: 'model-retry' });
    }
    recordUsage(state, turn, { timeMs: Date.now() - startedAt });
  }
}

function scheduleRetry(conversation: Conversation, turn: Turn, failures: ModelFailure[]): StepResult {
  const { state, settings, log } = conversation;
  const retry = planModelRetry(turn.retry, failures, settings.models, {
    now: Date.now(),
    random: Math.random(),
  });
  if (!retry) return failStep(failures.find(({ outage }) => outage)!);
  turn.retry = retry;
  const modelRetry = getModelRetry(conversation)!;
  log.append({ type: 'model-retry', ...modelRetry });
  if (retry.attempt <= MAX_RELAYED_RETRIES)
    relayEvent(conversation, state.parent?.id, { type: 'model-retry', modelRetry });
  return { type: 'retry' };
}

function failStep({ code, message }: TurnError): StepResult {
  return endWith({ status: 'failed', error: { code, message: `The model call failed. ${message}` } });
}

function endWith(outcome: TurnOutcome): StepResult {
  return { type: 'ended', outcome };
}

async function compactAndCallModel(conversation: Conversation, turn: Turn): Promise<StepOutcome> {
  const delayMs = turn.retry ? Date.parse(turn.retry.nextAttemptAt) - Date.now() : 0;
  if (delayMs > 0) await sleep(delayMs, { summary: `Waiting to retry the model after ${turn.retry?.code}` });
  let outcome = await callModel(conversation, turn, false);
  if (outcome.kind === 'overflow' && !outcome.confirmed) {
    // The overflow is only an estimate, so the request is sent even if compaction fails.
    const compaction = await compactLog(conversation, turn, false).catch((error: unknown) => {
      if (!(error instanceof TemporalFailure || error instanceof OutageError)) throw error;
    });
    if (compaction?.rejection) return toRejectedStep(compaction.rejection);
    outcome = await callModel(conversation, turn, true);
  }
  if (outcome.kind !== 'overflow') return outcome;
  const { entry, rejection } = await compactLog(conversation, turn, true);
  if (rejection) return toRejectedStep(rejection);
  return entry ? await callModel(conversation, turn, true) : outcome;
}

/** `compactLog` has recorded the summary's usage. */
function toRejectedStep(rejection: HookRejection): StepOutcome {
  return { kind: 'rejected', rejection, usage: createEmptyUsage() };
}

function commitStep({ state, log }: Conversation, turn: Turn, outcome: StepOutcome): StepResult {
  if (outcome.kind === 'overflow') {
    const message =
      "The request does not fit the model's context window. Send less, or use a model with a larger one.";
    return endWith({ status: 'failed', error: { code: 'context_overflow', message } });
  }
  recordUsage(state, turn, { usage: outcome.usage });
  if (outcome.kind === 'over-budget') return endWith(createBudgetOutcome(outcome.measure));
  if (outcome.kind === 'rejected' && outcome.rejection.status === 'budget_exceeded')
    return endWith(outcome.rejection);
  if (outcome.kind === 'rejected') return endWith({ ...outcome.rejection, text: '', withdrawsInput: true });
  if (outcome.kind === 'refusal') {
    const error = { code: 'refused', message: 'The model declined to answer.' };
    return endWith({ status: 'refused', text: outcome.text, error });
  }
  log.appendModelResponse(outcome);
  turn.iterations++;
  turn.model = outcome.message.model;
  turn.text = truncateText(getText(outcome.message), MAX_TURN_TEXT_CHARS) || turn.text;
  return { type: 'response', response: outcome };
}

function callModel(conversation: Conversation, turn: Turn, compacted: boolean): Promise<StepOutcome> {
  const { state, log, settings } = conversation;
  const step = `Step ${turn.iterations + 1} of at most ${settings.maxIterations}`;
  // The UI's timeline shows no summary for an update or a local activity, so the user's text goes here.
  const last = log.tail.at(-1);
  const userText =
    last?.type === 'message' && last.message.role === 'user' && !last.message.note && last.message.text;
  const summary = userText ? `${step}: ${toCodeSpan(truncateText(userText, 60))}` : step;
  const { tokens, cost } = getRemainingBudget(state, turn);
  return runWithFallback(conversation, turn, 'model', summary, {
    firstRunId: workflowInfo().firstExecutionRunId,
    firstStep: turn.iterations === 0 || undefined,
    extract: state.extract,
    stream: turn.stream || undefined,
    compacted: compacted || undefined,
    allowance: (tokens ?? cost) === undefined ? undefined : { tokens, cost },
  });
}

/** Logs the summary, if there is one, and records its usage. */
async function compactLog(
  conversation: Conversation,
  turn: Turn,
  confirmed: boolean,
): Promise<CompactResult> {
  const { state, log } = conversation;
  const priced = getRemainingBudget(state, turn).cost !== undefined || undefined;
  const compaction = await runWithFallback(conversation, turn, 'compact', 'Summarise old steps', {
    confirmed,
    priced,
  });
  recordUsage(state, turn, { usage: compaction.usage });
  if (compaction.entry) log.appendCompaction(compaction.entry);
  return compaction;
}
