-- Every query orders its rows fully, so that the checksum does not depend on the plan.

CREATE INDEX orders_by_product ON orders (product);
CREATE INDEX customers_by_referrer ON customers (referrer);
CREATE VIEW sales AS
    SELECT orders.id, customer, city, day, quantity * cents AS cents
    FROM orders
    JOIN customers ON customers.id = customer
    JOIN products ON products.id = product;

-- Joins and grouping.
SELECT city, count(*), count(DISTINCT customer), sum(cents) FROM sales GROUP BY city ORDER BY city;

-- A window function.
SELECT day, sum(sum(cents)) OVER (ORDER BY day ROWS 6 PRECEDING) FROM sales GROUP BY day ORDER BY day;

-- A correlated subquery.
SELECT name, (SELECT max(day) FROM orders WHERE customer = customers.id) FROM customers ORDER BY id;

-- Text matching and sorting.
SELECT id, upper(note) FROM orders WHERE note LIKE '%ea%s%' ORDER BY note, id LIMIT 100;

-- Recursion.
WITH RECURSIVE chain (id, depth) AS (
    SELECT id, 0 FROM customers WHERE referrer IS NULL
    UNION ALL
    SELECT customers.id, depth + 1 FROM customers JOIN chain ON referrer = chain.id
)
SELECT depth, count(*) FROM chain GROUP BY depth ORDER BY depth;

-- Changes to indexed rows, and their effect.
BEGIN;
UPDATE orders SET day = day + 7, note = note || ' (late)' WHERE id % 5 = 0;
DELETE FROM orders WHERE product IN (SELECT id FROM products WHERE cents % 7 = 0);
COMMIT;
SELECT title, count(*), sum(day), sum(length(note))
FROM products JOIN orders ON product = products.id
GROUP BY products.id ORDER BY products.id;
