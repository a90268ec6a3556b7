import axe from 'axe-core';
import path from 'node:path';
import { chromium } from 'playwright-core';
import which from 'which';
import { getApiKey } from '../gateway/support';
import { afterTest, waitUntil } from '../support/harness';

jest.setTimeout(180_000);

export const MARKUP = '<img src=x onerror=alert(1)><b>bold</b>';
/** With a right-to-left override and a zero-width space. */
export const UNTRUSTED = `${MARKUP}\u202e\u200b`;
export const ESCAPED = `${MARKUP}\\u202e\\u200b`;

const VIEWPORTS = { desktop: { width: 1200, height: 720 }, phone: { width: 375, height: 740 } };

let browser;
beforeAll(async () => {
  browser = await chromium.launch({ executablePath: await which(process.env.CHROMIUM ?? 'chromium') });
});
afterAll(() => browser?.close());

/** The test fails on an uncaught error, a dialog, a CSP violation or a request to another origin. */
export async function openPage(url, { cookies = [] } = {}) {
  const context = await browser.newContext({ viewport: VIEWPORTS.desktop, locale: 'en-GB' });
  await context.addCookies(cookies);
  const page = await context.newPage();
  page.setDefaultTimeout(30_000);
  const errors = [];
  page.on('pageerror', (error) => errors.push(error.stack));
  page.on('dialog', (dialog) => errors.push(`Dialog: ${dialog.message()}`));
  page.on(
    'console',
    (message) => /Content Security|Trusted/.test(message.text()) && errors.push(message.text()),
  );
  page.on('request', (request) => {
    if (new URL(request.url()).origin !== new URL(url).origin) errors.push(`Request: ${request.url()}`);
  });
  afterTest(async () => {
    await context.close();
    expect(errors).toEqual([]);
  });
  await page.goto(url);
  return page;
}

export async function signIn({ url }, name, route = '') {
  const page = await openPage(`${url}/console#/${route}`);
  await page.getByLabel('API key or token').fill(getApiKey(name));
  await page.keyboard.press('Enter');
  await page.getByRole('navigation').waitFor();
  return page;
}

export const getButton = (scope, name) =>
  scope.getByRole('button', { name, exact: typeof name === 'string' });
export const clickButton = (scope, name) => getButton(scope, name).click();
export const waitForCount = (locator, count) => waitUntil(async () => (await locator.count()) === count);

export async function waitForText(scope, text) {
  const locator = scope.getByText(text).filter({ visible: true }).first();
  await locator.waitFor().catch(async (cause) => {
    throw new Error(`Expected ${text} in:\n${await locator.page().innerText('body')}`, { cause });
  });
}

/** Presses Tab until `locator` has the focus. */
export async function tabTo(page, locator) {
  await locator.waitFor();
  for (let pressCount = 0; pressCount < 30; pressCount++) {
    if (await locator.evaluate((element) => element === document.activeElement)) return;
    await page.keyboard.press('Tab');
  }
  throw new Error(`${locator} does not have the focus after 30 presses of Tab.`);
}

/** Checks for injected markup, overflow and accessibility violations. SCREENSHOT_DIRECTORY saves an image of each. */
export async function checkScreen(page, name) {
  expect(await page.locator('main img, main b').count()).toBe(0);
  await page.evaluate(axe.source);
  for (const [device, colorScheme] of [
    ['phone', 'dark'],
    ['desktop', 'light'],
  ]) {
    await page.setViewportSize(VIEWPORTS[device]);
    await page.emulateMedia({ colorScheme });
    const directory = process.env.SCREENSHOT_DIRECTORY;
    if (directory) await page.screenshot({ path: path.join(directory, `${name}-${device}.png`) });
    const { violations } = await page.evaluate('axe.run({ resultTypes: ["violations"], preload: false })');
    const serious = violations
      .filter(({ impact }) => impact === 'serious' || impact === 'critical')
      .map(({ id, nodes }) => `${id}: ${nodes[0].html}`);
    const overflow = await page.evaluate('document.documentElement.scrollWidth - innerWidth');
    expect({ name, device, serious, hasOverflow: overflow > 0 }).toEqual({
      name,
      device,
      serious: [],
      hasOverflow: false,
    });
  }
}
