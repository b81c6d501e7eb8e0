"""Seeded fuzzing of the parsing that is ours. NEARKIN_FUZZ sets how many files each test tries."""

import csv
import io
import os
import random

import nearkin as nk

SEEDS = range(int(os.environ.get("NEARKIN_FUZZ", 30)))
SCRAPS = [*',,;;\t|  \n\n\n\r"""\\019.-%=#:/()é€a\0\xa0٣', "NA", "Total", "1,234", "31/01/24", " kg", "true", "\ufeff"]
ODD_CELLS = ["007", " 01", "+4915112345678", "NA", "nan", "", "1.234", "1,5", "1e3", "x", " x\t", "a\xa0b", '"a" b"']
ODD_CELLS += ['"a\nb"', '"a,b"', '""', "Total", "24-01-15", "02/01/2024", "TRUE", "9" * 20, "\0", "\r", '="01"', "-0"]


def outcome(path, **options):
    try:
        table = nk.read(path, **options)
    except nk.NearkinError as error:
        return str(error)
    return table.schema, table.rows()


def scraps(draw, most):
    return "".join(draw.choices(SCRAPS, k=draw.randint(0, most)))


def test_any_text_gives_a_table_or_a_clear_error(tmp_path):
    for draw in map(random.Random, SEEDS):
        (tmp_path / "a.txt").write_bytes((draw.choice(["", "a,b\n", "a;b\n1;2\n", "a\n"]) + scraps(draw, 30)).encode())
        options = draw.choice(
            [{}, {}, {"header": draw.randint(0, 3)}, {"as_is": True}, {"delimiter": draw.choice(" €,")}]
        )
        assert outcome(tmp_path / "a.txt", **options)


def test_what_the_csv_module_writes_is_read_back(tmp_path):
    for draw in map(random.Random, SEEDS):
        rows = [
            (str(n), *("x" + scraps(draw, 4).replace("\0", "").replace("\ufeff", "") for _ in "bc")) for n in range(4)
        ]
        text, quoting = io.StringIO(), draw.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
        csv.writer(text, delimiter=draw.choice(",;\t|"), quoting=quoting).writerows([["a", "b", "c"], *rows])
        (tmp_path / "a.csv").write_bytes(text.getvalue().encode())
        assert nk.read(tmp_path / "a.csv", text=["a", "b", "c"], as_is=True).rows() == rows


def test_polars_casts_give_what_the_distinct_values_do(tmp_path, monkeypatch):
    monkeypatch.setattr("nearkin.files.meaning._SAMPLE", 5)
    monkeypatch.setattr("nearkin.files.delimited.BLOCK", 64)
    monkeypatch.setattr("nearkin.files.delimited._HEAD_LINES", 8)
    tables = 0
    for draw in map(random.Random, SEEDS):
        mark, point = draw.choice([",.", ";,", "\t."])
        rows = [[str(n), f"{n}{point}5", draw.choice(["a", "b c", "01 x"]), "2024-01-31", "true"] for n in range(20)]
        for _ in range(draw.randint(0, 2)):
            draw.choice(rows)[draw.randrange(5)] = draw.choice(ODD_CELLS)
        order = draw.sample(range(5), draw.randint(2, 5))
        lines = [mark.join(row[at] for at in order) for row in ["abcde", *rows]]
        if draw.random() < 0.3:
            odd = ["", mark * (len(order) - 1), lines[0], lines[1] + mark, lines[1].rpartition(mark)[0]]
            lines.insert(draw.randint(15, 21), draw.choice(odd))
        (tmp_path / "a.csv").write_bytes((draw.choice(["\n", "\r\n"]).join(lines) + draw.choice(["", "\n"])).encode())
        options = draw.choice([{}, {}, {"id": "abcde"[order[0]]}, {"text": "abcde"[order[0]]}])
        found = outcome(tmp_path / "a.csv", **options)
        with monkeypatch.context() as patch:
            patch.setattr("nearkin.files.meaning._CASTS", [])
            patch.setattr("nearkin.files.delimited._has_codes", lambda *_: True)
            assert found == outcome(tmp_path / "a.csv", **options), lines
        tables += not isinstance(found, str)
    assert tables > len(SEEDS) / 2
