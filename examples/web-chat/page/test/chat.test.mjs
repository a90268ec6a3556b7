import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createInterface } from 'node:readline';
import { test } from 'node:test';
import { callAsOperator, MARKUP, openTab, PHONE, ROOT, server } from './support.mjs';

const ANSWER_START = 'Orders can';
const ANSWER_END = 'to see one.';

async function assertSameAfterReload(tab, replyCount) {
  await tab.waitForReplies(replyCount);
  const streamed = await tab.readMessages();
  await tab.page.reload();
  await tab.waitForReplies(replyCount);
  assert.deepEqual(await tab.readMessages(), streamed);
}

/** Sends a question, and returns once the model has stopped in mid-answer. The result lets it continue. */
async function startAnswer(t, tab) {
  const release = server.holdNextAnswer();
  t.after(release);
  await tab.send(`What is the policy? ${MARKUP}`);
  await tab.waitForText(ANSWER_START);
  return release;
}

test('a reload in mid-answer resumes it', async (t) => {
  const tab = await openTab(t);
  const release = await startAnswer(t, tab);
  await tab.page.reload();
  await tab.waitForText(ANSWER_START);
  assert.equal(await tab.page.getByText(ANSWER_END).count(), 0);
  release();
  await assertSameAfterReload(tab, 1);
  assert.deepEqual(await tab.readMessages(), [`What is the policy? ${MARKUP}`, server.policyAnswer]);
});

test('an approved call keeps its preview after a reload', async (t) => {
  const tab = await openTab(t);
  await tab.send('Credit my account');
  await tab.click('Approve');
  await tab.waitForReplies(1);
  await tab.send('thanks');
  await assertSameAfterReload(tab, 2);
  assert.ok((await tab.readMessages())[1].includes(`Credit $49.00 ${MARKUP}`));
  await tab.checkPage('desktop');
});

test('a decision that fails offline can be made again, and a message waits behind it', async (t) => {
  const tab = await openTab(t);
  await tab.send('Credit my account');
  await tab.getButton('Approve').waitFor();
  await tab.setOffline(true);
  await tab.click('Approve');
  await tab.page.locator('.tool').getByRole('alert').getByText('There is no connection.').waitFor();
  await tab.setOffline(false);
  await tab.send('Hello?');
  await tab.waitForText('Queued');
  await tab.click('Approve');
  await tab.waitForReplies(2);
});

test('on a phone, the page follows new content, and an approval card is readable', async (t) => {
  const tab = await openTab(t, { viewport: PHONE });
  for (const replyCount of [1, 2]) {
    await tab.send('What is the policy?');
    await tab.waitForReplies(replyCount);
  }
  await tab.send('Credit my account');
  await tab.getButton('Deny').waitFor();
  await tab.checkPage('phone');
  const { boxes, formTop, overflows } = await tab.page.evaluate(`({
    boxes: [...document.querySelectorAll('.tool :is(code, em, p, button)')].map((item) => item.getBoundingClientRect().toJSON()),
    formTop: document.querySelector('form').getBoundingClientRect().top,
    overflows: [...document.querySelectorAll('html, .scroller, .tool, .tool p')].some((item) => item.scrollWidth > item.clientWidth),
  })`);
  assert.deepEqual([boxes.length, overflows], [5, false]);
  for (const [index, box] of boxes.entries()) {
    assert.ok(box.top >= 0 && box.bottom <= formTop && box.right <= PHONE.width, JSON.stringify(box));
    for (const other of boxes.slice(index + 1)) assert.ok(other.left >= box.right || other.top >= box.bottom);
  }
});

test('a stopped and a failed turn keep their marks, and can be retried', async (t) => {
  const tab = await openTab(t);
  await startAnswer(t, tab);
  await tab.click('Stop');
  await tab.waitForText('Stopped');
  await tab.getButton('Retry').waitFor();
  await tab.send('Simulate a failure');
  await tab.waitForText(/^Failed$/);
  await tab.click('Retry');
  await tab.waitForText('recovered from the failure');
  await tab.waitForReplies(2);
  server.rejectNextRequest();
  await tab.send('Hello');
  await tab.getButton('Retry').nth(1).waitFor();
  await tab.send('Hello again');
  await assertSameAfterReload(tab, 4);
  assert.deepEqual(await tab.page.locator('footer strong').allInnerTexts(), ['Stopped', 'Failed']);
  await tab.checkPage('stopped-and-failed');
  tab.page.once('dialog', (dialog) => dialog.accept());
  await tab.click('Retry');
  await assertSameAfterReload(tab, 3);
});

test('a message from a second tab shows as queued, and both tabs get its answer', async (t) => {
  const first = await openTab(t);
  const second = await openTab(t, { id: first.id });
  const release = await startAnswer(t, first);
  await second.waitForText(ANSWER_START);
  await second.send(`And then? ${MARKUP}`);
  await second.waitForText('Queued');
  await second.page.reload();
  await second.page
    .locator('.message', { hasText: `And then? ${MARKUP}` })
    .getByText('Queued')
    .waitFor();
  await second.checkPage('queued');
  release();
  for (const tab of [first, second]) await tab.waitForReplies(2);
  assert.deepEqual(await second.readMessages(), await first.readMessages());
  assert.equal((await second.readMessages()).length, 4);
});

test('a decision in one tab updates the other', async (t) => {
  const first = await openTab(t);
  await first.send('Credit my account');
  await first.getButton('Approve').waitFor();
  const second = await openTab(t, { id: first.id });
  await second.click('Deny');
  await first.waitForReplies(1);
  await first.waitForText(/^not approved$/);
  assert.equal(await first.getButton('Approve').count(), 0);
});

test('a message sent offline is marked, and can be sent again', async (t) => {
  const tab = await openTab(t, { viewport: PHONE });
  await tab.page.locator('[aria-busy=false]').waitFor();
  await tab.setOffline(true);
  await tab.send(`Hello ${MARKUP}`);
  await tab.waitForAlert('Not sent.');
  await tab.checkPage('unsent');
  await tab.setOffline(false);
  await tab.waitForText('Reconnecting', 'detached');
  await tab.click('Send again');
  await assertSameAfterReload(tab, 1);
  assert.deepEqual(await tab.readMessages(), [`Hello ${MARKUP}`, server.policyAnswer]);
});

for (const cause of ['the server drops the connection', 'the browser goes offline'])
  test(`an answer resumes after ${cause}`, async (t) => {
    const tab = await openTab(t);
    const release = await startAnswer(t, tab);
    if (cause.includes('server')) server.dropConnections();
    else {
      await tab.setOffline(true);
      await tab.waitForAlert('Reconnecting');
      await tab.setOffline(false);
    }
    release();
    await tab.waitForReplies(1);
    assert.equal((await tab.readMessages())[1], server.policyAnswer);
  });

test('a failed load shows an error with Retry', async (t) => {
  const tab = await openTab(t, { prepare: (page) => page.route(/\/messages/, (route) => route.abort()) });
  await tab.waitForAlert('The chat could not be loaded.');
  await tab.checkPage('load-error');
  await tab.page.unrouteAll();
  await tab.click('Retry');
  await tab.waitForText('Ask about a refund');
});

test("a pasted link switches the chat, and another tenant's link shows nothing", async (t) => {
  const [first, second] = [await openTab(t), await openTab(t)];
  for (const tab of [first, second]) {
    await tab.send(`I am in ${tab.id}`);
    await tab.waitForText(ANSWER_END);
  }
  await second.page.goto(first.page.url());
  await second.waitForText(`I am in ${first.id}`);
  await second.send('Switched');
  await first.waitForText('Switched');
  await second.waitForReplies(2);

  const foreign = await openTab(t, { id: first.id, tenant: 'south' });
  await foreign.send('Another tenant');
  await foreign.waitForReplies(1);
  assert.deepEqual(await foreign.readMessages(), ['Another tenant', server.policyAnswer]);
  await assertSameAfterReload(first, 2);
});

test('a blank message, an unknown order and a refunded order get plain sentences', async (t) => {
  const tab = await openTab(t);
  await tab.send('   ');
  await tab.waitForAlert('Type a message first.');
  await tab.send('Refund order 999');
  await tab.waitForText(/^I cannot find order 999\.$/);
  await tab.waitForReplies(1);
  await tab.send('Refund order 123');
  await tab.waitForText('needs approval');
  assert.equal(await tab.getButton('Approve').count(), 0);
  const { approvals } = await callAsOperator(tab.id, 'approvals');
  await callAsOperator(tab.id, `approvals/${approvals[0].id}`, { approved: true });
  await tab.waitForReplies(2);
  await tab.send('Refund order 123');
  await tab.waitForText(/^Order 123 has been refunded already\.$/);
});

test('a staff message between turns appears without a reload', async (t) => {
  const tab = await openTab(t);
  await tab.send('Hello');
  await tab.waitForReplies(1);
  await callAsOperator(tab.id, 'transcript', { text: `Staff here. ${MARKUP}` });
  await tab.waitForText(`Staff here. ${MARKUP}`);
});

test("a parent's and a subagent's approvals can both be decided", async (t) => {
  const tab = await openTab(t);
  await tab.send('Credit my account, and delegate');
  await tab.getButton('Approve').nth(1).waitFor();
  await tab.click('Approve');
  await tab.waitForText(/^approved$/);
  await tab.click('Deny');
  await assertSameAfterReload(tab, 1);
});

test('a browser tool runs, a question survives a reload, and a message can be edited', async (t) => {
  const tab = await openTab(t);
  await tab.send('Schedule a pickup');
  await tab.waitForText(`Which day? ${MARKUP}`);
  await tab.page.reload();
  await tab.click(MARKUP);
  await tab.waitForText(`The pickup is on ${MARKUP} at 9:00, Asia/Tokyo time.`);
  tab.page.once('dialog', (dialog) => dialog.accept('Schedule a pickup, please'));
  await tab.click('Edit');
  await tab.click('Friday');
  await tab.click('Regenerate');
  await tab.getButton('Friday').waitFor();
  await tab.send('Sunday');
  await tab.waitForText('The pickup is on Sunday');
  await assertSameAfterReload(tab, 1);
  assert.equal((await tab.readMessages())[0], 'Schedule a pickup, please');
});

test("the example's own server shows an unknown outcome, its resolution and an outage", async (t) => {
  // Without the vendors' keys and Temporal's settings, it uses its mock and a server of its own.
  const env = Object.entries(process.env).filter(
    ([name]) => !/^(ANTHROPIC|OPENAI|TEMPORAL|PERDURE|NODE_TEST)_/.test(name),
  );
  const child = spawn(
    process.execPath,
    ['node_modules/jiti/lib/jiti-cli.mjs', 'examples/web-chat/server.ts'],
    {
      cwd: ROOT,
      env: { ...Object.fromEntries(env), PORT: '0' },
      stdio: ['ignore', 'pipe', 'inherit'],
    },
  );
  const exited = once(child, 'exit');
  t.after(() => (child.kill('SIGKILL'), exited));
  let origin;
  for await (const line of createInterface(child.stdout)) if ((origin = /^Open (.+)/.exec(line)?.[1])) break;
  assert.ok(origin, 'The example did not start.');

  const tab = await openTab(t, { origin });
  await tab.send('Refund order 125');
  await tab.waitForText('Refund $75.00 for order 125');
  await tab.click('Approve');
  await tab.waitForText('outcome unknown: do not repeat it');
  await assertSameAfterReload(tab, 1);
  const conversationUrl = `${origin}/api/v1/conversations/${tab.id}`;
  const { turns } = await (await fetch(`${conversationUrl}/export`)).json();
  await tab.page.request.post(
    `${conversationUrl}/unknown-outcomes/${turns[0].result.unknownOutcomes[0].id}`,
    {
      data: { status: 'applied' },
      failOnStatusCode: true,
    },
  );
  await tab.waitForText(/^done$/);

  await tab.send('Simulate an outage');
  await tab.page.getByRole('status').getByText('Waiting for the model provider').waitFor();
  await tab.waitForReplies(2);
  assert.equal(await tab.page.getByRole('status').count(), 0);
});
