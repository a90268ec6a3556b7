import { randomUUID } from 'node:crypto';
import { refundScript, refundTool, setUpGateway } from '../gateway/support';
import { checkScreen, clickButton, MARKUP, openPage, waitForText } from './support';

test('a local console shows, approves and follows a conversation that the library started', async () => {
  const { url, client } = await setUpGateway(refundScript, {
    tools: [refundTool()],
    gateway: { console: true, authenticate: 'none' },
  });
  const id = `orders/${MARKUP}?${randomUUID()}`;
  const turn = await client.conversation('agent', id).send('Refund it');
  const page = await openPage(`${url}/console`);
  await clickButton(page, /^refund/);
  await clickButton(page, 'Approve');
  expect((await turn.result()).text).toBe('Done.');

  await page.getByRole('link', { name: 'Conversations' }).click();
  await page.getByRole('link', { name: id, exact: true }).click();
  await waitForText(page.getByRole('log'), 'Done.');
  await page.getByLabel('Write as staff').fill('Anything else?');
  await clickButton(page, 'Send');
  await waitForText(page.getByRole('log'), 'Anything else?');
  await checkScreen(page, 'unscoped');
});
