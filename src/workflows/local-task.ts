import {
  CancellationScope,
  scheduleLocalActivity,
  sleep,
  type LocalActivityOptions,
} from '@temporalio/workflow';
import type { TaskInput, TaskKind, TaskOutput } from '../core/tasks';

/**
 * A local task must not query its workflow: the answer would wait for the task itself.
 *
 * A query or a slow task ends the workflow task early. If that has no command, replay merges it with the
 * next one, whose updates then come too soon. The timer is that command. When the task ends in time, the
 * timer is cancelled before it is sent, and history does not show it.
 */
export function runLocalTask<Kind extends TaskKind>(
  name: string,
  kind: Kind,
  input: TaskInput<Kind>,
  options: LocalActivityOptions,
): Promise<TaskOutput<Kind>> {
  const timer = new CancellationScope();
  timer.run(() => sleep('1 day')).catch(() => undefined);
  return scheduleLocalActivity<TaskOutput<Kind>>(name, [{ kind, ...input }], options).finally(() =>
    timer.cancel(),
  );
}
