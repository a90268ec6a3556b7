import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { createServer, get } from 'node:http';
import path from 'node:path';
import { getApiKey, refundScript, setUpGateway } from '../gateway/support';
import { createCommandShell, ROOT } from '../support/command';
import { afterTest } from '../support/harness';
import { checkScreen, clickButton, ESCAPED, openPage, UNTRUSTED, waitForText } from './support';

const shell = createCommandShell();

test('the page rejects a wrong key, accepts a valid one, and signs out', async () => {
  const { url } = await setUpGateway(refundScript, { gateway: { console: true } });
  const page = await openPage(`${url}/console/`);
  for (const [key, expected] of [
    [UNTRUSTED, 'only ASCII characters'],
    ['wrong', 'invalid or has expired'],
    [getApiKey('administrator'), 'requires the right'],
  ]) {
    await page.getByLabel('API key or token').fill(key);
    await clickButton(page, 'Sign in');
    await waitForText(page, expected);
  }
  await checkScreen(page, 'sign-in');
  await page.getByLabel('API key or token').fill(getApiKey('operator'));
  await clickButton(page, 'Sign in');
  await clickButton(page, 'Sign out');
  await page.getByLabel('API key or token').waitFor();
  expect(await page.evaluate('sessionStorage.length + localStorage.length')).toBe(0);
});

test("the page works under a base path behind an application's cookie login, until the session ends", async () => {
  let identity = { tenant: 'acme', user: UNTRUSTED, rights: ['operate'] };
  const authenticate = (request) => (request.headers.get('cookie') === 'session=1' ? identity : undefined);
  const { url } = await setUpGateway(refundScript, {
    gateway: { console: true, basePath: '/api', authenticate },
  });
  const page = await openPage(`${url}/api/console#/try`, { cookies: [{ name: 'session', value: '1', url }] });
  await page.getByLabel('Message').fill('Hi');
  await clickButton(page, 'Start conversation');
  await waitForText(page.getByRole('log'), 'Hello.');
  await waitForText(page.getByRole('log'), ESCAPED);
  identity = undefined;
  await page.getByLabel('API key or token').waitFor();
});

test('perdure dev serves the console although its port is busy, and only to its own origin', async () => {
  const blocker = createServer().listen(0, '127.0.0.1');
  await once(blocker, 'listening');
  afterTest(() => blocker.close());
  writeFileSync(
    path.join(shell.directory, 'agents.js'),
    `const { defineAgent, defineTool, jsonSchema } = require(${JSON.stringify(ROOT)});
    const { scriptedModel } = require(${JSON.stringify(path.join(ROOT, 'dist/testing'))});
    const refund = defineTool({
      name: 'refund', description: 'Use to refund.', input: jsonSchema({ type: 'object' }),
      effect: 'write', approval: { roles: ['finance'] }, run: () => 'paid',
    });
    const model = scriptedModel([{ calls: [{ name: 'refund', args: {} }] }, { text: 'Refunded.' }]);
    module.exports = [defineAgent({ name: 'clerk', model, tools: [refund] })];`,
  );
  const dev = shell.perdure(['dev', '--console-port', String(blocker.address().port)]);
  const [, consoleUrl] = await dev.waitFor(/Console: (http:\/\/127\.0\.0\.1:\d+\/console)/);
  await dev.waitFor(/Worker ready/);
  const page = await openPage(`${consoleUrl}#/try`);
  await page.getByLabel('Message').fill('Refund it');
  await clickButton(page, 'Start conversation');
  await clickButton(page, 'Approve');
  await waitForText(page.getByRole('log'), 'Refunded.');

  const getStatus = async (url, headers) =>
    (await once(get(url, { headers }), 'response'))[0].resume().statusCode;
  for (const url of [consoleUrl, new URL('v1/inbox', consoleUrl)]) {
    expect(await getStatus(url, {})).toBe(200);
    expect(await getStatus(url, { host: 'other.example' })).toBe(403);
    expect(await getStatus(url, { origin: 'https://other.example' })).toBe(403);
  }
  expect((await dev.stop('SIGINT')).code).toBe(0);
});

test('perdure serve has the console only with --console', async () => {
  for (const [flags, expected] of [
    [[], 404],
    [['--console'], 200],
  ]) {
    const server = shell.perdure(['serve', '--agent', 'clerk', '--port', '0', ...flags]);
    const [, url] = await server.waitFor(/Gateway ready at (\S+)/);
    expect((await fetch(`${url}/console`)).status).toBe(expected);
    await server.stop('SIGTERM');
  }
});
