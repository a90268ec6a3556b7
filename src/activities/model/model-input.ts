import { isDeepStrictEqual } from 'node:util';
import { computeTextDigest } from '../../agents/digest';
import { getModelName, type BoundAgent } from '../../agents/resolve';
import type { Message, UserMessage } from '../../core/messages';
import { buildRequest, getToolChoice, selectMessages, type RequestContent } from '../../core/request/build';
import type { RequestRecord } from '../../core/request/types';
import type { ModelTask, WindowTask } from '../../core/tasks';
import { ModelError, type Model, type ModelRequest } from '../../providers/contract';
import { MissingSegmentError } from '../../storage/log-reader';
import { getDefinition } from '../prepare';
import { bindAgent, type TaskContext } from '../context';
import { storeSubagentAnswers } from '../tool/paging/subagent-answers';
import { loadFiles } from './files';
import { getWorkflowExecution } from '../workflow-execution';

/** The input of one model step, loaded from the references in its task. */
export interface ModelInput extends RequestContent, Pick<RequestRecord, 'fileTypes'> {
  bound: BoundAgent;
  model: Model;
}

export async function loadModelInput(task: WindowTask, attempt: TaskContext): Promise<ModelInput> {
  const { cache, activity } = attempt;
  const [bound, storedPrompt, window] = await Promise.all([
    bindAgent(attempt, task),
    cache.getPrompt(activity, task.prompt).catch((error: unknown) => {
      if (!(error instanceof MissingSegmentError)) throw error;
    }),
    cache.windows.getEntries(activity, task.window),
  ]);
  const prompt = storedPrompt ?? (await getDefinition(bound, attempt)).prompt;
  const model = bound.getModels()[task.model];
  if (!model)
    throw new ModelError(
      'model_not_found',
      'A deploy removed this model from the agent. Send the message again.',
    );
  const { compaction, indexedMessages } = selectMessages(window, task.window.from);
  if (bound.agent.resultPaging) await storeSubagentAnswers(indexedMessages, activity);
  return {
    bound,
    model,
    prompt,
    compaction,
    ...(await loadFiles(indexedMessages, model, attempt)),
    cacheKey: computeTextDigest(getWorkflowExecution(activity).workflowId),
  };
}

export function createBaseRequest(input: ModelInput, reasoningFrom: number): ModelRequest {
  return buildRequest(input, getModelName(input.model), reasoningFrom);
}

/** Returns undefined if the log tells all of `request`. */
export function createRequestRecord(
  { prompt, fileTypes }: ModelInput,
  { toolChoice, maxOutputTokens }: ModelRequest,
  { firstStep, droppedReasoning }: Pick<ModelTask, 'firstStep'> & Pick<RequestRecord, 'droppedReasoning'>,
): RequestRecord | undefined {
  const isDefaultChoice = isDeepStrictEqual(toolChoice, getToolChoice(prompt, firstStep === true));
  const record = {
    toolChoice: isDefaultChoice ? undefined : toolChoice,
    maxOutputTokens,
    droppedReasoning,
    fileTypes,
  };
  return Object.values(record).some((value) => value !== undefined) ? record : undefined;
}

export function isFromUser(message: Message): message is UserMessage & { note?: undefined } {
  return message.role === 'user' && !message.note;
}
