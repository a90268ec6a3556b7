import { randomUUID } from 'node:crypto';
import { addScopedSecret } from '../../core/redaction';
import type { ToolTask } from '../../core/tasks';
import { createCallbackToken, storeCallbackTarget } from '../../storage/callbacks';
import { isTransientError } from '../../temporal/errors';
import { createSegmentStore } from '../blob-store';
import type { TaskContext } from '../context';
import { getWorkflowExecution } from '../workflow-execution';
import { deliver } from './report-write';

/** Stores the token's target when the tool first reads the token, so that other tools pay nothing for it. */
export class CallbackToken {
  private value?: string;
  /** Settles when the target is stored. */
  stored?: Promise<void>;

  constructor(
    private readonly task: ToolTask,
    private readonly context: TaskContext,
  ) {}

  getValue(): string {
    if (this.value !== undefined) return this.value;
    const { task, context } = this;
    // A call that release 0.1.0 prepared has no nonce.
    const token = (this.value = createCallbackToken(task.nonce ?? randomUUID(), task.key));
    addScopedSecret(token);
    const target = { conversationId: getWorkflowExecution(context.activity).workflowId, id: task.key };
    const store = (): Promise<void> =>
      storeCallbackTarget(createSegmentStore(context.activity), token, target);
    this.stored = deliver(context, store, isTransientError);
    // Only a call that defers awaits it.
    this.stored.catch(() => undefined);
    return token;
  }
}
