import { Readable } from 'node:stream';
import { defer, getDeferral } from '../../agents/defer';
import { splitFiles } from '../../agents/files';
import type { PlannedRun } from '../../agents/planned-tool';
import { describeIssues } from '../../agents/schema';
import { isToolError, type Tool, type ToolError, type ToolRun } from '../../agents/tool';
import { isBlobStoreOutage } from '../../core/errors';
import type { Json } from '../../core/json';
import { LIMITS } from '../../core/limits';
import type { FileInput } from '../../core/messages';
import { getSafeMessage, getSafeMessageWithCauses, redactScopedSecrets } from '../../core/redaction';
import { isTooDeep, TOO_DEEP } from '../../core/size';
import { DEFAULT_RESULT_CHARS, type ValidatedResult } from '../../core/tasks';
import { truncateText } from '../../core/text';
import {
  createBoundedSuccess,
  createDeferredOutcome,
  createToolFailure,
  READ_RESULT_TOOL,
  type ToolFailure,
} from '../../core/tool-result';
import { raceTimeout } from '../timeout';
import { serializeJson } from '../to-json';
import { validateOutput } from './batch-output';

/** Serialization stops here, so `chars_omitted` is exact up to this length and an estimate beyond it. */
const MAX_SERIALIZED_CHARS = 2_000_000;

export interface ToolOutput {
  result: ValidatedResult;
  /** With `resultPaging`, the validated value of a truncated `result`. A string is redacted already. */
  fullValue?: unknown;
}

export interface OutputOptions {
  resultPaging?: boolean;
  /** For `afterToolCall`: ignores `maxResultChars`, and truncates only what could not be stored either. */
  isWhole?: boolean;
}

export type Execution =
  | ({ ended: 'answered'; files?: readonly FileInput[] } & ToolOutput)
  /** The tool returned `defer()`. */
  | { ended: 'deferred'; result: ToolFailure }
  /** The tool reported that it had no effect, and requested a retry. */
  | { ended: 'retry'; result: ToolFailure }
  /**
   * The tool threw or timed out, so its progress is unknown.
   * `lateExecution` is present after a timeout, and resolves if the tool ends after all.
   */
  | { ended: 'crashed'; result: ToolFailure; lateExecution?: Promise<Execution> };

/** What `run` gets beyond its `CallContext`. */
export interface RunServices {
  getCallbackToken: () => string;
  reportProgress: (progress: Json) => void;
}

/** One attempt of user code. Aborts `controller` at the timeout, and does not wait any longer. */
export function executeTool(
  tool: Tool,
  input: unknown,
  { getCallbackToken, ...fields }: Omit<PlannedRun<unknown>, 'signal'> & RunServices,
  controller: AbortController,
  timeoutMs: number,
  outputOptions: OutputOptions = {},
): Promise<Execution> {
  const run: ToolRun<unknown> = {
    ...fields,
    signal: controller.signal,
    defer,
    get callbackToken() {
      return getCallbackToken();
    },
  };
  const execution = invokeTool(tool, input, run, outputOptions);
  return raceTimeout(execution, timeoutMs, () => {
    const message = `${tool.name} did not finish within ${timeoutMs} ms.`;
    controller.abort(new DOMException(message, 'TimeoutError'));
    return {
      ended: 'crashed',
      result: createToolFailure('timeout', message, true),
      lateExecution: execution,
    };
  });
}

async function invokeTool(
  tool: Tool,
  input: unknown,
  run: ToolRun<unknown>,
  outputOptions: OutputOptions,
): Promise<Execution> {
  try {
    const { data, files } = splitFiles(await tool.run(input, run));
    const deferral = getDeferral(data);
    if (deferral) return { ended: 'deferred', result: createDeferredOutcome(deferral) };
    rejectLazyResult(tool, data);
    return { ended: 'answered', ...(await toOutput(tool, data, outputOptions)), files };
  } catch (error) {
    // The workflow waits for the store, and counts no attempt.
    if (outputOptions.resultPaging && tool.name === READ_RESULT_TOOL && isBlobStoreOutage(error)) throw error;
    if ((error as Partial<Error> | undefined)?.name === 'CompleteAsyncError') {
      const message = `${tool.name} threw CompleteAsyncError, which a tool cannot use. Pass on its callbackToken, and return defer().`;
      return { ended: 'crashed', result: createToolFailure('tool_failed', message) };
    }
    if (!isToolError(error))
      return {
        ended: 'crashed',
        result: createToolFailure('tool_failed', getSafeMessageWithCauses(error), true),
      };
    return { ended: error.retry ? 'retry' : 'answered', result: toToolFailure(error) };
  }
}

export function toToolFailure(error: ToolError): ToolFailure {
  const type = truncateText(redactScopedSecrets(error.type), 64);
  return createToolFailure(type, getSafeMessage(error), Boolean(error.retry));
}

/** An iterator or a stream does its work only when it is read, so the call has not completed. */
function rejectLazyResult(tool: Tool, data: unknown): void {
  if (typeof data !== 'object' || data === null) return;
  const isIterator =
    typeof (data as Partial<Iterator<unknown>>).next === 'function' &&
    (Symbol.iterator in data || Symbol.asyncIterator in data);
  // A page of an SDK's list is async iterable too, but has its items as properties.
  const isOpaqueIterable =
    Symbol.asyncIterator in data && Object.values(data).every((value) => typeof value === 'function');
  if (data instanceof Readable) data.on('error', () => undefined).destroy();
  else if (data instanceof ReadableStream) data.cancel().catch(() => undefined);
  else if (!isIterator && !isOpaqueIterable) return;
  throw new Error(
    `${tool.name} returned an iterator or a stream, which was not read. Its run function must read it, and return the result.`,
  );
}

/** Never throws: the tool has run, and must not run again just because its output is bad. */
export async function toOutput(tool: Tool, returned: unknown, options: OutputOptions): Promise<ToolOutput> {
  try {
    const checked = tool.output && (await validateOutput(tool.output, returned, getMaxCheckedChars(options)));
    if (checked?.issues) return { result: createInvalidOutput(tool, describeIssues(checked)) };
    return boundOutput(tool, checked ? checked.value : returned, options);
  } catch (error) {
    return { result: createInvalidOutput(tool, getSafeMessage(error)) };
  }
}

function getMaxCheckedChars({ resultPaging }: OutputOptions): number {
  return resultPaging ? LIMITS.storedResultBytes : MAX_SERIALIZED_CHARS;
}

/** Serializes and truncates a valid `value`. Throws if it is not JSON. */
export function boundOutput(tool: Tool, value: unknown, options: OutputOptions): ToolOutput {
  const { resultPaging, isWhole } = options;
  const limit = isWhole ? getMaxCheckedChars(options) : (tool.maxResultChars ?? DEFAULT_RESULT_CHARS);
  const isPaged = resultPaging && !isWhole;
  // Storing the value counts its characters, without blocking the event loop.
  const maxSerializedChars = isPaged ? LIMITS.resultChars : getMaxCheckedChars(options);
  const isText = typeof value === 'string';
  const { text, length } = isText
    ? { text: redactScopedSecrets(value).toWellFormed(), length: undefined }
    : serializeJson(value, maxSerializedChars, redactScopedSecrets);
  // The user must never confirm a plan of which they were shown a part.
  if (tool.plan?.role === 'make' && text.length > limit)
    return {
      result: createToolFailure('plan_too_long', `A plan may take ${limit} characters. Make a shorter one.`),
    };
  const result = createBoundedSuccess(text, isText, limit, { length });
  if (isTooDeep(result.data)) return { result: createInvalidOutput(tool, `It ${TOO_DEEP}`) };
  return isPaged && text.length > limit ? { result, fullValue: isText ? text : value } : { result };
}

export function createInvalidOutput(tool: Tool, problem: string): ToolFailure {
  return createToolFailure(
    'invalid_output',
    `${tool.name} ran, but its output is unusable, so do not call it again for this: ${problem}`,
  );
}
