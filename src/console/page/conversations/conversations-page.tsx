import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import { appendQuery, getJson } from '../api';
import { Badge, EmptyState, ErrorMessage, LoadStatus, PageTitle, Time } from '../components/feedback';
import { ActionButton, type FormValues } from '../components/forms';
import { VisibleText } from '../components/text';
import { formatConversationId, formatCount } from '../format';
import { useResource } from '../hooks/use-resource';
import { getConversationHref } from '../router';
import type { ConversationInfo } from '../types';
import { FilterForm } from './filter-form';
import { retryFailedTurn } from './retry';

interface ConversationList {
  conversations: ConversationInfo[];
  nextCursor?: string;
}

const PAGE_SIZE = 50;
const MAX_PAGE_SIZE = 1_000;
const POLL_INTERVAL_MS = 4_000;

export function ConversationsPage({ filter }: { filter: FormValues }): VNode {
  // A new filter resets the form and the list.
  return (
    <div class="stack" key={JSON.stringify(filter)}>
      <PageTitle text="Conversations" />
      <FilterForm filter={filter} />
      <ConversationTable filter={filter} />
    </div>
  );
}

async function fetchConversations(
  filter: FormValues,
  count: number,
  signal: AbortSignal,
): Promise<ConversationList> {
  const query = { ...filter };
  for (const name of ['startedSince', 'startedBefore'])
    if (filter[name]) query[name] = new Date(filter[name]).toJSON() ?? filter[name];
  const conversations: ConversationInfo[] = [];
  let cursor: string | undefined;
  do {
    const limit = Math.min(MAX_PAGE_SIZE, count - conversations.length);
    const page = await getJson<ConversationList>(
      appendQuery('conversations', { ...query, limit, cursor }),
      signal,
    );
    conversations.push(...page.conversations);
    cursor = page.nextCursor;
  } while (cursor && conversations.length < count);
  return { conversations, nextCursor: cursor };
}

function ConversationTable({ filter }: { filter: FormValues }): VNode {
  const [rowCount, setRowCount] = useState(PAGE_SIZE);
  const [report, setReport] = useState<{ retriedCount: number; errors: string[] }>();
  const list = useResource((signal) => fetchConversations(filter, rowCount, signal), POLL_INTERVAL_MS);
  const { conversations = [], nextCursor } = list.data ?? {};
  const failed = conversations.filter(({ lastTurnStatus }) => lastTurnStatus === 'failed');
  const retryConversations = async (infos: ConversationInfo[]): Promise<void> => {
    const errors: string[] = [];
    for (const [index, info] of infos.entries()) {
      await retryFailedTurn(info).catch((error: Error) =>
        errors.push(`${formatConversationId(info.id)}:  ${error.message}`),
      );
      setReport({ retriedCount: index + 1 - errors.length, errors });
    }
    list.reload();
  };
  const showMore = (): void => {
    setRowCount(conversations.length + PAGE_SIZE);
    list.reload();
  };
  return (
    <>
      <LoadStatus {...list} />
      {report && report.retriedCount > 0 && (
        <p class="notice success" role="status">
          Retried {formatCount(report.retriedCount, 'conversation')}.
        </p>
      )}
      <ErrorMessage message={report?.errors.join('\n')} />
      {failed.length > 1 && (
        <div class="row">
          <ActionButton
            label={`Retry the ${failed.length} failed conversations below`}
            onAction={() => retryConversations(failed)}
          />
        </div>
      )}
      {list.data && conversations.length === 0 && (
        <EmptyState>
          {Object.keys(filter).length > 0
            ? 'No conversation matches this filter.'
            : 'There are no conversations yet.'}
        </EmptyState>
      )}
      {conversations.length > 0 && (
        <table>
          <thead>
            <tr>
              {['Conversation', 'User', 'Agent', 'State', 'Last turn', 'Started'].map((label) => (
                <th key={label} scope="col">
                  {label}
                </th>
              ))}
            </tr>
          </thead>
          <tbody>
            {conversations.map((info) => (
              <ConversationRow
                key={getConversationHref(info)}
                info={info}
                onRetry={() => retryConversations([info])}
              />
            ))}
          </tbody>
        </table>
      )}
      {nextCursor && <button onClick={showMore}>Show more</button>}
    </>
  );
}

function ConversationRow({ info, onRetry }: { info: ConversationInfo; onRetry: () => Promise<void> }): VNode {
  return (
    <tr>
      <th scope="row">
        <a href={getConversationHref(info)}>{formatConversationId(info.id)}</a>
      </th>
      <td>
        <VisibleText text={info.user} />
      </td>
      <td>{info.agent}</td>
      <td>
        <div class="row">
          <Badge value={info.error ? 'unreadable' : info.state} />
          {info.unknownOutcomes > 0 && <Badge value="unknown-outcome" />}
        </div>
      </td>
      <td>
        <div class="row">
          <Badge value={info.lastTurnStatus} />
          {info.lastTurnStatus === 'failed' && (
            <ActionButton label="Retry" variant="link" onAction={onRetry} />
          )}
        </div>
      </td>
      <td class="muted">
        <Time value={info.startedAt} />
      </td>
    </tr>
  );
}
