// The JSON that `export` returns. Users archive it: within a version, add only optional fields.
import type { ApprovalRecord, UnknownOutcome } from '../../core/approvals';
import type { Prompt } from '../../core/definition';
import type { JsonObject } from '../../core/json';
import type { Entry } from '../../core/log';
import type { FileReference, Message } from '../../core/messages';
import type { Resolution } from '../../core/outcomes';
import type { ConversationState } from '../../core/status';
import type { TurnResult } from '../../core/turn-result';
import type { Usage } from '../../core/usage';

export const EXPORT_VERSION = 1;

/** Times are ISO 8601. One is absent if release 0.1.0 stored the item, and retention has removed its run. */
export interface ConversationExport {
  version: typeof EXPORT_VERSION;
  id: string;
  agent: string;
  context: JsonObject;
  state: ConversationState;
  startedAt: string;
  closedAt?: string;
  /** With that of subagents and of dropped turns. */
  usage: Usage;
  /** Each applies from reply number `fromStep` until the next one. */
  prompts: (Prompt & { fromStep: number; at?: string })[];
  messages: ExportedMessage[];
  turns: ExportedTurn[];
  approvals: ApprovalRecord[];
  resolutions: (Resolution & { callId: string; tool: string })[];
  /** Those that are still unresolved. */
  unknownOutcomes: UnknownOutcome[];
  /** Summaries, rewinds, handoffs, pauses, reminders, suspended calls and model retries. */
  events: ExportedEvent[];
  /** With `includeFiles`: the whole text of each result that `resultPaging` has stored. `id` is its `result_id`. */
  storedResults?: { id: string; text: string; isComplete: boolean }[];
  /** In the order of their starts, as far as retention keeps them. */
  subagents: ConversationExport[];
}

interface Position {
  at?: string;
  /** Absent between turns. */
  turnId?: string;
  /** A rewind has dropped it. */
  dropped?: true;
}

export interface ExportedFile extends FileReference {
  /** Base64. Present with `includeFiles`. */
  data?: string;
}

export type ExportedMessage = Message &
  Position & {
    files?: ExportedFile[];
    /** A user's message: the request that brought it. */
    requestId?: string;
    /** A model's reply: its number, which `getModelRequest` takes. */
    step?: number;
    /** A tool's result: the duration of its call. */
    durationMs?: number;
  };

export type ExportedEvent = Position &
  Exclude<
    Entry,
    { type: 'prompt' | 'message' | `turn-${string}` | `approval-${string}` | 'outcome-resolved' }
  >;

export interface ExportedCall {
  id: string;
  name: string;
  /** Exactly as the model wrote them. */
  arguments: string;
  step: number;
}

export interface ExportedTurn {
  id: string;
  /** The id of the failed turn that this one continues. */
  retryOf?: string;
  /** The agent answered by `extract`, with tools switched off. */
  extract?: true;
  startedAt?: string;
  endedAt?: string;
  calls: ExportedCall[];
  /** Absent while the turn runs. */
  result?: TurnResult;
  dropped?: true;
}
