import type { LogSplit } from '../../core/branching';
import type { RewindTask } from '../../core/tasks';
import { LogReader } from '../../storage/log-reader';
import { createBlobStore } from '../blob-store';
import { bindAgent, type TaskContext } from '../context';
import { getWorkflowExecution } from '../workflow-execution';
import { deriveEffects } from './derived-effects';
import { splitLog } from './split-log';

export function prepareRewind(task: RewindTask, context: TaskContext): Promise<LogSplit | null> {
  const { activity } = context;
  const { workflowId, runId } = getWorkflowExecution(activity);
  return splitLog(new LogReader(activity.client, createBlobStore(activity), workflowId, { runId }), {
    ...task,
    at: task.beforeTurn,
    findEffects: async (entries) => deriveEffects(entries, await bindAgent(context, task), context),
  });
}
