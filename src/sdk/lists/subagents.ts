import { listAncestorIds } from '../../core/ids';
import { buildSupersetClause } from '../../temporal/list-query';
import type { ConversationInfo } from '../conversation-info';
import type { ClientTransport } from '../transport';
import { readConversation } from './conversations';
import { CURRENT_CONVERSATION_CLAUSE } from './filter';
import { scanExecutions } from './visibility';

const MAX_SUBAGENT_COUNT = 100;

/** Running subagents first, then the most recently closed, at any depth. */
export async function listSubagents(transport: ClientTransport, id: string): Promise<ConversationInfo[]> {
  const query = `${CURRENT_CONVERSATION_CLAUSE} AND ${buildSupersetClause('WorkflowId', 'STARTS_WITH', `${id}/agent/`)}`;
  const subagents: ConversationInfo[] = [];
  for await (const executions of scanExecutions(transport.temporal, query, {
    pageSize: MAX_SUBAGENT_COUNT,
  })) {
    for (const execution of executions) {
      if (!listAncestorIds(execution.workflowId).includes(id)) continue;
      subagents.push((await readConversation(transport, execution)).info);
      if (subagents.length === MAX_SUBAGENT_COUNT) return subagents;
    }
  }
  return subagents;
}
