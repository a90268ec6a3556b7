// Drops the latest turns from the transcript. It erases no entry, undoes no effect and resets no budget.
import { CancellationScope, TemporalFailure } from '@temporalio/workflow';
import type { RewindInput } from '../core/branching';
import { summarizeEffect } from '../core/effects';
import { PerdureError, type ErrorCode } from '../core/errors';
import type { Conversation } from './conversation';
import { locateRequest } from './message-queue';
import { getLedger, type State } from './state';
import { checkOpen } from './takeover';
import { describeFailure, runTask } from './tasks';
import { retainEffects } from './tool-calls/deduplication';
import { withdrawSuspensions } from './tool-calls/suspensions';
import { remindOfUnknownOutcomes } from './tool-calls/unknown-outcomes';

export function checkRewind(state: State): void {
  checkOpen(state);
  if (state.turn) throw createBusyError();
}

export async function rewindConversation(conversation: Conversation, input: RewindInput): Promise<void> {
  const { state, log } = conversation;
  const { beforeTurn } = input;
  const {
    turnsEnded,
    log: { dropped },
  } = state;
  const task = {
    ...conversation.getAgentTask(),
    beforeTurn,
    length: log.length,
    dropped,
    searchFrom: locateRequest(state, beforeTurn) ?? 0,
  };
  const options = { startToCloseTimeout: '10 minutes', retry: { maximumAttempts: 5 } } as const;
  const split = await CancellationScope.nonCancellable(() =>
    runTask('perdure.rewind', 'rewind', task, options),
  ).catch((error: unknown) => {
    if (!(error instanceof TemporalFailure)) throw error;
    const { code, message } = describeFailure(error);
    throw new PerdureError(code as ErrorCode, message);
  });
  // Other commands may have been applied while the log was read, including a duplicate of this one.
  if (!split || state.log.dropped?.some(({ from }) => from === split.index)) return;
  checkRewind(state);
  if (state.turnsEnded !== turnsEnded || state.log.dropped !== dropped) throw createBusyError();

  const droppedApprovals = state.background.filter(
    ({ approval, pending }) => approval && !pending && split.approvalIds.includes(approval.id),
  );
  withdrawSuspensions(conversation, droppedApprovals, 'the conversation was rewound');
  log.appendRewind({ ...input, from: split.index }, split.windowFrom);
  if (split.activeAgent)
    state.activeAgent = split.activeAgent === state.agent ? undefined : split.activeAgent;
  state.plans = state.plans.filter(({ turn, taken }) => taken ?? turn <= turnsEnded - split.turnCount);
  state.idleSince = Date.now();
  delete getLedger(state).lastTurn;
  const pendingEffects = state.background.flatMap((call) =>
    call.pending && call.plan.action
      ? {
          action: call.plan.action,
          summary: summarizeEffect(call, 'It has started, and its result will arrive later.'),
        }
      : [],
  );
  retainEffects(state, [...split.effects, ...pendingEffects]);
  remindOfUnknownOutcomes(state);
}

function createBusyError(): PerdureError {
  return new PerdureError(
    'busy',
    'A turn or another rewind is under way. Stop it or wait for it, and then rewind.',
  );
}
