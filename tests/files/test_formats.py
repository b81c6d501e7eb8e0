"""Formats, text encodings and layouts: a file as people save it reads as the clean one does."""

import gzip
import json
from datetime import date, datetime
from pathlib import Path

import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlsxwriter

import nearkin as nk
from nearkin.kit import to_column

pytestmark = pytest.mark.filterwarnings("error::nearkin.NearkinWarning")

CLEAN = 'id,name,joined,price\n007,José,2024-01-15,1250.5\n012,"Zoë, Jr",2023-11-02,-8.25\n013,None,2022-03-28,\n'
EXPECTED = {
    "id": ["007", "012", "013"],
    "name": ["José", "Zoë, Jr", "None"],
    "joined": [date(2024, 1, 15), date(2023, 11, 2), date(2022, 3, 28)],
    "price": [1250.5, -8.25, None],
}
EUROPEAN = "id;name;joined;price\n007;José;15.01.2024;1.250,5\n012;Zoë, Jr;02.11.2023;-8,25\n013;None;28.03.2022;NA\n"
ZIP_OF_THE_FUTURE = b"PK\1\2\0\0\xff" + bytes(39) + b"PK\5\6" + bytes(4) + b"\1\0\1\0\x2e" + bytes(9)
TABBED = EUROPEAN.replace(";", "\t")


@pytest.fixture
def workbook(tmp_path):
    def save(merge=None, **sheets):
        with xlsxwriter.Workbook(tmp_path / "rows.xlsx", {"default_date_format": "dd/mm/yy"}) as book:
            for name, rows in sheets.items():
                sheet = book.add_worksheet(name)
                for number, row in enumerate(rows):
                    sheet.write_row(number, 0, row)
            if merge:
                sheet.merge_range(*merge)
        return (tmp_path / "rows.xlsx").read_bytes()

    return save


SAVED = {
    "clean": CLEAN,
    "semicolons": EUROPEAN,
    "tabs": TABBED,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.strip(),
    "empty rows": "\n" + CLEAN.replace("\n", "\n\n  \n,,,\n"),
    "spaces": CLEAN.replace(",", ", ").replace(",  Jr", ",\u00a0Jr").replace("\n", " \n"),
    "spaces after quotes": CLEAN.replace('Jr"', 'Jr"  '),
    "trailing delimiter": CLEAN.replace("\n", ",\n"),
    "padded with NUL": CLEAN.replace("José", "José\0\0"),
    "code fence": f"```csv\n{CLEAN}```\n",
    "mixed line ends": CLEAN.replace("\n", "\r", 2),
    "footnote": CLEAN + "\nSource: our own records\n",
    "joined end to end": CLEAN.replace("\n013", "\n\ufeffid,name,joined,price\n013"),
    "total": CLEAN + "Total,,,1242.25\n",
    "cp1252": EUROPEAN.encode("cp1252"),
    "gzip": gzip.compress(CLEAN.encode(), mtime=0),
    **{name: EUROPEAN.encode(name) for name in ["utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"]},
}


@pytest.mark.parametrize("way", SAVED)
def test_a_file_reads_the_same_however_it_was_saved(read, way):
    assert read(SAVED[way]) == EXPECTED


@pytest.mark.parametrize("name", ["ROWS.TSV", "rows [1] (copy).tsv.gz", "строки*.txt"])
def test_the_name_does_not_matter(read, name):
    assert read(TABBED, name) == EXPECTED


@pytest.mark.parametrize("encoding", ["cp1252", "utf-8"])
@pytest.mark.parametrize(
    "cell", ["£3 each", "at 20°", "Crème brûlée", "Straße", "it’s", "Škoda", "café", "a €", "in m²"]
)
def test_short_files_are_not_taken_for_another_language(read, cell, encoding):
    assert read(f"a\n{cell}\n".encode(encoding)) == {"a": [cell]}


@pytest.mark.parametrize(
    ("encoding", "names"),
    [
        ("cp1250", ["Jiří Dvořák", "Tomáš Černý", "Petr Novák"]),
        ("cp1250", ["Szőke Ernő", "Kovács Győző", "Nagy Péter"]),
        ("cp1254", ["Ayşe Yılmaz", "Mehmet Doğan", "Ali Kaya"]),
        ("cp1257", ["Jānis Bērziņš", "Līga Kalniņa", "Anna Ozola"]),
        ("cp1252", ["Ana Muñoz", "José Peña", "Luis Ruiz"]),
        ("cp1252", ["Tea at £3.50", "£2.10 for jam"]),
    ],
)
def test_latin_code_pages_are_told_apart(read, encoding, names):
    content = "id,name\n" + "".join(f"{n},{name}\n" for n, name in enumerate(names))
    assert read(content.encode(encoding))["name"] == names


def test_one_accent_far_down_a_windows_file_counts(read):
    assert read(("a\n" + "x" * 300_000 + "\ncafé\n").encode("cp1252"))["a"][-1] == "café"


@pytest.mark.parametrize(
    ("encoding", "towns"),
    [("cp1251", ["Москва", "Казань"]), ("cp1250", ["Łódź", "Gdańsk", "Wrocław"]), ("cp932", ["東京都", "さくら"])],
)
def test_another_code_page_is_not_read_as_western(read, encoding, towns):
    content = "\n".join(["town", *towns]).encode(encoding)
    assert read(content) == read(content, encoding=encoding) == {"town": towns}


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("a,b\nx|y|z,p|q|r\nu|v|w,s|t|u\n", {"a": ["x|y|z", "u|v|w"], "b": ["p|q|r", "s|t|u"]}),
        ("a\tb\nx;y;z\t\nu;v;w\t1\n", {"a": ["x;y;z", "u;v;w"], "b": [None, 1]}),
        ("a;b, c\nx;1,5\ny;2,5\n", {"a": ["x", "y"], "b, c": [1.5, 2.5]}),
        ('"a"\n"x, y"\n"u|v"\n', {"a": ["x, y", "u|v"]}),
        ("a\nAnn Lee\nBob Stone\n", {"a": ["Ann Lee", "Bob Stone"]}),
        ('a,b\n5" disk,1\n3" nail,2\n', {"a": ['5" disk', '3" nail'], "b": [1, 2]}),
        ('a,b\n"one\r\ntwo ""2""",1\n', {"a": ['one\r\ntwo "2"'], "b": [1]}),
        (",a\n0,x\n1,y\n", {"row": [0, 1], "a": ["x", "y"]}),
        ("#,a,b\n1,,\n2,,\n3,x,\n", {"#": [1, 2, 3], "a": [None, None, "x"], "b": [None] * 3}),
        ("a,b\n", {"a": [], "b": []}),
        ("price\n1,5\n2\n-3,25\n", {"price": [1.5, 2, -3.25]}),
        ('[\n  { "a": 1}]', {"a": [1]}),
    ],
)
def test_awkward_cells_do_not_change_the_layout(read, content, expected):
    assert read(content) == expected


@pytest.mark.parametrize(
    "above", ["Report\n\n", "Report, 2024;;;\n", "# Made: today\n# By: us\n", "sep=;\n", "A;;B;\n"]
)
def test_lines_above_the_header_are_passed_over(read, above):
    line = above.count("\n") + 1
    assert read(above + EUROPEAN) == EXPECTED
    assert read(above + EUROPEAN, header=line) == EXPECTED


def test_a_file_without_a_header_is_refused_and_can_be_read(read):
    with pytest.raises(nk.NearkinError, match="--header 0"):
        read("x,1.5\ny,2.5\n")
    assert read("x,1.5\ny,2.5\n", header=0) == {"column_1": ["x", "y"], "column_2": [1.5, 2.5]}


@pytest.mark.parametrize(
    ("name", "content", "options", "message"),
    [
        ("a.csv", "a,b\n" + "1,2\n" * 100 + "1,2,3,4,5\n", {}, "Line 102 has 5 cells"),
        ("a.csv", "a,b\n1,2\n1,2,3,4,5\n", {}, "Line 3 has 5 cells"),
        ("a.csv", 'a,b\n1,"x\n2,y\n3,z\n', {}, "quote opens on line 2"),
        ("a.csv", 'a,b\n1,"x\n2,"y"\n3,z\n', {}, "quote opens on line 2"),
        ("a.csv", " \n", {}, "empty"),
        ("a.csv", ",,\n,,\n", {}, "no table"),
        ("a.csv", "\ufeff", {}, "no table"),
        ("a.csv", b"n,caf\xe9s\n1,2\n", {"encoding": "utf-8"}, "not all utf-8"),
        ("a.csv", bytes(range(256)), {}, "--encoding"),
        ("a.csv", CLEAN, {"encoding": "klingon"}, "Unknown encoding"),
        ("a.csv", CLEAN, {"header": 9}, "Line 9 is empty"),
        ("a.csv", CLEAN, {"header": -1}, "`header`"),
        ("a.csv", CLEAN, {"delimiter": "::"}, "`delimiter`"),
        ("a.csv", CLEAN, {"skip": ["x"]}, "`skip`"),
        ("a.csv", CLEAN, {"last_year": 50}, "`last_year`"),
        ("a.csv", "a\né\n".encode() + b"x\n" * 200_000 + b"\xe9", {}, "not all UTF-8"),
        ("a.csv", CLEAN, {"decimal": ";"}, "`decimal`"),
        ("a.csv", CLEAN, {"dates": "us"}, "`dates`"),
        ("a.csv", CLEAN, {"text": ["prize"]}, "Did you mean 'price'"),
        ("a.csv", CLEAN, {"id": 0}, "`id`"),
        ("a.csv", CLEAN, {"encoding": 1252}, "`encoding`"),
        ("a.xls", b"\xd0\xcf\x11\xe0" + bytes(600), {}, "not a workbook"),
        ("a.csv.gz", gzip.compress(CLEAN.encode(), mtime=0)[:-9], {}, "cut short"),
        ("a.parquet", CLEAN, {}, "not a whole Parquet file"),
        ("a.xlsx", CLEAN, {}, "not a workbook"),
        ("a.xlsx", ZIP_OF_THE_FUTURE, {}, "not a workbook"),
        ("a.jsonl", '{"a": 1}\n\n{"a": 2,}\n', {}, "Line 3 is not valid JSON"),
        ("a.jsonl", '{"a": 1}\n{"a": 2', {}, "Line 2 is not valid JSON"),
        ("a.jsonl", '{"a": 1}\n5\n', {}, "Line 2 holds 5"),
        ("a.jsonl", '{"a": "\\ud83d"}\n', {}, "surrogate"),
        ("a.jsonl", '{"a": ' + "[" * 100_000, {}, "Line 1 is not valid JSON"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_faults_are_named(read, name, content, options, message):
    with pytest.raises(nk.NearkinError, match=message):
        read(content, name, **options)


def test_a_missing_file_and_a_folder_are_named(tmp_path):
    for path in (tmp_path / "absent.csv", tmp_path):
        with pytest.raises(nk.NearkinError, match=f"Cannot read .*{path.name}"):
            nk.read(path)


@pytest.mark.parametrize("kind", [str, Path])
def test_a_url_in_place_of_a_file_is_not_shown(kind):
    with pytest.raises(nk.NearkinError, match="--db") as caught:
        nk.read(kind("postgresql://ann:hunter2@127.0.0.1/team"))
    assert "hunter2" not in str(caught.value)


def test_a_delimiter_can_be_given(read):
    assert read("a\tb, c\n1\tx,y\n", "rows.tsv") == {"a": [1], "b, c": ["x,y"]}
    assert read("a:b\n1:2\n", delimiter=":") == {"a": [1], "b": [2]}
    assert read("a\nLee, Ann\nStone, Bob\n", delimiter="tab") == {"a": ["Lee, Ann", "Stone, Bob"]}


def test_a_long_file_is_judged_by_all_of_its_rows(read):
    assert read("a,b\n" + "1,2\n" * 4999 + "1.5,x\n") == {"a": [1] * 4999 + [1.5], "b": ["2"] * 4999 + ["x"]}


def test_parquet_keeps_its_types(read, tmp_path):
    pl.DataFrame(EXPECTED).write_parquet(tmp_path / "made")
    assert read((tmp_path / "made").read_bytes(), "rows[1].parquet") == EXPECTED


def test_a_pandas_index_in_parquet_is_not_compared(tmp_path):
    pd.DataFrame({"mass": [1.5, 2.5, 9.0]}, index=[40, 7, 12]).to_parquet(tmp_path / "rows.parquet")
    rows = nk.read(tmp_path / "rows.parquet")
    assert (rows["row"].to_list(), list(nk.Stack.infer(rows).fields)) == ([40, 7, 12], ["mass"])


@pytest.mark.parametrize("orient", ["records", "columns", "index", "table"])
def test_json_as_pandas_saves_it(read, orient):
    frame = pd.DataFrame({"a": [1, 2], "b": ["x", "y"]})
    assert read(frame.to_json(orient=orient, index=orient in ("columns", "index")), "a.json") == frame.to_dict("list")


def test_json_rows_may_sit_under_a_key(read):
    rows = [{"a": 1}, {"a": 2}]
    for whole in ({"count": 2, "results": rows}, {"reply": {"page": {"items": rows}, "next": None}}, {"a": [1, 2]}):
        assert read(json.dumps(whole), "a.json") == {"a": [1, 2]}
    assert read(json.dumps({"n": 2, "items": rows}), "a.jsonl") == {"n": [2], "items": [rows]}
    both = json.dumps({"old": [{"a": 0}], "new": rows})
    with pytest.raises(nk.NearkinError, match="--sheet old"):
        read(both, "a.json")
    assert read(both, "a.json", sheet="new") == {"a": [1, 2]}
    with pytest.raises(nk.NearkinError, match="rows or columns"):
        read('{"ann": {"age": 1}, "bob": {"age": 2}}', "a.json")


def test_geojson_has_a_row_for_each_feature(read):
    road = {"type": "LineString", "coordinates": [[0, 0], [1, 1]]}
    features = [
        {"type": "Feature", "id": 7, "properties": {"n": 1}, "geometry": {"type": "Point", "coordinates": [4.5, 50]}},
        {"type": "Feature", "id": 8, "properties": None, "geometry": road},
    ]
    found = read(json.dumps({"type": "FeatureCollection", "features": features}), "places.geojson")
    assert found == {
        "n": [1, None],
        "id": [7, 8],
        "longitude": [4.5, None],
        "latitude": [50, None],
        "geometry": [None, road],
    }


def test_parquet_from_pandas_keeps_its_index_order_and_offset(tmp_path):
    grades = pd.Categorical(["tin", "oak", "ash"], categories=["oak", "ash", "tin"], ordered=True)
    times = pd.to_datetime(["2024-01-01T00:00+05:30", "2024-01-02T00:00+05:30", "2024-01-05T00:00+05:30"])
    pd.DataFrame({"grade": grades, "at": times}, pd.RangeIndex(10, 16, 2)).to_parquet(tmp_path / "a.parquet")
    rows = nk.read(tmp_path / "a.parquet")
    assert rows["row"].to_list() == [10, 12, 14]
    assert [time.isoformat() for time in rows["at"]] == [time.isoformat() for time in times]
    assert nk.Stack({"grade": "ordinal"}).fit(rows).similarity(0, 2) == 0.5


def test_parquet_from_spark_keeps_far_times(tmp_path):
    times = [datetime(9999, 12, 31), datetime(1500, 1, 1), datetime(2024, 1, 1)]
    pq.write_table(pa.table({"at": times}), tmp_path / "a", use_deprecated_int96_timestamps=True, store_schema=False)
    assert nk.read(tmp_path / "a")["at"].to_list() == times


def test_a_formula_gives_its_result_or_an_error(tmp_path):
    def save(*results):
        with xlsxwriter.Workbook(tmp_path / "a.xlsx") as book:
            sheet = book.add_worksheet()
            sheet.write_column("A1", ["net", 10, 20])
            sheet.write("B1", "gross")
            for row, result in enumerate(results, 2):
                sheet.write_formula(f"B{row}", f"=A{row}*2", None, result)
        return tmp_path / "a.xlsx"

    assert nk.read(save(20, 40))["gross"].to_list() == [20, 40]
    for unknown in (0, ""):
        with pytest.raises(nk.NearkinError, match="cell B2 was never computed"):
            nk.read(save(unknown, unknown))


RECORDS = [
    {"bag": {"tea": 2}, "series": [1, 2.5], "tags": ["a"], "graph": {"edges": [[1, "b"]]}, "mixed": [1, "a"]},
    {"bag": {"jam": 1.5}, "series": [3], "tags": [], "graph": {"nodes": {"x": "C"}}, "mixed": [{"a": 1}, {"b": 2}]},
    {"bag": {}, "series": None, "tags": ["b", "c"], "graph": None, "mixed": [2**70]},
]


@pytest.mark.parametrize(
    "content",
    [
        "\n".join(map(json.dumps, RECORDS)),
        "\r\n\r\n".join(map(json.dumps, RECORDS)).encode("utf-16"),
        json.dumps(RECORDS, indent=2),
    ],
    ids=["lines", "windows", "array"],
)
def test_json_cells_arrive_whole(read, content):
    assert read(content, "rows.jsonl") == {name: [record[name] for record in RECORDS] for name in RECORDS[0]}


def test_json_mappings_reach_the_index_whole(tmp_path):
    (tmp_path / "rows.jsonl").write_text('{"bag": {"tea": 2, "jam": 1}}\n{"bag": {"tea": 1, "oil": 1}}\n{}\n')
    index = nk.Stack({"bag": "bag_jaccard"}).fit(nk.read(tmp_path / "rows.jsonl"))
    assert (len(index), index.similarity(0, 1)) == (3, 1 / 4)


def test_json_scalars_mean_what_they_would_in_csv(read):
    content = '{"n": 1.234, "on": "31/01/2024", "ok": true}\n{"n": "NA"}\n{"n": "2,5", "late": "007"}\n{"n": NaN}'
    assert read(content, "rows.jsonl") == {
        "n": [1.234, None, 2.5, None],
        "on": [date(2024, 1, 31), None, None, None],
        "ok": [True, None, None, None],
        "late": [None, None, "007", None],
    }


def test_a_workbook_reads_as_its_csv_does(read, workbook):
    rows = [[None, *row] for row in [EXPECTED, *zip(*EXPECTED.values(), strict=True)]]
    assert read(workbook(Notes=[["Read me"]], Data=[[], *rows[:2], [], *rows[2:]]), "a.XLSX") == EXPECTED


def test_a_workbook_keeps_every_digit_among_text(read, workbook):
    rows = [["n", "at"], [1 / 8e12, datetime(2024, 1, 2, 3, 4)], [1.234], ["n/a"], ["7,5"]]
    found = read(workbook(Data=rows), "a.xlsx")
    assert found == {"n": [1 / 8e12, 1.234, None, 7.5], "at": [datetime(2024, 1, 2, 3, 4), None, None, None]}


def test_a_point_in_a_workbooks_text_may_group_thousands(read, workbook):
    content = workbook(Data=[["price", "share"], ["9.300", 1.234], ["18.700", 5.678]])
    with pytest.raises(nk.NearkinError, match=r"'9\.300' in column 'price'.*decimals or thousands"):
        read(content, "a.xlsx")
    assert read(content, "a.xlsx", decimal=",") == {"price": [9300, 18700], "share": [1.234, 5.678]}


def test_zeros_that_a_workbook_shows_are_kept(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "rows.xlsx") as book:
        padded, money = book.add_format({"num_format": "000"}), book.add_format({"num_format": "0.000"})
        book.add_worksheet("Notes").write("AB2", 5, padded)
        sheet = book.add_worksheet("Data")
        sheet.write_row("AA1", ["price", "id"])
        sheet.write_column("AA2", [7, 8, 9.5], money)
        sheet.write_column("AB2", [7, 1234, "x", None], padded)
    found = nk.read(tmp_path / "rows.xlsx").to_dict(as_series=False)
    assert found == {"price": [7, 8, 9.5], "id": ["007", "1234", "x"]}


def test_a_value_merged_down_belongs_to_each_row(read, workbook):
    content = workbook(Data=[["a", "b"], [None, 1], [None, 2]], merge=(1, 0, 2, 0, "x"))
    assert read(content, "a.xlsx") == {"a": ["x", "x"], "b": [1, 2]}


def test_a_choice_of_sheets_is_the_users(read, workbook):
    content = workbook(Old=[["a", "b"], [1, 2]], New=[["a", "b"], [3, 4]])
    with pytest.raises(nk.NearkinError, match=r"\['Old', 'New'\].*--sheet Old"):
        read(content, "a.xlsx")
    assert read(content, "a.xlsx", sheet="New") == {"a": [3], "b": [4]}
    with pytest.raises(nk.NearkinError, match="Did you mean 'New'"):
        read(content, "a.xlsx", sheet="Neww")


STACKS = {
    "a.toml": '[fields."größe"]\r\nmetric = "numeric"\r\n',
    "a.JSON": '{"fields":\r\n{"größe": "numeric"}}',
    "no suffix": '{"fields": {"größe": "numeric"}}',
}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252", "utf-16"])
@pytest.mark.parametrize("name", STACKS)
def test_stack_files_read_however_they_were_saved(tmp_path, name, encoding):
    (tmp_path / name).write_bytes(STACKS[name].encode(encoding))
    assert nk.Stack.load(tmp_path / name) == nk.Stack({"größe": "numeric"})


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.toml", '\ncombine =\u00a0"mean"\n', r"line 2.*\\xa0"),
        ("a.json", '{"fields": {"a": "numeric", "a": "nominal"}}', "'a' is repeated"),
    ],
)
def test_faults_in_stack_files_are_shown(tmp_path, name, content, message):
    (tmp_path / name).write_text(content, encoding="utf-8")
    with pytest.raises(nk.NearkinError, match=message):
        nk.Stack.load(tmp_path / name)


def test_a_long_frame_reaches_the_index_as_its_lists_would():
    cells = {"town": ["b", None, "a", ""] * 15_000, "day": [date(2024, 1, 2), date(1, 1, 1), None] * 20_000}
    cells |= {"none": [None] * 60_000}
    frame = pl.DataFrame(cells, schema_overrides={"none": pl.String})
    assert {name: list(to_column(frame[name])) for name in cells} == cells
