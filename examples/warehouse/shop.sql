CREATE TABLE dim_product (sku TEXT PRIMARY KEY, category TEXT, department TEXT);
INSERT INTO dim_product VALUES
    ('feta', 'Cheese', 'Dairy'), ('brie', 'Cheese', 'Dairy'), ('gouda', 'Cheese', 'Dairy'),
    ('whole milk', 'Milk', 'Dairy'), ('kefir', 'Milk', 'Dairy'),
    ('rye loaf', 'Bread', 'Bakery'), ('baguette', 'Bread', 'Bakery'), ('eclair', 'Pastry', 'Bakery'),
    ('soap', 'Cleaning', 'Home'), ('sponge', 'Cleaning', 'Home');

CREATE TABLE fact_sale (customer INTEGER, sku TEXT REFERENCES dim_product (sku), quantity INTEGER);
INSERT INTO fact_sale VALUES
    (1, 'feta', 2), (1, 'feta', 1), (1, 'rye loaf', 1),
    (2, 'brie', 2), (2, 'gouda', 1), (2, 'baguette', 1),
    (3, 'whole milk', 2), (3, 'kefir', 1), (3, 'eclair', 1),
    (4, 'soap', 2), (4, 'sponge', 1), (4, 'rye loaf', 1);
