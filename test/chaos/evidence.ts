import type { PerdureClient } from 'perdure/client';
import type { Entry } from '../../src/core/log';
import { OUTCOME_MEMO, OUTCOME_WORKFLOW, type OutcomeRecord, type Resolution } from '../../src/core/outcomes';
import { CONVERSATION_WORKFLOW, DEFAULT_TASK_QUEUE } from '../../src/core/wire';
import { InlineWorker } from '../../src/runtime/sdk-compat/inline-worker';
import { loadWorkflowBundle } from '../../src/runtime/workflow-bundle';
import { LogReader } from '../../src/storage/log-reader';
import { SegmentBlobStore } from '../../src/storage/segment-blob-store';

/** A conversation or a subagent, as the server has it. */
export interface RecordedConversation {
  id: string;
  agent: string;
  status: string;
  log: Entry[];
}

const READ_CONCURRENCY = 8;
/** Temporal's numbers for a workflow task that threw, and for one that did not match its history. */
const WORKFLOW_BUGS = [14, 24];
/** A worker that answered a query during an update's task keeps a stale copy, and drops it with this error. */
const STALE_COPY = /No command scheduled for event .*UpdateAccepted/;

/** Reads the conversations with every earlier run, subagent, segment and outcome workflow, and replays each history. */
export async function readServer({ temporal }: PerdureClient, ids: string[]) {
  const blobStore = new SegmentBlobStore(temporal, DEFAULT_TASK_QUEUE);
  const conversations: RecordedConversation[] = [];
  const unknownOutcomes: (OutcomeRecord & { resolution?: Resolution })[] = [];
  const externalWorkflows: { id: string; status: string }[] = [];
  const replay = {
    histories: 0,
    events: 0,
    rollovers: 0,
    segments: 0,
    staleCopies: 0,
    errors: [] as string[],
  };

  async function read(workflowId: string) {
    const handle = temporal.workflow.getHandle(workflowId);
    const { runId, type, status, memo, taskQueue } = await handle.describe();
    if (taskQueue !== DEFAULT_TASK_QUEUE) {
      externalWorkflows.push({ id: workflowId, status: status.name });
      return [];
    }
    if (type === CONVERSATION_WORKFLOW) {
      const log = await new LogReader(temporal, blobStore, workflowId).readEntries(0).catch((error) => {
        replay.errors.push(`${workflowId} cannot be read: ${error.message}`);
        return [];
      });
      conversations.push({ id: workflowId, agent: memo.perdure?.agent, status: status.name, log });
    } else if (type === OUTCOME_WORKFLOW) {
      const resolution = status.name === 'COMPLETED' ? await handle.result() : undefined;
      unknownOutcomes.push({ ...memo[OUTCOME_MEMO], resolution });
    } else replay.segments++;

    const runs = [];
    for (let next = runId; next;) {
      const history = await temporal.workflow.getHandle(workflowId, next).fetchHistory();
      runs.push({ workflowId, history });
      next = history.events[0].workflowExecutionStartedEventAttributes.continuedExecutionRunId;
      if (next) replay.rollovers++;
    }
    for (const event of runs.flatMap(({ history }) => history.events)) {
      replay.events++;
      const child = event.childWorkflowExecutionStartedEventAttributes?.workflowExecution.workflowId;
      if (child) runs.push(...(await read(child)));
      const failed = event.workflowTaskFailedEventAttributes;
      if (STALE_COPY.test(failed?.failure?.message)) replay.staleCopies++;
      else if (WORKFLOW_BUGS.includes(failed?.cause))
        replay.errors.push(`${workflowId} failed a workflow task: ${failed.failure?.message}`);
    }
    return runs;
  }

  async function* histories() {
    for (let from = 0; from < ids.length; from += READ_CONCURRENCY)
      yield* (await Promise.all(ids.slice(from, from + READ_CONCURRENCY).map(read))).flat();
  }

  const workflowBundle = { code: await loadWorkflowBundle() };
  for await (const { workflowId, error } of InlineWorker.runReplayHistories(
    { workflowBundle },
    histories(),
  )) {
    replay.histories++;
    if (error) replay.errors.push(`${workflowId} does not replay: ${error.message}`);
  }
  return { conversations, unknownOutcomes, externalWorkflows, replay };
}
