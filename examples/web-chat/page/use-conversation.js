// useChat, kept in step with the server: other tabs, staff and timers change a conversation too.
import { Chat, useChat } from '@ai-sdk/react';
import { DefaultChatTransport, lastAssistantMessageIsCompleteWithToolCalls } from 'ai';
import { useEffect, useRef, useState } from 'react';
import { CHAT_API, describeError, postJson, RETRY_DELAY_MS, sendRequest, sleep, waitForChange } from './api';

export const findLatestReply = (messages) => messages.findLast(({ id }) => id.startsWith('reply-'));
const isUnfinished = (reply) => reply !== undefined && !reply.metadata?.status;
/** Grows with each new part, approval request and question. */
const measureProgress = ({ parts }) =>
  parts.length + parts.filter((part) => part.approval ?? part.toolMetadata).length;

function createChat(id) {
  const chat = new Chat({
    id,
    transport: new DefaultChatTransport({
      api: CHAT_API,
      // The gateway has the history, and reads only the last message.
      prepareSendMessagesRequest: ({ messages, trigger, messageId }) => ({
        body: { id, trigger, messageId, messages: messages.slice(-1) },
      }),
    }),
    sendAutomaticallyWhen: lastAssistantMessageIsCompleteWithToolCalls,
    onToolCall({ toolCall: { toolName, toolCallId } }) {
      if (toolName !== 'get_time_zone') return;
      const { timeZone } = Intl.DateTimeFormat().resolvedOptions();
      // Awaiting it here would deadlock.
      void chat.addToolOutput({ tool: toolName, toolCallId, output: { timeZone } });
    },
  });
  return chat;
}

export function useConversation(id) {
  const [chat] = useState(() => createChat(id));
  const { messages, status } = useChat({ chat, throttle: 50 });
  const [history, setHistory] = useState();
  const [loadError, setLoadError] = useState();
  const [reloadCount, setReloadCount] = useState(0);
  const [unsent, setUnsent] = useState([]);
  const isStale = useRef(true);
  const isStreaming = status === 'submitted' || status === 'streaming';
  const isRunning = isStreaming || isUnfinished(findLatestReply(messages));

  /** While no reply is streaming, reads the history after each change, and resumes an unfinished reply. */
  async function followChanges(signal) {
    let loaded = history;
    while (!signal.aborted) {
      if (!isStale.current)
        await (chat.error ? sleep(RETRY_DELAY_MS) : waitForChange(id, loaded.cursor, signal));
      try {
        loaded = await (await sendRequest(`${CHAT_API}/${id}/messages?latest=true`, { signal })).json();
      } catch (error) {
        if (signal.aborted) return;
        setLoadError(describeError(error));
        if (!loaded) return;
        isStale.current = true;
        await sleep(RETRY_DELAY_MS);
        continue;
      }
      // The user may have sent a message during the request.
      chat.clearError();
      if (signal.aborted || chat.status !== 'ready') return;
      isStale.current = false;
      chat.messages = loaded.messages;
      setHistory(loaded);
      setLoadError(undefined);
      if (isUnfinished(findLatestReply(loaded.messages))) await chat.resumeStream();
    }
  }

  useEffect(() => {
    if (isStreaming) return;
    const controller = new AbortController();
    void followChanges(controller.signal);
    return () => controller.abort();
  }, [isStreaming, reloadCount]);

  async function reload() {
    // This only stops reading. The turn continues.
    await chat.stop();
    isStale.current = true;
    setReloadCount((count) => count + 1);
  }

  useEffect(() => {
    // A stream can hang without an error when the network changes.
    const controller = new AbortController();
    for (const type of ['offline', 'online']) addEventListener(type, reload, { signal: controller.signal });
    return () => {
      controller.abort();
      void chat.stop();
    };
  }, []);

  /** Runs a request of useChat, which reports a failure in its state. Throws if no reply has started. */
  async function requestReply(request) {
    await request;
    if (chat.lastMessage.role === 'user') throw chat.error;
  }

  /** The gateway runs one turn for each message id, so sending an unsent message again is safe. */
  async function send(message) {
    setUnsent((others) => others.filter((other) => other.id !== message.id));
    try {
      if (!isRunning) return await requestReply(chat.sendMessage(message));
      // useChat reads one reply at a time, so the server queues this message. It also answers an open question.
      await (await postJson(CHAT_API, { id, messages: [message] })).body.cancel();
      await reload();
    } catch (error) {
      chat.messages = chat.messages.filter((other) => other.id !== message.id);
      setUnsent((others) => [...others, { ...message, error: describeError(error) }]);
    }
  }

  // A resumed reply is replayed from its start. The loaded one stays in view until the replay has caught up.
  const loadedReply = history && findLatestReply(history.messages);
  const isBehind = (message) =>
    isUnfinished(loadedReply) &&
    message.id === loadedReply.id &&
    measureProgress(message) < measureProgress(loadedReply);
  const post = (path, body) => postJson(`/api/v1/conversations/${id}/${path}`, body);

  return {
    messages: messages.map((message) => (isBehind(message) ? loadedReply : message)),
    queued: history?.queued ?? [],
    unsent,
    isLoaded: history !== undefined,
    isStreaming,
    isRunning,
    loadError,
    reload,
    send,
    edit: (messageId, text) => requestReply(chat.sendMessage({ messageId, text })),
    regenerate: (messageId) => requestReply(chat.regenerate({ messageId })),
    // Unlike addToolApprovalResponse, these routes take one decision or answer at a time, and report a failure.
    decide: (approvalId, approved) => post(`approvals/${encodeURIComponent(approvalId)}`, { approved }),
    answer: (pendingCallId, data) => post(`pending-calls/${encodeURIComponent(pendingCallId)}`, { data }),
    stop: () => post('stop'),
  };
}
