// Activities that check data from outside with a tool's schemas, which the workflow cannot run.
import { CancellationScope, TemporalFailure } from '@temporalio/workflow';
import { PerdureError } from '../../core/errors';
import type {
  ExternalResult,
  PreparedToolCall,
  TaskInput,
  TaskOutput,
  ValidatedResult,
} from '../../core/tasks';
import type { Conversation } from '../conversation';
import { describeFailure, runTask } from '../tasks';

export interface CallReference {
  tool: string;
  /** Default: the active agent. */
  agent?: string;
  /** Default: this conversation's. */
  hookOwners?: string[];
  key: string;
  /** For `afterToolCall`. */
  arguments?: string;
}

/** Gives `result` the checks, the hooks and the bound of one that `run` returned. Invalid data is `invalid_output`. */
export function validateResult(
  conversation: Conversation,
  { agent, hookOwners, ...call }: CallReference,
  result: ExternalResult,
): Promise<ValidatedResult> {
  return runValidation('result', { ...conversation.getAgentTask(agent, hookOwners), ...call, ...result });
}

export function validateArguments(
  conversation: Conversation,
  { agent, hookOwners, ...call }: CallReference,
  argumentsText: string,
): Promise<PreparedToolCall> {
  return runValidation('arguments', {
    ...conversation.getAgentTask(agent, hookOwners),
    ...call,
    arguments: argumentsText,
  });
}

async function runValidation<Kind extends 'result' | 'arguments'>(
  kind: Kind,
  input: TaskInput<Kind>,
): Promise<TaskOutput<Kind>> {
  const options = { startToCloseTimeout: '1 minute', retry: { maximumAttempts: 5 } } as const;
  try {
    return await CancellationScope.nonCancellable(() => runTask('perdure.validate', kind, input, options));
  } catch (error) {
    if (!(error instanceof TemporalFailure)) throw error;
    throw new PerdureError(
      'no_worker',
      `No worker could validate the ${kind} of ${input.tool}. ${describeFailure(error).message}`,
    );
  }
}
