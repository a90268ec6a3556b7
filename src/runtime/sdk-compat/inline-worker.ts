import { coresdk } from '@temporalio/proto';
import { Worker, type CompiledWorkerOptions } from '@temporalio/worker';
import {
  invokePatchActivationCallback,
  ReusableVMWorkflowCreator,
  type WorkflowBundleWithSourceMapAndFilename,
  type WorkflowCreator,
} from '@temporalio/worker/internal';
import { Script, type Context } from 'node:vm';
import { SEGMENT_WORKFLOW } from '../../core/wire';
import { isEncrypted } from '../../temporal/encryption/codec';
import { findEncryptionCodec } from '../../temporal/encryption/data-converter';
import { FailureEncodingHandshake } from './failure-encoding';
import { rejectOvertakenQueries } from './overtaken-queries';

const { WorkflowActivation } = coresdk.workflow_activation;

/** Any number would start a watchdog thread for each call into the sandbox. */
const NO_EXECUTION_TIMEOUT = undefined as never;

/**
 * A worker whose workflow sandbox runs on the main thread, which saves CPU time and memory. The SDK's
 * thread and its `debugMode` guard against users' workflow code, with a watchdog and a stack trace for
 * every promise. Perdure's workflows contain no user code.
 */
export class InlineWorker extends Worker {
  /** Only here is a start visible before the codecs have decoded it. */
  protected override handleActivation(
    ...[workflow, task]: Parameters<Worker['handleActivation']>
  ): ReturnType<Worker['handleActivation']> {
    const start = task.activation.jobs[0]?.initializeWorkflow;
    const hasKeys = start && findEncryptionCodec(this.options.loadedDataConverter);
    if (
      hasKeys &&
      !task.activation.isReplaying &&
      start.arguments?.some((payload) => !isEncrypted(payload))
    ) {
      this.logger.warn(
        'A workflow was started in clear, so Temporal stores its input unencrypted. Give its caller PERDURE_ENCRYPTION_KEYS.',
        { workflowId: start.workflowId, workflowType: start.workflowType },
      );
    }
    // The SDK retains a workflow's arguments for as long as it is cached, and a segment's content is a megabyte.
    if (start?.workflowType === SEGMENT_WORKFLOW) {
      start.arguments = start.arguments?.slice(0, 1);
      // Each decoded payload is a view of the whole activation's buffer, so the remaining ones are copied.
      task.activation.jobs = WorkflowActivation.decode(
        WorkflowActivation.encode(task.activation).finish(),
      ).jobs;
    }
    return super.handleActivation(workflow, task);
  }

  protected static override createWorkflowCreator(
    bundle: WorkflowBundleWithSourceMapAndFilename,
    { activities, connection, loadedDataConverter, patchActivationCallback }: CompiledWorkerOptions,
  ): Promise<WorkflowCreator> {
    const applicationListeners = process.listeners('unhandledRejection');
    const failureEncoding = new FailureEncodingHandshake(loadedDataConverter.payloadCodecs.length > 0);
    class Creator extends ReusableVMWorkflowCreator {
      protected override injectGlobals(context: Context): void {
        super.injectGlobals(context);
        Object.assign(context, failureEncoding.globals);
      }

      /** The SDK throws if a failed workflow was never evicted, which must not fail the shutdown. */
      override destroy(): Promise<void> {
        return super.destroy().catch(() => undefined);
      }
    }
    const creator = new Creator(
      new Script(bundle.code, { filename: bundle.filename }),
      bundle,
      NO_EXECUTION_TIMEOUT,
      new Set(activities.keys()),
      patchActivationCallback &&
        ((info, patchId) => invokePatchActivationCallback(patchActivationCallback, info, patchId)),
    );
    // The SDK's listener would end the process on the application's own unhandled rejections.
    // Perdure's workflows leave none.
    for (const listener of process.listeners('unhandledRejection'))
      if (!applicationListeners.includes(listener)) process.off('unhandledRejection', listener);
    failureEncoding.assertCompleted();
    return Promise.resolve(connection ? rejectOvertakenQueries(creator, connection) : creator);
  }
}
