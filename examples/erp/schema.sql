-- Runs at every start, in every worker, so each statement must be safe to repeat.
BEGIN IMMEDIATE;

CREATE TABLE IF NOT EXISTS customers (
  id INTEGER PRIMARY KEY,
  name TEXT NOT NULL,
  email TEXT NOT NULL UNIQUE COLLATE NOCASE
);

CREATE TABLE IF NOT EXISTS products (
  sku TEXT PRIMARY KEY,
  name TEXT NOT NULL,
  category TEXT NOT NULL,
  price_cents INTEGER NOT NULL,
  in_stock INTEGER NOT NULL
);

CREATE TABLE IF NOT EXISTS orders (
  id TEXT PRIMARY KEY,
  customer_id INTEGER NOT NULL REFERENCES customers,
  status TEXT NOT NULL,
  placed_on TEXT NOT NULL
);

CREATE TABLE IF NOT EXISTS order_lines (
  order_id TEXT NOT NULL REFERENCES orders,
  sku TEXT NOT NULL REFERENCES products,
  quantity INTEGER NOT NULL,
  price_cents INTEGER NOT NULL,
  PRIMARY KEY (order_id, sku)
);

CREATE TABLE IF NOT EXISTS invoices (
  id TEXT PRIMARY KEY,
  order_id TEXT NOT NULL REFERENCES orders,
  status TEXT NOT NULL,
  amount_cents INTEGER NOT NULL,
  due_on TEXT NOT NULL
);

CREATE TABLE IF NOT EXISTS outbox (
  id INTEGER PRIMARY KEY,
  idempotency_key TEXT NOT NULL UNIQUE,
  recipient TEXT NOT NULL,
  subject TEXT NOT NULL,
  body TEXT NOT NULL,
  queued_at TEXT NOT NULL DEFAULT CURRENT_TIMESTAMP
);

CREATE TABLE IF NOT EXISTS refunds (
  id INTEGER PRIMARY KEY,
  idempotency_key TEXT NOT NULL UNIQUE,
  order_id TEXT NOT NULL REFERENCES orders,
  amount_cents INTEGER NOT NULL,
  reason TEXT NOT NULL,
  issued_at TEXT NOT NULL DEFAULT CURRENT_TIMESTAMP
);

CREATE TABLE IF NOT EXISTS carrier_bookings (
  order_id TEXT PRIMARY KEY REFERENCES orders,
  callback_token TEXT NOT NULL
);

CREATE TABLE IF NOT EXISTS reservations (
  saga_id TEXT PRIMARY KEY,
  sku TEXT NOT NULL REFERENCES products,
  quantity INTEGER NOT NULL
);

CREATE TRIGGER IF NOT EXISTS reserve_stock AFTER INSERT ON reservations BEGIN
  UPDATE products SET in_stock = in_stock - new.quantity WHERE sku = new.sku;
END;

CREATE TRIGGER IF NOT EXISTS release_stock AFTER DELETE ON reservations BEGIN
  UPDATE products SET in_stock = in_stock + old.quantity WHERE sku = old.sku;
END;

CREATE TABLE IF NOT EXISTS charges (
  id INTEGER PRIMARY KEY,
  saga_id TEXT NOT NULL UNIQUE,
  customer_id INTEGER NOT NULL REFERENCES customers,
  amount_cents INTEGER NOT NULL,
  status TEXT NOT NULL DEFAULT 'captured'
);

INSERT OR IGNORE INTO customers VALUES
  (1, 'Example Freight Ltd', 'freight@example.com'),
  (2, 'Example Bakery Co', 'bakery@example.com');

INSERT OR IGNORE INTO products VALUES
  ('EL-100', '27-inch monitor', 'electronics', 24900, 14),
  ('EL-110', 'Wireless keyboard', 'electronics', 5900, 60),
  ('EL-120', 'USB-C dock', 'electronics', 12900, 0),
  ('FU-200', 'Standing desk', 'furniture', 49900, 6),
  ('FU-210', 'Office chair', 'furniture', 28900, 11),
  ('FU-220', 'Monitor arm', 'furniture', 7900, 25),
  ('ST-300', '100% recycled paper, 500 sheets', 'stationery', 650, 400),
  ('ST-310', 'Gel pens, box of 100', 'stationery', 3200, 85),
  ('ST-320', 'Desk planner', 'stationery', 1450, 32);

INSERT OR IGNORE INTO orders VALUES
  ('123', 1, 'shipped', '2026-11-02'),
  ('124', 2, 'delivered', '2026-10-12'),
  ('125', 1, 'processing', '2026-11-20');

INSERT OR IGNORE INTO order_lines VALUES
  ('123', 'EL-100', 2, 24900),
  ('123', 'EL-110', 2, 5900),
  ('124', 'FU-200', 1, 49900),
  ('124', 'ST-300', 10, 650),
  ('125', 'EL-120', 3, 12900);

INSERT OR IGNORE INTO invoices VALUES
  ('456', '123', 'paid', 61600, '2026-12-02'),
  ('457', '124', 'overdue', 56400, '2026-11-11');

COMMIT;
