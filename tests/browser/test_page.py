"""What a person can do on the page. The lists that it should show come from the library, with no server between."""

import csv
import re
import tomllib

import pytest
from playwright.sync_api import expect

import nearkin as nk

expect.set_options(timeout=30_000)

PHONE = {"viewport": {"width": 360, "height": 740}, "is_mobile": True, "has_touch": True}


@pytest.fixture(scope="module")
def cafes(folder):
    return nk.read(folder / "cafes.jsonl")


@pytest.fixture(scope="module")
def index(folder, cafes):
    return nk.Stack.load(folder / "cafes.toml").fit(cafes, id="cafe")


def shows(page, matches):
    expect(page.locator(".match th a")).to_have_text([str(id) for id in matches.ids])
    expect(page.locator(".match .score b")).to_have_text([f"{score:.3f}" for score in matches.scores])


def press(page, name):
    page.get_by_role("button", name=name, exact=True).first.click()


def downloaded(page, name):
    with page.expect_download() as download:
        press(page, name)
    return download.value.path().read_text("utf-8-sig")


def add_filter(page, column, test, value=None):
    page.get_by_label("Column").select_option(column)
    page.get_by_label("Test").select_option(label=test)
    if value is not None:
        page.get_by_label("Value", exact=True).fill(value)
    press(page, "Add filter")


def test_finding_a_row_by_keyboard_and_going_back(visit, index):
    page = visit()
    expect(page.locator(".starter")).to_have_count(10)
    page.keyboard.press("/")
    page.keyboard.type("kettle zzz")
    expect(page.locator("#found-note")).to_have_text("No row has all of that in it.")
    page.fill("#find", "COPPER kett")
    expect(page.locator("#found li b")).to_have_text(["1", "61"])
    page.keyboard.press("ArrowDown")
    page.keyboard.press("Enter")
    shows(page, index.top_k(61))
    page.locator(".match th a").first.press("Enter")
    shows(page, index.top_k(1))
    page.go_back()
    shows(page, index.top_k(61))


def test_shares_differences_and_the_forms_of_cells(visit, index):
    page = visit("like=1")
    twin, other = page.locator(".match").nth(0), page.locator(".match").nth(1)
    expect(twin.locator("mark")).to_have_text(["The", "Kettl", "65"])
    expect(twin.locator("[data-label=seats] small")).to_have_text("+2")
    shares = [re.compile(rf"^\+{reason.contribution:.2f}") for reason in index.explain(1, 61)]
    expect(twin.locator(".share")).to_have_text(shares)
    expect(twin.locator("[data-label=serves] .chip")).to_have_count(3)
    expect(other.get_by_role("img", name="A series of 12 points").locator("path")).to_have_count(2)
    expect(other.locator("[data-label=place] mark")).to_have_text("7.41 km south")
    review = other.locator(".long summary")
    closed = review.bounding_box()["height"]
    review.press("Enter")
    assert review.bounding_box()["height"] > closed


def test_a_partial_record(visit, index):
    page = visit()
    press(page, "Describe one")
    page.get_by_role("combobox", name="seats", exact=True).fill("30")
    page.get_by_role("combobox", name="serves", exact=True).fill("tea, cake")
    page.keyboard.press("Enter")
    shows(page, index.top_k({"seats": 30, "serves": ["tea", "cake"]}))
    page.reload()
    shows(page, index.top_k({"seats": 30, "serves": ["tea", "cake"]}))


def test_tuning_shows_what_came_and_went_and_the_address_holds_it(visit, index, cafes):
    page, before, after = visit("like=1"), index.top_k(1), index.top_k(1, weights={"seats": 3})
    shows(page, before)
    slider = page.get_by_role("slider", name="Weight of seats")
    box = slider.bounding_box()
    page.mouse.move(box["x"] + box["width"] / 3, box["y"] + box["height"] / 2)
    page.mouse.down()
    page.mouse.move(box["x"] + box["width"], box["y"] + box["height"] / 2, steps=12)
    shows(page, after)  # With the finger still on it.
    page.mouse.up()
    came, went = ([str(id) for id in a.ids if id not in b.ids] for a, b in [(after, before), (before, after)])
    assert came
    expect(page.locator(".came th a")).to_have_text(came)
    expect(page.locator(".went b")).to_have_text(went)

    page.get_by_label("Use review").uncheck()
    page.get_by_label("Metric of name").select_option("jaro")
    add_filter(page, "seats", "is at most", "70")
    add_filter(page, "town", "is not the query's")
    stack = nk.Stack(index.stack.fields | {"name": nk.metric("jaro", fold=True)}, {"seats": 3, "review": 0})
    tuned = stack.fit(cafes, id="cafe").top_k(1, where=nk.col("seats") <= 70, different="town")
    shows(page, tuned)
    assert "token" not in page.url
    shows(visit(page.url.partition("#")[2]), tuned)

    assert nk.Stack.from_dict(tomllib.loads(downloaded(page, "Download stack"))) == stack
    rows = csv.DictReader(downloaded(page, "Download CSV").splitlines())
    assert [int(row["id"]) for row in rows] == tuned.ids.tolist()


def test_marks_survive_a_reload_and_teach_weights(visit, index, cafes):
    page, seats = visit("like=1"), dict(cafes.select("cafe", "seats").rows())
    near = {id: abs(seats[id] - seats[1]) < 20 for id in index.top_k(1).ids.tolist()}
    for id, good in near.items():
        press(page, f"{id} is a {'good' if good else 'bad'} neighbour")
    page.reload()
    expect(page.locator(".marks [aria-pressed=true]")).to_have_count(10)

    pairs = [[(1, id) for id in near if near[id] is good] for good in (True, False)]
    learned = index.top_k(1, weights=nk.learn(index, similar=pairs[0], dissimilar=pairs[1]).weights)
    assert learned.ids.tolist() != list(near)
    press(page, "Learn weights")
    expect(page.locator(".ranking b")).to_have_text([str(id) for id in [*near, *learned.ids]])
    press(page, "Use these weights")
    shows(page, learned)


def test_doubtful_pairs_by_keyboard(visit):
    page = visit("tab=duplicates")
    heads = page.locator(".pair thead th")
    expect(heads).to_have_text(["cafe", "2", "81"])
    expect(page.locator("#duplicates-status")).to_contain_text("22 rows repeat another")
    page.keyboard.press("y")
    expect(page.locator("#review")).to_contain_text("Pair 2 of")
    page.keyboard.press("ArrowLeft")
    expect(page.locator("#review")).to_contain_text("you said the same")
    page.keyboard.press("n")
    page.keyboard.press("Enter")
    expect(page.locator("#duplicates-status")).to_contain_text("21 rows repeat another (22 before)")
    page.reload()
    expect(page.locator("#duplicates-status")).to_contain_text("That takes in 1 answer.")
    grouped = {row["id"] for row in csv.DictReader(downloaded(page, "Download groups").splitlines())}
    assert {"1", "61", "2", "81"} & grouped == {"1", "61"}


def test_saving_comparing_and_trying_versions(visit, index, folder):
    page = visit("like=1")
    for version, weight in [(1, "2"), (2, "7")]:
        page.get_by_role("spinbutton", name="Weight of seats").fill(weight)
        press(page, "Save…")
        page.keyboard.type(f"Seats count {weight}\n")
        expect(page.locator("#toast")).to_have_text(f"Saved cafes as version {version}.")
    assert nk.connect(folder / "team.db").load_stack("cafes").weights["seats"] == 7
    press(page, "Versions")
    expect(page.locator("#versions")).to_contain_text("Seats count 7")
    expect(page.get_by_role("row", name="seats.weight").locator("td")).to_have_text(["2", "7"])
    press(page, "Try version 1")
    shows(page, index.top_k(1, weights={"seats": 2}))


def test_cells_stay_text_and_long_ids_stay_whole(visit):
    page = visit("like=81")
    expect(page.locator(".query [data-label=name] .value")).to_have_text("<img src=x onerror=alert(1)>")
    expect(page.locator("main img")).to_have_count(0)
    page.fill("#find", "onerror")
    expect(page.locator("#found mark")).to_have_text("<img src=x onerror=alert(1)>")
    page.fill("#find", "zoe")
    page.keyboard.press("Enter")
    expect(page.locator(".query th")).to_have_text(str(2**53 + 1))


def test_empty_error_and_loading_states(visit, index):
    page = visit("like=999")
    expect(page.get_by_role("alert")).to_contain_text("No row has the id")
    press(page, "Start again")
    page.locator(".starter th a").first.click()
    add_filter(page, "seats", "is under", "2")
    expect(page.locator("#results")).to_contain_text("No neighbours")
    press(page, "Remove the filters")
    shows(page, index.top_k(1))
    add_filter(page, "seats", "is under", "lots")
    expect(page.get_by_role("alert")).to_contain_text("'lots' is not a number")
    press(page, "Undo that change")
    shows(page, index.top_k(1))

    page.route("**/api/top", lambda route: None)
    page.get_by_label("Use town").uncheck()
    expect(page.locator("#results")).to_have_attribute("aria-busy", "true")
    page.route("**/api/top", lambda route: route.abort(), times=1)
    page.get_by_label("Use seats").uncheck()
    expect(page.get_by_role("alert")).to_contain_text("The server does not answer")
    page.unroute("**/api/top")
    press(page, "Try again")
    shows(page, index.top_k(1, weights={"town": 0, "seats": 0}))


def test_a_visitor_with_no_token_is_asked_for_it(visit, index):
    page = visit("like=1", token=None)
    for token, title in [("wrong", "This server needs its token"), ("a-token-for-tests", "That token is not")]:
        expect(page.locator("#opening")).to_contain_text(title)
        page.get_by_label("Token").fill(token)
        page.keyboard.press("Enter")
    shows(page, index.top_k(1))


def test_on_a_dark_phone_the_list_shows_above_the_sliders(visit, index):
    page = visit("like=1", color_scheme="dark", **PHONE)
    shows(page, index.top_k(1))
    expect(page.locator("body")).to_have_css("background-color", "rgb(17, 19, 24)")
    assert page.locator("html").evaluate("page => page.scrollWidth") == 360
    page.locator("#tune").tap()
    page.get_by_role("slider", name="Weight of seats").fill("3")
    shows(page, index.top_k(1, weights={"seats": 3}))
    assert page.locator(".match").nth(1).bounding_box()["y"] < page.locator("#tuning").bounding_box()["y"]
