"""Games that fit only when reduced, against closed forms and plain convolution."""

from collections import Counter
from fractions import Fraction
from itertools import combinations_with_replacement
from math import factorial, prod

import pytest
from engine_variants import VARIANTS, variant
from support import ROOT, module_from, results_of

from ruleproof.reports.content.reasons import message_text
from ruleproof.solvers.base.compiled_game import compiled_game_of
from ruleproof.solvers.base.context import CheckContext, NoFigure
from ruleproof.solvers.base.options import Options
from ruleproof.solvers.exhaustive.reduced import expectimax, search
from ruleproof.solvers.exhaustive.solve.measure import solve_measure

ONCE = """
def d(play, sides=6): return play.roll("die", dice(1, sides))
class Once(Game):
    def start(self, play):
        {}
    def step(self, s, play): return s
    def over(self, s): return True
"""


def once(*lines):
    return ONCE.format("\n        ".join(lines))


def solved(source, figure, **options):
    measure = module_from(f"{source}\nfigure = {figure}").figure.terms[0][1]
    context = CheckContext(Options(**options))
    found = solve_measure(compiled_game_of(measure.bound_game, context), {}, measure, False, False)
    assert not context.notes
    return found


def odds_of_sum(count, sides, test):
    ways = Counter({0: 1})
    for _ in range(count):
        ways = sum((Counter({total + face: n for total, n in ways.items()}) for face in range(1, sides + 1)), Counter())
    return Fraction(sum(n for total, n in ways.items() if test(total)), sides**count)


@pytest.mark.parametrize(
    "lines",
    [
        ["return sum(d(play) for _ in range(30))"],
        ["faces = [d(play) for _ in range(30)]", "return sum(reversed(faces))"],
        ["faces = [d(play) for _ in range(30)]", "return sum(faces[::2]) - sum(-face for face in faces[1::2])"],
        ["total, left = 0, 30", "while left: total, left = d(play) + total, left - 1", "return total"],
        ["return sum(d(play) for _ in range(play.roll('pool', (30, 30))))"],
    ],
)
def test_a_sum_is_merged_however_it_is_added_up(lines):
    found = solved(once(*lines), "Once().probability(lambda s: s >= 110)")
    assert found.value.exact == odds_of_sum(30, 6, lambda total: total >= 110)


@pytest.mark.parametrize(
    "read", ["sum(sorted(f)[-4:])", "sum(sorted(f, reverse=True)[:3])", "max(f) - min(f)", "f.count(6)", "len(set(f))"]
)
def test_a_pool_is_kept_as_counts(read):
    pools = map(list, combinations_with_replacement(range(1, 7), 12))
    ways = ((factorial(12) // prod(map(factorial, Counter(f).values())), eval(read, {"f": f})) for f in pools)
    found = solved(once("f = [d(play) for _ in range(12)]", f"return {read}"), "Once().mean(lambda s: s * s)")
    assert found.value.exact == Fraction(sum(n * value**2 for n, value in ways), 6**12)


LOOPS = [
    (["total = 0", "while True:", " total += (face := d(play))", " if face < 6: return total"], Fraction(21, 5)),
    (["face = 1", "while face == 1: face = d(play)", "return face"], 4),
    (["rolls = 1", "while d(play) < 6: rolls += 1", "return rolls"], 6),
    (["bonus, total = d(play), 0", "while d(play, 2) == 1: total += bonus", "return bonus % 2 - total"], -3),
    (["pair = [1, 1]", "while pair[0] == pair[1]: pair = [d(play), d(play)]", "return max(pair)"], Fraction(14, 3)),
    (
        ["seen = [0] * 3", "n = 0", "while not all(seen): seen[d(play, 3) - 1], n = 1, n + 1", "return n"],
        Fraction(11, 2),
    ),
    (["n = 0", "while d(play, 3) > 1:", " while d(play, 2) > 1: n += 1", " n += 10", "return n"], 22),
    (["n = 0", "while d(play, 4) > 1:", " if d(play, 2) == 1: continue", " n += 1", "else: n += 7", "return n"], 8.5),
    (["n = 0", "if d(play, 2) == 1:", " while d(play, 5) > 1: n += 1", "return n + d(play, 3)"], 4),
    (["n = 0", "for k in range(d(play, 3) * 100): n += k * (d(play, 2) - 1)", "return n"], Fraction(34850, 3)),
    (["a = b = 0", "while d(play, 2) == 1: a, b = b + 1, a", "return a + b"], 1),
    (["kept = other = [0]", "while d(play, 2) == 1: kept[0] = 1 - kept[0]", "return other[0]"], Fraction(1, 3)),
]


@pytest.mark.parametrize(("lines", "mean"), LOOPS)
def test_a_loop_with_no_cap_is_a_cycle(lines, mean):
    assert solved(once(*lines), "Once().mean(lambda s: s)").value.exact == mean


@pytest.mark.parametrize(
    "lines",
    [
        LOOPS[0][0],
        ["faces = [d(play)]", "while faces[-1] == 6: faces.append(d(play))", "return sum(faces)"],
        ["def explode(): return face + explode() if (face := d(play)) == 6 else face", "return explode()"],
    ],
)
def test_the_odds_of_a_total_with_no_bound_are_a_certain_interval(lines):
    value = solved(once(*lines), "Once().probability(lambda s: s >= 15)").value
    assert value.low <= Fraction(1, 54) <= value.high < value.low + 1e-11


WALK = """
class Walker(NamedTuple):
    place: int = 0
    score: int = 0
    log: tuple = ()
class Walk(Game):
    def start(self, play): return Walker()
    def step(self, s, play):
        far = play.choose("far", (False, True))
        arrives = play.chance("arrive", 0.25 if far else 0.1)
        return Walker(2 if arrives else 1 - s.place, s.score - 30 if far else s.score - 10, (*s.log, far))
    def over(self, s): return s.place == 2
"""


@pytest.mark.parametrize("way", [name for name in VARIANTS if "totals" not in name and "quotient" not in name])
def test_a_running_score_is_a_reward_and_a_log_is_dropped(way):
    with variant(way):
        for figure, expected in (("mean(lambda s: s.score / 2).max()", -50), ("length().min()", 4)):
            found = solved(WALK, f"Walk().{figure}")
            assert found.value.low <= expected <= found.value.high < found.value.low + 1e-7
            assert found.states == 2


def test_a_gain_that_can_be_repeated_for_ever_is_not_solved():
    source = WALK.replace("0.25 if far", "0 if far").replace("- 30", "+ 30")
    with pytest.raises(NoFigure):
        solved(source, "Walk().mean(lambda s: s.score).max()", max_states=3000)


def test_claims_about_a_wide_step():
    claims = {
        "Once().always(lambda s: s[0] * s[0] != 5003)": "proved",
        "Once().always(lambda s: s[0] * s[1] != 119 * 39)": "refuted",
        "Once().can_force(lambda s: s[0] >= 20)": "proved",
        "Once().can_force(lambda s: s[0] >= 21)": "refuted",
        "Once().ends()": "proved",
        "Once().ends_within(0)": "proved",
    }
    source = once("f = [d(play) for _ in range(20)]", "return sum(f), sum(x // 3 for x in f)")
    contracts = "".join(f"@contract\ndef c{k}(): return {claim}\n" for k, claim in enumerate(claims))
    results = results_of(source + contracts, engine="exhaustive")
    assert [result.verdict for result in results.values()] == list(claims.values())
    assert results["c1"].counterexample.steps[0].state in ("(119, 39)", [119, 39])


@pytest.mark.parametrize("sees", ["None", "secret if rounds < 45 else None"])
def test_a_secret_is_not_seen_through_a_loop_with_no_cap(sees, monkeypatch):
    if sees == "None":  # The loop is then too long to unroll at all.
        monkeypatch.setattr("ruleproof.compiler.symbolic.core.path_state.MAX_WORK", 400)
    source = once(
        "secret, rounds = d(play, 2), 0",
        "while d(play, 2) == 1: rounds += 1",
        f"return play.choose('guess', (1, 2), sees={sees}) == secret",
    )
    claims = ("probability(bool).max() == 1", "can_force(bool)")
    contracts = "".join(f"@contract\ndef c{k}(): return Once().{claim}\n" for k, claim in enumerate(claims))
    results = results_of(source + contracts, max_states=500, runs=5)
    assert {result.verdict for result in results.values()} <= {"unknown", "refuted"}


@pytest.mark.parametrize(
    ("lines", "verdict"),
    [
        (["while play.choose('browse', (False, True)): pass"], "refuted"),
        (["is_cursed = d(play, 1000) == 777", "while d(play) == 1 or is_cursed: pass"], "refuted"),
        (["while play.choose('again', (False, True)) and d(play) > 1: pass"], "proved"),
    ],
)
def test_a_trap_inside_a_step(lines, verdict):
    result = results_of(once(*lines, "return 0") + "@contract\ndef c(): return Once().ends()", runs=5)["c"]
    assert result.verdict == verdict
    assert verdict == "proved" or not result.counterexample.steps[-1].finished


def test_a_step_that_may_never_end_outlasts_any_bound():
    source = once("while play.choose('browse', (False, True)): pass", "return 0")
    result = results_of(source + "@contract\ndef c(): return Once().ends_within(1)", runs=5, max_states=500)["c"]
    assert (result.verdict, result.counterexample.steps[-1].finished) == ("refuted", False)


def test_a_local_with_no_bound_is_named_and_a_cap_gives_the_figure():
    lines = ["pot = 0", "while play.choose('on', (False, True)):", " if d(play, 2) == 1: return 0", " pot += 1"]
    source, figure = once(*lines, "return pot"), "Once().mean(int).max()"
    with pytest.raises(NoFigure) as refused:
        solved(source, figure, max_memory=8)
    assert "pot was still growing; cap it" in message_text(refused.value.reason)
    assert solved(source.replace("pot += 1", "pot = min(50, pot + 1)"), figure).value.exact == Fraction(1, 2)


def test_an_allocation_that_fails_is_a_limit(monkeypatch):
    def fail(*_):
        raise MemoryError

    monkeypatch.setattr("ruleproof.solvers.exhaustive.reduced.graph.ReducedGraph.explore", fail)
    with pytest.raises(NoFigure) as refused:
        solved(WALK, "Walk().length().min()")
    assert refused.value.reason.kind == "memory"


def test_a_rare_crash_in_a_wide_step_is_replayed():
    source = (
        once("return 1 // (sum(d(play) for _ in range(20)) - 119)") + "@contract\ndef c(): return Once().mean(int) < 9"
    )
    result = results_of(source, engine="exhaustive")["c"]
    assert (result.verdict, "ZeroDivisionError" in result.counterexample.reason) == ("refuted", True)


def test_forgetting_changes_no_figure(monkeypatch):
    source, figure = (ROOT / "benchmarks/games/yahtzee.py").read_text(), "Yahtzee(7).mean(lambda s: s.score).max()"
    kept = solved(source, figure)
    monkeypatch.setattr(expectimax, "FORECAST_AT", 2**15)
    forgetful = solved(source, figure, max_states=kept.states // 2)
    assert forgetful.value == kept.value
    assert 139.971292 < kept.value.low < kept.value.high < 139.971293


def test_a_game_that_will_not_fit_is_refused_early_and_its_fields_are_named(monkeypatch):
    source = """
class State(NamedTuple):
    turn: int = 0
    code: int = 0
    side: bool = False
class Lock(Game):
    def start(self, play): return State()
    def step(self, s, play):
        return State(s.turn + 1, s.code * 10 + play.roll("digit", range(10)), play.choose("side", (False, True)))
    def over(self, s): return s.turn == 17
"""
    works, limit_error = [], search.Search.limit_error
    monkeypatch.setattr(
        search.Search, "limit_error", lambda self, why: works.append(self.work) or limit_error(self, why)
    )
    with pytest.raises(NoFigure) as refused:
        solved(source, "Lock().mean(lambda s: s.code % 7 * s.side).max()")
    assert "what makes it large: code" in message_text(refused.value.reason)
    assert works[0] < 20_000_000
