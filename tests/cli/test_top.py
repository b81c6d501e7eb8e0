import csv
import itertools
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

CARS = ("cars.csv", "--id", "car")
NUMBERS = ("year", "mileage", "price")
CONDITIONS = ("Fair", "Good", "Excellent")


def cars():
    with Path("cars.csv").open() as file:
        return {row.pop("car"): row for row in csv.DictReader(file)}


def gower(rows, a, b, **weights):
    """Gower's coefficient by hand, over the cells that `a` has. Where `b` has none, the mean of all pairs stands in."""
    total = count = 0
    for name in (name for name in a if a[name]):
        cells = [row[name] for row in rows.values() if row[name]]
        pairs = [(a[name], b[name])] if b[name] else list(itertools.combinations(cells, 2))
        if name in NUMBERS:
            span = max(map(float, cells)) - min(map(float, cells))
            similarities = [1 - abs(float(x) - float(y)) / span for x, y in pairs]
        elif name == "condition":
            similarities = [1 - abs(CONDITIONS.index(x) - CONDITIONS.index(y)) / 2 for x, y in pairs]
        else:
            similarities = [x == y for x, y in pairs]
        total, count = total + weights.get(name, 1) * sum(similarities) / len(pairs), count + weights.get(name, 1)
    return total / count


def best(rows, query, among, k, **weights):
    scores = {id: gower(rows, query, rows[id], **weights) for id in among}
    return [(id, pytest.approx(scores[id])) for id in sorted(scores, key=lambda id: -round(scores[id], 12))[:k]]


def found(lines):
    return [(str(line["id"]), float(line["score"])) for line in lines]


def test_like_a_row_with_a_weight_and_a_filter(nearkin):
    rows = cars()
    run = nearkin("top", *CARS, "--like", 3, "-k", 4, "--weight", "mileage=2", "--where", "price<9500", "--format=csv")
    cheap = [id for id, row in rows.items() if int(row["price"]) < 9500]
    assert found(run.csv) == best(rows, rows["3"], cheap, 4, mileage=2)
    assert list(run.csv[0]) == ["query", "id", "score", "coverage", *rows["3"]]
    assert all(line.items() >= rows[line["id"]].items() for line in run.csv)


def test_like_a_record(nearkin):
    rows = cars()
    run = nearkin("top", *CARS, "--record", "color=blue", "--record", "year=2015", "-k", 3, "--format=json")
    assert found(run.json) == best(rows, {"color": "Blue", "year": "2015"}, rows, 3)


def test_a_record_holds_lists_as_json(nearkin):
    Path("a.jsonl").write_text('{"tags": ["a", "b"]}\n{"tags": ["c"]}\n')
    run = nearkin("top", "a.jsonl", "--record", 'tags=["c", "d"]', "-k", 1, "--format=json")
    assert (found(run.json), run.json[0]["tags"]) == ([("1", 0.5)], ["c"])


@pytest.mark.parametrize("format", ["csv", "json"])
def test_every_row_in_several_batches(nearkin, monkeypatch, format):
    monkeypatch.setattr("nearkin.cli.pairs._MATCHES_PER_BATCH", 5)
    rows = cars()
    lines = getattr(nearkin("top", *CARS, "--all", "-k", 2, "--format", format), format)
    assert [str(line["query"]) for line in lines] == [id for id in rows for _ in range(2)]
    assert found(lines) == [match for id in rows for match in best(rows, rows[id], [i for i in rows if i != id], 2)]


def test_explanations_add_up_in_every_format(nearkin):
    command = ("top", *CARS, "--like", 10, "-k", 1, "--explain", "--format")
    (match,), (line,) = nearkin(*command, "json").json, nearkin(*command, "csv").csv
    reasons = {reason["field"]: reason for reason in match["explanation"]}
    assert sum(reason["contribution"] for reason in reasons.values()) == pytest.approx(match["score"])
    assert (reasons["mileage"]["similarity"], line["mileage.similarity"]) == (None, "")
    assert float(line["price.similarity"]) == pytest.approx(1 - abs(9900 - match["price"]) / (24500 - 3400))
    shown = [text.split() for text in nearkin(*command, "table").out.splitlines()]
    assert ["price", "numeric", "9900", str(match["price"]), f"{reasons['price']['similarity']:.4f}"] in [
        words[:5] for words in shown
    ]


def test_no_matches_is_still_a_whole_answer(nearkin):
    command = ("top", *CARS, "--all", "--where", "price<0", "--explain", "--show", "make", "--format")
    assert nearkin(*command, "json").json == []
    assert nearkin(*command, "csv").out.startswith("query,id,score,coverage,make,make.similarity,")
    assert nearkin(*command, "table") == (0, "", "No matches.\n")


def test_an_inferred_stack_can_be_edited_and_used(nearkin):
    rows = cars()
    stack = nearkin("infer", *CARS, "--exclude", "make").out
    Path("cars.toml").write_text(stack.replace("[fields.price]", "[fields.price]\nweight = 3"))
    run = nearkin("top", *CARS, "--like", 1, "--stack", "cars.toml", "--format=csv")
    assert found(run.csv) == best(rows, rows["1"], list(rows)[1:], 10, price=3, make=0)
    assert "make" in nearkin("infer", *CARS, "--format=json").json["fields"]


def test_letter_case_in_the_header_changes_nothing(nearkin):
    Path("cars.toml").write_text(nearkin("infer", *CARS).out)
    options = ("--like", 1, "--where", "price>5000", "--weight", "year=2", "--show", "make", "--format=csv")
    expected = found(nearkin("top", *CARS, *options).csv)
    header, rest = Path("cars.csv").read_text().split("\n", 1)
    Path("cars.csv").write_text(f"{header.upper()}\n{rest}")
    assert found(nearkin("top", *CARS, *options).csv) == expected
    assert found(nearkin("top", *CARS, *options, "--stack", "cars.toml").csv) == expected


def test_ids_stay_as_written_and_reading_options_apply(nearkin):
    Path("a.csv").write_text("v;n;on\n1.10;1.234;02/01/24\n1.1;2.000;03/01/24\n")
    command = ("top", "a.csv", "--id", "v", "--like", "1.1", "--format=json", "--decimal", ",")
    assert "--dates dmy" in nearkin(*command).err
    (match,) = nearkin(*command, "--dates", "mdy").json
    assert (match["id"], match["n"], match["on"]) == ("1.10", 1234, "2024-02-01")


def test_a_join_lists_each_pair_once_with_both_rows(nearkin):
    rows = cars()
    lines = nearkin("join", *CARS, "--threshold", 0.6, "--format=csv").csv
    pairs = {(a, b) for a in rows for b in rows if int(a) < int(b) and gower(rows, rows[a], rows[b]) >= 0.6}
    assert pairs and sorted((line["query"], line["id"]) for line in lines) == sorted(pairs)
    for line in lines:
        assert (line["left.price"], line["right.price"]) == (rows[line["query"]]["price"], rows[line["id"]]["price"])


def test_a_join_of_two_files_uses_the_columns_that_both_have(nearkin):
    rows = cars()
    Path("wanted.csv").write_text("buyer,COLOR,year,note\nb1,Red,2016,x\nb2,Blue,2020,y\n")
    run = nearkin("join", "wanted.csv", "cars.csv", "--id=buyer", "--right-id=car", "-k2", "--explain", "--format=json")
    wishes = [{"color": "Red", "year": "2016"}, {"color": "Blue", "year": "2020"}]
    assert found(run.json) == [match for wish in wishes for match in best(rows, wish, rows, 2)]
    assert [line["query"] + line["left.note"] for line in run.json] == ["b1x", "b1x", "b2y", "b2y"]
    assert [(reason["field"], reason["a"]) for reason in run.json[3]["explanation"]] == [
        ("color", "Blue"),
        ("year", 2020),
    ]


def test_stored_stacks_and_tables(nearkin, monkeypatch):
    import sqlite3

    import nearkin as nk

    with sqlite3.connect("team.db") as connection:
        connection.execute("create table lot (car integer, price real, year integer)")
        connection.executemany("insert into lot values (?, ?, ?)", [(1, 0, 0), (2, 10, 9), (3, 90, 1), (4, 100, 10)])
    connection.close()
    db = nk.connect("team.db")
    for column in ("price", "year"):
        db.save_stack("a@b", nk.Stack({column: "numeric"}))
    command = ("top", "--table", "lot", "--id", "car", "--like", 1, "-k", 1, "--format=csv", "--stack")
    assert found(nearkin(*command, "a@b@1", "--db", "team.db").csv) == [("2", 0.9)]
    monkeypatch.setenv("NEARKIN_DB", "team.db")
    assert found(nearkin(*command, "a@b").csv) == [("3", 0.9)]
    run = nearkin("join", "cars.csv", "--right-table", "lot", "--id", "car", "--stack", "a@b", "-k1", "--format=csv")
    assert len(run.csv) == 12


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("top cars.csv", "one of --like"),
        ("top cars.csv --like 1 --all", "one of --like"),
        ("top --like 1", "Give either a file"),
        ("top --like 1 --table cars", "--db"),
        ("top absent.csv --like 1", "Cannot read absent.csv"),
        ("top cars.csv --like 99", "No row has the id '99'"),
        ("top cars.csv --like 1 --id cars", "Did you mean 'car'"),
        ("top cars.csv --like Ford --id make", "repeated"),
        ("top cars.csv --like 1 -k 0", "`k`"),
        ("top cars.csv --like 1 --weight milage=2", "Did you mean 'mileage'"),
        ("top cars.csv --like 1 --weight 2", "FIELD=NUMBER"),
        ("top cars.csv --like 1 --weight car=2", "leaves it out"),
        ("top cars.csv --all --show colour --format csv", "Did you mean 'color'"),
        ("top cars.csv --like 1 --stack cars@2", "give --db"),
        ("top cars.csv --like 1 --stack a.toml", "Cannot read a.toml"),
        ("top cars.csv --like 1 --stack a.toml --exclude year", "--exclude"),
        ("top cars.csv --record colour=Red", "Did you mean 'color'"),
        ("top cars.csv --record price=cheap", "not a number"),
        ("top cars.csv --record year=1 --record year=2", "already"),
        ("join cars.csv", "--threshold"),
        ("join cars.csv --threshold 80 --format json", "from 0 to 1"),
        ("join cars.csv -k 1 --right-id car", "second table"),
        ("join cars.csv -k 1 --show colour", "Did you mean 'color'"),
        ("metrics nominl", "Did you mean 'nominal'"),
    ],
)
def test_bad_input_gives_one_line_and_no_output(nearkin, command, message):
    code, out, err = nearkin(*command.split())
    assert (code, out, len(err.splitlines())) == (1, "", 1)
    assert err.startswith("Error: ") and message in err


def test_metrics_lists_plugins_and_their_failures(nearkin, install_plugins):
    source = (
        "import nearkin as nk\n"
        "class Near(nk.Distance):\n"
        '    """Is it [bold]near[/]?\n\n    More words."""\n'
        "    name = 'near'\n    radius: float = 2.5\n"
        "@nk.hookimpl\ndef nearkin_metrics(): return [Near]\n"
    )
    with pytest.warns(UserWarning, match="failed to load"):
        install_plugins(cli_near=source, cli_broken="raise ImportError('no wheel')")
    listing = " ".join(nearkin("metrics").out.split())
    assert "near Is it [bold]near[/]? Options: scale, curve, radius." in listing
    assert "cli_broken failed to load ImportError: no wheel" in listing
    described = nearkin("metrics", "near").out
    assert "More words." in described and "radius = 2.5" in described
    entries = {entry["name"]: entry for entry in nearkin("metrics", "--format=json").json}
    assert (entries["near"]["plugin"], entries["noisy_or"]["kind"]) == ("cli_near", "combiner")


@pytest.mark.skipif(os.name != "posix", reason="sends signals")
@pytest.mark.parametrize("ending", ["closed pipe", "Ctrl-C"])
def test_stopping_early_is_quiet(tmp_path, ending):
    (tmp_path / "a.csv").write_text("a,b\n" + "".join(f"{n % 7},{n % 11}\n" for n in range(200)))
    program = "import signal as s; s.signal(s.SIGINT, s.default_int_handler); from nearkin.cli.app import main; main()"
    command = [sys.executable, "-c", program, "top", tmp_path / "a.csv", "--all", "-k", "100", "--format=json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.readline()
        if ending == "Ctrl-C":
            process.send_signal(signal.SIGINT)
            process.stdout.read()
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 130 if ending == "Ctrl-C" else 1)


def test_a_small_run_imports_nothing_slow():
    program = (
        "import atexit, sys; from nearkin.cli.app import main; "
        "slow = {'numba', 'scipy', 'pandas', 'sqlalchemy'}; "
        "atexit.register(lambda: print(*slow & set(sys.modules), file=sys.stderr)); main()"
    )
    table = Path(__file__).parents[2] / "examples" / "data" / "cars.csv"
    environment = {name: value for name, value in os.environ.items() if name != "NEARKIN_DB"}
    run = subprocess.run(
        [sys.executable, "-c", program, "top", table, "--like=1"], capture_output=True, env=environment
    )
    assert (run.returncode, run.stderr.strip()) == (0, b"")


def test_a_search_with_a_plain_stack_loads_no_task_and_no_other_plugin(tmp_path):
    (stack := tmp_path / "stack.toml").write_text('fields.year.metric = "numeric"')
    table = Path(__file__).parents[2] / "examples" / "data" / "cars.csv"
    program = (
        "import atexit, sys; from nearkin.cli.app import main; atexit.register(lambda: print(*sys.modules)); main()"
    )
    words = [sys.executable, "-c", program, "top", table, "--like=1", "--stack", stack]
    environment = {name: value for name, value in os.environ.items() if name != "NEARKIN_DB"}
    modules = set(subprocess.check_output(words, text=True, env=environment).split())
    assert "nearkin_plugins.plain" in modules and not modules & {"nearkin.tasks", "nearkin_plugins.vectors"}


def test_a_misspelt_label_in_a_record_is_reported(nearkin):
    cars = ("top", "cars.csv", "--id", "car", "--record", "year=2017", "--record")
    assert "Did you mean 'Blue'" in nearkin(*cars, "color=Bleu").err
    assert not nearkin(*cars, "color=blue").err
    assert not nearkin("top", "cafes.csv", "--id", "entry", "--record", "name=The Corner Kaffee").err
