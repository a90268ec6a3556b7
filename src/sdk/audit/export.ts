import { isPerdureError } from '../../core/errors';
import { getOutcomeWorkflowId } from '../../core/ids';
import { formatEntryTime } from '../../core/log';
import { findResultIds } from '../../core/result-ids';
import type { ConversationStatus } from '../../core/status';
import { readFile } from '../../storage/files';
import { readResolution } from '../../storage/outcomes';
import { ResultStore } from '../../storage/results';
import type { ConversationInfo } from '../conversation-info';
import type { ClientTransport } from '../transport';
import { EXPORT_VERSION, type ConversationExport, type ExportedFile } from './export-format';
import { convertLog } from './export-log';
import { addMissingTimes, listSubagentIds } from './runs';

export interface ExportOptions {
  /** Adds each file's content, as base64 in its `data`, and `storedResults`. Default false. */
  includeFiles?: boolean;
}

interface ExportSource {
  info: ConversationInfo;
  status: ConversationStatus;
  exportSubagent: (id: string) => Promise<ConversationExport>;
}

export async function exportConversation(
  transport: ClientTransport,
  source: ExportSource,
  { includeFiles }: ExportOptions,
): Promise<ConversationExport> {
  const { id, agent, state, startedAt, closedAt } = source.info;
  const { usage, unknownOutcomes } = source.status;
  const reader = transport.createLogReader(id);
  const [entries, context] = await Promise.all([reader.readEntries(0), reader.query('context')]);
  await addMissingTimes(transport, id, entries);
  const log = convertLog(entries);
  if (state === 'closed') await addClosedResolutions(transport, id, log);
  // The round trip removes the fields that are undefined.
  const exported = JSON.parse(
    JSON.stringify({
      version: EXPORT_VERSION,
      id,
      agent,
      context,
      state,
      // The log may be older: that of a fork, or of a run that release 0.1.0 continued as new.
      startedAt: [startedAt, formatEntryTime(entries[0] ?? {}) ?? startedAt].sort()[0]!,
      closedAt,
      usage,
      ...log,
      unknownOutcomes,
      subagents: [],
    } satisfies ConversationExport),
  ) as ConversationExport;
  const files = includeFiles
    ? exported.messages.flatMap((message): ExportedFile[] => message.files ?? [])
    : [];
  for (const file of files) file.data = (await readFile(transport.blobStore, file)).toString('base64');
  const storedResults = includeFiles ? await readStoredResults(transport, exported) : [];
  if (storedResults.length > 0) exported.storedResults = storedResults;
  for (const childId of await listSubagentIds(transport, id, entries)) {
    try {
      exported.subagents.push(await source.exportSubagent(childId));
    } catch (error) {
      if (!isPerdureError(error) || error.code !== 'not_found') throw error;
    }
  }
  return exported;
}

async function readStoredResults(
  { temporal, blobStore }: ClientTransport,
  { id: conversationId, messages }: ConversationExport,
): Promise<NonNullable<ConversationExport['storedResults']>> {
  const store = new ResultStore(temporal, blobStore, conversationId);
  const results: ConversationExport['storedResults'] = [];
  for (const id of new Set(messages.flatMap(findResultIds))) {
    // A tool's own data can contain a `result_id`, and a subagent's answer is stored only at the next step.
    const result = await store.open(id).catch((error: unknown) => {
      if (!blobStore.isNotFoundError(error)) throw error;
    });
    if (!result) continue;
    const { length, isComplete } = result.manifest;
    results.push({ id, text: await result.readRange(0, length), isComplete });
  }
  return results;
}

/** After a conversation has closed, only the outcome workflows record resolutions. */
async function addClosedResolutions(
  { temporal }: ClientTransport,
  conversationId: string,
  { turns, resolutions }: Pick<ConversationExport, 'turns' | 'resolutions'>,
): Promise<void> {
  const outcomes = new Map(
    turns.flatMap(({ result }) => result?.unknownOutcomes ?? []).map((outcome) => [outcome.id, outcome]),
  );
  for (const { id } of resolutions) outcomes.delete(id);
  for (const { id, callId, tool } of outcomes.values()) {
    const resolution = await readResolution(temporal, getOutcomeWorkflowId(conversationId, id));
    if (resolution) resolutions.push({ ...resolution, callId, tool });
  }
}
