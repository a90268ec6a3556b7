import { readFileSync } from 'node:fs';
import { defineAgent, defineSubagent } from 'perdure';
import { scopedId } from 'perdure/gateway';
import { refundTool, setUpGateway } from '../gateway/support';
import { call, startMockProvider, tool, waitUntil } from '../support/harness';
import { createAddressTool } from '../waiting/support';
import {
  checkScreen,
  clickButton,
  ESCAPED,
  getButton,
  MARKUP,
  signIn,
  UNTRUSTED,
  waitForCount,
  waitForText,
} from './support';

const gateway = { console: { temporalUiUrl: 'http://127.0.0.1:8233' } };
const ROUTE = 'conversation?id=chat&user=customer';
const getLog = (page) => page.getByRole('log');

async function sendMessage(page, label, text) {
  await page.getByRole('textbox', { name: label }).fill(text);
  await page.keyboard.press('Enter');
}

test('the list filters conversations, and retries the failed ones', async () => {
  let isDown = true;
  const script = ({ userTexts }) =>
    isDown && userTexts[0] === 'Fail' ? { error: { status: 401, message: UNTRUSTED } } : { text: 'Done.' };
  const fixture = await setUpGateway(script, { gateway });
  for (const id of ['failed-1', 'failed-2', 'failed-3']) await fixture.customer.send(id, 'Fail');
  await fixture.otherCustomer.send('closed', 'Hi');
  await fixture.otherCustomer.post('/v1/conversations/closed/close');
  await fixture.foreignCustomer.send('foreign', 'Hi');
  const page = await signIn(fixture, 'operator', 'conversations');
  const expectIds = (ids) =>
    waitUntil(
      async () => String((await page.getByRole('rowheader').allTextContents()).sort()) === String(ids),
    );
  await expectIds(['closed', 'failed-1', 'failed-2', 'failed-3']);
  await checkScreen(page, 'conversations');

  const applyFilter = async (label, value, ids) => {
    const field = page.getByLabel(label, { exact: true });
    await (/^(User|Started)/.test(label) ? field.fill(value) : field.selectOption(value));
    await clickButton(page, 'Filter');
    await page.getByRole('link', { name: 'Clear' }).waitFor();
    await (ids.length > 0 ? expectIds(ids) : waitForText(page, 'No conversation matches'));
  };
  for (const filter of [
    ['State', 'closed', ['closed']],
    ['User', 'other-customer', ['closed']],
    ['User', UNTRUSTED, []],
    ['Started after', '2999-01-01T00:00', []],
    ['Started before', '2001-01-01T00:00', []],
  ]) {
    await applyFilter(...filter);
    await page.getByRole('link', { name: 'Clear' }).click();
    await page.getByRole('link', { name: 'Clear' }).waitFor({ state: 'detached' });
  }
  await page.getByLabel('Agent', { exact: true }).selectOption('agent');
  await applyFilter('Last turn', 'failed', ['failed-1', 'failed-2', 'failed-3']);
  expect(await page.getByLabel('Agent', { exact: true }).inputValue()).toBe('agent');

  isDown = false;
  await clickButton(page.getByRole('row', { name: 'failed-1' }), 'Retry');
  await clickButton(page, 'Retry the 2 failed conversations below');
  await waitForText(page, 'Retried 2 conversations.');
  await waitForText(page, 'No conversation matches');
  await waitUntil(
    async () =>
      (await fixture.customer.get('/v1/conversations?lastTurnStatus=completed')).json.conversations.length ===
      3,
  );
});

test('an operator follows a conversation across a gateway restart, takes it over and exports it', async () => {
  const helperProvider = await startMockProvider(() => ({ text: `Translated ${UNTRUSTED}` }));
  const helper = defineAgent({ name: 'translator', model: helperProvider.anthropic() });
  const script = ({ step, userTexts }) => {
    if (userTexts.at(-1) === 'Stall') return { text: 'Partial answer', fault: 'stall' };
    if (userTexts.at(-1) === 'Again') return { text: 'After the restart.' };
    const calls = [
      call('lookup', { query: UNTRUSTED }),
      call('translator', { message: 'Translate' }),
      call('refund', { amount: 5 }),
    ];
    return step === 0 ? { text: `Checking ${UNTRUSTED}`, calls } : { text: 'Refunded.' };
  };
  const tools = [
    tool('lookup', () => ({ found: UNTRUSTED })),
    defineSubagent({ agent: helper, description: 'Use to translate.' }),
    refundTool(),
  ];
  const fixture = await setUpGateway(script, {
    tools,
    gateway,
    otherAgents: [helper],
    modelOptions: { price: { input: 3, output: 15 } },
  });
  const { customer } = fixture;
  await customer.send('chat', UNTRUSTED, { wait: 0 });
  const page = await signIn(fixture, 'manager', ROUTE);
  await waitForText(page, 'Waiting for approval: refund');
  await waitForText(getLog(page), `Checking ${MARKUP}`);
  await checkScreen(page, 'waiting');
  await clickButton(page, 'Approve');
  await waitForText(getLog(page), 'Request approved by manager');
  await waitForText(getLog(page), /Turn ended: completed \([\d,]+ tokens, \$/);
  const lookup = getLog(page).locator('details', { hasText: 'lookup' });
  await lookup.locator('summary').click();
  expect(await lookup.locator('summary').textContent()).toMatch(/Succeeded [\d.]+ m?s/);
  expect(await lookup.locator('dd').allTextContents()).toEqual([ESCAPED, ESCAPED]);
  await waitForText(page.getByRole('region', { name: 'Details' }), /^\$/);
  const workflowId = encodeURIComponent(scopedId(fixture.identities.customer, 'chat'));
  expect(await page.getByRole('link', { name: 'Temporal UI' }).getAttribute('href')).toBe(
    `http://127.0.0.1:8233/namespaces/default/workflows/${workflowId}`,
  );
  await checkScreen(page, 'conversation');

  await clickButton(page, 'translator');
  await waitForText(page.getByRole('dialog'), `Translated ${MARKUP}`);
  await page.keyboard.press('Escape');
  await getButton(page, 'Model request').last().click();
  await waitForText(page.getByRole('dialog'), /"found"/);
  await checkScreen(page, 'model-request');
  await clickButton(page, 'Close');

  await customer.send('chat', 'Stall', { wait: 0, stream: true });
  await waitForText(getLog(page), 'Partial answer');
  await clickButton(page, 'Stop');
  await waitForText(getLog(page), 'Turn ended: stopped');

  await fixture.stop();
  await waitForText(page, 'The gateway cannot be reached.');
  await fixture.client.open(scopedId(fixture.identities.customer, 'chat')).send('Again');
  await fixture.serve({ port: Number(new URL(fixture.url).port) });
  await waitForText(getLog(page), 'After the restart.');
  await waitForCount(page.getByRole('alert'), 0);
  expect(await getLog(page).getByText('Refunded.').count()).toBe(1);

  const customerPage = await signIn(fixture, 'customer', ROUTE);
  await clickButton(page, 'Take over');
  await waitForText(getLog(page), 'Taken over by manager');
  await sendMessage(page, 'Write as staff', `From staff ${UNTRUSTED}`);
  await waitForText(getLog(customerPage), `From staff ${MARKUP}`);
  expect(await customerPage.locator('body').textContent()).not.toMatch(
    /Inbox|Export|Model request|manager|found/,
  );
  await clickButton(page, 'Resume agent');
  await waitForText(getLog(page), 'Agent resumed by manager');

  const [download] = await Promise.all([page.waitForEvent('download'), clickButton(page, 'Export')]);
  const { messages } = JSON.parse(readFileSync(await download.path(), 'utf8'));
  expect(messages).toContainEqual(
    expect.objectContaining({ author: 'staff', by: 'manager', text: `From staff ${UNTRUSTED}` }),
  );
});

test('a developer tries an agent, completes its client tool, retries a failed turn and sees a rewind', async () => {
  let isDown = true;
  const script = ({ step, userTexts, lastResults }) => {
    if (userTexts.at(-1) === 'Fail')
      return isDown ? { error: { status: 401, message: MARKUP } } : { text: 'Recovered.' };
    return step === 0 ? { calls: [call('pick_address')] } : { text: `Sent to ${lastResults[0].data.street}` };
  };
  const fixture = await setUpGateway(script, { tools: [createAddressTool()], gateway });
  const page = await signIn(fixture, 'operator', 'try');
  await checkScreen(page, 'try');
  await sendMessage(page, 'Message', UNTRUSTED);
  await page.getByText('Complete this call').click();
  await page.getByLabel('Result (JSON)').fill('{"street": "Quay"}');
  await clickButton(page, 'Complete');
  await waitForText(getLog(page), 'Sent to Quay');
  await sendMessage(page, 'Message', 'Fail');
  await waitForText(getLog(page), 'Turn ended: failed');
  await checkScreen(page, 'failed');
  isDown = false;
  await clickButton(page, 'Retry');
  await waitForText(getLog(page), 'Recovered.');
  // The text is streamed before its turn ends, and a rewind is rejected during a turn.
  await waitForCount(getLog(page).getByText('Turn ended: completed'), 2);

  const path = `/v1/conversations/${await page.getByRole('heading', { level: 1 }).textContent()}`;
  const { events } = (await fixture.operator.get(`${path}/event-page`)).json;
  await fixture.operator.post(`${path}/rewind`, {
    beforeTurn: events.filter(({ type }) => type === 'turn-start')[1].turnId,
  });
  await waitForText(getLog(page), 'Rewound by operator');
  expect(await getLog(page).textContent()).not.toContain('Recovered.');
});

test('a conversation of 10,000 messages opens at its end, and loads earlier pages on demand', async () => {
  const fixture = await setUpGateway(() => ({ text: 'The newest reply.' }), {
    gateway,
    modelOptions: { contextWindow: 1_000_000 },
  });
  const history = Array.from({ length: 10_000 }, (_, index) => ({
    role: index % 2 ? 'assistant' : 'user',
    content: `Message ${index}.`,
  }));
  expect((await fixture.operator.send('chat', 'Hi', { history, wait: 120 })).json.result.status).toBe(
    'completed',
  );
  const page = await signIn(fixture, 'manager', 'conversation?id=chat&user=operator');
  const newest = getLog(page).getByText('The newest reply.');
  const { y } = await newest.boundingBox();
  expect(y > 0 && y < page.viewportSize().height).toBe(true);
  const getNumbers = async () =>
    (
      await getLog(page)
        .getByText(/^Message \d+\.$/)
        .allTextContents()
    ).map((text) => Number(text.slice(8)));
  expect((await getNumbers()).length).toBeLessThanOrEqual(100);
  await clickButton(page, 'Show earlier messages');
  await waitUntil(async () => (await getNumbers()).length > 100);
  const numbers = await getNumbers();
  expect(numbers).toEqual(numbers.map((_, index) => 10_000 - numbers.length + index));
});
