import {
  CancellationScope,
  ChildWorkflowFailure,
  executeChild,
  isCancellation,
  uuid4,
  workflowInfo,
  type ChildWorkflowOptions,
} from '@temporalio/workflow';
import type { AsJson, JsonObject } from '../core/json';
import { createTerminatedResult, type TurnResult } from '../core/turn-result';
import { CONVERSATION_WORKFLOW, DEFAULT_TASK_QUEUE, type StartInput } from '../core/wire';
import { getResultFromFailure } from './child-result';

export type { StartInput, TurnResult };

/** Read off `typeof agent`, so that a workflow needs only a type import of it. */
type InferOutput<Agent> = Agent extends { output?: { '~standard': { types?: { output: infer Output } } } }
  ? Output
  : unknown;
type InferContext<Agent> = Agent extends { context?: { '~standard': { types?: { input: infer Context } } } }
  ? Context
  : JsonObject;

export interface RunAgentOptions<Agent> extends Pick<StartInput, 'history' | 'stream'> {
  /** The conversation's id. Default: a random one. */
  id?: string;
  context?: InferContext<Agent>;
  /** The Perdure worker's. Default `perdure`: a workflow cannot read `PERDURE_TASK_QUEUE`. */
  taskQueue?: string;
  /** Default `REQUEST_CANCEL`, since a terminated conversation cannot record how its writes ended. */
  parentClosePolicy?: ChildWorkflowOptions['parentClosePolicy'];
  /** Default: the parent's. */
  priority?: ChildWorkflowOptions['priority'];
}

/**
 * From a workflow of your own: one turn as a child workflow. Resolves however the turn ends: check
 * `status`. Throws if the id is taken, or the caller itself is cancelled.
 */
export async function runAgent<Agent = unknown>(
  agent: string,
  message: string,
  options: RunAgentOptions<Agent> = {},
): Promise<TurnResult<AsJson<InferOutput<Agent>>>> {
  const { context, history, stream } = options;
  const scope = CancellationScope.current();
  try {
    return (await executeChild(CONVERSATION_WORKFLOW, {
      workflowId: options.id ?? `${workflowInfo().workflowType}-${uuid4()}`,
      taskQueue: options.taskQueue ?? DEFAULT_TASK_QUEUE,
      parentClosePolicy: options.parentClosePolicy ?? 'REQUEST_CANCEL',
      priority: options.priority,
      workflowIdReusePolicy: 'REJECT_DUPLICATE',
      args: [{ agent, message, context, history, stream }],
    })) as never;
  } catch (error) {
    if (!(error instanceof ChildWorkflowFailure) || (isCancellation(error) && scope.consideredCancelled))
      throw error;
    return (getResultFromFailure(error) ??
      createTerminatedResult(
        `The conversation ended early: ${error.cause?.message}`,
        isCancellation(error),
      )) as never;
  }
}
