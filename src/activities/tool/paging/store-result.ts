import type { Context } from '@temporalio/activity';
import { LIMITS } from '../../../core/limits';
import { getSafeMessage, redactScopedSecrets } from '../../../core/redaction';
import type { ToolResult, TruncatedData } from '../../../core/tool-result';
import type { BlobStore } from '../../../storage/blob-store';
import { ResultStore } from '../../../storage/results';
import { isTransientError } from '../../../temporal/errors';
import { retry } from '../../../temporal/retry';
import { createToolOutputStore } from '../../blob-store';
import { serializeJsonInChunks } from '../../to-json';
import { getWorkflowExecution } from '../../workflow-execution';
import type { ToolOutput } from '../execute-tool';

/** Below the 30 s by which an activity's timeout exceeds its tool's, so that the result is still reported. */
const STORE_TIMEOUT_MS = 20_000;
const RETRY_INTERVAL_MS = 500;

/** Stores `fullValue`, if there is one, and adds its `result_id` to `result`. Never rejects: the tool has run. */
export async function storeFullResult(
  { result, fullValue }: ToolOutput,
  activity: Context,
): Promise<ToolResult> {
  if (fullValue === undefined || !result.success) return result;
  const { content, chars_omitted: estimatedChars } = result.data as TruncatedData;
  const chunks =
    typeof fullValue === 'string'
      ? [fullValue]
      : serializeJsonInChunks(fullValue, LIMITS.storedResultBytes, redactScopedSecrets);
  const stored = await runWithResultStore(activity, (store) => store.write(chunks));
  if (!stored) {
    const note = 'The call succeeded, but the rest of its result could not be stored, and cannot be read.';
    return { success: true, data: { truncated: true, note, chars_omitted: estimatedChars, content } };
  }
  const { resultId, length, isComplete } = stored;
  const data: TruncatedData = {
    truncated: true,
    // Before `content`, so that an excerpt of this result includes it.
    result_id: resultId,
    ...(!isComplete && { note: describeCutOff(length) }),
    chars_omitted: Math.max(length - content.length, isComplete ? 0 : estimatedChars),
    content,
  };
  return { success: true, data };
}

export function describeCutOff(storedChars: number): string {
  return `The result was over ${LIMITS.storedResultBytes / 2 ** 20} MiB. Only its first ${storedChars} characters were stored. The rest cannot be read or searched.`;
}

/**
 * Runs `action` for at most `STORE_TIMEOUT_MS`, and retries its writes after transient errors. The activity's
 * cancellation does not abort it. If it fails, logs the error and returns `undefined`.
 */
export async function runWithResultStore<Value>(
  activity: Context,
  action: (store: ResultStore) => Promise<Value>,
): Promise<Value | undefined> {
  const { client, log } = activity;
  const signal = AbortSignal.timeout(STORE_TIMEOUT_MS);
  const blobStore = createToolOutputStore(activity);
  const put: BlobStore['put'] = (...args) =>
    retry(
      () => {
        signal.throwIfAborted();
        return blobStore.put(...args);
      },
      { signal, getDelayMs: (error) => (isTransientError(error) ? RETRY_INTERVAL_MS : undefined) },
    );
  const { workflowId } = getWorkflowExecution(activity);
  const store = new ResultStore(client, { put, get: (id) => blobStore.get(id) }, workflowId);
  try {
    return await client.withAbortSignal(signal, () => action(store));
  } catch (error) {
    log.warn('Could not store the whole of a truncated result', { error: getSafeMessage(error) });
    return undefined;
  }
}
