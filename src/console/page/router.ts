// Routes are in the URL's fragment, so the gateway serves one page.
import { useEffect, useState } from 'preact/hooks';
import { appendQuery } from './api';
import type { ConversationKey } from './types';

export function useRoute(): { path: string; query: Record<string, string> } {
  const [hash, setHash] = useState(location.hash);
  useEffect(() => {
    const updateHash = (): void => setHash(location.hash);
    addEventListener('hashchange', updateHash);
    updateHash();
    return () => removeEventListener('hashchange', updateHash);
  }, []);
  const [path = '', query] = hash.slice(2).split('?');
  return { path, query: Object.fromEntries(new URLSearchParams(query)) };
}

export function getConversationHref({ id, user }: ConversationKey): string {
  return appendQuery('#/conversation', { id, user });
}
