import { getModelName } from '../../agents/resolve';
import { getText } from '../../core/messages';
import type { RequestRecord } from '../../core/request/types';
import type { HookRejection, ModelTask } from '../../core/tasks';
import { addUsage, createEmptyUsage, type Usage } from '../../core/usage';
import {
  isModelError,
  ModelError,
  type Model,
  type ModelCall,
  type ModelReply,
  type ToolChoice,
} from '../../providers/contract';
import {
  computeMaxOutputTokens,
  getPricedUsage,
  MIN_OUTPUT_TOKENS,
  SAFE_OUTPUT_TOKENS,
  type OutputLimit,
} from './output-limit';
import type { Heartbeat } from '../heartbeat';
import type { CheckedReply } from '../middleware';
import { createBaseRequest, createRequestRecord, type ModelInput } from './model-input';
import { probeWithoutHistory } from './overflow-probe';
import type { RequestSender } from './send-request';
import { estimateRequestTokens } from './token-estimate';
import { createCallMarkerBuffer, hasUnparsedCall } from './unparsed-call';

export interface Generated {
  reply: ModelReply;
  /** Of the discarded replies too. */
  usage: Usage;
  instruction?: string;
  droppedReasoning?: true;
  attempt?: string;
  request?: RequestRecord;
}

export interface BudgetExceeded {
  measure: OutputLimit['limitedBy'];
  usage: Usage;
}

export interface Rejected {
  rejection: HookRejection;
  usage: Usage;
}

/** For a model whose output limit is unknown: a cap that no model exceeds. */
const MAX_OUTPUT_CAP = 128_000;

const UNPARSED_CALL_REPAIR =
  'Your last reply wrote a tool call as text, so no tool ran. Use the tool-calling interface, or answer without a tool call.';

/**
 * Gets a usable reply. Each recovery here changes the request, and is tried at most once. Retries of
 * the same request are activity retries.
 */
export async function generateReply(
  input: ModelInput,
  task: ModelTask,
  toolChoice: ToolChoice,
  sendRequest: RequestSender,
  call: ModelCall,
  heartbeat: Heartbeat,
): Promise<Generated | BudgetExceeded | Rejected> {
  const { model } = input;
  const forced = toolChoice !== 'auto' && toolChoice !== 'none';
  let instruction = forced && !model.canForceTools ? createToolInstruction(toolChoice) : undefined;
  let cap = model.settings.maxOutputTokens ?? model.defaultOutputTokens;
  let droppedReasoning: true | undefined;
  let repair: string | undefined;
  let cutOff: Generated | undefined;
  let usage = createEmptyUsage();

  for (;;) {
    const budget =
      task.allowance &&
      computeMaxOutputTokens(model, task.allowance, usage, estimateRequestTokens(input, task.reasoningFrom));
    const lowered = budget && budget.outputTokens < (cap ?? MAX_OUTPUT_CAP) ? budget : undefined;
    if (lowered && lowered.outputTokens < (model.leastOutputTokens ?? MIN_OUTPUT_TOKENS))
      return { measure: lowered.limitedBy, usage };

    const request = createBaseRequest(input, droppedReasoning ? Infinity : task.reasoningFrom);
    request.toolChoice = instruction ? 'auto' : toolChoice;
    request.maxOutputTokens = lowered?.outputTokens ?? cap;
    const note = [repair, instruction].filter(Boolean).join(' ') || undefined;
    if (note) request.messages = [...request.messages, { role: 'user', text: note, note: true }];
    const stream = task.stream ? heartbeat.startStream(task.window.to) : undefined;
    const streamBuffer = stream && createCallMarkerBuffer((delta) => stream.onText(delta));

    let reply: CheckedReply;
    let streamedLength = 0;
    try {
      reply = await sendRequest('step', request, {
        ...call,
        onText: (delta) => {
          call.onText(delta);
          streamedLength += delta.length;
          streamBuffer?.addText(delta);
        },
      });
    } catch (error) {
      const code = isModelError(error) && error.code;
      const capMayBeTooHigh = code === 'bad_request' || code === 'context_overflow';
      const hasHighCap = lowered ? lowered.outputTokens > SAFE_OUTPUT_TOKENS : !!task.sharedBudgets;
      if (code === 'forcing_rejected' && forced && !instruction)
        instruction = createToolInstruction(toolChoice);
      else if (code === 'reasoning_rejected' && !droppedReasoning) droppedReasoning = true;
      else if (capMayBeTooHigh && cutOff) return cutOff;
      else if (capMayBeTooHigh && cap === undefined && hasHighCap) cap = SAFE_OUTPUT_TOKENS;
      else if (code === 'bad_request' && !task.compacted) {
        const { isAccepted, rejection } = await probeWithoutHistory(input, request, sendRequest, call);
        if (rejection) return { rejection, usage };
        throw isAccepted ? new ModelError('context_overflow', (error as ModelError).message) : error;
      } else throw error;
      continue;
    }

    usage = addUsage(usage, getPricedUsage(model, reply, task.allowance?.cost !== undefined));
    if (reply.rejection) return { rejection: reply.rejection, usage };
    if (reply.needsResend) continue;
    if (hasUnparsedCall(reply, request)) {
      if (repair) throw createUnparsedCallError(model);
      repair = UNPARSED_CALL_REPAIR;
      continue;
    }
    streamBuffer?.flush();
    // Without `attempt`, readers discard the streamed text, which began with reasoning if it is longer.
    const attempt = streamedLength > getText(reply).length ? undefined : stream?.attempt;
    request.maxOutputTokens = reply.maxOutputTokens ?? request.maxOutputTokens;
    const record = createRequestRecord(input, request, { firstStep: task.firstStep, droppedReasoning });
    const generated = { reply, usage, instruction: note, droppedReasoning, attempt, request: record };
    if (reply.stop === 'length' && lowered) return { measure: lowered.limitedBy, usage };
    if (reply.stop === 'length' && !cutOff && mayRaiseCap(model, reply))
      [cutOff, cap] = [generated, 2 * reply.usage.outputTokens];
    else if (reply.stop !== 'complete' || !forced || satisfiesToolChoice(reply, toolChoice)) return generated;
    else if (!instruction) instruction = createToolInstruction(toolChoice);
    else
      throw new ModelError(
        'invalid_reply',
        `The model ignored toolChoice. Make the tool's description fit the request, or use 'auto'.`,
      );
  }
}

function createUnparsedCallError(model: Model): ModelError {
  return new ModelError(
    'invalid_reply',
    `${getModelName(model)} wrote a tool call as text twice, so no tool ran. The server's tool parser is off or does not match the model. Start vLLM with --enable-auto-tool-choice and --tool-call-parser, or llama.cpp with --jinja, or use a model that supports tools.`,
    { retryable: false },
  );
}

/** An explicit `maxOutputTokens` is never raised. */
function mayRaiseCap(model: Model, reply: ModelReply): boolean {
  return model.settings.maxOutputTokens === undefined && reply.usage.outputTokens > 0;
}

function createToolInstruction(choice: 'required' | { name: string }): string {
  return `Your next reply must call ${choice === 'required' ? 'at least one of your tools' : `the ${choice.name} tool`}.`;
}

function satisfiesToolChoice(reply: ModelReply, choice: 'required' | { name: string }): boolean {
  return reply.content.some(
    (part) => part.type === 'tool-call' && (choice === 'required' || part.name === choice.name),
  );
}
