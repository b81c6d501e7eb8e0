"""From SQL tables to "customers like this one", through the product hierarchy.

    python examples/warehouse/customers.py                    # the small shop in shop.sql
    python examples/warehouse/customers.py groceries FOLDER   # items.csv and basket_items.csv
    python examples/warehouse/customers.py chinook FOLDER     # Chinook's tables as CSV files

Each one builds its tables in a database in memory. For a real warehouse, only `customer_index` is needed.
"""

import csv
import sys
from pathlib import Path
from typing import NamedTuple

import sqlalchemy as sa

import nearkin as nk


class Warehouse(NamedTuple):
    """Where the sales and the products are. `product` is a column of both."""

    sales: str
    customer: str
    products: str
    product: str
    levels: list[str]
    quantity: str | None = None


def customer_index(engine: sa.Engine, warehouse: Warehouse) -> nk.Index:
    db = nk.connect(engine)
    sales, customer, products, product, levels, quantity = warehouse
    db.hierarchy_from_tables("products", table=products, key=product, levels=levels)
    baskets = db.roll_up(sales, by=customer, item=product, amount=quantity, bag=True, hierarchy="products")

    # How far one basket must move through the tree to become the other, and which groups they both buy from.
    whole_basket = nk.metric("emd", ground={"metric": "hierarchy", "tree": "products"}, scale=0.5)
    db.save_stack("customers", nk.Stack({product: whole_basket, levels[-1]: "jaccard"}, weights={product: 2}))
    return db.load_stack("customers").fit(baskets, id=customer, db=db)


def shop(engine: sa.Engine) -> Warehouse:
    """A star."""
    with engine.begin() as connection:
        for statement in Path(__file__).with_name("shop.sql").read_text().split(";")[:-1]:
            connection.execute(sa.text(statement))
    return Warehouse("fact_sale", "customer", "dim_product", "sku", ["department", "category"], "quantity")


def groceries(engine: sa.Engine, folder: Path) -> Warehouse:
    """A star with no customers or quantities, so each basket stands for a customer."""
    metadata = sa.MetaData()
    sa.Table("items", metadata, _key("item_id"), sa.Column("level1", sa.Text), sa.Column("level2", sa.Text))
    sa.Table("basket_items", metadata, sa.Column("basket_id", sa.Integer), _reference("item_id", "items"))
    _load(engine, metadata, folder)
    return Warehouse("basket_items", "basket_id", "items", "item_id", ["level1", "level2"])


def chinook(engine: sa.Engine, folder: Path) -> Warehouse:
    """A snowflake, whose facts reach their customers through a foreign key."""
    metadata = sa.MetaData()
    sa.Table("Artist", metadata, _key("ArtistId"), sa.Column("Name", sa.Text))
    sa.Table("Album", metadata, _key("AlbumId"), sa.Column("Title", sa.Text), _reference("ArtistId", "Artist"))
    sa.Table("Genre", metadata, _key("GenreId"), sa.Column("Name", sa.Text))
    sa.Table("Track", metadata, _key("TrackId"), _reference("AlbumId", "Album"), _reference("GenreId", "Genre"))
    sa.Table("Invoice", metadata, _key("InvoiceId"), sa.Column("CustomerId", sa.Integer))
    quantity = sa.Column("Quantity", sa.Integer)
    sa.Table("InvoiceLine", metadata, _reference("InvoiceId", "Invoice"), _reference("TrackId", "Track"), quantity)
    _load(engine, metadata, folder)
    return Warehouse(
        "InvoiceLine", "Invoice.CustomerId", "Track", "TrackId", ["Artist.Name", "Album.Title"], "Quantity"
    )


def _key(name: str) -> sa.Column[int]:
    return sa.Column(name, sa.Integer, primary_key=True)


def _reference(name: str, table: str) -> sa.Column[int]:
    return sa.Column(name, sa.Integer, sa.ForeignKey(f"{table}.{name}"))


def _load(engine: sa.Engine, metadata: sa.MetaData, folder: Path) -> None:
    with engine.begin() as connection:
        metadata.create_all(connection)
        for table in metadata.sorted_tables:
            with (folder / f"{table.name}.csv").open(encoding="utf-8", newline="") as file:
                rows = [{c.name: c.type.python_type(row[c.name]) for c in table.c} for row in csv.DictReader(file)]
            connection.execute(table.insert(), rows)


def main(arguments: list[str]) -> None:
    engine = sa.create_engine("sqlite://")
    match arguments:
        case []:
            warehouse = shop(engine)
        case ["groceries", folder]:
            warehouse = groceries(engine, Path(folder))
        case ["chinook", folder]:
            warehouse = chinook(engine, Path(folder))
        case _:
            sys.exit(__doc__)
    index = customer_index(engine, warehouse)
    matches = index.top_k(1, k=3)
    print(matches, index.explain(1, matches.ids[0]), sep="\n\n")


if __name__ == "__main__":
    main(sys.argv[1:])
