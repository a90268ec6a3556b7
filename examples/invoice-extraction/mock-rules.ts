import type { Reply, Turn } from '../mock/messages';

/** What plays the model when no key is set. It reads only invoices laid out like `invoice.txt`. */
export function extractionRules({ question: invoice }: Turn): Reply {
  const find = (pattern: RegExp) => pattern.exec(invoice)?.[1]?.trim() ?? null;
  const amount = (text: string) => Number(text.replaceAll(',', ''));
  const total = find(/^Total:.*?([\d,.]+)\s*$/im);
  return JSON.stringify({
    invoiceNumber: find(/^Invoice +#?(\S+)/im),
    vendor: find(/^From:(.+)/im),
    dueOn: find(/^Due: *(\d{4}-\d\d-\d\d)/im),
    currency: find(/^Total: *([A-Z]{3})\b/m),
    lines: [...invoice.matchAll(/^(\d+) x (.+) @ ([\d,.]+)/gm)].map(
      ([, quantity, description, unitPrice]) => ({
        description,
        quantity: Number(quantity),
        unitPrice: amount(unitPrice!),
      }),
    ),
    total: total === null ? null : amount(total),
  });
}
