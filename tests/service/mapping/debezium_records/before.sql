-- A shop's tables, as the snapshot finds them. Only `sales` has a full replica identity.
CREATE TABLE orders (
  id serial PRIMARY KEY, number text NOT NULL, status text NOT NULL, customer text,
  total numeric(10, 2), placed timestamp NOT NULL, day date, zoned timestamptz, lines jsonb
);
CREATE TABLE order_lines (
  id serial PRIMARY KEY, order_id int NOT NULL, sku text NOT NULL, quantity int, price numeric
);
CREATE TABLE products (sku text PRIMARY KEY, title text, price numeric(8, 2), active boolean);
CREATE TABLE stock (sku text PRIMARY KEY, on_hand int NOT NULL);
CREATE TABLE sales (id serial PRIMARY KEY, number text NOT NULL, skus text[]);
ALTER TABLE sales REPLICA IDENTITY FULL;

INSERT INTO orders (number, status, customer, total, placed, day, zoned, lines)
SELECT 'A' || n, CASE n WHEN 2 THEN 'pending' ELSE 'paid' END, 'ada', 12.50,
  '2024-03-01 10:00:00.25', '2024-03-01', '2024-03-01 11:00:00.25+01',
  '[{"sku": "tea"}, {"sku": "cup"}]'
FROM generate_series(1, 5) n;
INSERT INTO order_lines (order_id, sku, quantity, price) VALUES
  (1, 'tea', 2, 3.5), (1, 'cup', 1, 2), (1, 'tea', 1, 3.5), (1, 'jam', 1, 4),
  (2, 'tea', 1, 3.5), (2, 'pot', 1, 20),
  (3, 'tea', 1, 3.5), (3, 'cup', 1, 2),
  (4, 'tea', 1, 3.5), (4, 'cup', 1, 2),
  (5, 'jam', 1, 4), (5, 'bun', 1, 1), (5, 'egg', 1, 1);
INSERT INTO products VALUES ('tea', 'Tea', 3.50, true), ('cup', 'Cup', 2, true), ('jam', 'Jam', 4, true);
INSERT INTO stock VALUES ('tea', 5), ('cup', 5);
INSERT INTO sales (number, skus) VALUES ('S1', '{tea,cup}'), ('S2', '{tea,jam}');
