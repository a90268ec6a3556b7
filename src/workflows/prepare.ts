import { TemporalFailure } from '@temporalio/workflow';
import type { PrepareResult } from '../core/tasks';
import type { TurnError } from '../core/turn-result';
import type { Conversation } from './conversation';
import { runLocalTask } from './local-task';
import { hasLifecycleHooks } from './patches';
import { countLocalResult } from './quick';
import { getActiveAgent } from './state';
import { describeFailure } from './tasks';

/** Loads the settings and prompt of the deployed agent. Returns the error if the agent is unusable. */
export async function prepareAgent(
  conversation: Conversation,
  { history, agent = getActiveAgent(conversation.state) }: { history?: unknown[]; agent?: string } = {},
): Promise<TurnError | undefined> {
  const { state, log } = conversation;
  const { context, extract, settings } = state;
  const known = settings && { hash: settings.hash, promptHash: settings.promptHash };
  const prepared = await runLocalTask(
    'perdure.prepare',
    'prepare',
    { agent, context, known, history, extract },
    { startToCloseTimeout: '1 minute', retry: { maximumAttempts: 3 } },
  ).catch((error: unknown): PrepareResult => {
    if (!(error instanceof TemporalFailure)) throw error;
    return { error: describeFailure(error), hooks: state.hooks };
  });

  state.settings = prepared.settings ?? settings;
  countLocalResult(conversation, prepared);
  state.hooks = prepared.hooks && !state.parent && hasLifecycleHooks() ? prepared.hooks : undefined;
  if (prepared.prompt) log.appendPrompt(prepared.prompt);
  for (const message of prepared.history ?? []) log.append({ type: 'message', message });
  return prepared.error;
}
