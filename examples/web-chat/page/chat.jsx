import { generateId } from 'ai';
import { useRef, useState } from 'react';
import { createRoot } from 'react-dom/client';
import { Actions, Part } from './parts';
import { findLatestReply, useConversation } from './use-conversation';

/** By turn status. Any other status but `completed` is a failure. */
const STATUS_LABELS = { stopped: 'Stopped', refused: 'Declined', paused: 'A member of staff will answer' };

function Message({ message: { role, metadata, parts }, conversation, children }) {
  return (
    <div className={`message from-${role}`}>
      <article className={role}>
        {metadata?.author && <em>{metadata.author}</em>}
        {parts.map((part, index) => (
          <Part key={index} part={part} conversation={conversation} />
        ))}
      </article>
      <footer>{children}</footer>
    </div>
  );
}

function MessageFooter({ message, conversation }) {
  const { messages, isRunning } = conversation;
  const { status } = message.metadata ?? {};
  const isLatest = message === findLatestReply(messages);
  const isIncomplete = status && status !== 'completed';

  function edit() {
    const text = prompt('Edit the message', message.parts.find(({ type }) => type === 'text').text);
    if (text?.trim()) return conversation.edit(message.id, text);
  }
  function regenerate() {
    if (isLatest || confirm('This removes the later messages. Continue?'))
      return conversation.regenerate(message.id);
  }

  const actions = [];
  if (message.role === 'user') actions.push(['Edit', edit]);
  else if (isIncomplete && status !== 'paused') actions.push(['Retry', regenerate]);
  else if (isLatest && status === 'completed') actions.push(['Regenerate', regenerate]);
  return (
    <>
      {isIncomplete && <strong>{STATUS_LABELS[status] ?? 'Failed'}</strong>}
      <Actions actions={isRunning ? [] : actions} />
    </>
  );
}

function ChatPage({ id }) {
  const conversation = useConversation(id);
  const { messages, queued, unsent, isLoaded, isRunning, loadError } = conversation;
  const [notice, setNotice] = useState();
  const scroller = useRef();
  const modelRetry = isRunning && messages.at(-1)?.metadata?.modelRetry;

  function submit(event) {
    event.preventDefault();
    const text = new FormData(event.target).get('message').trim();
    event.target.reset();
    setNotice(text ? undefined : 'Type a message first.');
    if (text) void conversation.send({ id: generateId(), role: 'user', parts: [{ type: 'text', text }] });
    scroller.current.scrollTop = 0;
  }

  return (
    <>
      <header>
        <h1>Refund desk</h1>
        <a href="/">New chat</a>
      </header>
      <section className="scroller" ref={scroller} tabIndex={0} aria-label="Conversation">
        <div role="log" aria-busy={conversation.isStreaming || !(isLoaded || loadError)}>
          {isLoaded && messages.length + unsent.length === 0 && (
            <p>Ask about a refund, or schedule a pickup.</p>
          )}
          {/* A user message's id changes when the history is read, and its index does not. */}
          {messages.map((message, index) => (
            <Message key={index} message={message} conversation={conversation}>
              <MessageFooter message={message} conversation={conversation} />
            </Message>
          ))}
          {queued.map((message) => (
            <Message key={message.id} message={message}>
              <strong>Queued</strong>
            </Message>
          ))}
          {unsent.map(({ error, ...message }) => (
            <Message key={message.id} message={message}>
              <strong role="alert">Not sent. {error}</strong>
              <Actions actions={[['Send again', () => conversation.send(message)]]} />
            </Message>
          ))}
        </div>
      </section>
      {modelRetry && (
        <p role="status">
          Waiting for the model provider. Next attempt at{' '}
          {new Date(modelRetry.nextAttemptAt).toLocaleTimeString()}.
        </p>
      )}
      {loadError && (
        <div className="actions">
          <p role="alert">
            {loadError} {isLoaded ? 'Reconnecting…' : 'The chat could not be loaded.'}
          </p>
          {!isLoaded && <button onClick={conversation.reload}>Retry</button>}
        </div>
      )}
      {notice && <p role="alert">{notice}</p>}
      <form onSubmit={submit}>
        <input
          name="message"
          aria-label="Message"
          placeholder="Refund order 123"
          autoComplete="off"
          autoFocus
        />
        <button disabled={!isLoaded}>Send</button>
        {isRunning && <Actions actions={[['Stop', conversation.stop]]} />}
      </form>
    </>
  );
}

const root = createRoot(document.getElementById('chat'));

/** The URL's fragment is the conversation's id, so a reload or a pasted link opens that conversation. */
function renderPage() {
  const id = /^#([\w-][\w.-]{0,63})$/.exec(location.hash)?.[1] ?? generateId();
  history.replaceState(null, '', `#${id}`);
  root.render(<ChatPage key={id} id={id} />);
}

addEventListener('hashchange', renderPage);
renderPage();
