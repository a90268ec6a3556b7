/** What plays the model when no key is set. */
import type { Reply, Turn } from '../mock/messages';

export const POLICY =
  'Orders can be refunded in full within thirty days of delivery. The money goes back to the card that ' +
  'paid, and takes up to five working days to arrive. Each refund waits for a member of staff to approve ' +
  'it, however long that takes, and nothing is paid before then.';

let simulatedRequestCount = 0;

/** Two of three requests fail with a transient error, or one of two with a permanent error. */
function simulateProviderError(isTransient: boolean): Reply {
  if (simulatedRequestCount++ < (isTransient ? 2 : 1))
    throw Object.assign(new Error('This is a simulated error.'), { status: isTransient ? 503 : 401 });
  simulatedRequestCount = 0;
  return `The provider has recovered from the ${isTransient ? 'outage' : 'failure'}.`;
}

function schedulePickup([zone, day]: Turn['results']): Reply {
  if (!zone) return [{ name: 'get_time_zone', input: {} }];
  if (!zone.result.success) return 'I could not read your time zone.';
  if (!day)
    return [{ name: 'ask_user', input: { question: 'Which day suits you?', choices: ['Monday', 'Friday'] } }];
  if (!day.result.success) return 'I need a day to schedule the pickup.';
  const { timeZone } = zone.result.data as { timeZone: string };
  return `The pickup is on ${String(day.result.data)} at 9:00, ${timeZone} time.`;
}

/** An error's own message is written for a model, not for the customer. */
function describeRefundError(orderId: string, errorType: string): string {
  const sentences: Record<string, string> = {
    not_found: `I cannot find order ${orderId}.`,
    already_refunded: `Order ${orderId} has been refunded already.`,
    denied: `The refund of order ${orderId} was not approved.`,
    duplicate_call: `The refund of order ${orderId} was requested before, so I did not repeat it.`,
    outcome_unknown: `I cannot tell whether order ${orderId} was refunded. Our staff will check.`,
  };
  return sentences[errorType] ?? `I could not refund order ${orderId}.`;
}

export function refundRules({ question, results }: Turn): Reply {
  if (/\bpickup\b/i.test(question)) return schedulePickup(results);
  if (/\bsimulate\b/i.test(question)) return simulateProviderError(/\boutage\b/i.test(question));
  const orderId = /\brefund\D*(\d+)/i.exec(question)?.[1];
  if (!orderId) return `${POLICY} Say "refund order 123" to see one.`;
  const [refund] = results;
  if (!refund) return [{ name: 'refund_order', input: { orderId } }];
  return refund.result.success
    ? `Order ${orderId} is refunded.`
    : describeRefundError(orderId, refund.result.error.error_type);
}
