import { useEffect, useState } from 'preact/hooks';
import { getConversationPath, getJson, isTransientError } from '../api';
import { readEventStream } from '../event-stream';
import { RETRY_DELAY_MS, sleep, waitUntilVisible } from '../timers';
import type { ConversationKey, EventPage, GatewayEvent } from '../types';

export type LoadedEvents = Omit<EventPage, 'next'>;

interface LiveEvents {
  data?: LoadedEvents;
  error?: Error;
  loadEarlier: () => Promise<void>;
}

/** Loads the newest page of events, then follows the conversation. `onChange` is not called for streamed text. */
export function useEvents(conversation: ConversationKey, onChange: () => void): LiveEvents {
  const [data, setData] = useState<LoadedEvents>();
  const [error, setError] = useState<Error>();
  const fetchPage = (before?: string, signal?: AbortSignal): Promise<EventPage> =>
    getJson(getConversationPath(conversation, ['event-page'], { before }), signal);

  useEffect(() => {
    const controller = new AbortController();
    const { signal } = controller;
    let cursor: string | undefined;
    /** Returns true if the conversation has closed. */
    const followEvents = async (): Promise<boolean> => {
      if (cursor === undefined) {
        const page = await fetchPage(undefined, signal);
        cursor = page.next;
        setData(page);
      }
      const path = getConversationPath(conversation, ['events'], { from: cursor });
      for await (const event of readEventStream(path, signal)) {
        if (event === 'open') setError(undefined);
        if (typeof event === 'string' || !/^(text-delta|tool-progress)$/.test(event.type)) onChange();
        if (event === 'end') return true;
        if (event === 'open') continue;
        // A rewind may drop turns that are not loaded, so the newest page is loaded again.
        cursor = event.type === 'rewind' ? undefined : event.cursor;
        if (cursor === undefined) break;
        setData((loaded) => ({ ...loaded, events: appendEvent(loaded!.events, event) }));
      }
      return false;
    };
    const followWithRetry = async (): Promise<void> => {
      while (!signal.aborted) {
        try {
          if (await followEvents()) return;
        } catch (cause) {
          setError(cause as Error);
          if (!isTransientError(cause)) return;
        }
        await sleep(RETRY_DELAY_MS);
        await waitUntilVisible();
      }
    };
    void followWithRetry();
    return () => controller.abort();
  }, []);

  const loadEarlier = async (): Promise<void> => {
    const before = data?.previous;
    const { events, previous } = await fetchPage(before);
    setData((loaded) =>
      loaded && loaded.previous === before ? { events: [...events, ...loaded.events], previous } : loaded,
    );
  };
  return { data, error, loadEarlier };
}

/** Merges consecutive live events, so that the list grows only with the log. */
function appendEvent(events: GatewayEvent[], event: GatewayEvent): GatewayEvent[] {
  const last = events.at(-1);
  if (event.type === 'text-delta' && last?.type === 'text-delta')
    return events.with(-1, { ...last, text: last.text + event.text });
  if (event.type !== 'tool-progress') return [...events, event];
  return [...events.filter((item) => item.type !== 'tool-progress' || item.callId !== event.callId), event];
}
