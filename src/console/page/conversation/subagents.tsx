import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import { getConversationPath, getJson } from '../api';
import { DialogButton } from '../components/dialog';
import { Badge, LoadStatus, Time } from '../components/feedback';
import { useResource } from '../hooks/use-resource';
import type { ConversationInfo, ConversationKey, EventPage } from '../types';
import { TimelineView } from './timeline-view';

const LIST_POLL_INTERVAL_MS = 4_000;
const EVENTS_POLL_INTERVAL_MS = 2_000;

export function SubagentList({ conversation }: { conversation: ConversationKey }): VNode | null {
  const list = useResource(
    (signal) =>
      getJson<{ subagents: ConversationInfo[] }>(getConversationPath(conversation, ['subagents']), signal),
    LIST_POLL_INTERVAL_MS,
  );
  if (!list.data?.subagents.length) return null;
  // The gateway's order changes when a subagent ends, and moving a row would close its dialog.
  const subagents = list.data.subagents.toSorted((first, second) =>
    (first.startedAt + first.id).localeCompare(second.startedAt + second.id),
  );
  return (
    <section class="card stack" aria-label="Subagents">
      <h2>Subagents</h2>
      <ul class="stack">
        {subagents.map(({ id, agent, state, lastTurnStatus, startedAt }) => (
          <li key={id} class="row">
            <DialogButton label={agent} title={`Subagent ${agent}`}>
              <SubagentTimeline conversation={conversation} subagentId={id} />
            </DialogButton>
            <Badge value={lastTurnStatus ?? state} />
            <span class="muted">
              <Time value={startedAt} isRelative />
            </span>
          </li>
        ))}
      </ul>
    </section>
  );
}

function SubagentTimeline({
  conversation,
  subagentId,
}: {
  conversation: ConversationKey;
  subagentId: string;
}): VNode {
  const [pageCount, setPageCount] = useState(1);
  const loaded = useResource(async (signal) => {
    const pages: EventPage[] = [];
    do {
      const path = getConversationPath(conversation, ['subagents', subagentId, 'event-page'], {
        before: pages[0]?.previous,
      });
      pages.unshift(await getJson<EventPage>(path, signal));
    } while (pages.length < pageCount && pages[0]!.previous);
    return { events: pages.flatMap(({ events }) => events), previous: pages[0]!.previous };
  }, EVENTS_POLL_INTERVAL_MS);
  const showEarlier = (): void => {
    setPageCount(pageCount + 1);
    loaded.reload();
  };
  return (
    <>
      <LoadStatus {...loaded} />
      {loaded.data?.previous && <button onClick={showEarlier}>Show earlier messages</button>}
      {loaded.data && <TimelineView events={loaded.data.events} userName="Parent agent" />}
    </>
  );
}
