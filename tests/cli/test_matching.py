from pathlib import Path

CAFES = "cafes.csv", "--id", "entry"


def test_duplicates_need_no_threshold(nearkin):
    rows = nearkin("duplicates", *CAFES, "--format", "json").json
    assert [(row["id"], row["group"]) for row in rows] == [(1, 0), (3, 0), (10, 0), (2, 1), (6, 1), (4, 2), (8, 2)]
    merged = nearkin("duplicates", *CAFES, "--merged", "--save-stack", "cafes.toml", "--format", "json").json
    assert [row["entry"] for row in merged] == [1, 2, 4, 5, 7, 9, 11, 12]
    top = nearkin("top", *CAFES, "--stack", "cafes.toml", "--like", 4, "--format", "json").json
    assert top[0]["id"] == 8


def test_questions_go_to_a_file_and_come_back(nearkin):
    assert nearkin("duplicates", *CAFES, "--ask", "ask.csv").code == 0
    sheet = Path("ask.csv").read_text("utf-8-sig")
    Path("ask.csv").write_text(sheet.replace('\n2,6,"",', "\n2,6,no,").replace("\n2,6,,", "\n2,6,no,"), "utf-8-sig")
    rows = nearkin("duplicates", *CAFES, "--answers", "ask.csv", "--format", "json").json
    assert not {2, 6} & {row["id"] for row in rows}
    again = nearkin("duplicates", *CAFES, "--ask", "ask.csv")
    assert (again.code, "2,6,no" in Path("ask.csv").read_text("utf-8-sig")) == (1, True)


def test_link_says_which_columns_it_paired(nearkin):
    Path("guide.csv").write_text("ref,title,street,stars\nx,Two Spoons Cafe,7 Orchard Way,4\ny,Blue Boar,9 Fen Rd,3\n")
    options = "--other-id", "ref", "--pair", "name=title", "--one-to-one", "--format", "json"
    run = nearkin("link", "cafes.csv", "guide.csv", "--id", "entry", *options)
    assert [(row["left"], row["right"], row["right title"]) for row in run.json] == [(9, "x", "Two Spoons Cafe")]
    assert "name with title" in run.err
    assert "right stars" in run.err
