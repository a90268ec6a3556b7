import { CancellationScope } from '@temporalio/workflow';
import type { InboxItem } from '../core/approvals';
import type { BudgetLimits } from '../core/budget';
import type { Settings } from '../core/definition';
import { countJsonBytes } from '../core/limits';
import type { Resolution } from '../core/outcomes';
import type { AgentTask } from '../core/tasks';
import type { ToolFailure } from '../core/tool-result';
import type { ModelRetry, TurnResult } from '../core/turn-result';
import { ConversationLog } from './conversation-log';
import { getActiveAgent, type Claim, type State, type SuspendableCall } from './state';
import { ToolCallStates } from './tool-calls/call-states';
import type { Attempt } from './tool-calls/outcome';

const MAX_INLINE_CONTEXT_BYTES = 1_000;

/** The stored state, together with the state that lasts for one workflow run. */
export class Conversation {
  readonly log: ConversationLog;
  readonly callStates = new ToolCallStates();
  readonly contextBytes: number;
  /** `send` updates that wait for their turn's result. */
  readonly resultWaiters = new Set<{ requestId: string; result?: TurnResult }>();
  /** Cancelled when the current turn is stopped. */
  turnScope!: CancellationScope;
  /** Running subagents by workflow id. */
  readonly children = new Map<
    string,
    { limits: BudgetLimits; calls: SuspendableCall[]; modelRetry?: ModelRetry }
  >();
  /** In the root: the claims of subagents' calls, by the call's key. */
  readonly claims = new Map<string, Claim & { claimantId: string; isGranted: boolean }>();
  /** In a subagent: the root's answers to its claims. The value is the rejection, if any. */
  readonly claimReplies = new Map<string, ToolFailure | undefined>();
  /** Late results that arrived before their call had completed. */
  readonly lateResolutions = new Map<string, Resolution>();
  /** Callbacks that arrived before their tool's `run` had returned. */
  readonly earlyCompletions = new Map<string, Attempt>();
  /** The scopes of running activity and workflow tools, which `close` cancels. */
  readonly externalScopes = new Set<CancellationScope>();
  /** The ids of the outcomes whose workflow cannot be signalled yet. */
  readonly startingOutcomeIds = new Set<string>();
  readonly pendingNotifications = new Set<InboxItem>();
  /** The conversation waits with a large log, which continue-as-new removes from the worker's memory. */
  isArchiveDue = false;
  /** An upper bound on the bytes of a `quick` agent's local results in the current workflow task. */
  unrecordedBytes = 0;
  pendingTaskCount = 0;
  /** The run is about to complete or continue as new. */
  isDraining = false;
  isCancelled = false;

  /** Rejects with the first error of a promise that was passed to `spawn`. */
  readonly spawnFailure: Promise<never>;
  private rejectSpawnFailure!: (error: unknown) => void;

  constructor(
    readonly state: State,
    previousRunId?: string,
  ) {
    this.spawnFailure = new Promise((_, reject) => (this.rejectSpawnFailure = reject));
    this.log = new ConversationLog(state, previousRunId);
    this.contextBytes = countJsonBytes(state.context);
  }

  /** The fields that identify the agent in an activity's input. */
  getAgentTask(agent = getActiveAgent(this.state), hookOwners = this.state.hookOwners): AgentTask {
    const task = { agent, hookOwners };
    return this.contextBytes <= MAX_INLINE_CONTEXT_BYTES ? { ...task, context: this.state.context } : task;
  }

  /** For a promise that nothing awaits. An unhandled rejection would reach the worker's process. */
  spawn(promise: Promise<unknown>): void {
    promise.catch(this.rejectSpawnFailure);
  }

  /** Runs `task` in a non-cancellable scope. The run waits for `pendingTaskCount` to reach 0 before it ends. */
  runDetachedTask(task: () => Promise<unknown>): void {
    this.pendingTaskCount++;
    this.spawn(CancellationScope.nonCancellable(task).finally(() => this.pendingTaskCount--));
  }

  /** Defined once the agent has been prepared. */
  get settings(): Settings {
    return this.state.settings as Settings;
  }
}
