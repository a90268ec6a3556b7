import type { Reply, RecordedRequest } from '../support/mock-provider';

const calls = (name: string, ...each: object[]) => ({ calls: each.map((args) => ({ name, args })) });

/** What the model does at each step, for each message that a sample sends. After the last, it says "Done." */
const STEPS: Record<string, (seen: RecordedRequest) => Reply[]> = {
  'Tell freight@example.com that order 123 is ready.': () => [
    calls('plan_email', { to: 'freight@example.com', body: 'Order 123 is ready.' }),
  ],
  'Yes, send it.': ({ results }) => [calls('send_email', { plan_id: results[0].data.plan_id })],
  'None of my orders has arrived.': ({ lastResults }) => [
    calls('count_orders', {}),
    { text: JSON.stringify({ urgent: true, topic: lastResults[0]?.data === 3 ? 'delivery' : 'other' }) },
  ],
  'Please resend the invoice.': () => [{ text: '{"urgent":false,"topic":"billing"}' }],
  'Refund $150 on order 123.': () => [calls('issue_refund', { orderId: '123', amount: 150 })],
  'Deliver it somewhere else.': () => [calls('pick_address', { country: 'NL' })],
  'Say hello.': () => [{ text: ['Hel', 'lo!'] }],
  'Are you there?': ({ api }) => (api === 'anthropic' ? [{ error: { status: 429 } }] : []),
  'Where are orders 1, 2 and 3?': () => [
    calls('get_order', { orderId: '1' }, { orderId: '2' }, { orderId: '3' }),
  ],
  'Put "Thank you" into French.': () => [calls('translator', { message: 'Into French: Thank you' })],
  'Into French: Thank you': () => [{ text: 'Merci' }],
  'Does this match your copy?': () => [calls('get_invoice', {})],
};

export const sampleReplies = (seen: RecordedRequest): Reply =>
  STEPS[seen.userTexts.at(-1)]?.(seen)[seen.step] ?? { text: 'Done.' };
