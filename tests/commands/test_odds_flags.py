"""`odds` with --mean, --distribution, --given, --by and --report, and a distribution under `check`."""

import json

import pytest
from support import UNCOMPILED, commit, edit, ruleproof, write

RULES = """
import random
class Raid(Game):
    def start(self, play): return 0, 0
    def step(self, s, play):
        {hindrance}
        return s[0] + 1, s[1] + play.roll("loot", (0, 1, 5))
    def over(self, s): return s[0] == 2
class Duel(Game):
    def start(self, play): return 0
    def step(self, s, play): return play.choose("offer", (1, 4), by=1)
    def over(self, s): return s > 0
def gold(s): return s[1]
def rich(s): return s[1] >= 6
def began_well(s): return s == (1, 5)
def alive_and_rich(s): return s[1] and s[1] >= 6
def payout(s): return s
def die(): return random.randint(1, 6)
def even(n): return n % 2 == 0
@contract
def spread(): return Raid().distribution(gold).quantile(0.5) <= 9
"""


@pytest.fixture
def folder(tmp_path):
    write(tmp_path / "a.py", RULES.format(hindrance="pass"))
    return tmp_path


def odds(folder, command):
    return ruleproof("odds", *f"a.py:{command}".split(), "--format", "json", cwd=folder)


@pytest.mark.parametrize(
    ("command", "exact"),
    [
        ("Raid gold --mean", "4"),
        ("Raid gold --mean --given began_well", "7"),
        ("Raid rich --given began_well", "2/3"),
        ("Raid alive_and_rich", "1/3"),
        ("Raid --mean", "2"),
        ("Duel payout --mean", "1"),
        ("Duel payout --mean --by 1", "4"),
    ],
)
def test_figures(folder, command, exact):
    assert odds(folder, command).json["figure"]["exact"] == exact


@pytest.mark.parametrize(
    ("command", "values"),
    [
        ("Raid gold --distribution --given began_well", {5: "1/3", 6: "1/3", 10: "1/3"}),
        ("Raid --distribution", {2: "1"}),
        ("die --given even", {2: "1/3", 4: "1/3", 6: "1/3"}),
    ],
)
def test_distributions(folder, command, values):
    (found,) = odds(folder, command).json["distributions"]
    assert {each["value"]: each["probability"]["exact"] for each in found["values"]} == values


@pytest.mark.parametrize("hindrance", ["pass", UNCOMPILED])
@pytest.mark.parametrize("command", ["odds a.py:Raid gold", "odds a.py:Raid rich --given gold"])
def test_a_number_is_not_read_as_true_or_false(tmp_path, command, hindrance):
    write(tmp_path / "a.py", RULES.format(hindrance=hindrance))
    ran = ruleproof(*command.split(), cwd=tmp_path)
    assert ran.status == 2 and "a.py:13: gold returns a number" in ran.out


def test_reports(folder):
    ran = ruleproof(
        *["odds", "a.py:Raid", "gold", "--distribution", "--report", "o.html", "--report", "o.json"], cwd=folder
    )
    assert "mean 4, standard deviation" in ran.out
    assert json.loads((folder / "o.json").read_text())["distributions"][0]["mean"]["exact"] == "4"
    page = (folder / "o.html").read_text(encoding="utf-8")
    assert "4, standard deviation" in page and "state[1]" in page


def test_a_check_shows_the_distribution_and_the_course_of_the_game(folder):
    ran = ruleproof("check", "a.py", "--format", "json", "--report", "r.html", cwd=folder)
    assert ran.contracts["spread"]["distributions"][0]["name"] == "gold"
    assert "state[1]" in (folder / "r.html").read_text(encoding="utf-8")


def test_against_shows_a_distribution_that_moved_though_its_figure_did_not(folder):
    commit(folder)
    assert (
        ruleproof("check", "a.py", "--against", "main", "--format", "json", cwd=folder).json["against"]["changes"] == []
    )
    edit(folder / "a.py", "(0, 1, 5)", "(0, 2, 5)")
    changes = ruleproof("check", "a.py", "--against", "main", "--format", "json", cwd=folder).json["against"]["changes"]
    assert [change["kind"] for change in changes] == ["distribution moved"]
    assert changes[0]["summary"].startswith("gold: mean 4 → 4.66667; ")


def test_the_course_is_played_at_the_best_constant(tmp_path):
    ruleproof("odds", "muster", "won", "--policy", "ratio", "--set", "seasons=1", "--report", "o.html", cwd=tmp_path)
    assert "Play: ratio(r=" in (tmp_path / "o.html").read_text(encoding="utf-8")


def test_the_page_names_the_fields_that_it_has_no_room_to_plot(tmp_path):
    source = """
    class Stock(Game):
        def start(self, play): return dict.fromkeys("abcdefghijk", 0)
        def step(self, s, play): return dict.fromkeys(s, s["a"] + play.roll("gain", (1, 2)))
        def over(self, s): return s["a"] > 4
    def even(s): return s["a"] == 6
    """
    ruleproof("odds", f"{write(tmp_path / 'a.py', source)}:Stock", "even", "--report", "o.html", cwd=tmp_path)
    assert "No room for: j, k." in (tmp_path / "o.html").read_text(encoding="utf-8")
