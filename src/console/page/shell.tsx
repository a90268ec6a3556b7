import type { VNode } from 'preact';
import { getCredential, setCredential } from './api';
import { VisibleText } from './components/text';
import { ConversationPage } from './conversation/conversation-page';
import { ConversationsPage } from './conversations/conversations-page';
import { InboxPage } from './inbox/inbox-page';
import { useRoute } from './router';
import { usePrincipal } from './session';
import { TryPage } from './try-page';

const LINKS = { inbox: 'Inbox', conversations: 'Conversations', try: 'Try an agent' };

export function Shell(): VNode {
  const { user, tenant, isOperator } = usePrincipal();
  const { path, query } = useRoute();
  const links = Object.entries(LINKS).filter(([name]) => isOperator || name !== 'inbox');
  const conversationId = path === 'conversation' ? query.id : undefined;
  const [section] = links.find(([name]) => name === (conversationId ? 'conversations' : path)) ?? links[0]!;
  const renderPage = (): VNode => {
    if (conversationId) {
      const conversation = { id: conversationId, user: query.user };
      return <ConversationPage key={JSON.stringify(conversation)} conversation={conversation} />;
    }
    if (section === 'try') return <TryPage />;
    return section === 'inbox' ? <InboxPage /> : <ConversationsPage filter={query} />;
  };
  return (
    <>
      <header class="top-bar">
        <strong class="brand">
          <img src="console/icon.svg" alt="" width={22} height={22} />
          Perdure
        </strong>
        <nav aria-label="Console">
          {links.map(([name, label]) => (
            <a key={name} href={`#/${name}`} aria-current={name === section ? 'page' : undefined}>
              {label}
            </a>
          ))}
        </nav>
        <div class="account">
          <span class="muted">
            <VisibleText text={tenant && tenant !== user ? `${user} · ${tenant}` : user} />
          </span>
          {getCredential() && (
            <button class="link" onClick={signOut}>
              Sign out
            </button>
          )}
        </div>
      </header>
      <main>{renderPage()}</main>
    </>
  );
}

function signOut(): void {
  setCredential(undefined);
  location.reload();
}
