import type { WorkflowExecutionDescription } from '@temporalio/client';
import { SUMMARY_MEMO, type ConversationSummary } from '../core/status';
import { isWorkflowClosed } from './conversation-info';

const WINDOW_MS = 60_000;
const MAX_WARNINGS_PER_WINDOW = 3;

/** For a caller that reports the `model-retry` event itself. */
export function isModelRetryWarning(message: string): boolean {
  return /^Conversation ".*" is waiting for its model \(/.test(message);
}

/** Tells `onWaiting` about turns that wait out a provider error: each minute, at most 3 for an agent and an error code. */
export class ModelRetryWarner {
  private readonly windows = new Map<string, { endsAt: number; conversationIds: Set<string> }>();

  constructor(private readonly onWaiting: (message: string) => void) {}

  warnIfRetrying(description: WorkflowExecutionDescription): void {
    const { workflowId, memo } = description;
    const { agent, modelRetry } = (memo?.[SUMMARY_MEMO] ?? {}) as Partial<ConversationSummary>;
    if (!modelRetry || isWorkflowClosed(description)) return;
    const { code, message, attempt, nextAttemptAt } = modelRetry;
    const key = `${agent}/${code}`;
    if ((this.windows.get(key)?.endsAt ?? 0) < Date.now())
      this.windows.set(key, { endsAt: Date.now() + WINDOW_MS, conversationIds: new Set() });
    const { conversationIds } = this.windows.get(key)!;
    if (conversationIds.size === MAX_WARNINGS_PER_WINDOW || conversationIds.has(workflowId)) return;
    const isLast = conversationIds.add(workflowId).size === MAX_WARNINGS_PER_WINDOW;
    const suffix = isLast
      ? ' Further conversations with this error are not reported for up to a minute.'
      : '';
    this.onWaiting(
      `Conversation "${workflowId}" is waiting for its model (${code}): ${message} Attempt ${attempt + 1} is at ${nextAttemptAt}.${suffix}`,
    );
  }
}
