// The gateway's routes that the page calls beside useChat.
export const CHAT_API = '/api/v1/agents/refunds/chat';
export const RETRY_DELAY_MS = 2_000;

/** By problem code. A problem's own `detail` is written for developers. */
const ERROR_TEXTS = {
  approval_not_pending: 'This request has been decided already.',
  call_not_pending: 'This question is no longer open.',
  closed: 'This chat has ended. Start a new chat.',
  not_allowed: 'You are not allowed to do that.',
  queue_full: 'Too many messages are waiting for an answer.',
  rate_limited: 'Too many requests. Try again in a minute.',
  too_large: 'The message is too long.',
  unauthenticated: 'Please sign in.',
};

/** As in useChat's errors, `error.message` is the body of the failed response. */
export function describeError(error) {
  if (!error || error instanceof TypeError) return 'There is no connection.';
  return ERROR_TEXTS[/"code":"(\w+)"/.exec(error.message)?.[1]] ?? 'Something went wrong.';
}

export async function sendRequest(url, options) {
  const response = await fetch(url, options);
  if (!response.ok) throw new Error(await response.text());
  return response;
}

export function postJson(url, body = {}) {
  const headers = { 'content-type': 'application/json' };
  return sendRequest(url, { method: 'POST', headers, body: JSON.stringify(body) });
}

export const sleep = (delayMs) => new Promise((resolve) => setTimeout(resolve, delayMs));

/** Resolves when the conversation has an event after `cursor`, or may have one. Never resolves once it is closed. */
export async function waitForChange(id, cursor, signal) {
  // A conversation has no events route before its first message.
  if (!cursor) return sleep(RETRY_DELAY_MS);
  const events = new EventSource(`/api/v1/conversations/${id}/events?from=${cursor}`);
  const close = () => events.close();
  signal.addEventListener('abort', close);
  events.addEventListener('end', close);
  await new Promise((resolve) => {
    events.onmessage = resolve;
    events.onerror = () => setTimeout(resolve, RETRY_DELAY_MS);
  });
  close();
  signal.removeEventListener('abort', close);
}
