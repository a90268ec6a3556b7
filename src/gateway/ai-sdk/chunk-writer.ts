import { isOutcomeUnknown } from '../../core/tool-result';
import type { ConversationEvent, PendingApproval, PendingCall, TurnResult, TurnStatus } from '../../sdk';
import type { Caller } from '../caller';
import { getCallKey, getToolOutcome, toAuthorView, toModelRetryView, toResolvedView } from '../views';
import type { Chunk } from './chunk';
import { toUserMessageId } from './message-ids';

export type ChunkViewer = Pick<Caller, 'isOperator' | 'principal'>;

/** A client tool or a question that has no result yet. */
interface ClientCall {
  call: PendingCall;
  /** The `callId` if the reply has a part for the call. Otherwise, as for a subagent's call, its `id`. */
  toolCallId: string;
}

/** An approval that has no decision yet. */
interface OpenApproval {
  approval: PendingApproval;
  /** The `callId` if the reply has a part for the call. Otherwise, as for a subagent's call, its `id`. */
  toolCallId: string;
}

const FINISH_REASONS: Partial<Record<TurnStatus, string>> = {
  completed: 'stop',
  stopped: 'other',
  paused: 'other',
  refused: 'content-filter',
};

/** Turns the events of one reply into chunks. */
export class ChunkWriter {
  /** By the approval's id. */
  readonly approvals = new Map<string, OpenApproval>();
  /** The ids of the pending calls that wait for a callback. */
  readonly callbackIds = new Set<string>();
  /** By the pending call's id. */
  readonly clientCalls = new Map<string, ClientCall>();
  /** The `callId` of each call that has no result yet. */
  private readonly openCalls = new Set<string>();
  /** The `callId` of each call whose part has an approval. */
  private readonly gatedCallIds = new Set<string>();
  /** The tool of each open call that has not been suspended as a client call, by `callId`. */
  private readonly toolNames = new Map<string, string>();
  /** The `callId` of each call whose result the viewer has supplied, and may therefore see. */
  private readonly answeredCallIds = new Set<string>();
  /** The `getCallKey` of each call whose part shows an unknown outcome. */
  private readonly unknownCalls = new Set<string>();
  /** The id of each `data-outcome` part. */
  private readonly outcomePartIds = new Set<string>();
  private hasTurnEnded = false;
  private isWaiting = false;
  private inStep = false;
  private textId?: string;

  constructor(private readonly viewer: ChunkViewer) {}

  *write(event: ConversationEvent): Generator<Chunk, void> {
    const { openCalls } = this;
    const { isOperator } = this.viewer;
    if (this.isWaiting && event.type !== 'model-retry' && event.type !== 'outcome-resolved') {
      this.isWaiting = false;
      yield { type: 'message-metadata', messageMetadata: { modelRetry: null } };
    }
    switch (event.type) {
      case 'model-retry':
        this.isWaiting = true;
        yield {
          type: 'message-metadata',
          messageMetadata: { modelRetry: toModelRetryView(event, { isOperator }) },
        };
        return;
      case 'turn-start':
        this.hasTurnEnded = false;
        return;
      case 'outcome-resolved': {
        const id = getCallKey(event.tool, event.callId);
        // A reply that has ended gains no part.
        if (this.hasTurnEnded && !this.unknownCalls.has(id) && !this.outcomePartIds.has(id)) return;
        yield this.toOutcomeChunk(event, toResolvedView(event.resolution, { isOperator }));
        return;
      }
      case 'user-message':
        if (event.author !== 'staff') return;
        // It gets a step of its own, or the reset of a failed attempt's text would remove it.
        yield* this.discardText();
        yield* this.startStep();
        yield {
          type: 'data-message',
          id: toUserMessageId(event.cursor),
          data: { text: event.text, ...toAuthorView(event, { isOperator }) },
        };
        return yield* this.endStep();
      case 'call-suspended':
        return yield* this.suspendCall(event.call);
      case 'call-resumed':
        return yield* this.resumeCall(event);
      case 'text-delta':
        return yield* this.writeText(event.cursor, event.text);
      case 'step-reset':
        return yield* this.discardText();
      case 'tool-call': {
        yield* this.startStep();
        yield* this.endText();
        openCalls.add(event.callId);
        this.toolNames.set(event.callId, event.name);
        const input = isOperator ? parseArguments(event.arguments) : {};
        // `providerExecuted` keeps the browser from running the tool, or sending its result back.
        const call = {
          toolCallId: event.callId,
          toolName: event.name,
          input,
          providerExecuted: true,
        } as const;
        yield { type: 'tool-input-available', ...call };
        return;
      }
      case 'step-end':
        return yield* this.endStep();
      case 'approval-requested':
        return yield* this.requestApproval(event.approval);
      case 'approval-decided':
        return yield* this.decideApproval(event);
      case 'tool-result':
        // `useChat` throws on the result of a call that it has not received.
        if (!openCalls.delete(event.callId)) return;
        this.toolNames.delete(event.callId);
        if (isOutcomeUnknown(event.result)) this.unknownCalls.add(getCallKey(event.name, event.callId));
        yield this.toOutputChunk(event);
        return;
      case 'turn-end':
        return yield* this.endTurn(event.cursor, event.result);
    }
  }

  /** Passes a pending call to the browser. Replayed calls must not get this chunk, or they would run again. */
  delegateCall(pendingCallId: string): Chunk {
    return toInputChunk(this.clientCalls.get(pendingCallId)!, false);
  }

  /** Returns the `callId` of each open call that waits for no approval of its own. */
  listRunningCallIds(): string[] {
    const waitingIds = new Set(this.approvals.values().map(({ toolCallId }) => toolCallId));
    return [...this.openCalls].filter((callId) => !waitingIds.has(callId));
  }

  private *requestApproval(approval: PendingApproval): Generator<Chunk, void> {
    const { id, callId, tool, background, preview } = approval;
    // A background call gets its result immediately, so its UI part has no approval state.
    if (background) return;
    // A subagent's call can have the `callId` and the tool of an own call, whose approval comes first.
    const hasPart = this.toolNames.get(callId) === tool && !this.gatedCallIds.has(callId);
    if (hasPart) this.gatedCallIds.add(callId);
    const open = { approval, toolCallId: hasPart ? callId : id };
    this.approvals.set(id, open);
    yield* this.describeApproval(open, approval.arguments, { preview });
  }

  private *describeApproval(
    { approval: { id, tool, approver }, toolCallId }: OpenApproval,
    argumentsText: string,
    descriptor: object,
  ): Generator<Chunk, void> {
    const isVisible = this.viewer.isOperator || approver === 'user';
    const input = isVisible ? parseArguments(argumentsText) : {};
    yield { type: 'tool-input-available', toolCallId, toolName: tool, input, providerExecuted: true };
    const approvalDescriptor = isVisible ? { ...descriptor, approver } : undefined;
    yield { type: 'tool-approval-request', toolCallId, approvalId: id, approvalDescriptor };
  }

  private *decideApproval({
    id,
    decision,
  }: ConversationEvent & { type: 'approval-decided' }): Generator<Chunk, void> {
    const open = this.approvals.get(id);
    if (!open) return;
    this.approvals.delete(id);
    const { toolCallId } = open;
    const { isOperator, principal } = this.viewer;
    // The preview describes the model's arguments, which did not run.
    if (decision.arguments !== undefined)
      yield* this.describeApproval(open, decision.arguments, { amended: true });
    const approved = decision.outcome === 'approved';
    const reason = isOperator || decision.by === principal.user ? decision.reason : undefined;
    yield { type: 'tool-approval-response', approvalId: id, approved, reason };
    if (!approved) {
      // The AI SDK allows no other state without an approval, so this includes an expired or withdrawn one.
      this.openCalls.delete(toolCallId);
      this.toolNames.delete(toolCallId);
      yield { type: 'tool-output-denied', toolCallId };
    } else if (toolCallId === id) {
      // No `tool-result` event refers to the part of a subagent's approval.
      yield {
        type: 'tool-output-available',
        toolCallId,
        output: { outcome: 'approved' },
        providerExecuted: true,
      };
    }
  }

  private *suspendCall(call: PendingCall): Generator<Chunk, void> {
    if (call.reason === 'callback' && !call.background) this.callbackIds.add(call.id);
    if (!isClientCall(call)) return;
    const hasPart = this.toolNames.get(call.callId) === call.tool;
    if (hasPart) this.toolNames.delete(call.callId);
    const clientCall = { call, toolCallId: hasPart ? call.callId : call.id };
    this.clientCalls.set(call.id, clientCall);
    yield toInputChunk(clientCall, true);
  }

  private *resumeCall({
    id,
    callId,
    outcome,
    by,
    requestId,
  }: ConversationEvent & { type: 'call-resumed' }): Generator<Chunk, void> {
    const toolCallId = this.clientCalls.get(id)?.toolCallId;
    this.clientCalls.delete(id);
    this.callbackIds.delete(id);
    if (toolCallId === callId && (by === this.viewer.principal.user || requestId !== undefined))
      this.answeredCallIds.add(callId);
    // No `tool-result` event refers to this part.
    if (toolCallId === id)
      yield { type: 'tool-output-available', toolCallId, output: { outcome }, providerExecuted: true };
  }

  /** A subagent's call, a background call and a call of an earlier reply have no tool part to update. */
  private toOutcomeChunk({ tool, callId }: { tool: string; callId: string }, output: object): Chunk {
    const id = getCallKey(tool, callId);
    if (this.unknownCalls.has(id)) return { type: 'tool-output-available', toolCallId: callId, output };
    this.outcomePartIds.add(id);
    return { type: 'data-outcome', id, data: { tool, callId, ...output } };
  }

  private toOutputChunk({ callId: toolCallId, result }: ConversationEvent & { type: 'tool-result' }): Chunk {
    const outcome = getToolOutcome(result);
    const isVisible = this.answeredCallIds.delete(toolCallId) || this.viewer.isOperator;
    // `providerExecuted` keeps `useChat` from sending the output of a client tool again.
    if (!result.success && outcome === 'failed') {
      const errorText = isVisible ? result.error.message : 'The tool call failed.';
      return { type: 'tool-output-error', toolCallId, errorText, providerExecuted: true };
    }
    const output = result.success && isVisible ? result.data : { outcome };
    return { type: 'tool-output-available', toolCallId, output, providerExecuted: true };
  }

  private *endTurn(
    cursor: string,
    { status, text, unknownOutcomes = [] }: TurnResult,
  ): Generator<Chunk, void> {
    this.hasTurnEnded = true;
    // A live stream has started a step if it had text to discard. A replay must have the same parts.
    if (status !== 'completed') yield* this.startStep();
    // The text of a refusal is only in the result, not in an event.
    if (status === 'refused' && text) yield* this.writeText(cursor, text);
    yield* this.endStep();
    for (const outcome of unknownOutcomes) yield this.toOutcomeChunk(outcome, { outcome: 'unknown' });
  }

  /** The last chunks of a reply. `result` is that of its last turn. */
  *finish({ status, error }: TurnResult): Generator<Chunk, void> {
    const finishReason = FINISH_REASONS[status] ?? 'error';
    yield { type: 'finish', finishReason, messageMetadata: { status } };
    if (finishReason !== 'error') return;
    yield {
      type: 'error',
      errorText: (this.viewer.isOperator && error?.message) || 'The agent could not finish its answer.',
    };
  }

  private *writeText(cursor: string, delta: string): Generator<Chunk, void> {
    yield* this.startStep();
    if (this.textId === undefined) yield { type: 'text-start', id: (this.textId = cursor) };
    yield { type: 'text-delta', id: this.textId, delta };
  }

  private *discardText(): Generator<Chunk, void> {
    if (this.textId !== undefined) yield { type: 'reset-step' };
    this.textId = undefined;
  }

  private *endText(): Generator<Chunk, void> {
    if (this.textId !== undefined) yield { type: 'text-end', id: this.textId };
    this.textId = undefined;
  }

  private *startStep(): Generator<Chunk, void> {
    if (!this.inStep) yield { type: 'start-step' };
    this.inStep = true;
  }

  private *endStep(): Generator<Chunk, void> {
    yield* this.endText();
    if (this.inStep) yield { type: 'finish-step' };
    this.inStep = false;
  }
}

export function isClientCall({ reason, background }: PendingCall): boolean {
  return (reason === 'client' || reason === 'question') && !background;
}

function toInputChunk({ call, toolCallId }: ClientCall, providerExecuted: boolean): Chunk {
  return {
    type: 'tool-input-available',
    toolCallId,
    toolName: call.tool,
    input: parseArguments(call.arguments),
    providerExecuted,
    toolMetadata: { pendingCallId: call.id, reason: call.reason },
  };
}

/** A model may write arguments that are not JSON. */
function parseArguments(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return text;
  }
}
