"""`balance`, and the ways to play that `--policy` knows."""

import pytest
from support import ruleproof, write

RULES = """
class Dig(NamedTuple):
    turns: int = 3
    gold: int = 0
    has_bomb: bool = True
class Mine(Game):
    need: int = 5
    def start(self, play): return Dig()
    def step(self, s, play):
        tool = play.choose("tool", ["pick", "nap", "<b>"] + ["bomb"] * s.has_bomb, sees=s)
        found = play.roll("luck", (0, 4)) if tool == "bomb" else play.roll("luck", (1, 2)) if tool == "pick" else 0
        return Dig(s.turns - 1, s.gold + found, s.has_bomb and tool != "bomb")
    def over(self, s): return s.turns == 0
def rich(s): return s.gold >= 5
def gold(s): return s.gold
class Nim(Game):
    def start(self, play): return 5, 0
    def step(self, s, play):
        left = s[0] - play.choose("take", (1, 2)[: s[0]], by=s[1], sees=s)
        return left, 1 - s[1] if left else s[1]
    def over(self, s): return s[0] == 0
def first_wins(s): return s == (0, 0)
def wins(s, player): return s == (0, player)
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return write(tmp_path_factory.mktemp("balance") / "a.py", RULES).parent


@pytest.fixture(scope="module")
def sheet(folder):
    return ruleproof("balance", "a.py:Mine", "rich", "--format", "json", "--report", "b.html", cwd=folder).json


def best(turns=3, gold=0, has_bomb=True):
    if not turns:
        return gold >= 5
    tools = [((1, 2), has_bomb), *[((0, 4), False)] * has_bomb]
    return max(sum(best(turns - 1, gold + each, left) for each in finds) / 2 for finds, left in tools)


def test_skill_rises_to_the_optimum(sheet):
    odds = [line["figure"]["low"] for line in sheet["skill"]]
    assert odds == sorted(odds) and odds[-1] == pytest.approx(best()) and len(odds) == 4
    assert {line["basis"] for line in sheet["skill"]} == {"exact"}


def test_options_that_are_never_needed(sheet):
    options = {line["option"]: line for line in sheet["options"]}
    assert {name for name, line in options.items() if line["never_needed"]} == {"'nap'", "'<b>'"}
    assert options["'bomb'"]["loss"]["low"] == pytest.approx(best() - best(has_bomb=False))
    assert options["'pick'"]["taken"]["estimate"] == 1


def test_each_contract_holds_unless_it_says_otherwise(sheet, folder):
    (folder / "kept.py").write_text("from a import *\n" + sheet["contracts"])
    found = ruleproof("check", "kept.py", "--format", "json", cwd=folder).contracts
    broken = {part.partition("(")[0] for part in sheet["contracts"].split("not hold.\n@contract\ndef ")[1:]}
    assert {"tool_nap_matters"} < broken < found.keys()
    assert {name: each["verdict"] for name, each in found.items()} == {
        name: "refuted" if name in broken else "proved" for name in found
    }


def test_the_page_has_plots_and_keeps_text_as_text(sheet, folder):
    page = (folder / "b.html").read_text(encoding="utf-8")
    assert page.count("<svg") >= 3 and "&lt;b&gt;" in page and "'<b>'" not in page


def test_seats(folder):
    found = ruleproof("balance", "a.py:Nim", "wins", "--format", "json", cwd=folder).json
    assert [seat["figure"]["exact"] for seat in found["seats"]] == ["1", "0"]
    assert found["rules"][-1]["loss"]["exact"] == "0"


@pytest.mark.parametrize(
    ("arguments", "exact"),
    [
        ("Nim first_wins --policy 1=random_play", "1"),
        ("Nim first_wins --policy 0=random_play --policy 1=best_play", "1/4"),
        ("Nim first_wins --policy strong_play", "1"),
        ("Nim wins --policy strong_play --by 1", "0"),
        ("Nim wins --policy 0=random_play --by 1", "3/4"),
        ("Mine gold --mean --policy best_play", "5"),
    ],
)
def test_policies_by_name_and_seat(folder, arguments, exact):
    assert (
        ruleproof("odds", *f"a.py:{arguments}".split(), "--format", "json", cwd=folder).json["figure"]["exact"] == exact
    )


def test_a_seat_is_a_number(folder):
    ran = ruleproof("odds", "a.py:Nim", "first_wins", "--policy", "me=random_play", cwd=folder)
    assert ran.status == 2 and "1=random_play" in ran.text


def test_a_rule_does_not_wait_for_ever_where_that_is_free(tmp_path):
    source = """
    class Walk(Game):
        def start(self, play): return 0
        def step(self, s, play):
            move = play.choose("move", ("wait", "step", "leap"), sees=s)
            if move == "wait": return s
            return (s + 1 if play.chance("sure", 0.9) else -1) if move == "step" else 4 if s == 3 else -1
        def over(self, s): return s in (-1, 4)
    def top(s): return s == 4
    """
    write(tmp_path / "a.py", source)
    assert "as good as best play." in ruleproof("balance", "a.py:Walk", "top", cwd=tmp_path).out


def test_an_option_of_0_is_not_the_option_false(tmp_path):
    source = """
    class Bid(Game):
        def start(self, play): return "open"
        def step(self, s, play): return "won" if play.choose("bid", (False, 0, 2)) is False else "lost"
        def over(self, s): return s != "open"
    def won(s): return s == "won"
    """
    write(tmp_path / "a.py", source)
    found = ruleproof("balance", "a.py:Bid", "won", "--format", "json", cwd=tmp_path).json
    assert {line["option"]: line["loss"]["low"] for line in found["options"]} == {"False": 1, "0": 0, "2": 0}
    assert [line["figure"]["low"] for line in found["skill"] if "best single option" in str(line)] == [1]


def test_an_estimated_sheet_agrees_with_the_exact_one_and_claims_no_more(sheet, folder):
    arguments = "balance", "a.py:Mine", "rich", "--sample", 400
    found = ruleproof(*arguments, "--format", "json", "--report", "c.html", cwd=folder).json
    lines = {line["name"].partition(" (")[0]: line for line in found["skill"]}
    assert list(lines) == ["random play", "best single option", "best simple rule", "strong play", "best play"]
    assert lines["strong play"]["figure"]["low"] < best() < lines["strong play"]["figure"]["high"]
    exact = {line["option"]: line["loss"]["low"] for line in sheet["options"]}
    assert all(line["loss"]["low"] <= exact[line["option"]] <= line["loss"]["high"] for line in found["options"])
    assert {line["basis"] for key in ("skill", "rules", "options") for line in found[key]} == {"estimated"}
    assert len(found["options"]) == 4 and not any(line["never_needed"] for line in found["options"])
    page = (folder / "c.html").read_text(encoding="utf-8")
    assert "as good as strong play?" in page and "Perhaps" in page


def test_a_game_past_the_limits_is_weighed_under_strong_play(folder):
    found = ruleproof("balance", "a.py:Nim", "wins", "--max-states", 1, "--format", "json", cwd=folder).json
    odds = {line["name"]: line["figure"] and line["figure"]["estimate"] for line in found["skill"] + found["seats"]}
    assert (odds["best play"], odds["strong play"], odds["player 0"], odds["player 1"]) == (None, 1, 1, 0)
    assert 0.15 < odds["random play"] < 0.35 and found["player"] == "strong play"


def test_a_game_with_a_secret_gets_a_rule_that_reads_a_name(tmp_path):
    source = """
    class Tell(Game):
        def start(self, play): return play.roll("card", ("high", "low")), None
        def step(self, s, play):
            tell = ("calm", "tense")[(s[0] == "low") == play.chance("honest", 0.8)]
            return s[0], play.choose("call", ("high", "low", "pass"), sees=tell)
        def over(self, s): return s[1] is not None
    def right(s): return s[0] == s[1]
    """
    write(tmp_path / "a.py", source)
    found = ruleproof("balance", "a.py:Tell", "right", "--format", "json", cwd=tmp_path).json
    rule, options = found["rules"][-1], {line["option"]: line for line in found["options"]}
    assert (rule["figure"]["exact"], rule["loss"]["exact"], rule["tests"]) == ("4/5", "0", 1)
    assert options["'pass'"]["taken"]["estimate"] == 0 and options["'low'"]["loss"]["exact"] == "3/10"
