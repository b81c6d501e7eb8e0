"""Two days at a music shop that serves "similar tracks" and "customers like this one" from its own database.

    python examples/warehouse/two_days.py         # in a temporary SQLite file
    python examples/warehouse/two_days.py URL     # in an empty database of your own

The tables are laid out like those of the Chinook sample, and filled with seeded random rows.
"""

import random
import sys
import tempfile
from datetime import date, datetime, timedelta
from pathlib import Path
from typing import Any

import sqlalchemy as sa

import nearkin as nk

TRACKS, ALBUMS, CUSTOMERS, INVOICES = 1200, 100, 60, 400
GENRES = ["Rock", "Jazz", "Latin", "Blues", "Classical"]
COUNTRIES = ["Brazil", "Canada", "France"]

IN_THE_CATALOGUE = {"metric": "hierarchy", "tree": "catalogue"}
STACKS = {
    "tracks": nk.Stack({"id": IN_THE_CATALOGUE, "genre_id": "nominal", "seconds": "numeric"}),
    "customers": nk.Stack(
        {
            "track_id": nk.metric("emd", ground=IN_THE_CATALOGUE),
            "genre.name": "bag_jaccard",
            "quantity_by_month": "euclidean",
        }
    ),
}
SALES = {"table": "invoice_line", "by": "invoice.customer_id", "amount": "quantity"}
THIS_YEAR = {"time": "invoice.day", "since": "2025-01-01", "until": "2026-01-01"}
RECIPES = {
    "tracks": {"stack": "tracks", "table": "track", "id": "id", "changed": "updated_at", "k": 5},
    "customers": {
        "stack": "customers",
        "table": "customer",
        "id": "id",
        "roll_ups": [
            SALES | {"item": "track_id"},
            SALES | THIS_YEAR | {"item": "genre.name", "every": "month"},
        ],
        "k": 3,
        "same": "country",
    },
}


# What the team does


def share(url: Any) -> None:
    """Once: say what alike means, which rows it is for, and where the neighbours go."""
    db = nk.connect(url)
    db.hierarchy_from_tables("catalogue", table="track", key="id", levels=["artist.name", "album.title"])
    for name, recipe in RECIPES.items():
        db.save_stack(name, STACKS[name])
        db.save_recipe(name, recipe | {"write_to": f"like_{name}"})


def refresh(url: Any) -> dict[str, Any]:
    """Every night. From cron, this is `nearkin refresh tracks` and `nearkin refresh customers`."""
    return {name: nk.connect(url).refresh(name) for name in RECIPES}


# What happens in the shop


def open_the_shop(connection: sa.Connection) -> None:
    for statement in Path(__file__).with_name("music.sql").read_text().split(";")[:-1]:
        connection.execute(sa.text(statement))
    chance, spring = random.Random(1), datetime(2025, 3, 1, 9)
    _insert(connection, "genre", list(enumerate(GENRES)))
    _insert(connection, "artist", [(n, f"Artist {n}") for n in range(ALBUMS // 3 + 1)])
    _insert(connection, "album", [(n, f"Album {n}", n // 3) for n in range(ALBUMS)])
    tracks = [(n, n % ALBUMS, chance.randrange(len(GENRES)), chance.randint(90, 600)) for n in range(TRACKS)]
    _insert(connection, "track", [(*track, str(spring + timedelta(minutes=track[0]))) for track in tracks])
    _insert(connection, "customer", [(n, chance.choice(COUNTRIES)) for n in range(CUSTOMERS)])
    days = [date(2024, 10, 1) + timedelta(chance.randrange(400)) for _ in range(INVOICES)]
    _insert(connection, "invoice", [(n, n % CUSTOMERS, str(day)) for n, day in enumerate(days)])
    lines = [(n, chance.randrange(10, TRACKS), chance.randint(1, 3)) for n in range(INVOICES) for _ in range(4)]
    _insert(connection, "invoice_line", lines)


def trade_for_a_day(connection: sa.Connection) -> None:
    """A new album sells to a new customer and an old one. Some tracks are cut or withdrawn, and a customer leaves."""
    now = "2025-11-20 14:00:00"
    _insert(connection, "album", [(ALBUMS, "A new album", 0)])
    _insert(connection, "track", [(TRACKS + n, ALBUMS, 1, 200 + 150 * n, now) for n in range(4)])
    _insert(connection, "customer", [(CUSTOMERS, "France")])
    _insert(connection, "invoice", [(INVOICES, CUSTOMERS, now[:10]), (INVOICES + 1, 1, now[:10])])
    _insert(connection, "invoice_line", [(INVOICES + n % 2, TRACKS + n, 1) for n in range(4)])
    for statement in (
        "UPDATE track SET seconds = seconds - 30, updated_at = :now WHERE id BETWEEN 20 AND 24",
        "DELETE FROM track WHERE id < 3",
        "DELETE FROM invoice_line WHERE invoice_id IN (SELECT id FROM invoice WHERE customer_id = 7)",
        "DELETE FROM invoice WHERE customer_id = 7",
        "DELETE FROM customer WHERE id = 7",
    ):
        connection.execute(sa.text(statement), {"now": now})


def _insert(connection: sa.Connection, name: str, rows: list[tuple[Any, ...]]) -> None:
    cells = [{f"c{place}": cell for place, cell in enumerate(row)} for row in rows]
    connection.execute(sa.text(f"INSERT INTO {name} VALUES ({', '.join(f':{key}' for key in cells[0])})"), cells)


def main(url: str) -> None:
    engine = sa.create_engine(url)
    like_track_100 = sa.text("""
        SELECT rank, track.id, album.title, track.seconds, score
        FROM like_tracks JOIN track USING (id) JOIN album ON album.id = track.album_id
        WHERE query = 100 ORDER BY rank""")
    for day, business in (("first", open_the_shop), ("second", trade_for_a_day)):
        with engine.begin() as connection:
            business(connection)
        if day == "first":
            share(url)
        print(f"The {day} night", *(f"  {name}: {done}" for name, done in refresh(url).items()), sep="\n")
        with engine.connect() as connection:
            print("\nTracks like track 100, in plain SQL", *connection.execute(like_track_100), sep="\n  ")
        print(
            "\nA colleague needs only the URL and a name", nk.connect(url).run_recipe("customers", of=[1]), "", sep="\n"
        )
    engine.dispose()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(sys.argv[1] if len(sys.argv) > 1 else f"sqlite:///{folder}/music.db")
