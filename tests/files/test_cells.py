"""What the cells of a text file mean."""

import csv
import warnings
from datetime import date, datetime

import pytest

import nearkin as nk

pytestmark = pytest.mark.filterwarnings("error::nearkin.NearkinWarning")


@pytest.fixture
def table(tmp_path):
    """Reads columns of text, given by name, back from a file."""

    def table(columns, between=",", **options):
        with (tmp_path / "rows.csv").open("w", newline="", encoding="utf-8") as file:
            rows = zip(*columns.values(), strict=True)
            csv.writer(file, delimiter=between).writerows([["label", *columns], *(["x", *row] for row in rows)])
        return nk.read(tmp_path / "rows.csv", **options)

    return table


@pytest.fixture
def column(table):
    return lambda cells, **options: table({"a": cells}, **options)["a"].to_list()


def same(found, expected):
    return [(type(cell), cell) for cell in found] == [(type(cell), cell) for cell in expected]


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1", " -2 ", "+3", ""], [1, -2, 3, None]),
        (["1.5", "2", "1e3", ".5", "1E-2"], [1.5, 2.0, 1000.0, 0.5, 0.01]),
        (["1.234", "2.500"], [1.234, 2.5]),
        (["1,5", "1,234", "-0,25"], [1.5, 1.234, -0.25]),
        (["0,125", "1,234"], [0.125, 1.234]),
        (["1,234.5", "1,234", "7"], [1234.5, 1234.0, 7.0]),
        (["1.234,5", "1.234"], [1234.5, 1234.0]),
        (["1,234,567", "12,500"], [1234567, 12500]),
        (["1\u00a0234,5", "12 500"], [1234.5, 12500.0]),
        (["１２．５", "－3"], [12.5, -3.0]),
        (["1'234.5", "2"], [1234.5, 2.0]),
        (["1,5", "2,5", "3.5"], [1.5, 2.5, 3.5]),
        (["−2.5", "(3.25)", "4.75-"], [-2.5, -3.25, -4.75]),
        (["$1,200.50", "-$3", "($4)", "5"], [1200.5, -3.0, -4.0, 5.0]),
        (["12,5 €", "3 €"], [12.5, 3.0]),
        (["7%", "12.5 %", "0"], [0.07, 0.125, 0.0]),
        (["90 min", "100 min", "NA"], [90, 100, None]),
        (["12kg", "7.5 kg", "1,200.5 kg"], [12.0, 7.5, 1200.5]),
        (["USD 12", "USD 7"], [12, 7]),
        (["900 sq ft", "1200 sq ft"], [900, 1200]),
        (["1 year", "2 years"], [1, 2]),
        (["1", "NA", "n/a", "NaN", "null", "-", "?", "#DIV/0!", "\\N"], [1] + [None] * 8),
        (["TRUE", "false", "NA"], [True, False, None]),
        (["9007199254740993", "1"], [9007199254740993, 1]),
        (["NA", ""], [None, None]),
    ],
)
def test_numbers_in_their_common_spellings(column, cells, expected):
    assert same(column(cells), expected)


@pytest.mark.parametrize(
    "cells",
    [
        ["007", "12", "13"],
        ["12345678901234567890123", "1"],
        ["None", "1", "2"],
        ["None", "NA", "null", "Red"],
        ["yes", "no"],
        ["1.2.10", "3.4.11"],
        ["12-34-56", "65-43-21"],
        ["192.168.1.1", "192.168.100.101", "10.100.200.201"],
        ["01.10", "01.1", "12.30"],
        ["+4915112345678", "+15551234567"],
        ["1,2,3", "4,5,6", "7,8"],
        ["1,2", "3", "4,17", "5,6,7"],
        ["101,102", "101,102,103,104,105,106,107"],
        ["2WD", "4WD", "4WD"],
        ["１丁目", "２丁目", "２丁目"],
        ["10:30", "11:45"],
        ["12A", "14A", "15A"],
        ["1980s", "1990s"],
        ["12 Main", "7 High", "9 Mill"],
    ],
)
def test_codes_and_labels_stay_as_written(column, cells):
    assert column(cells) == cells


def test_options_keep_a_column_as_written(column):
    assert column(["1.10", "1.1", "NA"], id="A") == ["1.10", "1.1", "NA"]
    assert same(column(["3", "-4"], id="a"), [3, -4])
    assert column(["3", "02/01/24 "], text="a") == ["3", "02/01/24 "]


def test_marks_for_gaps_can_be_given(column):
    assert column(["None", "1", "-999"], missing=["None", "-999"]) == [None, 1, None]
    assert column(["1.5", "-999.0", "-999.01"], missing=-999) == [1.5, None, -999.01]


@pytest.mark.parametrize(("mark", "decimal"), [(",", "."), (" ", "."), (".", ",")])
def test_three_digit_codes_could_be_a_number_or_a_list(column, mark, decimal):
    cells = ["105", f"101{mark}102{mark}103"]
    with pytest.raises(nk.NearkinError, match=f"line 3, may be one number.*--decimal '[{decimal}]'.*--text a"):
        column(cells)
    assert (column(cells, text="a"), column(cells, decimal=decimal)) == (cells, [105, 101_102_103])


@pytest.mark.parametrize("bare", ["7", "0.45"])
def test_a_number_among_percentages_is_refused(column, bare):
    with pytest.raises(nk.NearkinError, match=f"'{bare}' in column 'a', line 3, may be a share.*--text a"):
        column(["45%", bare])


def test_codes_that_were_guarded_from_a_spreadsheet(read):
    content = 'code,n\n="0041",1\n"=""42""",2\n'
    assert read(content)["code"] == read(content, id="code")["code"] == ["0041", "42"]


def test_a_fault_is_placed_by_its_line_and_id(read):
    with pytest.raises(nk.NearkinError, match=r"line 5 \(id 'b'\)"):
        read('key,note,n\na,"two\nlines",5\n\nb,x," 1,234"\n', id="key")
    with pytest.raises(nk.NearkinError, match="record 2,"):
        read('[{"n": 5},\n\n{"n": "1,234"}]', "a.json")


@pytest.mark.parametrize(("between", "cell"), [(",", "1,234"), (";", "1,234"), (";", "1.234")])
def test_a_mark_that_could_be_either_names_the_option(column, between, cell):
    with pytest.raises(nk.NearkinError, match=rf"'{cell}' in column 'a', line 3.*--decimal"):
        column(["5", cell], between=between)
    other = ".,".replace(cell[1], "")
    assert column([cell], between=between, decimal=cell[1]) == [1.234]
    assert column([cell], between=between, decimal=other) == [1234]


def test_one_column_settles_another(table):
    found = table({"a": ["1.234"], "b": ["2,5"], "c": ["02/01/24"], "d": ["01/31/24"]}, ";")
    assert found.row(0)[1:] == (1234, 2.5, date(2024, 2, 1), date(2024, 1, 31))


@pytest.mark.parametrize(
    "cells",
    [
        ["2024-01-31", "1999-02-03"],
        ["2024/1/31", "1999/2/3"],
        ["31/01/2024", "03/02/1999"],
        ["1/31/24", "2/3/99"],
        ["31.01.24", "03.02.99"],
        ["31 Jan 2024", "3-FEB-99"],
        ["January 31st, 2024", "Wed, Feb 3, 1999"],
        ["20240131T000000", "19990203T000000"],
        ["24-01-31", "99-02-03"],
        ["2024-01-31 00:00:00", "1999-02-03T00:00Z"],
    ],
)
def test_dates_in_their_common_spellings(column, cells):
    assert same(column([*cells, "NA"]), [date(2024, 1, 31), date(1999, 2, 3), None])


def test_two_digit_years_get_their_century(table, monkeypatch):
    monkeypatch.setattr("nearkin.files.dates._this_year", lambda: 2025)

    def years(name, *written, **options):
        return [day.year for day in table({name: [f"25/03/{year}" for year in written]}, dates="dmy", **options)[name]]

    assert years("born", "30", "05") == [1930, 2005]
    assert years("hired", "55", "88", "12") == [1955, 1988, 2012]
    assert years("due", "30", "05", "99") == [2030, 2005, 1999]
    with pytest.raises(nk.NearkinError, match=r"1945 or 2045.*--last-year"):
        years("due", "24", "45")
    assert years("due", "24", "45", "75", last_year=2080) == [2024, 2045, 2075]


@pytest.mark.parametrize(
    "cells", [["24-01-15", "23-11-02", "24-03-09"], ["24-01-15", "22-02-15", "23-03-15"], ["24.01.15", "23.11.02"]]
)
def test_a_year_that_may_come_first_names_the_option(column, cells):
    with pytest.raises(nk.NearkinError, match="--dates ymd"):
        column(cells)
    assert [column(cells, dates=order)[0] for order in ("ymd", "dmy")] == [date(2024, 1, 15), date(2015, 1, 24)]


def test_times_are_kept_and_zones_become_utc(column):
    cells = ["1/31/2024 12:05 AM", "1/31/2024 1:05:30 pm", "2024-01-31T09:00:00.25+02:00", "2024-01-31"]
    times = [(0, 5), (13, 5, 30), (7, 0, 0, 250_000), (0, 0)]
    assert column(cells) == [datetime(2024, 1, 31, *time) for time in times]


def test_a_date_that_could_be_either_names_the_option(column):
    with pytest.raises(nk.NearkinError, match=r"'02/01/24' in column 'a', line 3.*--dates dmy"):
        column(["01/01/24", "02/01/24"])
    with pytest.raises(nk.NearkinError, match=r"'31/01/24'.*day first, but '01/31/24'"):
        column(["31/01/24", "01/31/24"])
    found = [column(["02/01/24"], dates=order)[0] for order in ("dmy", "mdy", "ymd")]
    assert found == [date(2024, 1, 2), date(2024, 2, 1), date(2002, 1, 24)]


@pytest.mark.parametrize(
    ("cells", "typo"),
    [
        (["1.5", "2.5", "3.5", "4"], "5.o"),
        (["1.5", "2.5", "3.5", "4"], "5,5"),
        (["1,5", "2,5", "1.003,5", "NA", "n/a", "4"], "5,o"),
        (["$1", "$2", "$3", "$4"], "$5k"),
        (["31/01/2024", "01/02/2024", "NA", "02/02/2024", "03/02/2024"], "31/02/2024"),
        (["2024-01-31", "2024-02-01", "2024-02-02", "2024-02-03"], "2024-02-30"),
        (["2024-01-31", "2024-02-01", "2024-02-02", "2024-02-03"], "0000-01-01"),
        (["31 Jan 2024", "1 Feb 2024", "2 Feb 2024", "3 Feb 2024"], "4 Fbe 2024"),
    ],
)
def test_one_typo_is_reported_and_not_compared_as_text(table, cells, typo):
    rows = table({"a": [*cells, typo]}, ";")
    with pytest.warns(nk.NearkinWarning) as caught:
        nk.Stack.infer(rows)
    assert typo in str(caught[0].message)
    with pytest.raises(nk.NearkinError, match=f"row {len(cells)}"):
        nk.Stack({"a": "numeric"}).fit(rows)


@pytest.mark.parametrize("typo", ["015", "1,5,5"])
def test_a_typo_that_looks_like_a_code_or_a_list_is_refused(column, typo):
    cells = [f"{number},5" for number in range(12)] + [typo]
    with pytest.raises(nk.NearkinError, match=f"'{typo}' in column 'a', line 14.*--text a"):
        column(cells)


@pytest.mark.parametrize("cells", [["12 kg", "750 g", "9 kg"], ["$12", "€7", "£9"]])
def test_mixed_units_are_refused(column, cells):
    with pytest.raises(nk.NearkinError, match=r"line 3, has another unit.*--text a"):
        column(cells)


def test_a_gap_among_numbers_is_one_among_labels_unless_it_belongs_there(table):
    columns = {"mass": ["1", "NA", "-"], "sex": ["f", "NA", "-"], "country": ["ZA", "NA", "DE"], "rh": ["+", "NA", "-"]}
    assert table(columns).rows()[1:] == [("x", None, None, "NA", None), ("x", None, None, "DE", "-")]
    doubtful = {"mass": ["1", "NA"], "from": ["TX", "NA"]}
    with pytest.raises(nk.NearkinError, match=r"--text from.*--missing NA"):
        table(doubtful)
    assert (table(doubtful, missing="NA")[1, "from"], table(doubtful, text="from")[1, "from"]) == (None, "NA")


@pytest.mark.parametrize(
    ("usual", "odd", "expected"),
    [
        ("12", "007", "007"),
        ("12", " 007", "007"),
        ("12", "+4915112345678", "+4915112345678"),
        ("12", "1.5", 1.5),
        ("1.5", "1,234.5", 1234.5),
        ("1,5", "1.234", 1234),
        ("true", "tRUE", True),
        ("word", " pad ", "pad"),
        ("2024-01-31 10:00:00", "2024-01-31T10:00+01:00", datetime(2024, 1, 31, 9)),
    ],
)
def test_a_cell_that_no_sample_holds_counts(column, usual, odd, expected):
    assert column([usual] * 1501 + [odd] + [usual] * 1500)[1501] == expected


def test_cars93_keeps_rotary_and_none(public_data):
    cars = nk.read(public_data("tables/cars93.csv"))
    with warnings.catch_warnings(action="ignore"):
        index = nk.Stack.infer(cars).fit(cars, id="Make")
    reasons = index.explain("Mazda RX-7", "Acura Integra")
    assert (reasons["Cylinders"].a, reasons["AirBags"].b, reasons["AirBags"].similarity) == ("rotary", "None", 0)
    assert cars.shape == (93, 27)


def test_long_columns_that_only_start_with_digits_stay_text(table):
    columns = {"street": [f"{n} High Street" for n in range(10_001)], "mass": [f"{n} kg" for n in range(10_001)]}
    assert table(columns).row(-1) == ("x", "10000 High Street", 10_000)
