import { call, tool } from '../support/harness';

export const runTurn = async (chat, requestId, message = requestId, options = {}) =>
  (await chat.send(message, { requestId, ...options })).result();

export const getTexts = (messages) =>
  messages.filter(({ role, note }) => role === 'user' && !note).map(({ text }) => text);

export function createRefundTool() {
  const refunds = [];
  const refund = tool('refund', ({ order }) => `R-${refunds.push(order)}`, { effect: 'write' });
  return { refunds, refund };
}

/** Answers a message that starts with "refund" with that call's result, and any other with the user texts. */
export function refundOnRequest(seen) {
  if (!seen.userTexts.at(-1).startsWith('refund')) return { text: JSON.stringify(seen.userTexts) };
  return seen.step === 0
    ? { calls: [call('refund', { order: 'O-1' })] }
    : { text: JSON.stringify(seen.lastResults) };
}
