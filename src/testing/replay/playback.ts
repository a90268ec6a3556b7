// The state of one replay, from which its model and its tools answer.
import { parseArguments } from '../../activities/tool/arguments';
import { computeDigest } from '../../agents/digest';
import { withFiles } from '../../agents/files';
import { ToolError, type Tool } from '../../agents/tool';
import type { PendingApproval } from '../../core/approvals';
import { getText, getToolCalls } from '../../core/messages';
import type { Amendment } from '../../core/tool-result';
import type { TurnResult } from '../../core/turn-result';
import { createEmptyUsage } from '../../core/usage';
import { ModelError, type ModelReply } from '../../providers/contract';
import type { Conversation, ConversationExport, SendOptions } from '../../sdk';
import { decodeFiles, type RecordedInput, type RecordedResult, type RecordedTurn } from './recording';

export class Playback {
  /** The ids of the turns that were ended where their recording ends. */
  readonly truncatedTurnIds = new Set<string>();
  private turn!: RecordedTurn;
  private replyCount = 0;
  private steering: RecordedTurn['steering'] = [];
  private answeredCallIds = new Set<string>();
  /** By name, the tools of the calls that `isAmended` has sent for approval. */
  private readonly amendedTools = new Map<string, Tool>();

  constructor(
    private readonly chat: Conversation<unknown>,
    readonly exported: ConversationExport,
  ) {}

  async playTurn(turn: RecordedTurn): Promise<TurnResult<unknown>> {
    this.turn = turn;
    this.replyCount = 0;
    this.steering = turn.steering;
    this.answeredCallIds = new Set();
    for (const message of turn.appended) await this.appendMessage(message);
    return (
      await this.chat.send(turn.firstMessage.text, {
        ...toSendOptions(turn.firstMessage),
        requestId: turn.id,
      })
    ).result();
  }

  /** One step of the turn. Without `generate`, the reply is the recorded one. */
  async getReply(generate?: () => Promise<ModelReply>): Promise<ModelReply> {
    const { id, replies, result } = this.turn;
    // A replay cannot reproduce a person's intervention or a tool hook, nor recorded replies their usage.
    const isTruncated =
      ['stopped', 'paused'].includes(result.status) ||
      (!generate && result.status === 'budget_exceeded') ||
      isRefusedByToolHook(this.turn);
    if (isTruncated && this.replyCount >= replies.length) {
      this.truncatedTurnIds.add(id);
      throw createExhaustedError();
    }
    const reply = generate ? await generate() : this.getRecordedReply();
    this.replyCount++;
    const isAnswer = reply.content.every(({ type }) => type !== 'tool-call');
    const due = this.steering.filter(({ replyCount }) => isAnswer || replyCount <= this.replyCount);
    this.steering = this.steering.slice(due.length);
    for (const { message } of due) {
      if (message.author) await this.appendMessage(message);
      else await this.chat.send(message.text, { ...toSendOptions(message), whenBusy: 'steer' });
    }
    return reply;
  }

  /** Equal calls get their recorded results in order, and then the last one again. */
  async answerCall(tool: Tool, input: unknown): Promise<unknown> {
    const message = await this.findResult(tool, input);
    if (!message)
      throw new ToolError(
        'not_recorded',
        'The call did not run: no result is available for these arguments.',
      );
    this.answeredCallIds.add(message.callId);
    const { result } = message;
    if (result.success) return withFiles(result.data, decodeFiles(message));
    throw new ToolError(result.error.error_type, result.error.message, {
      retry: result.error.retry_suggested,
    });
  }

  /** Whether an approver changed the arguments of this call. It then needs an approval, which `amendCall` gives. */
  async isAmended(tool: Tool, input: unknown): Promise<boolean> {
    if (!(await this.findAmendment(tool, input))) return false;
    this.amendedTools.set(tool.name, tool);
    return true;
  }

  async amendCall({ id, tool: name, arguments: argumentsText }: PendingApproval): Promise<void> {
    const tool = this.amendedTools.get(name)!;
    const parsed = await parseArguments(tool, argumentsText);
    const amendment = 'input' in parsed ? await this.findAmendment(tool, parsed.input) : undefined;
    await this.chat.decide(id, {
      approved: true,
      by: 'replay',
      arguments: amendment?.arguments,
      reason: amendment?.reason,
    });
  }

  /** Undefined if today's schema rejects the amended arguments, or if they are `input` already. */
  private async findAmendment(tool: Tool, input: unknown): Promise<Amendment | undefined> {
    const amendment = (await this.findResult(tool, input))?.result.amendment;
    if (!amendment) return undefined;
    const digest = await computeInputDigest(tool, amendment.arguments);
    return digest === undefined || digest === computeDigest(input) ? undefined : amendment;
  }

  /** An amended call matches by the model's arguments, and by the approver's. */
  private async findResult(tool: Tool, input: unknown): Promise<RecordedResult | undefined> {
    const { calls, toolResults } = this.turn;
    const digest = computeDigest(input);
    const matchingIds: string[] = [];
    for (const call of calls.filter(({ name }) => name === tool.name)) {
      const amended = toolResults.get(call.id)?.result.amendment?.arguments;
      for (const text of [call.arguments, amended ?? []].flat())
        if ((await computeInputDigest(tool, text)) === digest) matchingIds.push(call.id);
    }
    const callId = matchingIds.find((id) => !this.answeredCallIds.has(id)) ?? matchingIds.at(-1);
    return toolResults.get(callId ?? '');
  }

  private getRecordedReply(): ModelReply {
    const { replies, result } = this.turn;
    const recorded = replies[this.replyCount];
    if (!recorded && result.status !== 'refused') throw createExhaustedError();
    const text = recorded ? getText(recorded) : result.text;
    return {
      content: [
        ...(text ? [{ type: 'text', text } as const] : []),
        ...(recorded ? getToolCalls(recorded) : []),
      ],
      stop: recorded ? 'complete' : 'refusal',
      vendorStop: 'recorded',
      usage: createEmptyUsage(),
    };
  }

  private appendMessage({ text, author = 'system', by }: RecordedInput): Promise<void> {
    return this.chat.appendMessage({ text, author, by });
  }
}

/** The result of the call that the hook refused ends with the turn's error message. */
function isRefusedByToolHook({ result: { status, error }, toolResults }: RecordedTurn): boolean {
  if (status !== 'refused' || !error?.message) return false;
  return toolResults
    .values()
    .some(({ result }) => !result.success && result.error.message.endsWith(error.message));
}

/** Undefined if `argumentsText` is invalid. */
async function computeInputDigest(tool: Tool, argumentsText: string): Promise<string | undefined> {
  const parsed = await parseArguments(tool, argumentsText);
  return 'input' in parsed ? computeDigest(parsed.input) : undefined;
}

/** A note, such as the result of a background call, is sent as a system message. */
function toSendOptions(message: RecordedInput): SendOptions {
  return { author: message.note ? 'system' : message.author, by: message.by, files: decodeFiles(message) };
}

function createExhaustedError(): ModelError {
  return new ModelError('unexpected_stop', 'The recording has no further reply for this turn.');
}
