// A fork is a new conversation that starts from a copy of another one's log.
import type { ForkSnapshot, ForkSource } from '../core/branching';
import { summarizeEffect } from '../core/effects';
import type { StartInput } from '../core/wire';
import { getConversationUsage } from './budget';
import type { Conversation } from './conversation';
import { runStartTask } from './restore';
import { createInitialState, listOpenCalls, type State } from './state';
import { listEffects, retainEffects } from './tool-calls/deduplication';
import { remindOfUnknownOutcomes } from './tool-calls/unknown-outcomes';

/** The `forkSnapshot` query. */
export function getForkSnapshot({ state, log, claims }: Conversation): ForkSnapshot {
  const { agent, context, activeAgent, inheritedBudget, hookOwners, windowFrom, recent, turn } = state;
  const openCalls = [
    ...listOpenCalls(state).map((call) => ({ action: call.plan.action, call })),
    ...claims.values(),
  ];
  const openEffects = openCalls.flatMap(({ action, call }) =>
    action
      ? {
          action,
          summary: summarizeEffect(
            call,
            'It is pending in the original conversation, and its result will not arrive here.',
          ),
        }
      : [],
  );
  const actions = new Map(state.blocked.map(({ id, action }) => [id, action]));
  return {
    agent,
    context,
    activeAgent,
    inheritedBudget,
    inheritedUsage: getConversationUsage(state),
    hookOwners,
    windowFrom,
    recent,
    length: log.length,
    dropped: state.log.dropped,
    runningTurn: turn && { id: turn.id, index: turn.startedAt },
    effects: [...listEffects(state), ...openEffects],
    unknownOutcomes: state.unknownOutcomes.map((outcome) => ({ action: actions.get(outcome.id), outcome })),
    // Release 0.1.0 stored no outcome id in a block.
    unmatchedActions: state.blocked.flatMap(({ id, action }) => (id ? [] : action)),
  };
}

export async function createForkedState(start: StartInput, source: ForkSource): Promise<State> {
  const state = createInitialState(start);
  const { agent, context } = state;
  const copy = await runStartTask('perdure.fork', 'fork', { agent, context, ...source });
  const {
    segments,
    tail,
    dropped,
    windowFrom,
    activeAgent,
    inheritedBudget,
    hookOwners,
    recent,
    unknownOutcomes,
  } = copy;
  Object.assign(state, {
    log: { segments, tail, dropped, offered: 0 },
    windowFrom,
    activeAgent: activeAgent === agent ? undefined : activeAgent,
    inheritedBudget,
    inheritedUsage: copy.inheritedUsage,
    hookOwners,
    recent,
  });
  // The fork has its own copy of each unknown outcome, which blocks the action until it is resolved here.
  state.unknownOutcomes = unknownOutcomes.map(({ outcome }) => outcome);
  state.blocked = [
    ...unknownOutcomes.flatMap(({ action, outcome }) => (action ? { action, turn: 1, id: outcome.id } : [])),
    ...copy.unmatchedActions.map((action) => ({ action, turn: 1 })),
  ];
  retainEffects(state, copy.effects);
  remindOfUnknownOutcomes(state);
  return state;
}
