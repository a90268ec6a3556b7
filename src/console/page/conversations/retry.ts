import { getConversationPath, postJson } from '../api';
import type { ConversationInfo } from '../types';

/** The idempotency key identifies the failure, so that two operators cause one retry. */
export async function retryFailedTurn(info: ConversationInfo): Promise<void> {
  const path = getConversationPath(info, ['retry'], { wait: 0 });
  await postJson(path, { stream: true }, info.lastTurnEndedAt && `retry-${info.lastTurnEndedAt}`);
}
