import { scopedId } from 'perdure/gateway';
import { createLostWrite, write } from '../effects/support';
import { setUpGateway } from '../gateway/support';
import { call, waitUntil } from '../support/harness';
import {
  checkScreen,
  clickButton,
  ESCAPED,
  getButton,
  signIn,
  tabTo,
  UNTRUSTED,
  waitForCount,
  waitForText,
} from './support';

const LONG_NUMBER = '12345678901234567890';
const gateway = { console: true };
/** The user's message is the name of the tool to call. */
const createScript =
  (args, count = 1) =>
  ({ step, userTexts }) =>
    step === 0
      ? {
          calls: Array.from({ length: count }, (_, index) =>
            call(userTexts.at(-1), count > 1 ? { index } : args),
          ),
        }
      : { text: 'Done.' };
const getEntries = (page) => page.getByRole('region', { name: 'Items' }).getByRole('listitem');
const getDetail = (page) => page.getByRole('region', { name: 'Selected item' });
const selectEntry = (page, tool) => clickButton(page, new RegExp(`^${tool}`));

test('two operators approve, deny and amend, and another tenant sees nothing', async () => {
  const inputs = [];
  const createTool = (name, timeout, roles) =>
    write(name, (input) => inputs.push([name, input.amount]), {
      approval: { timeout, roles, preview: () => `Pay ${UNTRUSTED}` },
    });
  const tools = [
    createTool('credit', '3 days'),
    createTool('refund', '1 hour', ['manager']),
    createTool('void', '1 day'),
  ];
  const args = `{"amount":120,"account":"${LONG_NUMBER}","urgent":true,${JSON.stringify(UNTRUSTED)}:${JSON.stringify(UNTRUSTED)},"note":"${'long '.repeat(110)}end"}`;
  const fixture = await setUpGateway(createScript(args), { tools, gateway });
  const getDecision = async (id) =>
    (await fixture.client.open(scopedId(fixture.identities.customer, id)).approvalRecord())[0].decision;
  const manager = await signIn(fixture, 'manager');
  const operator = await signIn(fixture, 'operator');
  await waitForText(manager, 'Nothing needs your attention');
  for (const { name } of tools) await fixture.customer.send(name, name, { wait: 0 });
  await waitForCount(getEntries(manager), 3);
  expect(await getEntries(manager).locator('strong').allTextContents()).toEqual(['refund', 'void', 'credit']);
  await checkScreen(manager, 'inbox');

  const foreigner = await signIn(fixture, 'foreignOperator');
  await waitForText(foreigner, 'Nothing needs your attention');
  await foreigner.goto(`${fixture.url}/console#/conversation?id=refund&user=customer`);
  await waitForText(foreigner, 'This conversation does not exist');
  await foreigner.close();

  await selectEntry(operator, 'refund');
  await clickButton(operator, 'Approve');
  await waitForText(operator.getByRole('alert'), /manager/);
  await selectEntry(manager, 'refund');
  await getButton(manager, 'Amend…').waitFor();
  expect(await getDetail(manager).locator('dd').allTextContents()).toEqual([
    '120',
    LONG_NUMBER,
    'true',
    ESCAPED,
    `${'long '.repeat(110)}end`,
  ]);
  await checkScreen(manager, 'approval');
  await clickButton(manager, 'Amend…');
  await manager.getByLabel('amount').fill('a lot');
  await clickButton(manager, 'Approve with changes');
  await waitForText(manager, '"amount" must be a number');
  await manager.getByLabel('amount').fill('80');
  await checkScreen(manager, 'amend');
  await clickButton(manager, 'Edit as JSON');
  await manager.getByLabel('Arguments (JSON)').waitFor();
  await clickButton(manager, 'Approve with changes');
  await waitForText(manager, 'You approved this with changes.');
  await waitForText(operator, 'Already approved with changes by manager');
  expect(await getDecision('refund')).toMatchObject({ by: 'manager', arguments: args.replace('120', '80') });

  // The manager's list is frozen, so only the response to their decision can report the conflict.
  await selectEntry(manager, 'void');
  await getButton(manager, 'Approve').waitFor();
  await manager.route('**/v1/inbox?*', (route) => route.abort());
  await selectEntry(operator, 'void');
  await clickButton(operator, 'Deny…');
  await operator.getByLabel('Reason').fill(UNTRUSTED);
  // A request that started before the route was set could still report the denial.
  await waitForText(manager, 'The gateway cannot be reached.');
  await clickButton(operator, 'Confirm denial');
  await waitForText(operator, 'You denied this.');
  await clickButton(manager, 'Approve');
  await waitForText(manager, `Already denied by operator: ${ESCAPED}`);
  await checkScreen(manager, 'conflict');

  await operator.reload();
  await tabTo(operator, getButton(operator, /^credit/));
  await operator.keyboard.press('Enter');
  await tabTo(operator, getButton(operator, 'Approve'));
  await operator.keyboard.press('Enter');
  await waitForText(operator, 'You approved this.');
  await operator.keyboard.press('Escape');
  await getDetail(operator).waitFor({ state: 'detached' });
  await waitUntil(() => inputs.length === 2);
  expect(inputs).toEqual([
    ['refund', 80],
    ['credit', 120],
  ]);
});

test('an operator resolves an unknown outcome and retries a failed hook', async () => {
  let isDown = true;
  let deliveryCount = 0;
  const onTurnEnd = () => {
    if (isDown) throw new Error(UNTRUSTED);
    deliveryCount++;
  };
  const fixture = await setUpGateway(createScript({ note: UNTRUSTED }), {
    tools: [createLostWrite().refund],
    workerOptions: { onTurnEnd, hookRetryMs: 1 },
    gateway,
  });
  await fixture.customer.send('chat', 'refund');
  const manager = await signIn(fixture, 'manager');
  const operator = await signIn(fixture, 'operator');
  for (const page of [manager, operator]) await selectEntry(page, 'refund');
  await waitForText(getDetail(manager), ESCAPED);
  await manager.getByLabel('What happened?').selectOption('applied');
  await manager.getByLabel('Note').fill(UNTRUSTED);
  await manager.getByText("Add the call's result").click();
  await manager.getByLabel('Result (JSON)').fill('{"refundId": 7}');
  await checkScreen(manager, 'outcome');
  await clickButton(manager, 'Resolve');
  await waitForText(manager, 'You resolved this.');
  await waitForText(operator, 'Somebody else has already resolved this.');
  const { messages } = (await fixture.manager.get('/v1/conversations/chat/transcript?user=customer')).json;
  expect(messages.find(({ role }) => role === 'tool').resolution).toMatchObject({
    status: 'applied',
    by: 'manager',
    reason: UNTRUSTED,
    data: { refundId: 7 },
  });

  await selectEntry(manager, 'onTurnEnd');
  await waitForText(getDetail(manager), ESCAPED);
  isDown = false;
  await clickButton(manager, 'Resolve');
  await waitUntil(() => deliveryCount > 0);
});

test('an inbox of 1,000 items shows its first screen before the rest has loaded', async () => {
  const tools = [
    write('refund', () => 'paid', { approval: { timeout: '2 days' } }),
    write('void', () => 'paid', { approval: { timeout: '1 hour' } }),
  ];
  const fixture = await setUpGateway(createScript({}, 100), { tools, gateway });
  for (let index = 0; index < 10; index++)
    await fixture.customer.send(`chat-${index}`, index === 0 ? 'void' : 'refund', { wait: 0 });
  await waitUntil(
    async () => (await fixture.client.listInboxPage({ limit: 1_000 })).items.length === 1_000,
    120_000,
  );
  const page = await signIn(fixture, 'manager', 'try');
  const secondPage = Promise.withResolvers();
  await page.route('**/v1/inbox?*cursor=*', (route) => secondPage.promise.then(() => route.continue()));
  await page.getByRole('link', { name: 'Inbox' }).click();
  await waitForCount(getEntries(page), 50);
  secondPage.resolve();
  await waitForText(page, '1,000 items');
  expect(new Set(await getEntries(page).locator('strong').allTextContents())).toEqual(new Set(['void']));
  await clickButton(page, 'Show more');
  await waitForCount(getEntries(page), 100);
});
