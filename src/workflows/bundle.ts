// The workflows that a Perdure worker runs. They keep no state at module level.
export { agentConversation } from './agent-conversation';
export { conversationFailedHook, conversationHook } from './hook-workflow';
export { conversationOutcome } from './outcome-workflow';
export { conversationSegment } from './segment';
export { conversationSweeper } from './sweeper';
export { sharedBudget } from './shared-budget';
