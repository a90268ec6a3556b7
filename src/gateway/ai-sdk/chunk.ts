import type { ModelRetry, PendingCall, TurnStatus } from '../../sdk';

/** The chunk types of the AI SDK's UI message stream that the gateway emits. */
export type Chunk =
  | { type: 'start'; messageId: string }
  | { type: 'start-step' | 'finish-step' | 'reset-step' }
  | { type: 'text-start'; id: string }
  | { type: 'text-delta'; id: string; delta: string }
  | { type: 'text-end'; id: string }
  | {
      type: 'tool-input-available';
      toolCallId: string;
      toolName: string;
      input: unknown;
      /** `false` passes the call to `onToolCall`, and makes `useChat` send its output. */
      providerExecuted: boolean;
      toolMetadata?: { pendingCallId: string; reason: PendingCall['reason'] };
    }
  | { type: 'tool-approval-request'; toolCallId: string; approvalId: string; approvalDescriptor?: object }
  | { type: 'tool-approval-response'; approvalId: string; approved: boolean; reason?: string }
  | { type: 'tool-output-available'; toolCallId: string; output: unknown; providerExecuted?: true }
  | { type: 'tool-output-error'; toolCallId: string; errorText: string; providerExecuted?: true }
  | { type: 'tool-output-denied'; toolCallId: string }
  | { type: 'data-outcome' | 'data-message'; id: string; data: object }
  | { type: 'message-metadata'; messageMetadata: { modelRetry: Partial<ModelRetry> | null } }
  | { type: 'error'; errorText: string }
  | { type: 'finish'; finishReason: string; messageMetadata?: { status: TurnStatus } };
