"""Roll-ups through foreign keys, within a period, and as series."""

import csv
from collections import Counter, defaultdict
from datetime import date

import polars as pl
import pytest
import sqlalchemy as sa

import nearkin as nk
from examples.warehouse import customers

SHOP = """
CREATE TABLE genre (id INTEGER PRIMARY KEY, name TEXT);
CREATE TABLE track (id INTEGER PRIMARY KEY, genre_id INTEGER REFERENCES genre (id));
CREATE TABLE invoice (id INTEGER PRIMARY KEY, who INTEGER, at {});
CREATE TABLE line (invoice_id INTEGER REFERENCES invoice (id), track_id INTEGER REFERENCES track (id), paid NUMERIC);
INSERT INTO genre VALUES (1, 'Rock'), (2, 'Jazz');
INSERT INTO track VALUES (1, 1), (2, 1), (3, 2), (4, NULL);
INSERT INTO invoice VALUES (1, 7, '2023-12-31 23:59:59'), (2, 7, '2024-01-01'), (3, 8, '2024-03-01'), (4, 9, NULL);
INSERT INTO line VALUES (1, 1, 1), (2, 2, 2), (2, 3, 0.5), (3, 3, 4), (3, 4, 8), (4, 1, 16)
"""


@pytest.mark.parametrize("kind", ["TIMESTAMP", "DATE", "TEXT"])
def test_keys_periods_and_series(db, sql, kind):
    sql(SHOP.format(kind))

    def rolled(*item, **options):
        return db.roll_up("line", "invoice.who", *item, **options).rows()

    assert rolled("genre.name") == [(7, ["Jazz", "Rock"]), (8, ["Jazz"]), (9, ["Rock"])]
    timed = {"amount": "paid", "time": "invoice.at"}
    assert rolled("genre.name", **timed, since="2024-01-01", until=date(2024, 3, 1)) == [(7, {"Rock": 2, "Jazz": 0.5})]
    assert rolled(**timed, every="month") == [(7, [1, 2.5, 0, 0]), (8, [0, 0, 0, 12]), (9, [0, 0, 0, 0])]
    assert rolled(**timed, every="year", since="2024-02-01", until="2026-01-01") == [(8, [12, 0])]
    assert rolled(time="invoice.at", every="week", until="2024-01-09") == [(7, [1, 2, 0])]
    assert rolled(time="invoice.at", every="day", since="2030-01-01") == []


def test_times_with_a_zone_count_in_utc(postgres_url):
    options = f"{postgres_url.query['options']} -ctimezone=Asia/Tokyo"
    engine = sa.create_engine(postgres_url.update_query_dict({"options": options}), poolclass=sa.NullPool)
    with engine.begin() as connection:
        connection.exec_driver_sql("CREATE TABLE t AS SELECT 1 AS who, timestamptz '2024-01-31 23:00Z' AS at")
    span = {"since": "2024-01-01", "until": "2024-03-01"}
    assert nk.connect(engine).roll_up("t", "who", time="at", every="month", **span).rows() == [(1, [1, 0])]


def test_a_roll_up_saves_as_parquet_and_scores_alike(db, sql, tmp_path):
    sql(SHOP.format("DATE"))
    rows = db.roll_up("line", "invoice.who", "genre.name", amount="paid", time="invoice.at", every="month")
    rows.write_parquet(path := tmp_path / "rows.parquet")
    assert pl.read_parquet(path).rows() == rows.rows()
    for table in (rows, nk.read(path)):
        index = nk.Stack({"genre.name": "bag_jaccard", "paid_by_month": "dtw"}).fit(table, id="invoice.who")
        assert index.similarity(7, 8, weights={"paid_by_month": 0}) == pytest.approx(0.5 / 7)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "Give an `item`"),
        ({"item": "genre.nam"}, r"Unknown column 'genre\.nam'\. Did you mean 'genre\.name'"),
        ({"item": "track_id", "since": "2024-01-01"}, "`time` names the column"),
        ({"time": "invoice.at", "every": "months"}, "Did you mean 'month'"),
        ({"time": "invoice.at", "every": "day", "since": "1/2/24"}, "`since` is a date"),
        ({"time": "invoice.at", "every": "day", "since": "1900-01-01"}, "may have 10,000 days"),
        ({"time": "invoice.at", "every": "day", "since": "2024-01-01", "until": "2023-01-01"}, "not before"),
    ],
)
def test_bad_options(db, sql, options, message):
    sql(SHOP.format("DATE"))
    with pytest.raises(nk.NearkinError, match=message):
        db.roll_up("line", "invoice.who", **options)


@pytest.mark.parametrize("url", ["sqlite"], indirect=True)
@pytest.mark.parametrize(
    ("script", "message"),
    [
        ("UPDATE invoice SET at = '03/01/2024' WHERE id = 3", "holds '03/01/2024'"),
        ("UPDATE invoice SET at = 2024 WHERE id = 3", "holds '2024'"),
        ("DELETE FROM invoice WHERE id = 3", "are orphans"),
    ],
)
def test_what_sqlite_lets_through_is_named(db, sql, script, message):
    sql(f"{SHOP.format('DATE')}; {script}")
    with pytest.raises(nk.NearkinError, match=message):
        db.roll_up("line", "invoice.who", time="invoice.at", every="month")


def test_chinook_from_an_invoice_line_to_its_customer_and_genre(public_data):
    folder, engine = public_data("chinook"), sa.create_engine("sqlite://")
    customers.chinook(engine, folder)
    table = {
        name: list(csv.DictReader((folder / f"{name}.csv").read_text("utf-8").splitlines()))
        for name in ("Genre", "Track", "Invoice", "InvoiceLine")
    }
    names = {row["GenreId"]: row["Name"] for row in table["Genre"]}
    genres = {row["TrackId"]: names[row["GenreId"]] for row in table["Track"]}
    buyers, expected = {row["InvoiceId"]: int(row["CustomerId"]) for row in table["Invoice"]}, defaultdict(Counter)
    for line in table["InvoiceLine"]:
        expected[buyers[line["InvoiceId"]]][genres[line["TrackId"]]] += 1
    assert (
        dict(nk.connect(engine).roll_up("InvoiceLine", "Invoice.CustomerId", "Genre.Name", bag=True).rows()) == expected
    )
