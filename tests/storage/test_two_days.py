"""The example of two days, against full scans under the first day's statistics."""

import numpy as np
import pytest

import nearkin as nk
from examples.warehouse import two_days

TRACKS = (
    "SELECT track.id, artist_id, album_id, genre_id, seconds FROM track JOIN album ON album.id = album_id ORDER BY 1"
)


def test_the_second_days_neighbours_equal_a_full_scan(url, engine, db, sql):
    with engine.begin() as connection:
        two_days.open_the_shop(connection)
    two_days.share(url)
    assert two_days.refresh(url)["tracks"] == (1200, 0, 0, (), "this is the first refresh", 6000, 1)
    span, customers = np.ptp(np.array(sql(TRACKS))[:, 4]), db.open_recipe("customers")
    with engine.begin() as connection:
        two_days.trade_for_a_day(connection)
    done = two_days.refresh(url)
    assert (done["tracks"], done["customers"][:5]) == ((4, 5, 3, (), None, 6005, 2), (1, 1, 1, (), None))

    tracks = np.array(sql(TRACKS))
    assert np.ptp(tracks[:, 4]) > span  # So a new fit would give other scores.
    _, artist, album, genre, _ = (tracks[:, None] == tracks).transpose(2, 0, 1).astype(int)
    near = np.maximum(1 - abs(tracks[:, None, 4] - tracks[:, 4]) / span, 0)
    scores = ((artist + album) / 3 + genre + near) / 3 - np.eye(len(tracks))
    best = np.argsort(-scores.round(9), kind="stable")[:, :5]
    written = np.array(sql("SELECT query, id, score FROM like_tracks ORDER BY query, rank"))
    assert np.array_equal(written[:, 0], tracks[:, 0].repeat(5))
    assert np.array_equal(written[:, 1], tracks[best, 0].ravel())
    assert written[:, 2] == pytest.approx(np.take_along_axis(scores, best, 1).ravel())

    rows = db.read("customer")
    for roll_up in two_days.RECIPES["customers"]["roll_ups"]:
        rows = rows.join(db.roll_up(**roll_up), left_on="id", right_on=roll_up["by"], how="left", maintain_order="left")
    db.update_index(customers)
    scan = customers.remove(customers.ids).add(rows).top_k_many(k=3, same="country", method="scan")
    written = sql("SELECT query, id, score FROM like_customers ORDER BY query, rank")
    assert len(written) == 180
    assert written == [match[:3] for match in scan] == [match[:3] for match in nk.connect(url).run_recipe("customers")]
