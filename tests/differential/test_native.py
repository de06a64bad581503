"""Machine code gives CPython's answers, whatever the size of the numbers and however many cores there are."""

from fractions import Fraction
from math import comb

import pytest
from support import module_from, results_of

from ruleproof.solvers.base.options import Options
from ruleproof.solvers.check import answer
from ruleproof.solvers.exhaustive.explore import bfs_native, successors_native
from ruleproof.solvers.exhaustive.reduced import expectimax, search
from ruleproof.solvers.exhaustive.solve import measure

WALK = """
class Walk(Game[tuple]):
    def start(self, play): return 0, {start}, 0
    def step(self, s, play):
        turn, gold, luck = s
        if play.chance("up", Fraction(1, 3)):
            return turn + 1, gold + {stride}, (luck + turn) % {spread}
        return turn + 1, gold - {stride}, luck
    def over(self, s): return s[0] == {turns}
def ahead(s): return s[0] == {turns} and s[1] > {start} and s[2] * s[2] != 2
@contract
def odds(): return Walk().probability(ahead) > 0
@contract
def bounded(): return Walk().always(lambda s: s[1] < {start} + {turns} * {stride})
"""


def odds_of_being_ahead(turns):
    return Fraction(sum(comb(turns, up) * 2 ** (turns - up) for up in range(turns // 2 + 1, turns + 1)), 3**turns)


@pytest.fixture(params=["expectimax", "graph"])
def optimised(request, monkeypatch):
    monkeypatch.setattr(successors_native, "_HOT_STATES_PER_LINE", 0)
    monkeypatch.setattr(search, "_HOT_WORK", 0)
    if request.param == "graph":
        monkeypatch.setattr(measure, "reduced_game", lambda *_: None)


@pytest.mark.parametrize(
    ("start", "stride", "fits"),
    [
        (0, 1, True),
        (0, "Fraction(1, 7)", True),
        (2**26 - 20, 1, True),
        (20 - 2**26, 1, True),
        (0, 2**40, True),
        (0, 2**57, True),
        (0, 2**58, False),
        (2**63 - 30, 1, False),
        (10**30, 1, False),
    ],
)
def test_numbers_of_any_size(optimised, start, stride, fits):
    results = results_of(WALK.format(start=start, stride=stride, turns=41, spread=23), engine="exhaustive")
    assert results["odds"].figures[0].exact == odds_of_being_ahead(41)
    assert (results["bounded"].verdict, len(results["bounded"].counterexample.steps)) == ("refuted", 42)
    assert any("needs more than 64 bits" in note for note in results["odds"].notes) != fits


def test_the_number_of_cores_changes_nothing(optimised, monkeypatch):
    rules, found = module_from(WALK.format(start=0, stride=1, turns=121, spread=61)), []
    for cores in (1, 2, 5):
        for module in (expectimax, bfs_native):
            monkeypatch.setattr(module, "cores", lambda cores=cores: cores)
        result = answer(rules.Walk().probability(rules.ahead).terms[0][1], Options(), lambda _: None)
        found.append((result.figure, result.evidence))
    assert found[0] == found[1] == found[2]
    assert found[0][0].value.low <= odds_of_being_ahead(121) <= found[0][0].value.high
    assert found[0][1][0].counts["state"] > 200_000


def test_draws_that_lead_to_the_same_place_still_tell_constants_apart():
    """At k = 0 every face gives the same `bonus`, but at other values it does not."""
    rules = module_from("""
        class Guess(Game[int]):
            def start(self, play): return 0
            def step(self, n, play):
                face = play.roll("face", range(4))
                return 1 + play.choose("bet", (0, 1), sees=(face, play.roll("noise", (0, 1))))
            def over(self, n): return n > 0
        @policy("bet", k=numbers(0, 1))
        def bold(sees, k): return min(1, math.floor(k * sees[0]) * sees[1])
        figure = Guess().playing(bold).probability(lambda n: n == 2).max()
    """)
    cells = answer(rules.figure.terms[0][1], Options(), lambda _: None).cells
    assert [(cell.ranges["k"].low, 8 * cell.value.exact) for cell in cells] == [
        (0, 0),
        (Fraction(1, 3), 1),
        (Fraction(1, 2), 2),
        (1, 3),
    ]


def test_rules_that_do_not_compile_say_why_they_were_slow():
    source = WALK.format(start=0, stride="len(str(turn))", turns=9, spread=3)
    result = results_of(source.split("@contract\ndef bounded")[0])["odds"]
    assert result.figures[0].exact == odds_of_being_ahead(9)
    assert any(".py:6: " in note and "CPython" in note for note in result.notes)


def test_a_bug_one_step_in_a_hundred_thousand_is_found_by_fuzzing_in_native_code():
    result = results_of(
        """
        class Slots(Game[tuple]):
            def start(self, play): return ()
            def step(self, s, play): return tuple(play.roll("reel", range(10)) for _ in range(5))
        @contract
        def never_pays(): return Slots().always(lambda s: s != (3, 7, 1, 8, 5) or len(s) == 0)
        """,
        engine="fuzz",
        runs=10,
    )["never_pays"]
    assert [step.state for step in result.counterexample.steps] == [[], [3, 7, 1, 8, 5]]


def test_inputs_are_fuzzed_in_native_code_too():
    results = results_of(
        """
        @contract(a=ints(0, 200), b=numbers(0, 20, step=0.1), hand=lists(ints(0, 5), max_size=3))
        def rare(a, b, hand): return a * 37 % 201 != 55 or b * 130 % 201 != 71 or sum(hand) == 0
        @contract(a=ints(0), b=numbers(0, 1))
        def sound(a, b): return a * b <= a
        """,
        engine="fuzz",
    )
    assert (results["rare"].verdict, results["sound"].verdict) == ("refuted", "tested")
    assert results["sound"].evidence[0].counts["input"] > 100_000


def test_what_one_contract_compiled_does_not_narrow_the_next():
    """Both games look alike, by their settings and in every sampled run."""
    results = results_of("""
        TOP = {"n": 100}
        class Climb(Game[int]):
            def start(self, play): return 0
            def step(self, n, play): return min(TOP["n"], n + 1)
        @contract
        def first(): return Climb().always(lambda n: n <= 100)
        @contract
        def tamper():
            TOP["n"] = 200
            return True
        @contract
        def second(): return Climb().always(lambda n: n <= 100)
    """)
    assert (results["first"].verdict, results["second"].verdict) == ("proved", "refuted")


@pytest.mark.parametrize(("goal", "verdict"), [("s == (130, 130, -2)", "proved"), ("s[0] > 130", "refuted")])
def test_a_search_that_is_resumed_keeps_its_states_though_another_met_wider_ones(goal, verdict):
    """Past the first 10,000 states expectimax is tried. It meets numbers below 0, and then gives up at the cycle."""
    result = results_of(
        f"""
        class Field(Game[tuple]):
            def start(self, play): return 0, 0, 0
            def step(self, s, play):
                x, y, debt = s
                if x == y == 130: return x, y, play.choose("debt", (-1, -2))
                east = y == 130 or (x < 130 and play.chance("east", 0.5))
                return x + east, y + (not east), debt - (x + y > 250)
        @contract
        def forced(): return Field().can_force(lambda s: {goal})
        """,
        engine="exhaustive",
    )["forced"]
    run = result.counterexample or result.witnesses[0]
    assert (result.verdict, run.steps[260].state) == (verdict, [130, 130, -9])
