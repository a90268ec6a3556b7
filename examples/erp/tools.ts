import { defineTool, ToolError } from 'perdure';
import { z } from 'zod';
import { containing, query } from './database';
import { Category, Invoice, Order, ProductPage, type Product } from './records';

const PAGE_SIZE = 20;
const SELECT_PRODUCTS =
  'SELECT sku, name, category, price_cents / 100.0 AS price, in_stock AS inStock FROM products';

export const getOrder = defineTool({
  name: 'get_order',
  description:
    "Returns an order's status, customer, lines and total. Use when asked about one order by its number.",
  input: z.object({
    orderId: z.string().regex(/^\d+$/).describe('The order number without "#", such as "123".'),
  }),
  output: Order,
  effect: 'read',
  run({ orderId }) {
    const [order] = query<Omit<Order, 'lines'>>(
      `SELECT orders.id AS orderId, status, placed_on AS placedOn, name AS customer, email AS customerEmail,
              (SELECT total(quantity * price_cents) / 100 FROM order_lines WHERE order_id = orders.id) AS total
       FROM orders JOIN customers ON customers.id = customer_id WHERE orders.id = :orderId`,
      { orderId },
    );
    if (!order) throw new ToolError('not_found', `There is no order #${orderId}.`);
    const lines = query<Order['lines'][number]>(
      `SELECT name AS product, quantity, order_lines.price_cents / 100.0 AS price
       FROM order_lines JOIN products USING (sku) WHERE order_id = :orderId ORDER BY sku`,
      { orderId },
    );
    return { ...order, lines };
  },
});

export const getInvoice = defineTool({
  name: 'get_invoice',
  description:
    "Returns an invoice's payment status, amount and due date. Use when asked about one invoice by its number.",
  input: z.object({
    invoiceId: z.string().regex(/^\d+$/).describe('The invoice number without "#", such as "456".'),
  }),
  output: Invoice,
  effect: 'read',
  run({ invoiceId }) {
    const [invoice] = query<Invoice>(
      `SELECT id AS invoiceId, status, order_id AS orderId, amount_cents / 100.0 AS amount, due_on AS dueOn
       FROM invoices WHERE id = :invoiceId`,
      { invoiceId },
    );
    if (!invoice) throw new ToolError('not_found', `There is no invoice #${invoiceId}.`);
    return invoice;
  },
});

export const listProducts = defineTool({
  name: 'list_products',
  description: `Lists the catalogue, ${PAGE_SIZE} products a page. Use to browse. To find something, use search_products.`,
  input: z.object({
    page: z
      .int()
      .min(1)
      .max(1000)
      .default(1)
      .describe('Starts at 1. Ask for the next while `hasMore` is true.'),
  }),
  output: ProductPage,
  effect: 'read',
  run({ page }) {
    const rows = query<Product>(`${SELECT_PRODUCTS} ORDER BY sku LIMIT :limit + 1 OFFSET :offset`, {
      limit: PAGE_SIZE,
      offset: (page - 1) * PAGE_SIZE,
    });
    return pageOf(rows, PAGE_SIZE);
  },
});

export const searchProducts = defineTool({
  name: 'search_products',
  description:
    'Finds products with their price and stock. Use when asked for a product by name, or for a category.',
  input: z.object({
    query: z
      .string()
      .max(100)
      .default('')
      .describe('A part of the name, such as "desk". Omit to match every name.'),
    category: Category.optional().describe('Omit to search every category.'),
    maxResults: z.int().min(1).max(20).default(10).describe('The most products to return.'),
  }),
  output: ProductPage,
  effect: 'read',
  run({ query: text, category, maxResults }) {
    const rows = query<Product>(
      `${SELECT_PRODUCTS} WHERE name LIKE :pattern ESCAPE '\\' AND (:category IS NULL OR category = :category)
       ORDER BY sku LIMIT :limit + 1`,
      { pattern: containing(text), category: category ?? null, limit: maxResults },
    );
    return pageOf(rows, maxResults);
  },
});

/** The queries fetch one row more than they need, which shows whether there are more. */
function pageOf(rows: Product[], size: number): ProductPage {
  return { products: rows.slice(0, size), hasMore: rows.length > size };
}
