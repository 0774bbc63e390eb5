PRAGMA foreign_keys = ON;

CREATE TABLE customers (
    id INTEGER PRIMARY KEY,
    name TEXT NOT NULL,
    city TEXT NOT NULL,
    referrer INTEGER REFERENCES customers
);
CREATE TABLE products (
    id INTEGER PRIMARY KEY,
    title TEXT NOT NULL,
    cents INTEGER NOT NULL CHECK (cents > 0)
);
CREATE TABLE orders (
    id INTEGER PRIMARY KEY,
    customer INTEGER NOT NULL REFERENCES customers,
    product INTEGER NOT NULL REFERENCES products,
    quantity INTEGER NOT NULL,
    day INTEGER NOT NULL,
    note TEXT NOT NULL
);
CREATE INDEX orders_by_customer ON orders (customer, day);
