import { definePlannedTool } from 'perdure';
import { z } from 'zod';
import {
  call,
  createDeferred,
  delay,
  getErrorTypes,
  waitForApprovals,
  getToolResults,
  setUp,
} from '../support/harness';

/** Each message lists the steps that the model takes for it. */
async function setUpEmail({ approval, expiresIn, planned } = {}) {
  const sent = [];
  const tools = definePlannedTool({
    plan: {
      name: 'plan_email',
      description: 'Use to draft.',
      input: z.object({}),
      run: async () => (await planned, { to: 'billing@example.com' }),
    },
    commit: { name: 'send_email', description: 'Use to send.', approval, run: (plan) => sent.push(plan) },
    expiresIn,
  });
  const script = (seen) => {
    const step = seen.userTexts.at(-1).split(' ')[seen.step];
    if (step === 'plan') return { calls: [call('plan_email')] };
    const planId = step === 'forge' ? 'call_0_0' : seen.results[0]?.data.plan_id;
    return step ? { calls: [call('send_email', { plan_id: planId })] } : { text: 'Done' };
  };
  const { chat } = await setUp(script, { tools, workerOptions: { rolloverEvents: 30 } });
  const sendMessage = async (message) => (await chat.send(message)).result();
  return {
    chat,
    sent,
    sendMessage,
    outcomes: async () => getErrorTypes(getToolResults(await chat.transcript())),
  };
}

test('only the recorded plan runs, once, and only after the user has written again', async () => {
  const { sendMessage, sent, outcomes } = await setUpEmail();
  await sendMessage('plan send');
  await sendMessage('forge send send');
  expect(await outcomes()).toEqual([
    'ok',
    'confirmation_required',
    'plan_unavailable',
    'ok',
    'plan_unavailable',
  ]);
  expect(sent).toEqual([{ to: 'billing@example.com' }]);
});

test('a message sent before the preview was shown confirms nothing', async () => {
  const planned = createDeferred();
  const { chat, sent, outcomes } = await setUpEmail({ planned: planned.promise });
  await chat.send('plan');
  const early = await chat.send('send');
  planned.resolve();
  await early.result();
  expect(await outcomes()).toEqual(['ok', 'confirmation_required']);
  expect(sent).toEqual([]);
});

test('plans expire', async () => {
  const { sendMessage, outcomes } = await setUpEmail({ expiresIn: 100 });
  await sendMessage('plan');
  await delay(200);
  await sendMessage('send');
  expect(await outcomes()).toEqual(['ok', 'plan_unavailable']);
});

test('an approval, which shows the plan, can take the place of the message', async () => {
  const { chat, sent } = await setUpEmail({ approval: true });
  const turn = await chat.send('plan send');
  const [pending] = await waitForApprovals(chat);
  expect(pending.preview).toContain('billing@example.com');
  await chat.decide(pending.id, { approved: true, by: 'ops-1' });
  await turn.result();
  expect(sent).toHaveLength(1);
});
