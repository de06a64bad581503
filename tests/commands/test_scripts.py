"""`odds FILE:function` on scripts as people write them."""

import json

import pytest
from support import UNCOMPILED, ruleproof

ROLL = "def roll(): return random.randint(1, 6)\n"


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
        ("for k in range(9999):\n print(k, random.randint(1, 6))", "`def one_game(k=0):` in place of line 2"),
        (f"{ROLL}for _ in range(2):\n a = roll()\n b = roll()\n print(a > b)", "in place of line 3"),
        (f"{ROLL}END = 9\nat = 0\nwhile at < END:\n d = roll()\n at += d\n print(at)", "lines 4 to 8. Indent those"),
        ("def one_game():\n for _ in range(99_999): random.random()", "copy those lines under `def one_game():`"),
        (f"{ROLL}roll()\ndef one_game(): return roll()\none_game()", "Indent line 3 under `if __name__"),
        (f"{ROLL}roll()\ndef one_game(): return roll()\none_game()", "Indent line 5 under `if __name__"),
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


def test_totals_that_nothing_reads_are_not_named_as_too_large(tmp_path):
    source = f"""
rolls = 0
class Purse:
    def __init__(self): self.gold, self.spent, self.notes = 1, 0, []
def one_game():
    global rolls
    {UNCOMPILED}
    purse = Purse()
    for _ in range(30):
        roll = random.randint(0, 9)
        rolls += 1
        purse.spent += roll
        purse.notes.append(roll)
        purse.gold = (purse.gold * 11 + roll) % 100003
    return purse.gold > 50000
"""
    text = " ".join(odds(tmp_path, source, "--max-states", 5000).text.split())
    assert "yes about " in text
    note = text.partition("note")[2]
    assert "purse" in note and "rolls" not in note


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


def test_only_the_last_function_of_a_name_counts(tmp_path):
    source = f"{ROLL}def one_game():\n for _ in range(99_999): roll()\ndef one_game(): return roll() == 6"
    assert "(1/6)" in odds(tmp_path, source).out


def test_a_function_that_returns_nothing_is_told_to_return(tmp_path):
    assert "returns nothing" in odds(tmp_path, f"{ROLL}def one_game(): print(roll())").text


def test_a_global_that_is_set_has_to_be_a_parameter(tmp_path):
    source = f"{ROLL}target = 3\ndef one_game({{}}): return roll() > target"
    assert "make it a parameter" in odds(tmp_path, source.format(""), "--set", "target=5").text
    assert "(1/6)" in odds(tmp_path, source.format("target=3"), "--set", "target=5").out


def test_the_mean_of_a_count_with_no_bound_is_exact(tmp_path):
    source = f"{ROLL}def one_game():\n turns = 1\n while roll() < 6: turns += 1\n return turns"
    (found,) = json.loads(odds(tmp_path, source, "--format", "json").out)["distributions"]
    assert (found["mean"]["exact"], found["sd"]["high"], found["left_out"] > 0) == ("6", None, True)


def test_a_hand_that_is_drawn_to_a_total_stays_in_native_code(tmp_path, monkeypatch):
    monkeypatch.delattr("ruleproof.solvers.distribution.solve.snapshot_chains")
    source = """
def one_game():
    hand = []
    while sum(hand[k] for k in range(len(hand))) < 10:
        hand.append(random.randint(1, 2))
    return len(hand)
"""
    (found,) = json.loads(odds(tmp_path, source, "--format", "json").out)["distributions"]
    assert {bar["value"]: bar["probability"]["exact"] for bar in found["values"]}[10] == "1/512"


def test_a_loop_that_changes_the_values_of_a_dict_stays_in_native_code(tmp_path, monkeypatch):
    monkeypatch.delattr("ruleproof.solvers.distribution.solve.snapshot_chains")
    source = """
def one_game():
    hp = {"orc": 3, "elf": 3}
    for name in hp:
        while hp[name] > 0:
            hp[name] -= random.randint(0, 2)
    return sum(hp.values()) == 0
"""
    assert "(25/64)" in odds(tmp_path, source).out


def test_a_global_array_starts_afresh_in_each_game(tmp_path):
    source = (
        f"import array\n{ROLL}HITS = array.array('i', [0])\ndef one_game():\n HITS[0] += roll()\n return HITS[0] > 5"
    )
    assert "(1/6)" in odds(tmp_path, source).out


def test_a_uniform_draw_of_numpy_keeps_its_type_past_another_draw(tmp_path):
    source = f"""import numpy
{ROLL}def one_game():
    {UNCOMPILED}
    luck = random.random() * numpy.float64(1)
    for _ in range(300):
        roll()
    return int((luck < 0.5) + (luck < 0.25))
"""
    (found,) = json.loads(odds(tmp_path, source, "--format", "json").out)["distributions"]
    assert found["mean"]["exact"] == "1/2"
