import {
  CancellationScope,
  getExternalWorkflowHandle,
  startChild,
  uuid4,
  workflowInfo,
} from '@temporalio/workflow';
import { mapBudgetLimits, type BudgetLimits } from '../../../core/budget';
import { createSubagentId, getAnswerId } from '../../../core/ids';
import { LIMITS } from '../../../core/limits';
import { DEFAULT_RESULT_CHARS } from '../../../core/tasks';
import {
  createBoundedSuccess,
  createNotStarted,
  createOutcomeUnknown,
  createToolFailure,
  type ToolResult,
} from '../../../core/tool-result';
import type { TurnResult } from '../../../core/turn-result';
import { CONVERSATION_WORKFLOW, type StartInput } from '../../../core/wire';
import { getRemainingBudget, getSharedBudgets, recordUsage } from '../../budget';
import { getResultFromFailure } from '../../child-result';
import type { Conversation } from '../../conversation';
import { hasEffectGuard } from '../../patches';
import { relayEvent } from '../../relay';
import { getTraceContext } from '../../report';
import { getInheritedHookOwners, type ToolCall, type Turn } from '../../state';
import { abandonClaims } from '../claims';
import type { Attempt } from '../outcome';
import { withdrawSuspensions } from '../suspensions';

/** Runs a subagent's call as a child conversation of one turn, with a share of the remaining budget. */
export async function executeChildWorkflow(conversation: Conversation, call: ToolCall): Promise<Attempt[]> {
  const { state, children, turnScope } = conversation;
  const turn = state.turn as Turn;
  const depth = (state.parent?.depth ?? 0) + 1;
  if (depth > LIMITS.subagentDepth) {
    const reason = `subagents nest at most ${LIMITS.subagentDepth} deep. Do the task yourself.`;
    return [{ type: 'returned', result: createNotStarted(reason) }];
  }

  const { workflowId } = workflowInfo();
  const childId = createSubagentId(workflowId, uuid4());
  const limits = computeBudgetShare(conversation, turn);
  const { above = [], key } = getTraceContext(state);
  const input: StartInput = {
    agent: call.plan.subagent!,
    message: (JSON.parse(call.arguments) as { message: string }).message,
    context: state.context,
    parent: {
      id: workflowId,
      depth,
      allowance: limits,
      sharedBudgets: getSharedBudgets(state),
      blocked: state.blocked.map(({ action }) => action),
      turns: [...above, key],
      hookOwners: getInheritedHookOwners(state),
      rootId: hasEffectGuard() ? (state.parent ? state.parent.rootId : workflowId) : undefined,
    },
  };
  children.set(childId, { limits, calls: [] });
  try {
    const child = await CancellationScope.nonCancellable(() =>
      startChild(CONVERSATION_WORKFLOW, { workflowId: childId, args: [input] }),
    );
    turnScope.cancelRequested.catch(() => children.has(childId) && stopChild(conversation, childId));
    if (state.closing) signalChild(childId, 'close');
    const result = await (child.result() as Promise<TurnResult>).catch(getResultFromFailure);
    if (!result && state.parent?.rootId && hasEffectGuard())
      relayEvent(conversation, state.parent.rootId, { type: 'child-closed', childId });
    if (!result) return [{ type: 'returned', result: createOutcomeUnknown('The subagent was terminated.') }];
    recordUsage(state, turn, { usage: result.usage, toolCalls: result.toolCalls });
    return [{ type: 'returned', result: toToolResult(call, childId, result) }];
  } finally {
    withdrawSuspensions(conversation, children.get(childId)?.calls ?? [], 'the subagent ended');
    abandonClaims(conversation, childId);
    children.delete(childId);
  }
}

/** Siblings run concurrently, so each gets its share in advance. Elapsed time is not divided. */
function computeBudgetShare({ state, children }: Conversation, turn: Turn): BudgetLimits {
  const running = [...children.values()];
  const unstartedCount = turn.calls.filter((call) => call.plan.subagent).length - running.length;
  return mapBudgetLimits(getRemainingBudget(state, turn), (amount, dimension) => {
    if (dimension === 'timeMs') return Math.max(0, amount);
    const share =
      running.reduce((rest, child) => rest - (child.limits[dimension] ?? 0), amount) / unstartedCount;
    return Math.max(0, dimension === 'cost' ? share : Math.floor(share));
  });
}

function stopChild({ isCancelled }: Conversation, childId: string): void {
  if (!isCancelled) return signalChild(childId, 'stop');
  CancellationScope.nonCancellable(() => getExternalWorkflowHandle(childId).cancel()).catch(() => undefined);
}

export function closeSubagents({ children }: Conversation): void {
  for (const childId of children.keys()) signalChild(childId, 'close');
}

/** A child that has ended in the meantime is ignored. */
function signalChild(childId: string, name: 'stop' | 'close'): void {
  CancellationScope.nonCancellable(() => getExternalWorkflowHandle(childId).signal(name)).catch(
    () => undefined,
  );
}

function toToolResult(
  call: ToolCall,
  childId: string,
  { status, text, output, error, toolCalls }: TurnResult,
): ToolResult {
  if (status === 'completed') {
    const isText = output === undefined;
    // The hook gets the whole answer, and its activity bounds the result.
    const maxChars = call.plan.hasResultHook ? Infinity : (call.plan.maxResultChars ?? DEFAULT_RESULT_CHARS);
    const resultId = call.plan.resultPaging && getAnswerId(childId);
    return createBoundedSuccess(isText ? text : JSON.stringify(output), isText, maxChars, { resultId });
  }
  const progress = `It had made ${toolCalls} tool calls, whose effects stand.${text && ` Its last words: ${text.slice(0, 1_000).toWellFormed()}`}`;
  return createToolFailure(
    `subagent_${status}`,
    `The subagent did not finish. ${error?.message} ${progress}`,
  );
}
