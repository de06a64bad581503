"""Figures of a distribution, `given`, arithmetic and `|`: their values, their verdicts and their reasons."""

import math

import pytest
from support import UNCOMPILED, results_of

from ruleproof.reports.content.verdicts import figure_line

RULES = """
from collections import defaultdict
class Flips(NamedTuple):
    count: int = 0
    began_badly: bool = False
    won: bool = False
    is_new: bool = True
class Coin(Game):
    odds: Number = 0.5
    def start(self, play): return Flips()
    def step(self, s, play):
        {hindrance}
        won = play.chance("heads", self.odds)
        return Flips(s.count + 1, s.is_new and not won, won, False)
    def over(self, s): return s.won
class Die(Game):
    sides: int = 6
    def start(self, play): return 0
    def step(self, s, play): return play.roll("die", dice(1, self.sides))
    def over(self, s): return s > 0
def face(s): return s
def high(s): return s >= 5
def even(s): return s > 0 and s % 2 == 0
def bad(s): return s.began_badly
{top}
@contract({inputs})
def c({parameters}): return {claim}
"""


def result(claim, hindrance="pass", top="", inputs="", **options):
    source = RULES.format(claim=claim, hindrance=hindrance, top=top, inputs=inputs, parameters=inputs.partition("=")[0])
    return results_of(source, runs=2, **options)["c"]


@pytest.mark.parametrize(
    ("figure", "value"),
    [
        ("Die().distribution(face).quantile(0.5)", "3"),
        ("Die().distribution(face).quantile(0.51)", "4"),
        ("Die().distribution(face).quantile(1)", "6"),
        ("Die(sides=7).distribution(face).sd()", "2"),
        ("Die().distribution(face, given=even).probability(lambda n: n > 2)", "2 / 3"),
        ("Die().distribution(lambda s: 'big' if s > 4 else 'small').probability(lambda size: size == 'big')", "1 / 3"),
        ("Die().mean(high, given=even)", "1 / 3"),
        ("Die().probability(high, given=even)", "1 / 3"),
        ("Die().mean(face) * Die().probability(high) / Die().length()", "7 / 6"),
        ("1 / Die().probability(high) + abs(-2 * Die().mean(face)) / 7", "4"),
        ("Coin().lengths().quantile(0.5)", "1"),
        ("Coin().lengths().quantile(0.75)", "2"),
        ("Coin().lengths().quantile(1)", "math.inf"),
        ("Coin().lengths().probability(lambda n: n > 3)", "1 / 8"),
        ("Coin(odds=0.75).lengths().sd()", "2 / 3"),
        ("Coin(odds=0).lengths().probability(lambda n: n > 3)", "1"),
        ("Coin().length(given=bad)", "3"),
        ("Coin().lengths(given=lambda s: s.count >= 60).quantile(0.75)", "61"),
        ("simulation(lambda play: play.roll('d', (1, 2, 6))).mean(face, given=even)", "4"),
        ("simulation(lambda play: play.roll('d', (1, 2, 6))).probability(high, given=even)", "1 / 2"),
    ],
)
def test_exact_values(figure, value):
    assert result(f"{figure} == {value}").verdict == "proved"
    assert result(f"{figure} == 0.999").verdict == "refuted"


def test_a_running_total_with_no_bound_has_an_exact_spread_and_conditional_mean():
    top = "class Purse(Game):\n def start(self, play): return 0, 0\n def over(self, s): return s[1] == 2\n"
    top += " def step(self, s, play): return s[0] + 3, 2 if play.chance('end', 0.75) else 1"
    assert result("Purse().distribution(lambda s: s[0]).sd() == 2", top=top).verdict == "proved"
    assert result("Purse().mean(lambda s: s[0], given=lambda s: s[1] == 1) == 7", top=top).verdict == "proved"


def test_a_tail_that_outweighs_the_rest_is_not_ignored():
    found = result("Coin().distribution(lambda s: 2**s.count).sd() < 10**9", max_states=5000)
    assert found.verdict == "unknown"


@pytest.mark.parametrize(
    ("claim", "verdict"),
    [
        ("Die().ends_within(0) | Die().ends()", "proved"),
        ("Die().ends_within(0) | (Die().mean(face) > 4)", "refuted"),
        ("False | Die().ends()", "proved"),
        ("~(Die().ends_within(0) | Die().ends())", "refuted"),
        ("Die().ends() | Die().always(lambda s: 1 / (s - 6) < 9)", "refuted"),
        ("Die().probability(high, given=lambda s: s == 9) > 0", "vacuous"),
        ("Die().mean(face, given=lambda s: s == 9) > 0", "vacuous"),
        ("Die().distribution(lambda s: 1 / (s - 6)).quantile(0.5) < 9", "refuted"),
        ("Die().distribution(face).probability(lambda n: 1 / (n - 6) < 9) > 0", "refuted"),
        ("Die().distribution(str).quantile(0.5) > 0", "error"),
    ],
)
def test_verdicts(claim, verdict):
    assert result(claim).verdict == verdict


def test_many_cases_with_arithmetic_and_either():
    claim = "(2 * Die(sides=n).mean(face) / Die(sides=n).length() == n + 1) | Die(sides=n).ends_within(0)"
    assert result(claim, inputs="n=ints(1, 120)").verdict == "proved"
    assert result(claim.replace("n + 1", "min(n, 110) + 1"), inputs="n=ints(1, 120)").counterexample.inputs == {
        "n": 111
    }


@pytest.mark.parametrize("hindrance", ["pass", UNCOMPILED])
def test_a_run_that_raises_shows_the_games_own_states(hindrance):
    found = result("Coin().probability(lambda s: 1 // (12 - s.count) > 9, given=bad) == 0", hindrance)
    assert found.verdict == "refuted"
    assert found.counterexample.steps[0].state == {"count": 0, "began_badly": False, "won": False, "is_new": True}


def test_reading_a_defaultdict_in_a_condition_does_not_change_the_game():
    top = "class Bag(Game):\n def start(self, play): return [defaultdict(int), None]\n"
    top += " def step(self, s, play): s[1] = len(s[0])\n def over(self, s): return s[1] is not None"
    assert result("Bag().mean(lambda s: s[1], given=lambda s: s[0]['gem'] == 0) == 0", top=top).verdict == "proved"


def test_a_game_keeps_its_own_members_that_have_the_new_names():
    top = "class Sizes:\n lengths = (2, 3)\nclass Own(Die, Sizes):\n distribution: str = 'flat'\n"
    top += " def leads_to(self): return 5\nclass Needs(Game):\n distribution: int"
    claim = "(Own().distribution, Own().lengths, Own().leads_to(), Needs(4).distribution) == ('flat', (2, 3), 5, 4)"
    assert result(claim, top=top).verdict == "proved"
    assert "distribution" in result("Needs() is not None", top=top).message


@pytest.mark.parametrize(
    ("claim", "reason"),
    [
        (
            "Die().probability(high) >= 0.5",
            "probability of high is 33.33%, but must be at least 50%: 16.67 points too low",
        ),
        (
            "Die().probability(high) - Die(sides=5).probability(high) <= 0.02",
            "probability of high (sides=6) - probability of high (sides=5) is 13.33%, but must be at most 2%: "
            "11.33 points too high",
        ),
        (
            "Die().probability(high) > Die().probability(even)",
            "probability of high is 33.33%, but must be above probability of even, which is 50.00%: "
            "16.67 points too low",
        ),
        (
            "sum(Die().probability(lambda s, n=n: s == n) for n in (1, 7)) > 0.2",
            "probability of s == n (n=1) + probability of s == n (n=7) is 16.67%, but must be above 20%: "
            "3.33 points too low",
        ),
        ("Die().distribution(face).quantile(0.9) < 4", "90% quantile of face is 6, but must be below 4: 2 too high"),
        ("~(Die().mean(face) > 3)", "mean of face is 3.5, and so is above 3, by 0.5"),
        ("~Die().always(lambda s: s < 7)", "s < 7 is true in every state that can be reached"),
        (
            "~(Die().ends() & Die().ends_within(2))",
            "the game ends, whatever the players do; and every run is over within 2 steps",
        ),
        (
            "Die().always(lambda s: s < 6) | Die().always(lambda s: s != 1)",
            "s < 6 is false; and in another run s != 1 is false",
        ),
        (
            "Die().length() / (2 * Die().length()) > 1",
            "mean length / (2 * mean length) is 0.5, but must be above 1: 0.5 too low",
        ),
        ("~Die().leads_to(even, face)", "even always leads to face"),
    ],
)
def test_reasons(claim, reason):
    assert result(claim).counterexample.reason == reason


def test_a_sampled_zero_is_shown_as_zero():
    run = result("Die().probability(lambda s: s == 9) > 0.5", sample=100).counterexample
    assert run.reason.startswith("probability of s == 9 is about 0%,") and run.compared[0][1] == "about 0"


@pytest.mark.parametrize("hindrance", ["pass", UNCOMPILED])
def test_neighbouring_cells_are_one_range(hindrance):
    top = f"@policy('keep', low=ints(1, 12))\ndef p(seen, low):\n {hindrance}\n return seen < low\n"
    top += "class Pick(Die):\n def step(self, s, play):\n  d = play.roll('d', dice(1, 12))\n"
    top += "  return 1 + (play.choose('keep', (False, True), sees=d) == (d < 7) or 7 <= d <= 9)"
    (figure,) = result("Pick().playing(p).mean(face).max() == 2", top=top).figures
    assert figure_line(figure).endswith(": 2, at 7 ≤ low ≤ 10")


def test_a_sampled_quantile_that_falls_among_the_unfinished_games_has_no_value(monkeypatch):
    monkeypatch.setattr("ruleproof.solvers.distribution.sampled.MAX_GAME_STEPS", 2)
    (figure,) = result("Coin().lengths().quantile(0.9) < 9", UNCOMPILED, sample=500).figures
    assert figure.value.sampled is None and figure.value.high == math.inf
