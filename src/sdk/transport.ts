import {
  WorkflowExecutionAlreadyStartedError,
  type Client,
  type WorkflowExecutionDescription,
  type WorkflowStartOptions,
} from '@temporalio/client';
import { isPerdureError } from '../core/errors';
import type { BlobStore } from '../storage/blob-store';
import { LogReader } from '../storage/log-reader';
import { ExternalBlobStore } from '../storage/external-blob-store';
import type { ObjectStore } from '../storage/object-store';
import { RedisConnection } from '../streaming/redis-connection';
import { RedisMessageFormat } from '../streaming/redis-messages';
import { RedisReceiver } from '../streaming/redis-receiver';
import { translateError } from '../temporal/errors';
import { composeCodecs } from '../temporal/payloads';
import { SettledItems } from './lists/settled-items';
import { ModelRetryWarner } from './model-retry-warning';
import { Watchers } from './watch';
import { findWorkerKeyError, rejectClearWrite, waitForWorker } from './worker-check';

export interface TransportOptions {
  address: string;
  taskQueue: string;
  objectStore?: ObjectStore;
  searchable: boolean;
  requireWorker: boolean;
  onWaiting: (message: string) => void;
}

const WORKER_CHECK_TTL_MS = 15_000;

/** A client's connection to Temporal, and the state that its handles share. */
export class ClientTransport {
  readonly blobStore: BlobStore;
  readonly redis?: RedisConnection;
  readonly watchers: Watchers;
  readonly modelRetryWarner: ModelRetryWarner;
  readonly settledItems = new SettledItems();
  isClosed = false;
  private keyCheck?: Promise<void>;
  private workerCheck?: { startedAt: number; result: Promise<void> };

  constructor(
    readonly temporal: Client,
    readonly options: TransportOptions,
    redisUrl?: string,
  ) {
    this.redis = redisUrl ? new RedisConnection(redisUrl, options.onWaiting) : undefined;
    this.blobStore = new ExternalBlobStore(temporal, options.taskQueue, options.objectStore);
    const { namespace, loadedDataConverter } = temporal.options;
    const format = new RedisMessageFormat(namespace, composeCodecs(loadedDataConverter.payloadCodecs));
    this.watchers = new Watchers(
      temporal,
      this.blobStore,
      this.redis && new RedisReceiver(this.redis, format),
    );
    this.modelRetryWarner = new ModelRetryWarner(options.onWaiting);
  }

  /** Runs `action`, and translates Temporal's errors. `conversationId` is empty if it concerns no conversation. */
  async call<Result>(conversationId: string, action: () => Promise<Result>): Promise<Result> {
    try {
      return await action();
    } catch (error) {
      const translated = translateError(error, this.options.address, conversationId);
      const isUnanswered = conversationId && isPerdureError(translated) && translated.code === 'no_worker';
      throw (isUnanswered && (await findWorkerKeyError(this.temporal, conversationId))) || translated;
    }
  }

  describeWorkflow(conversationId: string): Promise<WorkflowExecutionDescription> {
    return this.call(conversationId, () => this.temporal.workflow.getHandle(conversationId).describe());
  }

  /** Starts a workflow of type `workflowType`. Returns false if its id is in use. */
  tryStartWorkflow(
    conversationId: string,
    workflowType: string,
    options: WorkflowStartOptions,
  ): Promise<boolean> {
    return this.call(conversationId, async () => {
      try {
        await this.temporal.workflow.start(workflowType, options);
        return true;
      } catch (error) {
        if (error instanceof WorkflowExecutionAlreadyStartedError) return false;
        throw error;
      }
    });
  }

  createLogReader(conversationId: string): LogReader {
    return new LogReader(this.temporal, this.blobStore, conversationId);
  }

  /** Call it before starting anything, so that a run that was reported as failed cannot execute later. */
  requireWorker(): Promise<void> {
    if (!this.options.requireWorker) return Promise.resolve();
    if (!this.workerCheck || Date.now() - this.workerCheck.startedAt > WORKER_CHECK_TTL_MS) {
      const result = this.call('', () => waitForWorker(this.temporal, this.options.taskQueue));
      this.workerCheck = { startedAt: Date.now(), result };
      result.catch(() => (this.workerCheck = undefined));
    }
    return this.workerCheck.result;
  }

  /** Call it before storing content. The key check is never cached: only concurrent calls share one. */
  async checkWorkerForWrite(): Promise<void> {
    await this.requireWorker();
    await (this.keyCheck ??= this.call('', () =>
      rejectClearWrite(this.temporal, this.options.taskQueue),
    ).finally(() => (this.keyCheck = undefined)));
  }

  async close(): Promise<void> {
    this.isClosed = true;
    this.watchers.close();
    this.options.objectStore?.[Symbol.dispose]();
    this.redis?.close();
    await this.temporal.connection.close();
  }
}
