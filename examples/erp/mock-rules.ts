/** What plays the model when no key is set: patterns choose the calls, and their results fill the answer. */
import { z } from 'zod';
import type { Call, Reply, Turn } from '../mock/messages';
import { Category, Email, Invoice, Order, ProductPage, QueuedEmail, Refund } from './records';

const HELP =
  'I am a rule-based mock. Try "order 123", "invoice 457", "list products", "search for desk", ' +
  '"refund $150 on order 123" or "email freight@example.com about order 123". ' +
  'Set ANTHROPIC_API_KEY or OPENAI_API_KEY for a real model.';

const EmailPlan = z.object({ plan_id: z.string(), preview: Email });

export function supportRules({ question, results, earlierResults }: Turn): Reply {
  if (results.length === 0) {
    const calls = confirmationOf(question, earlierResults) ?? refundFor(question) ?? lookupsFor(question);
    if (calls.length > 0) return calls;
  }

  const answer = results.map(sentenceFor).join('\n').trim();
  const to = /\be-?mail\b.*?([\w.+-]+@[\w.-]*\w)/i.exec(question)?.[1];
  const mayEmail = results.every(({ name, result }) => result.success && !name.endsWith('_email'));
  if (to && mayEmail)
    return [{ name: 'plan_email', input: { to, subject: 'An update', body: answer || question } }];
  if (!answer && plannedEmail(earlierResults)) return 'I have not sent the email.';
  return answer || HELP;
}

function plannedEmail(results: Turn['results']): z.infer<typeof EmailPlan> | undefined {
  const planned = results.findLast(({ name }) => name === 'plan_email')?.result;
  return planned?.success ? EmailPlan.parse(planned.data) : undefined;
}

function confirmationOf(question: string, earlierResults: Turn['results']): Call[] | undefined {
  const plan = plannedEmail(earlierResults);
  const agrees = /^(y|yes|ok|okay|sure|send( it)?|go ahead)(,? (please|send it))?[.!]?$/i.test(
    question.trim(),
  );
  return plan && agrees ? [{ name: 'send_email', input: { plan_id: plan.plan_id } }] : undefined;
}

function refundFor(question: string): Call[] | undefined {
  const amount = /\brefund\s+(?:of\s+)?\$?(\d[\d,]*(?:\.\d+)?)/i.exec(question)?.[1];
  const orderId = /\border\s*(?:number\s*)?#?(\d+)/i.exec(question)?.[1];
  if (!amount || !orderId) return undefined;
  const reason = /\bbecause\s+(.+)/i.exec(question)?.[1] ?? 'Requested by staff';
  return [{ name: 'issue_refund', input: { orderId, amount: Number(amount.replaceAll(',', '')), reason } }];
}

function lookupsFor(question: string): Call[] {
  const records = [...question.toLowerCase().matchAll(/\b(order|invoice)\s*(?:number\s*)?#?(\d+)/g)];
  const calls: Call[] = records.map(([, kind, id]) => ({
    name: `get_${kind}`,
    input: { [`${kind}Id`]: id },
  }));

  const category = Category.options.find((name) => question.toLowerCase().includes(name));
  const wanted = /\b(?:search for|search|find)\s+(?:an? )?([^\s?.,]+)/i.exec(question)?.[1]?.toLowerCase();
  const query = wanted === category || wanted === 'products' ? undefined : wanted?.replace(/s$/, '');
  if (query || category) return [...calls, { name: 'search_products', input: { query, category } }];
  if (/\b(products|catalog(ue)?)\b/i.test(question)) return [...calls, { name: 'list_products', input: {} }];
  return calls;
}

function sentenceFor({ name, result }: Turn['results'][number]): string {
  if (!result.success) return result.error.message;
  switch (name) {
    case 'get_order': {
      const { orderId, customer, total, status } = Order.parse(result.data);
      return `Order #${orderId} (${customer}, ${dollars(total)}) is ${status}.`;
    }
    case 'get_invoice': {
      const { invoiceId, amount, dueOn, status } = Invoice.parse(result.data);
      return `Invoice #${invoiceId} (${dollars(amount)}, due ${dueOn}) is ${status}.`;
    }
    case 'issue_refund': {
      const { amount, orderId } = Refund.parse(result.data);
      return `I refunded ${dollars(amount)} on order #${orderId}.`;
    }
    case 'plan_email': {
      const { to, subject, body } = EmailPlan.parse(result.data).preview;
      return `\nTo: ${to}\nSubject: ${subject}\n${body}\n\nShall I send it?`;
    }
    case 'send_email':
      return `The email to ${QueuedEmail.parse(result.data).to} is in the outbox.`;
    default: {
      const { products } = ProductPage.parse(result.data);
      const lines = products.map(
        ({ name, price, inStock }) => `${name}: ${dollars(price)}, ${inStock} in stock`,
      );
      return lines.join('\n') || 'No product matches.';
    }
  }
}

function dollars(amount: number): string {
  return amount.toLocaleString('en-US', { style: 'currency', currency: 'USD' });
}
