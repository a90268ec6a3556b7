// The objects of one conversation, and the sweeper workflow that records which store has them.
import { status as GrpcStatus } from '@grpc/grpc-js';
import { WorkflowExecutionAlreadyStartedError, type Client } from '@temporalio/client';
import { WorkflowNotFoundError } from '@temporalio/common';
import { hash, randomUUID } from 'node:crypto';
import { setTimeout as delay } from 'node:timers/promises';
import { EXPIRING_MEMO, GENERATION_MEMO_PREFIX, RENEW_SIGNAL, SWEEPER_WORKFLOW } from '../core/blob-sweeper';
import { PerdureError } from '../core/errors';
import { getSweeperId, listAncestorIds } from '../core/ids';
import { getGrpcCode } from '../temporal/errors';
import { createUnavailableError, type ObjectStore } from './object-store';

const MAX_OPEN_ATTEMPTS = 20;
const RENEWAL_POLL_INTERVAL_MS = 250;

export interface Sweeper {
  /** A random id in the keys of the objects. The store that has this generation's marker object has them. */
  generation: string;
  isOpen: boolean;
  isExpiring: boolean;
}

/**
 * A key is `<conversation digest>/<generation>/content/<blob digest>`. A subagent's digest follows its
 * parent's. Digests have a fixed length and one case, so no id can escape its prefix or match another's.
 */
export class ConversationObjects {
  private readonly prefix: string;

  constructor(
    private readonly client: Client,
    private readonly store: ObjectStore | undefined,
    private readonly conversationId: string,
  ) {
    this.prefix = [conversationId, ...listAncestorIds(conversationId)]
      .map((id) => `${computeKeyDigest(client.options.namespace, id)}/`)
      .reverse()
      .join('');
  }

  getBlobKey(generation: string, blobId: string): string {
    return this.getContentPrefix(generation) + computeKeyDigest(blobId);
  }

  /** Decodes no payload, so that it needs no encryption key. */
  async findSweeper(): Promise<Sweeper | undefined> {
    const response = await this.client.workflowService
      .describeWorkflowExecution({
        namespace: this.client.options.namespace,
        execution: { workflowId: getSweeperId(this.conversationId) },
      })
      .catch((error: unknown) => {
        if (getGrpcCode(error) !== GrpcStatus.NOT_FOUND) throw error;
      });
    const info = response?.workflowExecutionInfo;
    const memoKeys = Object.keys(info?.memo?.fields ?? {});
    const generation = memoKeys
      .find((key) => key.startsWith(GENERATION_MEMO_PREFIX))
      ?.slice(GENERATION_MEMO_PREFIX.length);
    if (!generation || !/^[\da-f-]{36}$/.test(generation)) return undefined;
    return { generation, isOpen: !info?.closeTime, isExpiring: memoKeys.includes(EXPIRING_MEMO) };
  }

  /** Returns the generation for new objects, and starts the sweeper on `taskQueue` if none is open. */
  async openGeneration(store: ObjectStore, taskQueue: string): Promise<string> {
    for (let attempt = 0; attempt < MAX_OPEN_ATTEMPTS; attempt++) {
      const sweeper = await this.findSweeper();
      if (!sweeper?.isOpen) {
        const generation = await this.startSweeper(store, taskQueue, sweeper);
        if (generation) return generation;
      } else if (sweeper.isExpiring) {
        // The id is in use again. The sweeper either clears its memo, or completes its deletion and closes.
        if (attempt === 0) await this.renewSweeper();
        await delay(RENEWAL_POLL_INTERVAL_MS);
      } else {
        await this.checkStore(sweeper);
        return sweeper.generation;
      }
    }
    throw createUnavailableError(
      store.url,
      `workflow "${getSweeperId(this.conversationId)}" is still deleting expired objects`,
    );
  }

  /** Rejects unless this process has the store that holds the objects of `sweeper`. */
  async checkStore({ generation }: Sweeper): Promise<void> {
    if (await this.hasMarker(generation)) return;
    const problem = this.store
      ? `this process has another one: "${this.store.url}" lacks the conversation's objects`
      : 'this process has none';
    throw new PerdureError(
      'blob_store_misconfigured',
      `Conversation "${this.conversationId}" has content in a blob store, and ${problem}. Give every worker, client and gateway the same PERDURE_BLOB_URL (blobUrl). The memo of workflow "${getSweeperId(this.conversationId)}" has the expected value.`,
    );
  }

  async hasMarker(generation: string): Promise<boolean> {
    return (await this.store?.readObject(this.getMarkerKey(generation))) !== undefined;
  }

  /** Leaves the marker, so that a repeated deletion still passes `checkStore`. */
  async deleteContent({ generation }: Sweeper): Promise<void> {
    await this.store?.deletePrefix(this.getContentPrefix(generation));
  }

  async deleteGeneration(generation: string): Promise<void> {
    await this.store?.deletePrefix(`${this.prefix}${generation}/`);
  }

  /** Deletes every generation, also those of subagents. */
  async deleteAllObjects(): Promise<void> {
    await this.store?.deletePrefix(this.prefix);
  }

  /** Returns `undefined` if another process started one first. The marker precedes the sweeper that requires it. */
  private async startSweeper(
    store: ObjectStore,
    taskQueue: string,
    closedSweeper: Sweeper | undefined,
  ): Promise<string | undefined> {
    // The objects of a terminated sweeper stay readable.
    const isInherited = closedSweeper && (await this.hasMarker(closedSweeper.generation));
    const generation = isInherited ? closedSweeper.generation : randomUUID();
    await store.createObject(this.getMarkerKey(generation), Buffer.from(generation));
    try {
      await this.client.workflow.start(SWEEPER_WORKFLOW, {
        taskQueue,
        workflowId: getSweeperId(this.conversationId),
        memo: { [GENERATION_MEMO_PREFIX + generation]: store.url },
      });
      return generation;
    } catch (error) {
      if (!(error instanceof WorkflowExecutionAlreadyStartedError)) throw error;
      if (!isInherited) await this.deleteGeneration(generation);
      return undefined;
    }
  }

  private async renewSweeper(): Promise<void> {
    try {
      await this.client.workflow.getHandle(getSweeperId(this.conversationId)).signal(RENEW_SIGNAL);
    } catch (error) {
      if (!(error instanceof WorkflowNotFoundError)) throw error;
    }
  }

  private getContentPrefix(generation: string): string {
    return `${this.prefix}${generation}/content/`;
  }

  private getMarkerKey(generation: string): string {
    return `${this.prefix}${generation}/marker`;
  }
}

function computeKeyDigest(...values: string[]): string {
  return hash('sha256', JSON.stringify(values)).slice(0, 32);
}
