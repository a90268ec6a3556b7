import { Context } from '@temporalio/activity';
import { z } from 'zod';
import type { AnyAgent } from '../../../agents/agent';
import { defineTool, ToolError, type Tool } from '../../../agents/tool';
import { DEFAULT_RESULT_CHARS } from '../../../core/tasks';
import { READ_RESULT_TOOL } from '../../../core/tool-result';
import { ResultStore } from '../../../storage/results';
import { createBlobStore } from '../../blob-store';
import { getWorkflowExecution } from '../../workflow-execution';
import { readPage, searchPage } from './pages';
import { describeCutOff } from './store-result';

const MAX_PAGE_CHARS = 20_000;

const input = z.object({
  result_id: z.string().max(100).describe('The result_id of a truncated result.'),
  offset: z.int().min(0).optional().describe('The character offset to read or search from. Default 0.'),
  limit: z
    .int()
    .min(1)
    .optional()
    .describe(`How many characters to return. Default ${DEFAULT_RESULT_CHARS}, at most ${MAX_PAGE_CHARS}.`),
  search: z
    .string()
    .max(1_000)
    .optional()
    .describe(
      'Literal, case-sensitive text to find. JSON is stored without spaces between tokens, as in "id":7. Omit it to read.',
    ),
});

const readResultTool = defineTool({
  name: READ_RESULT_TOOL,
  description:
    'Use when a tool result is truncated and has a result_id, instead of calling that tool again. ' +
    'Returns the text of the whole result from offset, or with search, each match with its offset and surrounding text. ' +
    'To continue, repeat the call with next_offset as offset. It is null when nothing follows.',
  input,
  effect: 'read',
  // Longer than the store's own timeout, so that a store that does not answer counts as an outage.
  timeout: '2 minutes',
  // A page is never truncated: JSON takes up to 6 characters for each of its own, and the rest is for keys.
  maxResultChars: 7 * MAX_PAGE_CHARS,
  run: readResult,
}) as Tool;

/** Returns `tools`, and also `read_result` if `agent` has `resultPaging`. */
export function addPagingTool(agent: AnyAgent, tools: readonly Tool[]): readonly Tool[] {
  return agent.resultPaging ? [...tools, readResultTool] : tools;
}

async function readResult({
  result_id: resultId,
  offset = 0,
  limit = DEFAULT_RESULT_CHARS,
  search,
}: z.output<typeof input>): Promise<object> {
  const activity = Context.current();
  const blobStore = createBlobStore(activity);
  const store = new ResultStore(activity.client, blobStore, getWorkflowExecution(activity).workflowId);
  try {
    const result = await store.open(resultId);
    const { length, isComplete } = result.manifest;
    const note = isComplete ? undefined : describeCutOff(length);
    if (offset > length)
      throw new ToolError(
        'invalid_arguments',
        `offset ${offset} is past the end of the stored text, which has ${length} characters. ${note ?? ''}`.trim(),
      );
    const maxChars = Math.min(limit, MAX_PAGE_CHARS);
    const page = await (search
      ? searchPage(result, search, offset, maxChars)
      : readPage(result, offset, maxChars));
    return { total_chars: length, note, ...page };
  } catch (error) {
    if (!blobStore.isNotFoundError(error)) throw error;
    throw new ToolError(
      'result_not_found',
      `This conversation has no stored result with result_id "${resultId}". Copy the result_id of one of its truncated results exactly.`,
    );
  }
}
