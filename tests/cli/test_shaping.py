"""The options of `top` and `join` that shape a result give what the same words give in Python."""

import pytest

import nearkin as nk


@pytest.mark.parametrize(
    ("words", "search"),
    [
        ("top --like 3 --like 4 --unlike 12", lambda index: index.top_k(like=[3, 4], unlike=[12])),
        ("top --of 9 --of 3 --same Body", lambda index: index.top_k_many(of=[9, 3], same="body")),
        (
            "top --like 3 --different make --limit-per color=1",
            lambda index: index.top_k(3, different="make", limit_per={"color": 1}),
        ),
        ("join --threshold 0.5 --same make", lambda index: index.join(threshold=0.5, same="make")),
    ],
)
def test_the_command_agrees_with_python(nearkin, words, search):
    (stack := nk.Stack({"year": "numeric", "price": "numeric"})).save("cars.toml")
    command, *options = words.split()
    lines = nearkin(command, "cars.csv", "--id", "car", "--stack", "cars.toml", *options, "--format", "json").json
    expected = search(stack.fit(nk.read("cars.csv"), id="car"))
    assert 0 < len(expected) < 20
    assert [(line["id"], line["score"]) for line in lines] == [match[1:3] for match in expected]


def test_each_example_is_shown_above_the_matches(nearkin):
    lines = nearkin("top", "cars.csv", "--id", "car", "--like", 3, "--like", 4, "-k", 1).out.splitlines()
    assert [line.split()[0] for line in lines[:3]] == ["id", "(3)", "(4)"]
