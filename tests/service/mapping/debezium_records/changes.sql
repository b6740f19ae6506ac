-- Order 1 loses one of its two lines of tea, and its jam. Order 2 is paid.
DELETE FROM order_lines WHERE id IN (3, 4);
UPDATE orders SET status = 'paid' WHERE id = 2;
-- Order 3 is cancelled before it gains a line, and order 4 is deleted.
UPDATE orders SET status = 'cancelled' WHERE id = 3;
INSERT INTO order_lines (order_id, sku) VALUES (3, 'jam');
DELETE FROM orders WHERE id = 4;
-- Order 5 has an item exchanged, and a line moves from it to order 2.
UPDATE order_lines SET sku = 'ham' WHERE id = 12;
UPDATE order_lines SET order_id = 2 WHERE id = 13;
UPDATE orders SET lines = '[{"sku": "jam"}, {"sku": "ham"}]' WHERE id = 5;
-- Order 6 is placed and paid at one instant.
BEGIN;
INSERT INTO order_lines (order_id, sku) VALUES (6, 'pot'), (6, 'cup');
INSERT INTO orders (number, status, placed, lines)
VALUES ('A6', 'pending', '2024-03-02', '[{"sku": "pot"}, {"sku": "cup"}]');
UPDATE orders SET status = 'paid' WHERE id = 6;
COMMIT;

UPDATE products SET price = 3.75 WHERE sku = 'tea';
DELETE FROM products WHERE sku = 'jam';
UPDATE stock SET on_hand = 0 WHERE sku = 'cup';
DELETE FROM sales WHERE number = 'S2';
TRUNCATE stock;
CREATE TABLE done (id int PRIMARY KEY);
INSERT INTO done VALUES (1);
