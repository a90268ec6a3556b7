// Decisions are made in the detail pane, so that an update of the list cannot move a button under the pointer.
import type { VNode } from 'preact';
import { useRef, useState } from 'preact/hooks';
import { truncateText } from '../../../core/text';
import {
  Badge,
  EmptyState,
  ErrorMessage,
  focusOnMount,
  LoadStatus,
  PageTitle,
  Time,
} from '../components/feedback';
import { VisibleText } from '../components/text';
import { formatConversationId, formatCount } from '../format';
import { summarizeArguments } from '../json';
import { getConversationHref } from '../router';
import type { InboxEntry } from '../types';
import { ApprovalForm } from './approval-form';
import { FailedHookForm, OutcomeForm } from './outcome-form';
import { getEntryKey, useInbox } from './use-inbox';

const ROWS_PER_PAGE = 50;
const TYPE_LABELS = {
  approval: 'Approvals',
  'unknown-outcome': 'Unknown outcomes',
  'failed-hook': 'Failed hooks',
};

export function InboxPage(): VNode {
  const inbox = useInbox();
  const [selected, setSelected] = useState<InboxEntry>();
  const [type, setType] = useState<string>();
  const [rowCount, setRowCount] = useState(ROWS_PER_PAGE);
  const list = useRef<HTMLElement>(null);
  const { data: entries = [], isComplete } = inbox;
  const matches = entries.filter((entry) => !type || entry.type === type);
  const selectedKey = selected && getEntryKey(selected);
  const closeDetail = (): void => {
    setSelected(undefined);
    // At phone width, the list is hidden until the next render.
    requestAnimationFrame(() => list.current?.focus());
  };
  return (
    <div class={selected ? 'stack has-selection' : 'stack'}>
      <div class="row">
        <PageTitle text="Inbox" />
        {inbox.data && (
          <span class="muted" role="status">
            {isComplete ? formatCount(entries.length, 'item') : 'Loading more…'}
          </span>
        )}
      </div>
      <LoadStatus {...inbox} />
      <div class="inbox">
        <section class="stack inbox-list" aria-label="Items" tabIndex={-1} ref={list}>
          {entries.length > 0 && (
            <div class="row filters">
              <button aria-pressed={!type} onClick={() => setType(undefined)}>
                All
              </button>
              {Object.entries(TYPE_LABELS).map(([name, label]) => {
                const count = entries.filter((entry) => entry.type === name).length;
                return (
                  (count > 0 || name === type) && (
                    <button key={name} aria-pressed={name === type} onClick={() => setType(name)}>
                      {label} ({count})
                    </button>
                  )
                );
              })}
            </div>
          )}
          {isComplete && matches.length === 0 && (
            <EmptyState>Nothing needs your attention. New items appear here automatically.</EmptyState>
          )}
          <ul class="list">
            {matches.slice(0, rowCount).map((entry) => (
              <li key={getEntryKey(entry)}>
                <button
                  class="entry"
                  aria-current={getEntryKey(entry) === selectedKey}
                  onClick={() => setSelected(entry)}
                >
                  <EntrySummary entry={entry} />
                </button>
              </li>
            ))}
          </ul>
          {matches.length > rowCount && (
            <button onClick={() => setRowCount(rowCount + ROWS_PER_PAGE)}>Show more</button>
          )}
        </section>
        {selected ? (
          <EntryDetail
            key={selectedKey}
            entry={selected}
            isMissing={isComplete && !entries.some((entry) => getEntryKey(entry) === selectedKey)}
            onSettled={inbox.reload}
            onClose={closeDetail}
          />
        ) : (
          entries.length > 0 && <p class="empty placeholder">Select an item to review it.</p>
        )}
      </div>
    </div>
  );
}

function getEntryTitle(entry: InboxEntry): string {
  return entry.type === 'unreadable' ? formatConversationId(entry.conversationId) : entry.tool;
}

function describeEntry(entry: InboxEntry): string {
  if (entry.type === 'unreadable') return entry.error.message ?? '';
  if (entry.type === 'failed-hook') return entry.reason;
  return ('preview' in entry && entry.preview) || summarizeArguments(entry.arguments ?? '');
}

function EntrySource({ entry: { user, agent } }: { entry: InboxEntry }): VNode {
  return (
    <>
      <VisibleText text={user} />
      {user && ' · '}
      {agent}
    </>
  );
}

function EntrySummary({ entry }: { entry: InboxEntry }): VNode {
  return (
    <>
      <span class="row">
        <strong>
          <VisibleText text={getEntryTitle(entry)} />
        </strong>
        <Badge value={entry.type} />
        <span class="muted end">
          {entry.type === 'approval' && (
            <>
              Expires <Time value={entry.expiresAt} isRelative />
            </>
          )}
          {'at' in entry && <Time value={entry.at} isRelative />}
        </span>
      </span>
      <span>
        <VisibleText text={truncateText(describeEntry(entry), 140)} />
      </span>
      <span class="muted">
        <EntrySource entry={entry} />
      </span>
    </>
  );
}

interface EntryDetailProps {
  entry: InboxEntry;
  isMissing: boolean;
  onSettled: () => void;
  onClose: () => void;
}

function EntryDetail({ entry, onClose, ...formProps }: EntryDetailProps): VNode {
  const conversation = { id: entry.conversationId, user: entry.user };
  const props = { conversation, ...formProps };
  return (
    <section
      class="card stack inbox-detail"
      aria-label="Selected item"
      onKeyDown={({ key }) => key === 'Escape' && onClose()}
    >
      <div class="row">
        <h2 tabIndex={-1} ref={focusOnMount}>
          <VisibleText text={getEntryTitle(entry)} />
        </h2>
        <Badge value={entry.type} />
        <button class="link end" onClick={onClose}>
          Back to the list
        </button>
      </div>
      <p class="muted">
        <EntrySource entry={entry} /> · <a href={getConversationHref(conversation)}>Open the conversation</a>
      </p>
      {entry.type === 'approval' && <ApprovalForm item={entry} {...props} />}
      {entry.type === 'unknown-outcome' && <OutcomeForm item={entry} {...props} />}
      {entry.type === 'failed-hook' && <FailedHookForm item={entry} {...props} />}
      {entry.type === 'unreadable' && <ErrorMessage message={entry.error.message} />}
    </section>
  );
}
