"""Sampling keeps the true odds, says how sure it is, and takes over past the limits."""

from fractions import Fraction
from math import comb

import pytest
from support import UNCOMPILED, module_from, results_of, ruleproof, write

from ruleproof.interpreter import trace
from ruleproof.solvers.answer import answer
from ruleproof.solvers.base.options import Options
from ruleproof.solvers.sampling import simulator
from ruleproof.solvers.sampling.confidence import Tally, chernoff_lower_bound, chernoff_upper_bound

DRAW = """
class Once(Game[tuple]):
    def start(self, play): return (0, play.roll("size", (1, 2)))
    def step(self, s, play):
        {hindrance}
        return (1, int({event}))
    def over(self, s): return s[0] == 1
def happens(s): return s == (1, 1)
question = Once().probability(happens).terms[0][1]
"""
WANDER = """
class Wander(Game[tuple]):
    def start(self, play): return 0, 0, 0, 0
    def step(self, s, play):
        return s[0] + 1, s[1] + play.chance("x", 0.5), s[2] + play.roll("y", range(40)), s[3] + play.roll("z", range(9))
    def over(self, s): return s[0] == 200
def far(s): return s[0] == 200 and s[1] > 105 and (s[2] * s[3] != 1 or s[2] == s[3])
"""
FAR = Fraction(sum(comb(200, heads) for heads in range(106, 201)), 2**200)


def sampled(source, **options):
    return answer(module_from(source).question, Options(**options), lambda _: None)


@pytest.mark.parametrize(("hindrance", "games"), [("pass", 2_000_000), (UNCOMPILED, 8000)])
@pytest.mark.parametrize(
    ("event", "odds"),
    [
        ("play.chance('c', 0.37)", "37/100"),
        ("play.chance('c', s[1] / 7)", "3/14"),
        ("play.roll('d', dice(3, 6)) == 10", "1/8"),
        ("play.roll('d', range(3 * s[1])) == 2", "1/4"),
        ("play.roll('w', weighted({1: 1, 2: 0, 3: s[1], 4: 0.5})) == 3", "17/35"),
        ("play.roll('w', (1, 1, 2)) == 1", "2/3"),
        ("play.roll('f', [k for k in range(4) if k != s[1]]) == 1", "1/6"),
    ],
)
def test_each_kind_of_draw_keeps_its_odds(event, odds, hindrance, games):
    found = sampled(DRAW.format(event=event, hindrance=hindrance), sample=games)
    value = found.figure.value
    assert value.low < Fraction(odds) < value.high < value.low + 6 / games**0.5
    assert (value.exact, value.confidence) == (None, 1 - Fraction(1, 10**6))
    assert bool(found.notes) == (hindrance != "pass")


@pytest.mark.parametrize("games", [1, 7, 60])
@pytest.mark.parametrize("truth", [Fraction(1, 100), Fraction(1, 3), Fraction(19, 20)])
def test_an_interval_misses_no_more_often_than_its_risk(games, truth):
    risk, shares = Fraction(1, 50), [Fraction(hits, games) for hits in range(games + 1)]
    odds = [comb(games, hits) * truth**hits * (1 - truth) ** (games - hits) for hits in range(games + 1)]
    assert (
        sum(p for p, seen in zip(odds, shares, strict=True) if chernoff_upper_bound(seen, games, risk) < truth) <= risk
    )
    assert (
        sum(p for p, seen in zip(odds, shares, strict=True) if chernoff_lower_bound(seen, games, risk) > truth) <= risk
    )


def test_the_seed_decides_the_games_and_the_cores_do_not(monkeypatch):
    source, found = DRAW.format(event="play.chance('c', 0.5)", hindrance="pass"), []
    for cores, seed in ((1, 0), (3, 0), (3, 1)):
        monkeypatch.setattr(simulator, "cores", lambda cores=cores: cores)
        found.append(sampled(source, sample=200_000, seed=seed).figure.value.sampled)
    assert found[0] == found[1] != found[2]


def test_past_the_limit_of_states_a_sample_never_proves():
    claims = {
        "true": ("G.probability(far) > 0.2", "tested"),
        "false": ("G.probability(far) > 0.25", "refuted"),
        "negated": ("~(G.probability(far) > 0.25)", "tested"),
        "close": (f"G.probability(far) > Fraction('{FAR}')", "unknown"),
        "unbounded": ("G.mean(lambda s: s[2] * s[1]) > 500_000", "unknown"),
        "ending": ("G.ends()", "proved"),
    }
    contracts = "".join(f"@contract\ndef {name}(): return {claim}\n" for name, (claim, _) in claims.items())
    results = results_of(f"{WANDER}G = Wander()\n{contracts}", max_states=5000, runs=5)
    assert {name: result.verdict for name, result in results.items()} == {n: v for n, (_, v) in claims.items()}
    assert "99.9999% confidence" in results["false"].counterexample.reason
    assert any("--max-states" in note for note in results["true"].notes)


def test_past_the_limit_of_memory_odds_are_sampled(tmp_path):
    file = write(tmp_path / "wander.py", WANDER.replace("range(40)", "(0, 1000)").replace("range(9)", "(0, 1)"))
    found = ruleproof("odds", f"{file}:Wander", "far", "--max-memory", 8, "--format", "json").json
    assert found["figure"]["low"] < FAR < found["figure"]["high"]
    assert (found["figure"]["exact"], found["figure"]["confidence"]) == (None, 0.999999)
    assert "past the limit of 8 MiB; raise --max-memory" in found["notes"][0]


def test_a_sample_bounds_optimal_play_only_from_below(tmp_path):
    file = write(tmp_path / "wander.py", WANDER.replace('play.roll("z"', 'play.choose("z"'))
    ran = ruleproof("odds", f"{file}:Wander", "far", "--sample", 1000, "--format", "json")
    figure = ran.json["figure"]
    assert figure["low"] > 0 and (figure["high"], figure["exact"], figure["estimate"]) == (1, None, None)
    assert any("only from below" in note for note in ran.json["notes"])


def test_a_run_that_keeps_its_history_is_cut_short(monkeypatch):
    monkeypatch.setattr(trace, "_MAX_BYTES", 2**22)
    result = results_of(
        """
        class Diary(Game[tuple]):
            def start(self, play): return ()
            def step(self, s, play): return (*s, play.roll("d", range(3)))
        @contract
        def short(): return Diary().always(lambda s: len(s) < 2000)
        """,
        engine="fuzz",
        runs=5,
    )["short"]
    assert result.verdict == "tested"


def test_games_that_do_not_finish_leave_only_an_interval(tmp_path):
    source = """
        class Grind(Game[bool]):
            def start(self, play): return False
            def step(self, s, play): return play.chance("drop", 1e-5)
        def got(s): return s
    """
    question = ("odds", f"{write(tmp_path / 'grind.py', source)}:Grind", "got", "--sample", 200)
    figure = ruleproof(*question, "--format", "json").json["figure"]
    assert (figure["high"], figure["estimate"], figure["confidence"]) == (1, None, 0.999999)
    assert "about" not in ruleproof(*question).out


@pytest.mark.parametrize(("odds", "is_heavy"), [(0.5, True), (0.3, True), (0.02, False)])
def test_a_sample_is_heavy_tailed_where_the_variance_is_infinite(odds, is_heavy):
    """A pot that doubles with these odds has a finite variance only below a quarter."""
    tally = Tally()
    for doublings in range(30):
        tally.add(2**doublings, round(10**6 * (1 - odds) * odds**doublings))
    assert tally.is_heavy_tailed == is_heavy


def test_a_sampled_mean_that_is_infinite_has_no_interval(tmp_path):
    source = """
        import random
        def pot():
            won = 2
            while random.random() < 0.5:
                won *= 2
            return won
    """
    shown = ruleproof("odds", f"{write(tmp_path / 'pot.py', source)}:pot", "--sample", 5000).text
    assert "may be far off" in shown and "infinity" not in shown
