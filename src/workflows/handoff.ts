import type { TurnError } from '../core/turn-result';
import { getBudget } from './budget';
import type { Conversation } from './conversation';
import { prepareAgent } from './prepare';
import { getActiveAgent, getInheritedHookOwners, listOpenCalls, type Turn } from './state';

/** Makes `turn.handoff` the active agent. If that agent is unusable, returns the error and changes nothing. */
export async function applyHandoff(conversation: Conversation, turn: Turn): Promise<TurnError | undefined> {
  const { state, log } = conversation;
  const [from, to] = [getActiveAgent(state), turn.handoff as string];
  const budget = getBudget(state);
  const hookOwners = getInheritedHookOwners(state);
  const error = await prepareAgent(conversation, { agent: to });
  delete turn.handoff;
  if (error) return error;
  // A call in the background still runs with the tools of the agent that made it.
  for (const call of listOpenCalls(state)) call.agent ??= from;
  state.activeAgent = to;
  state.inheritedBudget = budget;
  state.hookOwners = hookOwners;
  delete turn.modelIndex;
  log.append({ type: 'handoff', from, to });
  return undefined;
}
