// CHROMIUM names the browser, and SCREENSHOTS a directory for a picture of each page that is checked.
import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import { createRequire } from 'node:module';
import path from 'node:path';
import { after } from 'node:test';
import axe from 'axe-core';
import { chromium } from 'playwright-core';
import which from 'which';

export const ROOT = path.join(import.meta.dirname, '../../../..');
export const PHONE = { width: 360, height: 640 };

const jiti = createRequire(`${ROOT}/`)('jiti').createJiti(`${ROOT}/`);
const fixture = await jiti.import('./test/web-chat/server.ts');
export const { MARKUP } = fixture;
export const server = await fixture.startServer();
const browser = await chromium.launch({ executablePath: await which(process.env.CHROMIUM ?? 'chromium') });
after(() => Promise.all([browser.close(), server.stop()]));

/** Opens a tab in a context of its own. When the test ends, it must have had no exception and no injected element. */
export async function openTab(t, options = {}) {
  const { id = randomUUID(), tenant = 'north', origin = server.origin, viewport, prepare } = options;
  const context = await browser.newContext({ viewport, timezoneId: 'Asia/Tokyo' });
  context.setDefaultTimeout(Number(process.env.TIMEOUT_MS ?? 60_000));
  await context.addCookies([{ name: 'login', value: `${tenant}.customer`, url: origin }]);
  const page = await context.newPage();
  const errors = [];
  page.on('pageerror', (error) => errors.push(error));
  t.after(async () => {
    const injectedCount = await page.locator('main img, main script').count();
    await context.close();
    assert.deepEqual([errors, injectedCount], [[], 0]);
  });
  await prepare?.(page);
  await page.goto(`${origin}/#${id}`);

  const getButton = (name) => page.getByRole('button', { name, exact: true });
  return {
    id,
    page,
    getButton,
    click: (name) => getButton(name).last().click(),
    setOffline: (isOffline) => context.setOffline(isOffline),
    waitForText: (text, state) => page.getByText(text).last().waitFor({ state }),
    waitForAlert: (text) => page.getByRole('alert').filter({ hasText: text }).first().waitFor(),
    readMessages: () => page.locator('article').allInnerTexts(),
    async send(text) {
      await page.getByLabel('Message').fill(text);
      await getButton('Send').click();
    },
    /** Waits until the page shows `replyCount` replies, and the last has completed. */
    waitForReplies: (replyCount) =>
      page
        .locator('.from-assistant')
        .nth(replyCount - 1)
        .getByRole('button', { name: 'Regenerate' })
        .waitFor(),
    /** Runs axe-core on the page as it is now. */
    async checkPage(name) {
      if (process.env.SCREENSHOTS)
        await page.screenshot({ path: path.join(process.env.SCREENSHOTS, `${name}.png`) });
      await page.evaluate(axe.source);
      const { violations } = await page.evaluate('axe.run()');
      assert.deepEqual(
        violations.filter(({ impact }) => impact === 'serious' || impact === 'critical'),
        [],
      );
    },
  };
}

/** Calls a conversation's route as an operator of the tenant "north". Without `body`, it is a GET. */
export async function callAsOperator(id, route, body) {
  const response = await fetch(`${server.origin}/api/v1/conversations/${id}/${route}?user=customer`, {
    method: body ? 'POST' : 'GET',
    headers: { cookie: 'login=north.operator', 'content-type': 'application/json' },
    body: JSON.stringify(body),
  });
  const text = await response.text();
  assert.ok(response.ok, text);
  return text && JSON.parse(text);
}
