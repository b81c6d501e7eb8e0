"""Files as people and programs really save them. Each test is one sample of a kind."""

import json
from datetime import date, datetime

import openpyxl
import pandas as pd
import pytest

import nearkin as nk


@pytest.fixture
def read(tmp_path):
    def read(text, name="table.csv", **options):
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return nk.read(tmp_path / name, **options)

    return read


pytestmark = pytest.mark.filterwarnings("error::nearkin.NearkinWarning")


def right_or_refused(work, right):
    """For what is ambiguous: the right reading, or an error. A warning beside a wrong reading is neither."""
    try:
        got = work()
    except nk.NearkinError:
        return
    assert got == right


def test_rows_named_by_r(read):
    table = read('"mpg" "cyl"\n"Mazda RX4" 21 6\n"Datsun 710" 22.8 4\n"Valiant" 18.1 6\n', "cars.txt")
    assert table["mpg"].to_list() == [21, 22.8, 18.1]


def test_rows_named_by_r_between_tabs(read):
    table = read("mpg\tcyl\nMazda\t21\t6\nDatsun\t22.8\t4\nValiant\t18.1\t6\n", "cars.tsv")
    assert table["cyl"].to_list() == [6, 4, 6]


def test_a_survey_with_a_second_header_row(read):
    text = "Q1,Q2\nHow old are you?,How many cars?\n" + "".join(f"{20 + n},{n % 3}\n" for n in range(30))
    right_or_refused(lambda: read(text)["Q1"].to_list(), list(range(20, 50)))


def test_a_totals_row_is_no_record(read):
    text = "shop,sold,stock\nNorth,10,1\nSouth,20,2\nEast,5,4\nTotal,35,7\n"
    right_or_refused(lambda: read(text)["shop"].to_list(), ["North", "South", "East"])


def test_a_firm_called_total_is_a_record(read):
    assert len(read("firm,staff\nShell,90\nEni,30\nTotal,100\n")) == 3


def test_codes_guarded_for_a_spreadsheet(read):
    assert read('code,n\n="0041",1\n="0042",2\n')["code"].to_list() == ["0041", "0042"]


def test_dates_without_separators(read):
    table = read("date,price\n20141013T000000,1\n20150225T000000,2\n")
    assert pd.to_datetime(table["date"].to_list()).tolist() == [datetime(2014, 10, 13), datetime(2015, 2, 25)]
    assert table["date"].dtype.is_temporal()


def test_the_year_may_come_first(read):
    right = [date(2024, 1, 15), date(2023, 11, 2), date(2024, 3, 9)]
    right_or_refused(lambda: read("day,n\n24-01-15,1\n23-11-02,2\n24-03-09,3\n")["day"].to_list(), right)


def test_nobody_is_born_in_the_future(read):
    text = "name,born\na,25/03/55\nb,14/07/88\nc,30/11/62\n"
    right_or_refused(lambda: [day.year for day in read(text)["born"]], [1955, 1988, 1962])


def test_numbers_with_one_unit(read):
    assert read("film,length\na,90 min\nb,100 min\nc,185 min\n")["length"].to_list() == [90, 100, 185]


def test_cyrillic_from_windows(read):
    towns = ["Москва", "Санкт-Петербург", "Новосибирск", "Екатеринбург"]
    text = "город,n\n" + "".join(f"{town},{n}\n" for n, town in enumerate(towns))
    right_or_refused(lambda: read(text.encode("cp1251"))[:, 0].to_list(), towns)


def test_json_with_a_wrapper(read):
    table = read(json.dumps({"count": 2, "results": [{"a": 1, "b": "x"}, {"a": 2, "b": "y"}]}), "reply.json")
    assert table["a"].to_list() == [1, 2]


def test_geojson(read):
    def point(n):
        return {"type": "Feature", "properties": {"n": n}, "geometry": {"type": "Point", "coordinates": [n, 50]}}

    table = read(json.dumps({"type": "FeatureCollection", "features": [point(1), point(2)]}), "places.geojson")
    assert table["n"].to_list() == [1, 2]


def test_a_formula_that_was_never_computed(tmp_path):
    book = openpyxl.Workbook()
    for row in [["net", "gross"], [10, "=A2*2"], [20, "=A3*2"]]:
        book.active.append(row)
    book.save(tmp_path / "book.xlsx")
    right_or_refused(lambda: nk.read(tmp_path / "book.xlsx")["gross"].to_list(), [20, 40])


def test_parquet_keeps_the_order_of_grades(tmp_path):
    grades = pd.Categorical(["tin", "oak", "ash"], categories=["oak", "ash", "tin"], ordered=True)
    pd.DataFrame({"grade": grades}).to_parquet(tmp_path / "t.parquet")
    assert nk.Stack({"grade": "ordinal"}).fit(nk.read(tmp_path / "t.parquet")).similarity(0, 2) == 0.5


def test_parquet_with_a_half_hour_offset(tmp_path):
    times = pd.to_datetime(["2024-01-01T00:00+05:30", "2024-01-02T00:00+05:30", "2024-01-05T00:00+05:30"])
    pd.DataFrame({"at": times}).to_parquet(tmp_path / "t.parquet")
    assert nk.Stack({"at": "numeric"}).fit(nk.read(tmp_path / "t.parquet")).similarity(0, 1) == 0.75
