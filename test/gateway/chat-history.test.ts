import { validateUIMessages } from 'ai';
import fc from 'fast-check';
import { setImmediate } from 'node:timers/promises';
import { SimulatedConversation } from './simulated-conversation';
import { API, createChat } from './use-chat';

const text = fc.constantFrom('One ', '<b>two</b>', '三\n');
const optional = (arbitrary) => fc.option(arbitrary, { nil: undefined, freq: 2 });
const call = fc.record({
  kind: fc.constantFrom('tool', 'approval', 'subagent', 'client', 'question'),
  resultType: fc.constantFrom('success', 'not_found', 'denied', 'outcome_unknown', 'duplicate_call'),
  staffDecision: optional(
    fc.constantFrom(
      { outcome: 'approved' },
      { outcome: 'approved', arguments: '{"order":2}', reason: 'Amended' },
      { outcome: 'denied', reason: 'Too late' },
      { outcome: 'expired' },
      { outcome: 'withdrawn' },
    ),
  ),
});
const step = fc.record({
  falseStart: optional(text),
  isRetried: fc.boolean(),
  staffText: optional(text),
  text: fc.array(text, { maxLength: 2 }),
  calls: fc.array(call, { minLength: 1, maxLength: 3 }),
});
const turn = fc.record({
  action: fc.constantFrom('send', 'send', 'edit', 'regenerate'),
  targetIndex: fc.nat(3),
  text,
  hasFile: fc.boolean(),
  steps: fc.array(step, { maxLength: 2 }),
  status: fc.constantFrom('completed', 'stopped', 'failed', 'refused', 'max_iterations'),
  discardedText: optional(text),
  /** Selects the order and the values of the user's responses, and the reloads between them. */
  choices: fc.array(fc.nat(11), { minLength: 7, maxLength: 7 }),
});
const FILE = {
  type: 'file',
  mediaType: 'application/pdf',
  filename: 'a.pdf',
  url: 'data:application/pdf;base64,JVBERg==',
};

/** The browser chooses a user message's id, and holds its files as data URLs. */
const normalize = (messages) =>
  JSON.parse(JSON.stringify(messages)).map((message) =>
    message.role === 'user'
      ? { ...message, id: undefined, parts: message.parts.map(({ url, ...part }) => part) }
      : message,
  );

async function readHistory(fetch, query = '') {
  const { messages } = await (await fetch(`${API}/chat/messages${query}`)).json();
  return messages;
}

async function reloadChat(fetch) {
  const chat = createChat('', 'customer', { fetch, messages: await readHistory(fetch) });
  await chat.resumeStream();
  return chat;
}

/** Responds to one pending part at a time, until the reply has ended. */
async function respondUntilEnd(chat, choices) {
  for (let count = 0; !chat.lastMessage.metadata?.status; count++) {
    const parts = chat.lastMessage.parts.filter(
      ({ state, providerExecuted }) =>
        state === 'approval-requested' || (state === 'input-available' && !providerExecuted),
    );
    expect([chat.error, parts.length > 0, count < 6]).toEqual([undefined, true, true]);
    const choice = choices[count + 1];
    const { state, approval, toolCallId } = parts[choice % parts.length];
    const isAccepted = choice < 8;
    if (state === 'approval-requested')
      await chat.addToolApprovalResponse({ id: approval.id, approved: isAccepted, reason: 'My reason' });
    else if (isAccepted) await chat.addToolOutput({ toolCallId, output: 'Friday' });
    else await chat.addToolOutput({ toolCallId, state: 'output-error', errorText: 'No permission' });
    do await setImmediate();
    while (chat.status === 'submitted' || chat.status === 'streaming');
  }
}

async function checkConversation(isOperator, turns) {
  const conversation = new SimulatedConversation();
  const fetch = conversation.createFetch(isOperator);
  let chat = createChat('', 'customer', { fetch });
  for (const { action, targetIndex, text, hasFile, choices, ...plan } of turns) {
    conversation.plan = plan;
    const files = hasFile ? [FILE] : [];
    const index = 2 * (targetIndex % (chat.messages.length / 2));
    if (action === 'send' || chat.messages.length === 0) await chat.sendMessage({ text, files });
    else if (action === 'regenerate') await chat.regenerate({ messageId: chat.messages[index + 1].id });
    else
      await chat.sendMessage({
        text: text + conversation.log.length,
        files,
        messageId: chat.messages[index].id,
      });
    if (choices[0] < 4) chat = await reloadChat(fetch);
    await respondUntilEnd(chat, choices);

    const streamed = normalize(chat.messages);
    expect(normalize((await reloadChat(fetch)).messages)).toEqual(streamed);
    const messages = await readHistory(fetch, '?latest=true');
    expect(normalize(messages)).toEqual(streamed);
    await validateUIMessages({ messages });
  }
}

test('the history after a reload equals what was streamed', async () => {
  const turns = fc.array(turn, { minLength: 2, maxLength: 4 });
  await fc.assert(fc.asyncProperty(fc.boolean(), turns, checkConversation), {
    seed: Number(process.env.HISTORY_SEED ?? 1),
    numRuns: 30,
    endOnFailure: true,
  });
});

test.each([0, 1])(
  "a parent's and a subagent's approvals are decided together, from index %i",
  async (choice) => {
    const calls = ['approval', 'subagent'].map((kind) => ({ kind, resultType: 'success' }));
    const choices = [11, choice, 0];
    await checkConversation(false, [
      { action: 'send', text: 'Go', steps: [{ text: [], calls }], status: 'completed', choices },
    ]);
  },
);
