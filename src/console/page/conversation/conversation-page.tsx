import type { VNode } from 'preact';
import { getConversationPath, getJson, hasErrorCode } from '../api';
import { Badge, EmptyState, LoadStatus, PageTitle } from '../components/feedback';
import { ActionButton } from '../components/forms';
import { formatConversationId, isUnscopedId } from '../format';
import { useEvents } from '../hooks/use-events';
import { useResource } from '../hooks/use-resource';
import { usePrincipal } from '../session';
import type { ConversationDetails, ConversationKey } from '../types';
import { Composer } from './composer';
import { SubagentList } from './subagents';
import { Summary } from './summary';
import { TimelineView } from './timeline-view';
import { Toolbar } from './toolbar';
import { WaitingList, type PendingItems } from './waiting';

/** Events trigger a reload. Polling covers the changes that have no event. */
const POLL_INTERVAL_MS = 10_000;

async function fetchPendingItems(conversation: ConversationKey, signal: AbortSignal): Promise<PendingItems> {
  const [{ approvals }, { calls }] = await Promise.all([
    getJson<Pick<PendingItems, 'approvals'>>(getConversationPath(conversation, ['approvals']), signal),
    getJson<Pick<PendingItems, 'calls'>>(getConversationPath(conversation, ['pending-calls']), signal),
  ]);
  return { approvals, calls };
}

export function ConversationPage({ conversation }: { conversation: ConversationKey }): VNode {
  const { user, isOperator } = usePrincipal();
  const state = useResource(
    (signal) => getJson<ConversationDetails>(getConversationPath(conversation), signal),
    POLL_INTERVAL_MS,
  );
  const pending = useResource((signal) => fetchPendingItems(conversation, signal), POLL_INTERVAL_MS);
  const reloadState = (): void => {
    state.reload();
    pending.reload();
  };
  const { data: log, error, loadEarlier } = useEvents(conversation, reloadState);
  const details = state.data;
  const isClosed = details?.state === 'closed';

  if (hasErrorCode(state.error, 'not_found'))
    return (
      <div class="stack">
        <PageTitle text={formatConversationId(conversation.id)} />
        <EmptyState>This conversation does not exist, or has been deleted.</EmptyState>
      </div>
    );
  return (
    <div class="conversation">
      <div class="row title">
        <PageTitle text={formatConversationId(conversation.id)} />
        <span role="status">
          <Badge value={details?.state} />
        </span>
        {details && <Toolbar details={details} onChange={reloadState} />}
      </div>
      <div class="thread">
        <LoadStatus data={log} error={error ?? state.error ?? pending.error} />
        <section class="scroller" aria-label="Messages" tabIndex={0}>
          <div class="stack">
            {log?.previous && <ActionButton label="Show earlier messages" onAction={loadEarlier} />}
            {log && (
              <div role="log" aria-busy={details?.state === 'running'}>
                <TimelineView
                  events={log.events}
                  userName={conversation.user ?? (isUnscopedId(conversation.id) ? 'User' : user)}
                  conversation={conversation}
                />
              </div>
            )}
            {details && (
              <WaitingList
                details={details}
                pending={isClosed ? undefined : pending.data}
                onSettled={reloadState}
              />
            )}
          </div>
        </section>
        {details &&
          (isClosed ? (
            <p class="composer muted">This conversation has ended.</p>
          ) : (
            <Composer details={details} />
          ))}
      </div>
      <div class="stack side">
        {details && <Summary details={details} />}
        {isOperator && <SubagentList conversation={conversation} />}
      </div>
    </div>
  );
}
