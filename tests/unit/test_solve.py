"""`solve`, on rules that this very module defines: nothing has imported them with ruleproof's checks."""

import importlib.util
import math
import random
import sys
import time
from dataclasses import dataclass
from fractions import Fraction
from functools import cache

import pytest
from support import edit, run, write

from ruleproof import Game, Number, RuleproofError, contract, simulation, solve
from ruleproof.solvers.base.options import Options
from ruleproof.solvers.check import check

LOOT = [1, 2]


@dataclass
class Hero:
    hp: int = 2
    gold: int = 0


def loot():
    return random.choice(LOOT)


class Fight(Game[Hero]):
    hit: Number = 1 / 3

    def start(self, play):
        return Hero()

    def step(self, s, play):
        if play.chance("hit", self.hit):
            s.hp -= 1
            s.gold += loot()

    def over(self, s):
        return s.hp == 0


def gold(s):
    return s.gold


def test_a_figure_is_a_number():
    found = solve(Fight().probability(lambda s: s.gold == 4))
    assert (found.exact, found.low, float(found), f"{found:.0%}") == (Fraction(1, 4), Fraction(1, 4), 0.25, "25%")
    assert found == 0.25 and found > 0.2 and found != 0.3 and found == pytest.approx(0.25)
    assert solve(Fight().length() / Fight().mean(gold)) == 2


def test_a_fraction_that_plain_python_has_rounded_is_still_that_fraction():
    assert solve(Fight(hit=2 / 3).length() / 9 == 1 / 3).verdict == "proved"


def test_a_distribution_is_a_mapping_with_figures():
    found = solve(Fight().distribution(gold))
    assert dict(found) == {2: Fraction(1, 4), 3: Fraction(1, 2), 4: Fraction(1, 4)}
    assert (found.mean(), found.quantile(0.75), found.probability(lambda n: n > 2)) == (3, 3, 0.75)
    assert float(found.sd()) == pytest.approx(math.sqrt(0.5))
    assert "<svg" in found._repr_html_() and "mean 3" in repr(found)


def test_a_sample_has_its_confidence_and_does_not_claim_more():
    found = solve(Fight().probability(lambda s: s.gold == 4), sample=2000)
    assert found.exact is None and found.confidence == 0.999999 and found.low < 0.25 < found.high
    with pytest.raises(RuleproofError, match="does not settle this"):
        _ = found > 0.25


def test_a_claim_is_true_or_false_and_shows_its_run():
    assert solve(Fight().always(lambda s: s.gold <= 4))
    broken = solve(Fight().always(lambda s: s.gold < 4))
    assert not broken and broken.states[-1] == {"hp": 0, "gold": 4} and "s.gold < 4 is false" in repr(broken)


def test_an_undecided_claim_is_neither():
    found = solve(Fight().probability(lambda s: s.gold == 4) >= 0.25, sample=100)
    with pytest.raises(RuleproofError, match="Not decided"):
        bool(found)


def test_data_that_changes_between_calls_is_read_again(monkeypatch):
    assert solve(Fight().mean(gold)) == 3
    monkeypatch.setitem(globals(), "LOOT", [0.5, 1.5])
    assert solve(Fight().mean(gold)) == 2
    LOOT.append(4.0)
    assert solve(Fight().mean(gold)) == 4


@cache
def first_name():
    return next(iter({"orc", "elf"}))


class Clock:
    @staticmethod
    def is_late():
        return time.time() < 0


def third(n):
    return n / 3


@pytest.mark.parametrize(
    ("condition", "error"),
    [
        (lambda s: first_name() in ("orc", "elf"), "order of a set"),
        (lambda s: not Clock.is_late(), "reads the clock"),
        (lambda s: third(1) != 1 / 3 or third(2) * 0.1 == 0.2 / 3 + 1, None),
    ],
)
def test_plain_helpers_get_the_checks_of_a_worker_and_lose_them_again(condition, error):
    first_name()
    before = third.__code__, set(globals())
    if error:
        with pytest.raises(RuleproofError, match=error):
            solve(Fight().always(condition))
    else:
        assert solve(Fight().always(condition)).verdict == "refuted"
    assert (third.__code__, set(globals())) == before


@pytest.mark.parametrize(
    ("arguments", "options", "error"),
    [
        (Fight(), {}, "takes a figure"),
        (Fight().ends(), {"samples": 9}, "Did you mean sample"),
        (Fight().ends(), {"runs": 0}, "from 1 up"),
    ],
)
def test_bad_calls(arguments, options, error):
    with pytest.raises(RuleproofError, match=error):
        solve(arguments, **options)


def test_a_contract_returns_its_claim_instead():
    @contract
    def inner():
        return bool(solve(Fight().ends()))

    assert "In a contract, return the claim" in check(inner, "inner", Options()).message


def test_a_function_that_returns_a_list():
    assert dict(solve(simulation(lambda: [loot()]).distribution(lambda r: r))) == {(1,): 0.5, (2,): 0.5}


MODULE = """
import functools, random
UNUSED = random.Random(), [random.random]
def damage(): return random.randint(1, 9)
def is_low(n): return n <= 9
def lucky(rng=random.Random()): return rng.random() < 0.001
def own(): return random.Random().randint(1, 2)
@functools.cache
def once(): return random.randint(1, 4)
"""


@pytest.fixture
def rules(tmp_path):
    spec = importlib.util.spec_from_file_location("live", write(tmp_path / "live.py", MODULE))
    spec.loader.exec_module(module := importlib.util.module_from_spec(spec))
    return module


@pytest.mark.parametrize(("old", "new"), [("1, 9", "1, 2"), ("n <= 9", "n <= 99")])
def test_a_file_that_was_saved_again_is_not_taken_for_what_was_loaded(rules, tmp_path, old, new):
    assert solve(simulation(rules.damage).always(rules.is_low)).verdict == "proved"
    edit(tmp_path / "live.py", old, new + " ")
    with pytest.raises(RuleproofError, match="has changed since"):
        solve(simulation(rules.damage).always(rules.is_low))


def test_luck_that_cannot_be_watched_is_refused(rules, monkeypatch):
    assert solve(simulation(lambda: rules.own()).mean(lambda n: n)) == 1.5
    exec(compile("def timed(): return random.random() < 0.001", "<timed exec>", "exec"), namespace := globals())
    for function, error in [
        (rules.lucky, "made before solve"),
        (rules.once, "inside a cached"),
        (namespace.pop("timed"), "source of timed cannot be read"),
    ]:
        with pytest.raises(RuleproofError, match=error):
            solve(simulation(function).probability(bool))
    monkeypatch.setattr(random, "randint", max)
    with pytest.raises(RuleproofError, match="has been replaced"):
        solve(simulation(rules.damage).mean(lambda n: n))


SCRIPT = """
import sys, random
from random import randint
def roll(): return randint(1, 6)
def held(draw=random.randint): return draw(1, 6)
sys.addaudithook(lambda event, _: event in ("subprocess.Popen", "os.fork", "os.posix_spawn") and print("started"))
random.seed(1)
print(solve(simulation(roll).mean(lambda n: n)).exact)
try:
    solve(simulation(held).always(lambda n: n < 7))
except RuleproofError as error:
    print("by its name" in str(error))
print(roll() == random.Random(1).randint(1, 6))
"""


def test_a_script_starts_no_process_and_keeps_its_own_luck(tmp_path):
    assert run(sys.executable, write(tmp_path / "script.py", SCRIPT)).split() == ["7/2", "True", "True"]


SAVED_DURING_A_TEST = """
import pathlib, pytest, random
from ruleproof import RuleproofError, simulation, solve
def damage():
    assert (n := random.randint(1, 9)) > 0
    return n
def test_it():
    claim, file = simulation(damage).always(lambda n: n < 3), pathlib.Path(__file__)
    assert not solve(claim)
    file.write_text(file.read_text().replace("1, 9", "1, 2 ", 1))
    with pytest.raises(RuleproofError, match="has changed since"):
        solve(claim)
"""


@pytest.mark.parametrize("has_hook", [False, True])
def test_a_rule_whose_assert_pytest_rewrote_is_compared_with_its_file_too(tmp_path, has_hook):
    file = write(tmp_path / "test_saved.py", SAVED_DURING_A_TEST)
    assert "1 passed" in run(sys.executable, "-m", "pytest", "-o", f"enable_assertion_pass_hook={has_hook}", file)
