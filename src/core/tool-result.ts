import type { Json } from './json';
import { takePrefix } from './text';

/** The one envelope in which every tool call is answered. Its keys are what the model reads. */
export type ToolResult<Data = Json> = ToolSuccess<Data> | ToolFailure;

/** What a person changed before they approved the call. */
export type Amendment = {
  message: string;
  /** The JSON text that ran. */
  arguments: string;
  reason?: string;
};

/** How long a call waits for its result, and from whom. */
export interface Deferral {
  reason: 'callback' | 'client' | 'question';
  timeoutMs: number;
  background?: true;
}

export interface ToolSuccess<Data = Json> {
  amendment?: Amendment;
  success: true;
  data: Data;
}

export interface ToolFailure {
  amendment?: Amendment;
  success: false;
  error: { error_type: string; message: string; retry_suggested: boolean };
}

/** The tool that `resultPaging` adds. */
export const READ_RESULT_TOOL = 'read_result';

/** The `data` of a result that is longer than `maxResultChars`. */
export type TruncatedData = {
  truncated: true;
  /** With `resultPaging`: identifies the stored text. */
  result_id?: string;
  /** With `resultPaging`: says which part was not stored. */
  note?: string;
  chars_omitted: number;
  content: string;
};

/** `text` is the value itself if that is a string, and else its JSON. With a larger `length`, it is a prefix. */
export function createBoundedSuccess(
  text: string,
  isString: boolean,
  maxChars: number,
  { length = text.length, resultId }: { length?: number; resultId?: string } = {},
): ToolSuccess {
  if (text.length <= maxChars) return { success: true, data: isString ? text : (JSON.parse(text) as Json) };
  const content = takePrefix(text, maxChars);
  const data: TruncatedData = {
    truncated: true,
    ...(resultId && { result_id: resultId }),
    chars_omitted: length - content.length,
    content,
  };
  return { success: true, data };
}

export function createToolFailure(type: string, message: string, retrySuggested = false): ToolFailure {
  return { success: false, error: { error_type: type, message, retry_suggested: retrySuggested } };
}

export function createNotStarted(reason: string, retrySuggested = false): ToolFailure {
  return createToolFailure('not_started', `The call did not run: ${reason}`, retrySuggested);
}

export function createOutcomeUnknown(cause: string): ToolFailure {
  return createToolFailure(
    'outcome_unknown',
    `${cause} The action may have happened, or may yet. Do not repeat it: check with a read tool, or tell the user.`,
  );
}

/** Replaces a `result` that `afterToolCall` did not pass. `hadEffect` and `isOutcomeUnknown` stay the same. */
export function createWithheldResult(result: ToolResult, reason: string): ToolFailure {
  if (result.success)
    return createToolFailure(
      'invalid_output',
      `The call ran, but its result was withheld, so do not call it again for this: ${reason}`,
    );
  const { error_type: type, retry_suggested: retrySuggested } = result.error;
  return createToolFailure(type, `The error's message was withheld: ${reason}`, retrySuggested);
}

/** The workflow suspends the call. A worker of release 0.1.0 would log this as an unknown outcome. */
export function createDeferredOutcome(deferral: Deferral): ToolFailure & { deferral: Deferral } {
  return { ...createOutcomeUnknown('The call has started, and its result has not arrived.'), deferral };
}

export function isOutcomeUnknown(result: ToolResult): boolean {
  return !result.success && result.error.error_type === 'outcome_unknown';
}

/** `invalid_output` means that the tool ran, and that its result was unusable. */
export function hadEffect(result: ToolResult): boolean {
  return result.success || result.error.error_type === 'invalid_output';
}

export function mayHaveHadEffect(result: ToolResult): boolean {
  return hadEffect(result) || isOutcomeUnknown(result);
}
