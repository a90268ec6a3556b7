import {
  AbstractChat,
  DefaultChatTransport,
  lastAssistantMessageIsCompleteWithApprovalResponses,
  lastAssistantMessageIsCompleteWithToolCalls,
  validateUIMessages,
} from 'ai';
import { waitUntil } from '../support/harness';
import { getApiKey } from './support';

export const API = '/v1/agents/agent/chat';

/** The class behind `useChat`, with plain state in place of React's. */
export function createChat(url, caller, { messages = [], query = '', onToolCall, fetch } = {}) {
  const state = {
    status: 'ready',
    messages,
    pushMessage: (message) => state.messages.push(message),
    replaceMessage: (index, message) => (state.messages[index] = message),
    snapshot: structuredClone,
  };
  return new AbstractChat({
    id: 'chat',
    state,
    transport: new DefaultChatTransport({
      api: url + API + query,
      fetch,
      headers: { authorization: `Bearer ${getApiKey(caller)}` },
    }),
    onToolCall,
    sendAutomaticallyWhen: (chat) =>
      lastAssistantMessageIsCompleteWithToolCalls(chat) ||
      lastAssistantMessageIsCompleteWithApprovalResponses(chat),
  });
}

export async function waitForReply(chat) {
  await waitUntil(() => chat.error ?? (chat.status === 'ready' && chat.lastMessage.metadata));
  expect(chat.error).toBeUndefined();
}

export async function reloadChat({ url, customer }, options) {
  const { messages } = (await customer.get(`${API}/chat/messages`)).json;
  await validateUIMessages({ messages });
  const chat = createChat(url, 'customer', { messages, ...options });
  await chat.resumeStream();
  return chat;
}

export const getParts = (chat) => chat.lastMessage.parts.filter(({ type }) => type !== 'step-start');
export const getOutline = (chat) => getParts(chat).map((part) => part.text ?? part.state);
