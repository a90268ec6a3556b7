import { z } from 'zod';

export const Category = z.enum(['electronics', 'furniture', 'stationery']);

export const Product = z.object({
  sku: z.string(),
  name: z.string(),
  category: Category,
  price: z.number(),
  inStock: z.int(),
});
export type Product = z.infer<typeof Product>;

export const ProductPage = z.object({ products: z.array(Product), hasMore: z.boolean() });
export type ProductPage = z.infer<typeof ProductPage>;

export const Order = z.object({
  orderId: z.string(),
  status: z.enum(['processing', 'shipped', 'delivered']),
  placedOn: z.iso.date(),
  customer: z.string(),
  customerEmail: z.email(),
  total: z.number(),
  lines: z.array(z.object({ product: z.string(), quantity: z.int(), price: z.number() })),
});
export type Order = z.infer<typeof Order>;

export const Invoice = z.object({
  invoiceId: z.string(),
  status: z.enum(['open', 'paid', 'overdue']),
  orderId: z.string(),
  amount: z.number(),
  dueOn: z.iso.date(),
});
export type Invoice = z.infer<typeof Invoice>;

export const Email = z.object({ to: z.email(), subject: z.string(), body: z.string() });

export const QueuedEmail = z.object({ emailId: z.int(), to: z.email() });
export type QueuedEmail = z.infer<typeof QueuedEmail>;

export const Refund = z.object({ refundId: z.int(), orderId: z.string(), amount: z.number() });
export type Refund = z.infer<typeof Refund>;

export const Shipment = z.object({ orderId: z.string(), trackingNumber: z.string() });

export const PlacedOrder = z.object({ orderId: z.string(), total: z.number() });
