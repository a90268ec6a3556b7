import type { ForkSource, RewindInput } from './branching';
import type { Verdict } from './approvals';
import type { BudgetLimits } from './budget';
import type { SharedBudget } from './shared-budget';
import type { JsonObject } from './json';
import type { Author, FileReference } from './messages';
import { Owner } from './owner';
import type { OutcomeVerdict } from './outcomes';
import type { Completion, CompletionReceipt } from './pending-calls';
import type { TurnResult } from './turn-result';

export const CONVERSATION_WORKFLOW = 'agentConversation';
export const SEGMENT_WORKFLOW = 'conversationSegment';
export const DEFAULT_TASK_QUEUE = 'perdure';
/** The request id of a message that comes with the start. */
export const START_REQUEST_ID = 'start';

export interface StartInput {
  agent: string;
  message?: string;
  context?: JsonObject;
  /** Earlier messages, in Anthropic's, OpenAI's or our own form. */
  history?: unknown[];
  keepOpen?: boolean;
  /** Publish the first turn's text while it is written. */
  stream?: boolean;
  /** Answer with the agent's `output` alone, and run no tool. */
  extract?: boolean;
  /** As our client stores them. */
  files?: FileReference[];
  /** Set only by a conversation that starts a subagent. */
  parent?: ParentConversation;
  /** In place of `message`: continues the failed one-turn run `runId` of the same workflow id. */
  retry?: { runId: string; requestId: string };
  /** In place of `message`: starts an open conversation from a copy of another one's log. */
  fork?: ForkSource;
}

export interface ParentConversation {
  id: string;
  depth: number;
  allowance: BudgetLimits;
  /** Those of the agents above the subagent. */
  sharedBudgets?: SharedBudget[];
  /** Actions whose outcome is unknown, which the subagent must not repeat either. */
  blocked: string[];
  /** The keys of the turns above the subagent, topmost first. */
  turns?: string[];
  /** The root conversation, from which the subagent claims each action. */
  rootId?: string;
  /** The agents above the subagent that have hooks, nearest first. */
  hookOwners?: string[];
}

export const WHEN_BUSY = ['queue', 'steer', 'interrupt', 'reject'] as const;
export type WhenBusy = (typeof WHEN_BUSY)[number];

export interface SendInput extends Owner {
  message: string;
  requestId?: string;
  files?: FileReference[];
  whenBusy?: WhenBusy;
  /** Default `user`. Only the user's message confirms a plan or answers a question. */
  author?: Author;
  /** The staff member or the service that wrote the message. */
  by?: string;
  /** Makes the message a reminder, which is queued after this many milliseconds. */
  delayMs?: number;
  stream?: boolean;
  /** Like `tenant` and `user`: if given, the send is refused unless it is the conversation's. */
  agent?: string;
}

export interface TurnReceipt {
  requestId: string;
  /** Absent when the update could not wait for it. */
  result?: TurnResult;
}

export interface DecideInput extends Verdict {
  id: string;
}

export type ResolveInput = OutcomeVerdict & { id: string };

export interface DismissInput {
  id: string;
  by?: string;
  /** Shown to the model. */
  reason?: string;
}

export type RetryInput = Pick<SendInput, 'requestId' | 'stream'>;

export type CompleteInput = Completion & {
  id: string;
  by?: string;
  /** Rejects the completion unless the call is a client tool's or a question. */
  clientOnly?: boolean;
};

export interface TakeoverInput {
  by: string;
}

export interface AppendInput {
  text: string;
  author: Exclude<Author, 'user'>;
  by?: string;
  requestId?: string;
}

/** Each is an update, and also a signal of the same name. */
export interface Commands {
  send(input: SendInput): TurnReceipt;
  decide(input: DecideInput): void;
  /** States whether a call with an unknown outcome had its effect. */
  resolve(input: ResolveInput): void;
  /** Removes an unknown outcome from the inbox, and unblocks its action. */
  dismiss(input: DismissInput): void;
  /** Continues the last turn, which must have failed. */
  retry(input: RetryInput): TurnReceipt;
  /** Gives a pending call its result. */
  complete(input: CompleteInput): CompletionReceipt;
  cancelReminder(input: { id: string }): void;
  pause(input: TakeoverInput): { turnId?: string };
  resume(input: TakeoverInput): void;
  /** Logs a message, and starts no turn. */
  append(input: AppendInput): void;
  /** Drops a turn and all later ones from the transcript. No turn may be running. */
  rewind(input: RewindInput): void;
  stop(): { turnId?: string };
  close(): void;
}
