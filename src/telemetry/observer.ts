import type { Context } from '@temporalio/activity';
import { ApplicationFailure } from '@temporalio/common';
import { LRUCache } from 'lru-cache';
import { getWorkflowExecution } from '../activities/workflow-execution';
import type { Observer } from '../activities/middleware';
import { getSafeMessage } from '../core/redaction';
import { computeCost } from '../agents/prices';
import { isPerdureError } from '../core/errors';
import type { CallFailed, Report } from '../core/reports';
import { LOCAL_DECLINED, WORKER_SHUTDOWN, type TaskKind, type ToolTask } from '../core/tasks';
import type { ToolFailure, ToolResult } from '../core/tool-result';
import { isModelError } from '../providers/contract';
import {
  INTERRUPTED_CODE,
  UNKNOWN_NAME,
  type ErrorInfo,
  type Listener,
  type TurnScope,
  type Operation,
} from './listener';

export interface ObserverOptions {
  agents: ReadonlyMap<string, unknown>;
  includeMessages: boolean;
  /** Looking up a price loads a large catalogue. */
  includeCosts: boolean;
  /** Receives the exceptions of listeners. */
  onError: (error: unknown) => void;
}

type AnyTask = { kind: TaskKind } & Partial<ToolTask>;

/** Dispatches activity and workflow events to `listeners`. Their exceptions go to `onError`, never to the task. */
export class TelemetryObserver implements Observer {
  private readonly offeredTools = new LRUCache<string, true>({ max: 10_000 });
  private readonly seenToolLists = new WeakSet<object>();
  private readonly seenReportKeys = new LRUCache<string, true>({ max: 10_000 });

  constructor(
    private readonly listeners: Listener[],
    private readonly options: ObserverOptions,
  ) {}

  readonly observeTask: Observer['observeTask'] = async (invocation, next) => {
    const { activity } = invocation;
    const task: AnyTask = invocation.task;
    const run = (): Promise<unknown> => next(invocation);
    const { kind, callId } = task;
    const scope = this.getTurnScope(getWorkflowExecution(activity).workflowId, task as ToolTask);
    const attempt = getAttemptNumber(task, activity);
    const taskAttempt = { ...scope, kind, name: activity.info.activityType, callId, attempt };
    if (attempt > 1) this.notifyListeners((listener) => listener.onRetry?.(taskAttempt));
    try {
      if (kind !== 'tool') return await run();
      const operations = this.notifyListeners((listener) =>
        listener.onToolAttemptStart?.({ ...scope, task: task as ToolTask, attempt }),
      );
      return await this.observe(operations, activity, run as () => Promise<ToolResult>, (result) => ({
        result,
        errorInfo: result.success
          ? undefined
          : this.createErrorInfo(result.error.error_type, result.error.message),
      }));
    } catch (error) {
      this.notifyListeners((listener) =>
        listener.onAttemptFailed?.(taskAttempt, this.classifyError(error, activity)),
      );
      throw error;
    }
  };

  readonly observeModelCall: Observer['observeModelCall'] = (invocation, next) => {
    const { model, request, call: modelCall, purpose, task, activity } = invocation;
    if (!this.seenToolLists.has(request.tools)) {
      this.seenToolLists.add(request.tools);
      for (const { name } of request.tools) this.offeredTools.set(name, true);
    }
    const scope = this.getTurnScope(getWorkflowExecution(activity).workflowId, task);
    const attempt = getAttemptNumber(task, activity);
    const call = { ...scope, model, request, attempt, compaction: purpose === 'summary' };
    const getElapsedSeconds = startStopwatch();
    let firstTextSeconds: number | undefined;
    const onText = (delta: string): void => {
      firstTextSeconds ??= getElapsedSeconds();
      modelCall.onText(delta);
    };
    return this.observe(
      this.notifyListeners((listener) => listener.onModelCallStart?.(call)),
      activity,
      () => next({ ...invocation, call: { ...modelCall, onText } }),
      (reply) => ({
        reply,
        firstTextSeconds,
        cost: this.options.includeCosts
          ? this.catchErrors(() => computeCost(model, reply.usage, reply.billing))
          : undefined,
      }),
    );
  };

  report(conversationId: string, report: Report): void {
    // If the server rejects a workflow task, it runs again outside replay and repeats its reports.
    const key = `${report.turn.key} ${report.type === 'call-failed' ? report.callId + report.errorType : ''}`;
    if (this.seenReportKeys.has(key)) return;
    this.seenReportKeys.set(key, true);

    const scope = this.getTurnScope(conversationId, report);
    if (report.type === 'turn-ended') {
      const { error, ...turnFields } = report;
      const turn = { ...turnFields, ...scope, seconds: Math.max(0, Date.now() - report.beganAt) / 1_000 };
      this.notifyListeners((listener) =>
        listener.onTurnEnded?.(turn, error && this.createErrorInfo(error.code, error.message)),
      );
    } else if (report.errorType !== 'awaiting_approval') {
      const call = { ...scope, callId: report.callId, tool: this.getToolLabel(report) };
      this.notifyListeners((listener) =>
        listener.onCallFailed?.(call, this.createErrorInfo(report.errorType, report.message)),
      );
    }
  }

  private async observe<Result, Outcome>(
    operations: (Operation<Partial<Outcome>> | undefined)[],
    activity: Context,
    run: () => Promise<Result>,
    describe: (result: Result) => Outcome & { errorInfo?: ErrorInfo },
  ): Promise<Result> {
    const getElapsedSeconds = startStopwatch();
    const end = (outcome: Partial<Outcome> & { errorInfo?: ErrorInfo }): void => {
      const seconds = getElapsedSeconds();
      for (const operation of operations) this.catchErrors(() => operation?.end({ ...outcome, seconds }));
    };
    const contextOperation = operations.find((operation) => operation?.runInContext);
    try {
      const result = await (contextOperation?.runInContext ? contextOperation.runInContext(run) : run());
      this.catchErrors(() => end(describe(result)));
      return result;
    } catch (error) {
      this.catchErrors(() =>
        end({ errorInfo: this.classifyError(error, activity) } as Partial<Outcome> & {
          errorInfo: ErrorInfo;
        }),
      );
      throw error;
    }
  }

  private notifyListeners<Result>(call: (listener: Listener) => Result): (Result | undefined)[] {
    return this.listeners.map((listener) => this.catchErrors(() => call(listener)));
  }

  private catchErrors<Result>(run: () => Result): Result | undefined {
    try {
      return run();
    } catch (error) {
      this.options.onError(error);
      return undefined;
    }
  }

  private getTurnScope(
    conversationId: string,
    { agent, turn }: Pick<TurnScope, 'agent' | 'turn'>,
  ): TurnScope {
    return { conversationId, agent: this.options.agents.has(agent) ? agent : UNKNOWN_NAME, turn };
  }

  /** A model can invent a tool name. With any other `errorType`, the name has already been validated. */
  private getToolLabel({ tool, errorType }: CallFailed): string {
    const isUnchecked = errorType === 'unknown_tool' || errorType === 'not_started';
    return isUnchecked && !this.offeredTools.get(tool) ? UNKNOWN_NAME : tool;
  }

  private classifyError(error: unknown, activity: Context): ErrorInfo {
    if (error instanceof ApplicationFailure && error.type === LOCAL_DECLINED)
      return { code: INTERRUPTED_CODE };
    if (error instanceof ApplicationFailure && error.type !== WORKER_SHUTDOWN) {
      const reported = (error.details?.[0] as Partial<ToolFailure> | undefined)?.error;
      return this.createErrorInfo(reported?.error_type ?? error.type ?? 'internal', error);
    }
    if (activity.cancellationSignal.aborted) return { code: INTERRUPTED_CODE };
    return this.createErrorInfo(
      isModelError(error) || isPerdureError(error) ? error.code : 'internal',
      error,
    );
  }

  private createErrorInfo(code: string, cause: unknown): ErrorInfo {
    return { code, message: this.options.includeMessages ? getSafeMessage(cause) : undefined };
  }
}

function startStopwatch(): () => number {
  const startedAt = performance.now();
  return () => (performance.now() - startedAt) / 1_000;
}

/** Includes the attempts that the workflow made in earlier activities. */
function getAttemptNumber(
  task: { earlierAttempts?: number; outageCount?: number },
  activity: Context,
): number {
  return activity.info.attempt + (task.earlierAttempts ?? task.outageCount ?? 0);
}
