import type { Context } from '@temporalio/activity';
import type { Prompt } from '../core/definition';
import type { JsonObject } from '../core/json';
import type { Entry } from '../core/log';
import type { FileReference } from '../core/messages';
import type { WindowTask } from '../core/tasks';
import { ModelError } from '../providers/contract';
import { readFile } from '../storage/files';
import type { LogReader } from '../storage/log-reader';
import { createBlobStore } from './blob-store';
import { LogWindowCache } from './cache/log-window-cache';
import { readWithRetry } from './cache/read-with-retry';
import { SizedCache } from './cache/sized-cache';
import { getWorkflowExecution } from './workflow-execution';

/**
 * A worker's read-through cache of log windows, prompts, contexts and files, which share `maxBytes`.
 * A miss reads from the blob store or queries the workflow, and history records neither.
 */
export class TranscriptCache {
  readonly windows: LogWindowCache;
  private readonly cache: SizedCache;

  constructor(maxBytes: number) {
    this.cache = new SizedCache(maxBytes);
    this.windows = new LogWindowCache(this.cache);
  }

  /** Conversations with the same `hash` share one `Prompt` instance, so that values derived from it are computed once. */
  storePrompt(hash: string, prompt: Prompt): void {
    if (!this.cache.get(`prompt:${hash}`)) this.cache.set(`prompt:${hash}`, prompt);
  }

  getPrompt(activity: Context, { hash, at }: WindowTask['prompt']): Promise<Prompt> {
    return this.getOrRead(`prompt:${hash}`, activity, async (reader) => {
      const [entry] = await reader.readEntries(at, at + 1);
      return (entry as Entry & { type: 'prompt' }).prompt;
    });
  }

  getContext(activity: Context): Promise<JsonObject> {
    return this.getOrRead(`context:${getWorkflowExecution(activity).runId}`, activity, (reader) =>
      reader.query('context'),
    );
  }

  /** Returns the content in base64. */
  async getFile(activity: Context, file: FileReference): Promise<string> {
    const readBase64 = async (): Promise<{ base64: string }> => {
      const blobStore = createBlobStore(activity);
      const content = await readFile(blobStore, file).catch((error: unknown) => {
        if (!blobStore.isNotFoundError(error)) throw error;
        throw new ModelError('bad_request', `The file "${file.name}" is no longer stored. Send it again.`);
      });
      const value = { base64: content.toString('base64') };
      this.cache.setPartSize(value, value.base64.length);
      return value;
    };
    return (await this.getOrRead(`file:${file.parts.join()}`, activity, readBase64)).base64;
  }

  /** Call it when run `runId` has closed. */
  evictRun(runId: string): void {
    this.windows.evictRun(runId);
    this.cache.remove(`context:${runId}`);
  }

  private async getOrRead<Value extends object>(
    key: string,
    activity: Context,
    read: (reader: LogReader) => Promise<Value>,
  ): Promise<Value> {
    const value = this.cache.get<Value>(key) ?? (await readWithRetry(activity, read));
    this.cache.set(key, value);
    return value;
  }
}
