import csv
import io
import json
from datetime import date
from decimal import Decimal
from pathlib import Path

import numpy as np
import pytest
from rich.cells import cell_len

from nearkin.cli.output import write_rows


def test_text_stays_text_in_a_spreadsheet_and_numbers_stay_numbers(capsys):
    texts = ["=1+1", "+A1", "-A1", "@SUM(A1)", " =1", "\tx", "a=b", "-3", 'x,"y"\nz']
    write_rows({"=name": texts, "n": [-1.5] * 9, "mixed": [-2, "-x", None] * 3}, "csv")
    header, *rows = csv.reader(io.StringIO(capsys.readouterr().out))
    assert header == ["'=name", "n", "mixed"]
    assert [row[0] for row in rows] == [f"'{text}" for text in texts[:6]] + texts[6:]
    assert [row[1:] for row in rows[:3]] == [["-1.5", "-2"], ["-1.5", "'-x"], ["-1.5", ""]]


def test_ids_are_written_as_they_were_read(capsys):
    write_rows({"code": ["007", "1.10"], "key": [Decimal(10**20 + 1), Decimal("2.5")]}, "csv")
    assert capsys.readouterr().out == "code,key\n007,100000000000000000001\n1.10,2.5\n"


def test_json_is_valid_whatever_the_cells(capsys):
    columns = {
        'a "b"': [np.nan, np.inf, 1e-7],
        "nested": [{"x": [np.nan]}, {2, 1}, None],
        "vector": np.eye(3),
        "on": [date(2024, 1, 2), None, None],
        "flag": [True, False, None],
        "text": ["Škoda", "},\n{", "\u2028"],
    }
    write_rows([columns, columns], "json")
    assert json.loads(capsys.readouterr().out, parse_constant=pytest.fail) == 2 * [
        {
            'a "b"': None,
            "nested": {"x": [None]},
            "vector": [1, 0, 0],
            "on": "2024-01-02",
            "flag": True,
            "text": "Škoda",
        },
        {'a "b"': None, "nested": [1, 2], "vector": [0, 1, 0], "on": None, "flag": False, "text": "},\n{"},
        {'a "b"': 1e-7, "nested": None, "vector": [0, 0, 1], "on": None, "flag": None, "text": "\u2028"},
    ]


@pytest.mark.parametrize("format", ["table", "csv", "json"])
def test_cells_are_never_markup_or_terminal_codes(nearkin, format):
    text = "id,[/b]\x1b[2J\n[/x]:smile:,a\x1b[31m\n\x1b]0;t\x07,b\x9b\n"
    Path("a.csv").write_text(text, encoding="utf-8")
    code, out, err = nearkin("top", "a.csv", "--id", "id", "--all", "--explain", "--format", format)
    assert code == 0 and "[/x]:smile:" in out and "[/b]" in out
    assert all(line.isprintable() for line in (out + err).split("\n"))


def test_messages_and_stacks_hold_no_terminal_codes(nearkin):
    Path("a.csv").write_text("a\x9b2J,b\nx,y\nz,w\n", encoding="utf-8")
    for command in (["infer", "a.csv"], ["infer", "a.csv", "--format=json"], ["infer", "\x1b[2J.csv"]):
        _, out, err = nearkin(*command)
        assert "2J" in out + err and all(line.isprintable() for line in (out + err).split("\n"))


def test_a_wide_table_fits_the_screen_and_loses_no_column(nearkin):
    names = [f"measure{chr(97 + number)}" for number in range(26)]
    rows = [["id", *names, "word"], *([f"r{n}", *(n * 1000 + at for at in range(26)), "東京" * 30] for n in (1, 2, 3))]
    Path("a.csv").write_text("\n".join(",".join(map(str, row)) for row in rows), encoding="utf-8")
    lines = nearkin("top", "a.csv", "--id", "id", "--like", "r1", "--explain").out.splitlines()
    assert max(map(cell_len, lines)) <= 80
    assert [word for line in lines if line.startswith("id ") for word in line.split()[1:]][2:] == [*names, "word"]
    assert {str(2000 + at) for at in range(26)} <= {
        word for line in lines if line[:3] == "r2 " for word in line.split()
    }
