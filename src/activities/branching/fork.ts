import { WorkflowNotFoundError } from '@temporalio/common';
import type { ForkResult, ForkSnapshot } from '../../core/branching';
import { PerdureError } from '../../core/errors';
import { countJsonBytes, LIMITS } from '../../core/limits';
import type { Entry } from '../../core/log';
import type { FileReference } from '../../core/messages';
import { getOwner } from '../../core/owner';
import type { TaskInput } from '../../core/tasks';
import { copyBlob, type BlobStore } from '../../storage/blob-store';
import { storeLogPages } from '../../storage/log-copy';
import { LogReader } from '../../storage/log-reader';
import { ResultStore } from '../../storage/results';
import { createConversationNotFoundError } from '../../temporal/errors';
import { createBlobStore } from '../blob-store';
import { bindAgent, type TaskContext } from '../context';
import { findResultIds } from '../../core/result-ids';
import { getWorkflowExecution } from '../workflow-execution';
import { deriveEffects } from './derived-effects';
import { splitLog } from './split-log';

/** Copies the source's log up to the split, with its files and stored results, so that the fork outlives the source. */
export async function copySourceLog(task: TaskInput<'fork'>, context: TaskContext): Promise<ForkResult> {
  const { activity } = context;
  const { conversationId: sourceId, beforeTurn } = task;
  const { workflowId: forkId } = getWorkflowExecution(activity);
  const blobStore = createBlobStore(activity);
  const reader = new LogReader(activity.client, blobStore, sourceId);
  // The fork would wait forever for its own answer.
  if (sourceId === forkId) throw createConversationNotFoundError(sourceId);
  const snapshot = await reader.query('forkSnapshot').catch((error: unknown) => {
    throw error instanceof WorkflowNotFoundError ? createConversationNotFoundError(sourceId) : error;
  });
  checkOwner(task, snapshot);

  const {
    length,
    runningTurn,
    inheritedBudget,
    inheritedUsage,
    hookOwners,
    unknownOutcomes,
    unmatchedActions,
  } = snapshot;
  const at =
    beforeTurn === undefined || beforeTurn === runningTurn?.id ? (runningTurn?.index ?? length) : beforeTurn;
  const searchFrom = typeof at === 'number' ? at : snapshot.recent.findLast(([id]) => id === at)?.[1];
  const split = await splitLog(reader, {
    ...snapshot,
    at,
    searchFrom: searchFrom ?? 0,
    findEffects: async (entries) => deriveEffects(entries, await bindAgent(context, task), context),
  });
  if (!split)
    throw new PerdureError(
      'invalid_input',
      `"beforeTurn" is "${beforeTurn}", which a rewind has dropped. Pass another turn.`,
    );

  const state = {
    activeAgent: split.activeAgent ?? snapshot.activeAgent,
    windowFrom: split.windowFrom ?? snapshot.windowFrom,
    dropped: snapshot.dropped?.filter(({ from }) => from < split.index),
    recent: snapshot.recent.filter(([, index]) => index < (searchFrom ?? split.index)),
    effects: [...split.effects, ...snapshot.effects],
    inheritedBudget,
    inheritedUsage,
    hookOwners,
    unknownOutcomes,
    unmatchedActions,
  };
  const [sourceResults, forkResults] = [sourceId, forkId].map(
    (id) => new ResultStore(activity.client, blobStore, id),
  );
  const ignoreMissingBlob = (error: unknown): undefined => {
    if (!blobStore.isNotFoundError(error)) throw error;
  };
  const copyFile = createFileCopier(blobStore, forkId);
  async function* copyPages(): AsyncGenerator<Entry[]> {
    for await (const entries of reader.readPages(0, split!.index)) {
      for (const entry of entries) {
        if (entry.type !== 'message' || entry.message.role === 'assistant') continue;
        // A blob that the source has lost is reported when it is read, as it is in the source.
        for (const file of entry.message.files ?? []) await copyFile(file).catch(ignoreMissingBlob);
        for (const id of findResultIds(entry.message))
          await forkResults!.copy(sourceResults!, id).catch(ignoreMissingBlob);
      }
      yield entries;
    }
  }
  const maxTailBytes = LIMITS.pageBytes / 4 - countJsonBytes(state);
  return { ...state, ...(await storeLogPages(blobStore, forkId, copyPages(), { maxTailBytes })) };
}

function checkOwner({ context = {} }: TaskInput<'fork'>, source: ForkSnapshot): void {
  if (getOwner(context).tenant !== getOwner(source.context).tenant)
    throw new PerdureError('not_allowed', 'A fork must have the "tenant" of its source in its "context".');
}

/** The returned function points `file.parts` to the copies. */
function createFileCopier(blobStore: BlobStore, forkId: string): (file: FileReference) => Promise<void> {
  const copies = new Map<string, Promise<string>>();
  return async (file) => {
    file.parts = await Promise.all(
      file.parts.map((id) => copies.getOrInsertComputed(id, () => copyBlob(blobStore, id, forkId))),
    );
  };
}
