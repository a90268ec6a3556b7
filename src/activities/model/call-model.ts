import { getModelName } from '../../agents/resolve';
import { getAnswerSchema, describeIssues } from '../../agents/schema';
import { parseModelJson, readModelValue } from '../../agents/values';
import { LIMITS } from '../../core/limits';
import { getToolCalls, getText, type AssistantMessage, type AssistantPart } from '../../core/messages';
import { getToolChoice } from '../../core/request/build';
import type { ModelTask, ModelResponse, StepOutcome } from '../../core/tasks';
import { truncateText } from '../../core/text';
import { createNotStarted } from '../../core/tool-result';
import { createEmptyUsage, countTotalTokens } from '../../core/usage';
import { checkSize } from '../../core/size';
import { isModelError, type ModelReply } from '../../providers/contract';
import { computeMaxOutputTokens, withCost } from './output-limit';
import type { TaskContext } from '../context';
import { generateReply } from './generate';
import { prepareToolCalls } from '../tool/prepare-calls';
import { getSafeMessage } from '../../core/redaction';
import { loadModelInput, type ModelInput } from './model-input';
import { toJson } from '../to-json';
import { isNearlyFull, estimateRequestTokens } from './token-estimate';
import { runModelAttempt } from './model-attempt';

/** One step: the model's reply, with the policy or the rejection of each of its calls. */
export async function callModel(task: ModelTask, attempt: TaskContext): Promise<StepOutcome> {
  const input = await loadModelInput(task, attempt);
  if (!task.compacted && isNearlyFull(input, task.reasoningFrom) && budgetCoversSummary(task, input))
    return { kind: 'overflow', confirmed: false };

  const toolChoice = task.extract ? 'none' : getToolChoice(input.prompt, task.firstStep === true);
  const generated = await runModelAttempt(task, input, attempt, (sendRequest, call) =>
    generateReply(input, task, toolChoice, sendRequest, call, attempt.heartbeat),
  ).catch((error: unknown) => {
    if (!isModelError(error) || error.code !== 'context_overflow') throw error;
  });
  if (!generated) return { kind: 'overflow', confirmed: true };

  generated.usage = withCost(input.model, generated.usage, task.allowance?.cost !== undefined);
  if ('rejection' in generated) return { kind: 'rejected', ...generated };
  if ('measure' in generated) return { kind: 'over-budget', ...generated };

  const { reply, ...step } = generated;
  const message = toMessage(reply, task.window.to, getModelName(input.model));
  if (reply.stop === 'refusal')
    return { kind: 'refusal', text: truncateText(getText(message), 2_000), usage: step.usage };

  const outcome: ModelResponse = {
    kind: 'reply',
    message,
    tokens: reply.contextTokens ?? countTotalTokens(reply.usage),
    ...step,
  };
  const calls = getToolCalls(message);
  if (calls.length === 0) {
    Object.assign(
      outcome,
      reply.stop === 'complete' ? await readOutput(input, getText(message)) : { unfinished: reply.stop },
    );
  } else if (toolChoice === 'none') {
    outcome.plans = calls.map(() => ({
      answer: createNotStarted('tools are switched off. Answer without them.'),
    }));
  } else {
    outcome.plans = await prepareToolCalls(calls, input, task.firstRunId, attempt);
  }
  checkSize("The model's reply", outcome, LIMITS.recordBytes);
  return outcome;
}

/** Summarising reads about the whole request, and writes a page or two. */
function budgetCoversSummary({ allowance, reasoningFrom }: ModelTask, input: ModelInput): boolean {
  return (
    !allowance ||
    computeMaxOutputTokens(
      input.model,
      allowance,
      createEmptyUsage(),
      estimateRequestTokens(input, reasoningFrom),
    ).outputTokens > 8_000
  );
}

/** Call ids derive from the log index, since vendors' ids can be blank or repeat. A truncated reply keeps no call. */
function toMessage(reply: ModelReply, index: number, model: string): AssistantMessage {
  let calls = 0;
  const parts = reply.content.filter((part) => part.type !== 'tool-call' || reply.stop !== 'length');
  const content = parts.map((part): AssistantPart => {
    if (part.type === 'reasoning') return part;
    if (part.type === 'text') return { ...part, text: part.text.toWellFormed() };
    return {
      ...part,
      id: `call_${index}_${calls++}`,
      name: truncateText(part.name, 128),
      arguments: part.arguments.toWellFormed(),
    };
  });
  return { role: 'assistant', content, model };
}

async function readOutput(
  { bound, prompt }: ModelInput,
  text: string,
): Promise<Pick<ModelResponse, 'output' | 'repair'>> {
  if (!prompt.output || !bound.agent.output) return {};
  try {
    // Servers that ignore the requested format tend to fence their JSON.
    const value = parseModelJson(text.trim().replace(/^```(?:json)?|```$/g, ''));
    const parsed = await readModelValue(getAnswerSchema(bound.agent.output), value, {
      prefersNormalized: true,
    });
    return !parsed.issues ? { output: toJson(parsed.value) } : { repair: describeIssues(parsed) };
  } catch (error) {
    return { repair: getSafeMessage(error) };
  }
}
