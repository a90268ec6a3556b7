// The gateway's responses. Fields for operators are optional.
import type { ApprovalRecord, FailedHook, UnknownOutcome } from '../../core/approvals';
import type { ConversationEvent } from '../../core/events';
import type { ConversationStatus, ConversationSummary } from '../../core/status';

export interface Principal {
  user: string;
  rights: string[];
  agents: string[];
  tenant?: string;
}

/** `user` defaults to the credential's user. */
export interface ConversationKey {
  id: string;
  user?: string;
}

export interface ConversationInfo extends ConversationSummary, ConversationKey {
  startedAt: string;
  error?: { code: string; message?: string };
}

export interface ConversationDetails
  extends
    ConversationInfo,
    Partial<Pick<ConversationStatus, 'activeAgent' | 'externalCalls' | 'usage' | 'paused' | 'reminders'>> {
  unresolvedOutcomes?: UnknownOutcome[];
  temporalUiUrl?: string;
}

export type Approval = Omit<ApprovalRecord, 'arguments'> & { arguments?: string; truncated?: true };

export type InboxEntry = { conversationId: string; agent: string; user?: string } & (
  | ({ type: 'approval' } & Approval)
  | ({ type: 'unknown-outcome' } & UnknownOutcome)
  | ({ type: 'failed-hook' } & FailedHook)
  | { type: 'unreadable'; id: string; error: { message?: string } }
);

/** The gateway adds `outcome` to the events that end a tool call. */
export type GatewayEvent = ConversationEvent & { outcome?: string };

export interface EventPage {
  events: GatewayEvent[];
  previous?: string;
  next: string;
}

export interface FileInfo {
  id?: string;
  name: string;
}

/** The props of a form that settles an inbox item. */
export interface ItemFormProps<Item> {
  item: Item;
  conversation: ConversationKey;
  /** The item is no longer listed, so somebody else may have settled it. */
  isMissing?: boolean;
  onSettled: () => void;
}
