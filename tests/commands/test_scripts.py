"""`odds FILE:function` on scripts as people write them."""

import json

import pytest
from support import ruleproof


def odds(tmp_path, source, *flags, function="one_game"):
    (tmp_path / "sim.py").write_text(f"import random\n{source}\n")
    return ruleproof("odds", f"sim.py:{function}", *flags, cwd=tmp_path)


def test_the_odds_of_an_error_come_with_a_game_that_raises(tmp_path):
    ran = odds(tmp_path, "def one_game(): return 6 // (random.randint(1, 1000) - 777) > 0", "--format", "json")
    found = json.loads(ran.out)
    assert (ran.status, found["raises"]["exact"]) == (1, "1/1000")
    assert found["counterexample"]["steps"][0]["draws"][0]["value"] == 777
    assert [(draw["location"]["line"], draw["ranges"]) for draw in found["draws"]] == [(2, ["1 to 1000"])]


def test_each_part_of_a_result_has_its_own_distribution(tmp_path):
    source = "def one_game(sides):\n n = random.randint(1, sides)\n return {'won': n > 3, 'roll': n}"
    won, roll = json.loads(odds(tmp_path, source, "--set", "sides=4", "--format", "json").out)["distributions"]
    assert {bar["value"]: bar["probability"]["exact"] for bar in won["values"]} == {True: "1/4", False: "3/4"}
    assert roll["mean"]["exact"] == "5/2"


@pytest.mark.parametrize(
    ("source", "advice"),
    [
        (
            "def one_game(): return random.randint(1, 6)\nfor _ in range(9999):\n print(one_game())",
            "Indent lines 3 to 4",
        ),
        ("N = int(input())\ndef one_game(): return random.randint(1, N)", "sim.py:2: This asks for input"),
        ("def one_game(): return random.randint(1, int(input()))", "sim.py:2: This line asks for input"),
        ("for _ in range(9999):\n print(random.randint(1, 6))", "`def one_game():` in place of line 2"),
        ("def roll(): return random.randint(1, 6)", "sim.py:roll"),
        ("def one_game(n=50_000):\n for _ in range(n): random.random()", "--set n=1"),
        ("def one_game(sides): return random.randint(1, sides)", "--set sides=VALUE"),
    ],
)
def test_a_script_that_cannot_be_used_is_told_which_lines_to_change(tmp_path, source, advice):
    ran = odds(tmp_path, source)
    assert ran.status == 2
    assert advice in " ".join(ran.text.split())


def test_a_game_that_is_too_large_names_its_variables_and_is_sampled(tmp_path):
    source = """
def one_game():
    gold, gems = 1, 1
    for _ in range(30):
        gold, gems = (gold * 3 + random.randint(0, 9)) % 1009, (gems * gold + random.randint(0, 9)) % 1013
    return gold > gems
"""
    text = " ".join(odds(tmp_path, source, "--max-states", 2000).text.split())
    assert "yes about " in text
    assert "gold" in text.partition("note")[2]


@pytest.mark.parametrize(
    "body",
    [
        "a, b = [random.seed(4) or random.random() for _ in range(2)]\n return (a < 0.5) == (b < 0.5)",
        "return [random.seed(4) or random.randint(1, 6) for _ in range(2)]",
        "if random.randint(1, 10**4) == 77: random.seed(4)\n return random.randint(1, 6)",
        "rng = random.Random()\n return copy.deepcopy([rng])[0].randint(1, 6) == rng.randint(1, 6)",
    ],
)
def test_luck_that_repeats_is_refused(tmp_path, body):
    ran = odds(tmp_path, f"import copy\ndef one_game():\n {body}")
    assert (ran.status, "random.Random(" in ran.text) == (2, True)


def test_a_mean_that_leaves_out_a_heavy_tail_says_so(tmp_path):
    source = "def one_game():\n pot = 1\n while random.random() < 0.5: pot *= 2\n return pot"
    assert "true mean may be far" in odds(tmp_path, source).out
    assert json.loads(odds(tmp_path, source, "--format", "json").out)["distributions"][0]["mean"]["high"] is None


def test_a_bell_curve_is_sampled_and_its_line_is_named(tmp_path):
    text = " ".join(odds(tmp_path, "def one_game(): return random.gauss(0, 1) > 0").text.split())
    assert "yes about " in text
    assert "the outcomes of gauss at sim.py:2 cannot be listed" in text
