/** The fulfilment agent's model when no key is set. */
import type { Reply, Turn } from '../../mock/messages';
import { PlacedOrder, Shipment } from '../records';

const HELP = 'I am a rule-based mock. Try "ship order 125" or "order 2 FU-210 for freight@example.com".';

export function getFulfilmentReply({ question, results }: Turn): Reply {
  const last = results.at(-1);
  if (last) {
    const { name, result } = last;
    if (!result.success) return result.error.message;
    if (name === 'book_shipment') {
      const { orderId, trackingNumber } = Shipment.parse(result.data);
      return `The carrier has order #${orderId}. Its tracking number is ${trackingNumber}.`;
    }
    const { orderId, total } = PlacedOrder.parse(result.data);
    return `Order #${orderId} ($${total.toFixed(2)}) is charged and shipped.`;
  }

  const orderId = /\bship\s+order\s*#?(\d+)/i.exec(question)?.[1];
  if (orderId) return [{ name: 'book_shipment', input: { orderId } }];
  const [, quantity, sku, customerEmail] =
    /\border\s+(\d+)\s+(\w+-\d+)\s+for\s+([\w.+-]+@[\w.-]*\w)/i.exec(question) ?? [];
  if (!sku) return HELP;
  return [
    { name: 'place_order', input: { customerEmail, sku: sku.toUpperCase(), quantity: Number(quantity) } },
  ];
}
