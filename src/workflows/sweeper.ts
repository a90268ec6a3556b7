import {
  continueAsNew,
  defineSignal,
  setHandler,
  sleep,
  upsertMemo,
  workflowInfo,
} from '@temporalio/workflow';
import { EXPIRING_MEMO, RENEW_SIGNAL } from '../core/blob-sweeper';
import { parseSegmentOwnerId } from '../core/ids';
import { mayConversationExist } from './segment';
import { runTask } from './tasks';

const SWEEP_OPTIONS = { startToCloseTimeout: '1 hour', retry: { maximumInterval: '5 minutes' } } as const;

/** Deletes a conversation's objects from the blob store, once two consecutive checks find no conversation. */
export async function conversationSweeper(checkEveryMs?: number): Promise<void> {
  const conversationId = parseSegmentOwnerId(workflowInfo().workflowId)!;
  let isExpiring = false;
  const setExpiring = (value: boolean): void => {
    if (value !== isExpiring) upsertMemo({ [EXPIRING_MEMO]: value || null });
    isExpiring = value;
  };
  const renewSignal = defineSignal(RENEW_SIGNAL);
  setHandler(renewSignal, () => setExpiring(false));
  for (;;) {
    await sleep(checkEveryMs ?? '1 day');
    const isMissing = !(await mayConversationExist({ conversationId }));
    if (isMissing && isExpiring) break;
    setExpiring(isMissing);
    if (!isMissing && workflowInfo().continueAsNewSuggested) await continueAsNew(checkEveryMs);
  }
  setHandler(renewSignal, undefined);
  for (const scope of ['content', 'generation'] as const)
    await runTask('perdure.sweep', 'sweep', { conversationId, scope }, SWEEP_OPTIONS);
}
