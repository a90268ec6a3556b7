import { defineQuestionTool } from 'perdure';
import { call, waitUntil } from '../support/harness';
import { createAddressTool, createBookingTool } from '../waiting/support';
import { setUpGateway } from './support';
import { createChat, getOutline, getParts, reloadChat, waitForReply } from './use-chat';

const tools = [createAddressTool(), defineQuestionTool()];
const askQuestion = (question) => call('ask_user', { question });

test('a client tool runs once in onToolCall, and a question is answered after a reload', async () => {
  const script = [
    { calls: [call('pick_address')] },
    { calls: [askQuestion('When?')] },
    { text: 'Done.' },
    { text: 'Bye.' },
  ];
  const fixture = await setUpGateway(script, { tools });
  const toolCalls = [];
  const onToolCall = ({ toolCall: { toolName, toolCallId, input } }) => {
    toolCalls.push([toolName, input]);
    if (toolName === 'pick_address') void chat.addToolOutput({ toolCallId, output: { street: 'Quay' } });
  };
  let chat = createChat(fixture.url, 'customer', { onToolCall });
  await chat.sendMessage({ text: 'Ship it' });
  expect(getOutline(chat)).toEqual(['output-available', 'input-available']);

  chat = await reloadChat(fixture, { onToolCall });
  const question = ['ask_user', { question: 'When?' }];
  expect(toolCalls).toEqual([['pick_address', { country: 'NL' }], question, question]);
  await chat.addToolOutput({ toolCallId: getParts(chat)[1].toolCallId, output: 'Friday' });
  await waitForReply(chat);
  const expected = [
    { output: { street: 'Quay' } },
    { input: { question: 'When?' }, output: 'Friday' },
    { text: 'Done.' },
  ];
  expect(getParts(chat)).toMatchObject(expected);

  await chat.sendMessage({ text: 'Thanks' });
  chat = await reloadChat(fixture, { onToolCall });
  expect(getParts({ lastMessage: chat.messages[1] })).toMatchObject(expected);
  expect(toolCalls).toHaveLength(3);
});

test('a client tool beside a callback can be completed, and its error reaches the model', async () => {
  const { tokens, book } = createBookingTool();
  const script = [{ calls: [call('book'), call('pick_address')] }, { text: 'Done.' }];
  const { url, client, provider } = await setUpGateway(script, { tools: [...tools, book] });
  const chat = createChat(url, 'customer');
  await chat.sendMessage({ text: 'Ship it' });
  const { toolCallId } = getParts(chat)[1];
  await chat.addToolOutput({ toolCallId, output: { street: 7 } });
  expect((await waitUntil(() => chat.error)).message).toMatch(/invalid_input.*street/);
  await chat.addToolOutput({ toolCallId, state: 'output-error', errorText: 'No permission' });
  await waitUntil(() => tokens[0] && getParts(chat)[1].providerExecuted);
  await client.completeCallback(tokens[0], { data: { tracking: 'T' } });
  await waitForReply(chat);
  expect(getParts(chat)).toMatchObject([
    { output: { outcome: 'succeeded' } },
    { errorText: 'No permission' },
    { text: 'Done.' },
  ]);
  expect(provider.requests[1].lastResults[1].error).toMatchObject({
    error_type: 'client_error',
    message: 'No permission',
  });
});

test('a plain message answers the first question, and its reply has the second', async () => {
  const calls = [call('pick_address'), askQuestion('When?'), askQuestion('How?')];
  const { url, provider } = await setUpGateway([{ calls }, { text: 'Done.' }], { tools });
  const chat = createChat(url, 'customer');
  await chat.sendMessage({ text: 'Ship it' });
  await chat.addToolOutput({ toolCallId: getParts(chat)[0].toolCallId, output: { street: 'Quay' } });
  await chat.sendMessage({ text: 'Friday' });
  expect(getParts(chat)).toMatchObject([{ state: 'input-available', input: { question: 'How?' } }]);
  await chat.addToolOutput({ toolCallId: getParts(chat)[0].toolCallId, output: 'By air' });
  await waitForReply(chat);
  expect(getOutline(chat)).toEqual(['output-available', 'Done.']);
  expect(provider.requests[1].lastResults.map(({ data }) => data)).toEqual([
    { street: 'Quay' },
    'Friday',
    'By air',
  ]);
});

test('an output that arrives after a stop ends the reply, and is not sent again', async () => {
  const { url, customer } = await setUpGateway([{ calls: [call('pick_address')] }], { tools });
  const chat = createChat(url, 'customer');
  await chat.sendMessage({ text: 'Ship it' });
  await customer.post('/v1/conversations/chat/stop');
  await chat.addToolOutput({ toolCallId: getParts(chat)[0].toolCallId, output: { street: 'Quay' } });
  await waitForReply(chat);
  expect(chat.lastMessage.metadata).toEqual({ status: 'stopped' });
  expect(getParts(chat)).toMatchObject([{ state: 'output-error', providerExecuted: true }]);
});
