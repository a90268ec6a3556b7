// Calls that are suspended until somebody sends their result, and messages that are due later.
import type { Json } from './json';
import type { Author } from './messages';

export interface PendingCall {
  /** The call's `idempotencyKey`. */
  id: string;
  callId: string;
  tool: string;
  /** `callback`: the tool called `defer`. `client`: a client tool. `question`: a message answers it too. */
  reason: 'callback' | 'client' | 'question';
  /** JSON text. For a client tool or a question, the validated input. For a callback, its first 200 characters. */
  arguments: string;
  background?: true;
  /** ISO 8601. */
  requestedAt: string;
  expiresAt: string;
}

/** An `error` states that the call had no effect, as a `ToolError` does. */
export type Completion =
  { data: Json; error?: undefined } | { error: { type: string; message: string }; data?: undefined };

export interface CompletionReceipt {
  /** The call had been completed already. The first completion stands. */
  duplicate: boolean;
}

/** How a pending call ended. `withdrawn`: the turn was stopped, or the conversation closed. */
export type CallEnding = 'completed' | 'expired' | 'withdrawn';

/** A message that gets a turn at `dueAt`. Its id is that turn's request id. */
export interface Reminder {
  id: string;
  message: string;
  author: Author;
  by?: string;
  /** ISO 8601. */
  dueAt: string;
}

/** A running call of an activity tool or a workflow tool. */
export interface ExternalCall {
  callId: string;
  tool: string;
  type: 'activity' | 'workflow';
  taskQueue: string;
  workflowId?: string;
  /** Whether a worker polls `taskQueue`. The client adds it: the `status` query cannot tell. */
  hasWorker?: boolean;
}

/** The blob that a callback token's digest identifies. */
export interface CallbackTarget {
  conversationId: string;
  /** The pending call's id. */
  id: string;
}
