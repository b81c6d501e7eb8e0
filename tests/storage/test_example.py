"""The warehouse example, against scores worked out by hand and straight from the CSV files."""

import csv
from collections import Counter, defaultdict

import numpy as np
import pytest
import sqlalchemy as sa
from scipy.optimize import linprog

from examples.warehouse import customers


def test_the_shop(engine, capsys):
    matches = customers.customer_index(engine, customers.shop(engine)).top_k(1, k=3)
    # Customer 2 buys none of the same products, but all from the same categories.
    works, overlaps = np.array([1 / 3, 3 / 4, 2 / 3]), np.array([1, 1 / 3, 0])
    assert matches.ids.tolist() == [2, 4, 3]
    assert matches.scores == pytest.approx((2 / (1 + works / 0.5) + overlaps) / 3)
    customers.main([])
    assert "0.733" in capsys.readouterr().out


def rows(folder, name):
    with (folder / f"{name}.csv").open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def groceries_baskets(folder):
    paths = {row["item_id"]: (row["level1"], row["level2"], row["item_id"]) for row in rows(folder, "items")}
    return [(int(row["basket_id"]), paths[row["item_id"]]) for row in rows(folder, "basket_items")]


def chinook_baskets(folder):
    albums = {row["AlbumId"]: (row["ArtistId"], row["AlbumId"]) for row in rows(folder, "Album")}
    paths = {row["TrackId"]: (*albums[row["AlbumId"]], row["TrackId"]) for row in rows(folder, "Track")}
    buyers = {row["InvoiceId"]: int(row["CustomerId"]) for row in rows(folder, "Invoice")}
    lines = rows(folder, "InvoiceLine")
    return [(buyers[row["InvoiceId"]], paths[row["TrackId"]]) for row in lines for _ in range(int(row["Quantity"]))]


def score(a, b):
    costs = np.array([[sum(p[:depth] != q[:depth] for depth in (1, 2, 3)) / 3 for q in b] for p in a])
    sums = np.vstack([np.kron(np.eye(len(a)), np.ones(len(b))), np.kron(np.ones(len(a)), np.eye(len(b)))])
    work = linprog(costs.ravel(), A_eq=sums, b_eq=[n / bag.total() for bag in (a, b) for n in bag.values()]).fun
    first, second = ({path[:2] for path in bag} for bag in (a, b))
    return (2 / (1 + work / 0.5) + len(first & second) / len(first | second)) / 3


@pytest.mark.parametrize(
    ("name", "sales_of", "count"), [("groceries", groceries_baskets, 9835), ("chinook", chinook_baskets, 59)]
)
def test_public_warehouses(name, sales_of, count, public_data):
    folder, engine, baskets = public_data(name), sa.create_engine("sqlite://"), defaultdict(Counter)
    index = customers.customer_index(engine, getattr(customers, name)(engine, folder))
    for customer, path in sales_of(folder):
        baskets[customer][path] += 1
    assert len(index) == len(baskets) == count

    matches = index.top_k(1, k=5)
    assert matches.scores == pytest.approx([score(baskets[1], baskets[id]) for id in matches.ids])
    others = set(range(2, 30)) - set(matches.ids)
    assert max(score(baskets[1], baskets[id]) for id in others) <= matches.scores[-1] + 1e-9
