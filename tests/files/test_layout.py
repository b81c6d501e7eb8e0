"""Where the table is: each file is read rightly, or refused with the option that settles it."""

import pytest

import nearkin as nk

pytestmark = pytest.mark.filterwarnings("error::nearkin.NearkinWarning")

CARS = {"row": ["Mazda RX4", "Valiant"], "mpg": [21, 18.1], "cyl": [6, 4]}
SHOPS = {"shop": ["North", "South", "East"], "sold": [10, 20, 5], "stock": [1, 2, 4]}
ROWS = "North,10,1\nSouth,20,2\nEast,5,4\n"


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ('"mpg" "cyl"\n"Mazda RX4" 21 6\n"Valiant" 18.1 4\n', CARS),
        ('"mpg","cyl"\n"Mazda RX4",21,6\n"Valiant",18.1,4\n', CARS),
        ("mpg\tcyl\nMazda RX4\t21\t6\nValiant\t18.1\t4\n", CARS),
        ('"x"\n"1" "a \\"b\\""\n"2" "c"\n', {"row": [1, 2], "x": ['a "b"', "c"]}),
        ("  a   b\n  1   x\n 22   y \n", {"a": [1, 22], "b": ["x", "y"]}),
        ("Report\nname\tage\nAnn\t30\nBob\t40\n", {"name": ["Ann", "Bob"], "age": [30, 40]}),
        (f"shop,sold,stock\n{ROWS}Total,35,7\n", SHOPS),
        (f"shop,sold,stock\n{ROWS}\nGrand Total:,35,2.33\n", SHOPS),
        (f"shop,sold,stock\n{ROWS},35,7\n", SHOPS),
        (f"shop,sold,stock\nTotal,35,7\n{ROWS}", SHOPS),
        (f"shop,sold,stock\n{ROWS}(3 rows)\n", SHOPS),
        ("a;b\nx;1.000,5 €\ny;2,5 €\nSumme;1.003 €\n", {"a": ["x", "y"], "b": [1000.5, 2.5]}),
        ("firm,staff\nShell,90\nEni,30\nTotal,100\n", {"firm": ["Shell", "Eni", "Total"], "staff": [90, 30, 100]}),
        ("n,firm\n1,Shell\n2,Eni\n3,Total\n", {"n": [1, 2, 3], "firm": ["Shell", "Eni", "Total"]}),
        (f"shop,sold,stock\n{ROWS}All shops,35,7\n", SHOPS),
        (f"shop,sold,stock\n{ROWS}Total (3 shops),35,7\n", SHOPS),
        ('a,b\r1,"x\ry"\r', {"a": [1], "b": ["x\ry"]}),
        ("land,2019,2020\nx,1,5\ny,3,4\n", {"land": ["x", "y"], "2019": [1, 3], "2020": [5, 4]}),
        ("0,1\n1.5,2\n3,4\n", {"0": [1.5, 3], "1": [2, 4]}),
        ("a,b\n1,x\n3\n5,y\n", {"a": [1, 3, 5], "b": ["x", None, "y"]}),
        ("a,b,c\n4\n1,2,3\n5,6\n", {"a": [4, 1, 5], "b": [None, 2, 6], "c": [None, 3, None]}),
        ("a,a,a_2\n1,2,3\n", {"a": [1], "a_3": [2], "a_2": [3]}),
        ("a,,c\nx,y,z\n", {"a": ["x"], "column_2": ["y"], "c": ["z"]}),
        ('a,b\n1,"Hi" he said\n2,"y"\n', {"a": [1, 2], "b": ['"Hi" he said', "y"]}),
        ('a,b\n1,"Hi" he "said"\n', {"a": [1], "b": ['"Hi" he "said"']}),
        ('a\tb\n1\t"x\n2\ty\n3\t"z"\n', {"a": [1, 2, 3], "b": ['"x', "y", "z"]}),
        ('a,b\n1,"12 High St\nLeeds, UK"\n', {"a": [1], "b": ["12 High St\nLeeds, UK"]}),
        ("\xa0\na;b\n\u3000;\nx;y\n", {"a": ["x"], "b": ["y"]}),
        ("tags\na;b\nc\nd\ne\n", {"tags": ["a;b", "c", "d", "e"]}),
    ],
)
def test_layouts_that_have_one_right_reading(read, content, expected):
    assert read(content, "rows.txt") == expected


@pytest.mark.parametrize(
    ("content", "message", "options", "expected"),
    [
        (f"shop,sold,stock\n,units,kg\n{ROWS}", "Line 2 looks like a second header.*--skip 2", {"skip": 2}, SHOPS),
        (
            "Q1,Q2\nYour name?,Your town?\nAnn,Leeds\nBob,York\n",
            "Line 2 looks like a second header",
            {"skip": [2]},
            {"Q1": ["Ann", "Bob"], "Q2": ["Leeds", "York"]},
        ),
        (f"shop,sold,stock\n,$,-\n{ROWS}", "Line 2 looks like a second header", {"skip": 2}, SHOPS),
        ('a,b\n1,"x\n2,y"\n', "one row of lines 2 to 3.*--as-is", {"as_is": True}, {"a": [1], "b": ["x\n2,y"]}),
        ('a,b\n1,x\n2,"cut', "quote opens on line 3.*--as-is", {"as_is": True}, {"a": [1, 2], "b": ["x", '"cut']}),
        (f"shop,sold,stock\nWest,3\n{ROWS}", "Line 2 has 2 of the header's 3 cells", {"skip": 2}, SHOPS),
        ("a,b\n1,x\n3", "Line 3 has 1 of", {"as_is": True}, {"a": [1, 3], "b": ["x", None]}),
        (f"shop,sold,stock\n{ROWS}\nAll figures are made up\n", "Line 6 stands apart", {"skip": 6}, SHOPS),
        (
            "a,b,n\nx,p,1\ny,q,2\nTotal,,9\n",
            "Line 4 is called a total",
            {"skip": 4},
            {"a": ["x", "y"], "b": ["p", "q"], "n": [1, 2]},
        ),
        ("a\nLee, Ann\nStone, Bob\n", "line 1 or 2", {"delimiter": "tab"}, {"a": ["Lee, Ann", "Stone, Bob"]}),
        (f"Where,Counts,\nshop,sold,stock\n{ROWS}", "Line 2 .*--header 2", {"header": 2}, SHOPS),
        (f"shop,sold,stock\n{ROWS}Total,35,7\nMean,11.7,2.3\n", "Line 6 is below the total", {"skip": 6}, SHOPS),
        ("Q1,Q2\nName,Age\n" + "x,7\n" * 12, "Line 2 looks like", {"skip": 2}, {"Q1": ["x"] * 12, "Q2": [7] * 12}),
        ("1,2,3\n4,5,6\n", "--header 0", {"header": 1}, {"1": [4], "2": [5], "3": [6]}),
        ("a,b\nLee, Ann,30\nLi, Bo,40\n", "Line 2 has 3 cells", {"skip": [2, 3]}, {"a": [], "b": []}),
    ],
)
def test_doubtful_layouts_name_the_option(read, content, message, options, expected):
    with pytest.raises(nk.NearkinError, match=message):
        read(content)
    assert read(content, **options) == expected


@pytest.mark.parametrize("label", ["Subtotal", "Total", "{} Total", "Total {}"])
@pytest.mark.parametrize("end", ["", "Grand Total,,40\n"])
def test_subtotals_are_refused_until_they_are_skipped(read, label, end):
    north, south = label.format("North"), label.format("South")
    content = f"area,shop,sold\nNorth,a,10\nNorth,b,20\n{north},,30\nSouth,c,4\nSouth,d,6\n{south},,10\n{end}"
    with pytest.raises(nk.NearkinError, match=r"Line 4 is a subtotal.*--skip 4"):
        read(content)
    assert read(content, skip=[4, 7])["sold"] == [10, 20, 4, 6]
    assert read(content, as_is=True)["sold"][:6] == [10, 20, 30, 4, 6, 10]
