"""Each reason for a missing verdict that gives advice leads to a verdict. A case is named by the reason's kind."""

import re

import pytest
from advice import after, before
from little_programs import project
from support import UNCOMPILED, file_results, results_of, ruleproof, write

from ruleproof.reports.content.reasons import _LIMITS, _OBSTACLES
from ruleproof.solvers.smt.solver import GaveUp

TEXTS = _LIMITS | _OBSTACLES
# These only say what happened. Where the rules do not compile, a note has the advice.
WITHOUT_ADVICE = {
    *("run length", "only fuzzed", "forcing only fuzzed", "rules not compiled", "contract not compiled"),
    *("contract partly compiled", "program not compiled", "tables too long", "inputs not listed", "states not listed"),
    *("needs history", "cover stopped", "crashes not excluded", "unsettled loop", "impure", "program in doubles"),
    *("no run found", "infinite difference", "sampled", "rough sample", "sampling failed too", "slow cycles"),
    *("real draw", "infinite product", "divisor near zero", "given not sampled", "given too rare"),
    *("given unreachable", "trigger unreachable", "tree search"),
}


def game(step, claim, start="0", over="False", top="", inputs=""):
    """`step` is an expression, or lines that are separated by semicolons."""
    *lines, last = step.split("; ")
    return (
        f"{top}\nclass G(Game):\n n: int = 1\n def start(self, play): return {start}\n"
        f" def over(self, s): return {over}\n"
        f" def step(self, s, play): {'; '.join([*lines, f'return {last}'])}\n"
        f"@contract({inputs})\ndef c({'n' * bool(inputs)}): return {claim}"
    )


def turn(step, claim, **options):
    """A game of one step, which ends in a state other than None."""
    return game(step, claim, "None", "s is not None", **options)


def turn_after(start, claim):
    """A game with one decision, after a start that has many states."""
    return game("(s[0] * play.choose('a', (1, 2)), 1)", claim, start, "s[1]")


def give_up(*_):
    raise GaveUp


def promise(domain, condition):
    return f"@contract(x={domain})\ndef c(x):\n {condition}"


def limit_policy(domain, answer="seen < limit", name="p"):
    return f"@policy('a', limit={domain})\ndef {name}(seen, limit): return {answer}\n"


DIE, TINY = "play.roll('d', dice(1, 6))", "z3_effort=«1e-6→10»"
WIDE, BEST = "play.roll('d', range(999)), 0", "G().probability(lambda s: s[1] and s[0] % 7 == 1).max() < 1"
STOP = f"d = {DIE}; d * play.choose('a', (False, True), sees=d)"
BEST_LIMIT = "G().playing(p).mean(lambda s: s).max() == 3.5"
DUEL = "play.choose('a', (False, True), sees=1) == play.choose('a', (False, True), by=1, sees=1)"
TWO_POLICIES = limit_policy("ints(0, 3)") + limit_policy("ints(0, 3)", name="q")
OPPOSED = "G().playing(p, by=0).playing(q, by=1«→, limit=2»)"
COUNT = "s[0] + 1, play.chance('b', 0.5) if s[0] == 30 else {} and False"
CHOOSING = "play.choose('a', (False, True), sees=s[0])"
TRADE = "(s[0] - 2, s[1] + 1) if play.choose('a', (0, 1)) and s[0] > 1 else (s[0] + {}, s[1] - 1) if s[1] else s"
STRONG = "strong_play(lambda s, seat: s)"
RANDOM = "@policy('b')\ndef coin(_): return weighted({0: 1, 1: 1})"
HIDE = "hidden = play.choose('b', (0, 1), by=1, sees=None)"
CYCLIC_SECRET = "(s[0] or 1 + play.choose('b', (0, 1), by=1, sees=None), play.choose('a', (0, 1, 2), sees=None), {})"
SECRET, BELIEFS = "ruleproof.solvers.imperfect_information", "ruleproof.solvers.imperfect_information.beliefs"
QUICK_LOOP_SEARCH = {
    f"ruleproof.solvers.properties.gain_loops.check.{name}": 20 for name in ("_NEAR_STEPS", "_FAR_STEPS", "_LONG_RUN")
} | {"ruleproof.solvers.properties.gain_loops.classify_loop._MAX_STEPS": 20}
REGIONS = "ruleproof.solvers.smt.parameter_regions"

# The reason's kind, a program, the options of its check, and any limit that is lowered to keep the program small.
CASES = [
    ("states", turn_after(WIDE, BEST), "max_states=«99→9999»"),
    ("states", turn_after(WIDE.replace("999", "«999→9»"), BEST), "max_states=99"),
    ("memory", turn_after(WIDE.replace("999", "99_999"), BEST), "max_memory=«1→99»"),
    (
        "outcomes",
        turn("play.choose('a', range(400)) * play.roll('d', range(400))", "G().mean(lambda s: s % 7).max() < 9"),
        "max_states=«9→10**6»",
    ),
    (
        "draws",
        turn(
            "next(k for k in «itertools.count()→range(9)» if play.chance('c', 0.5)«→ or k == 8»)",
            "G().mean(lambda s: math.gcd(s, 6)) < 9",
            top="import itertools",
        ),
        "engine='exhaustive', reductions=False",
    ),
    ("cases", promise("ints(0, 99)", "return math.hypot(x, x) < 200"), "max_states=«10→100»"),
    (
        "input work",
        promise("ints(0, 10**6)", "return sum((x + k) * x % 1009 for k in range(20)) <= 20_160 - x % 2"),
        "engine='exhaustive', max_states=«None→10**8»",
        {
            "ruleproof.solvers.properties.native_inputs.NATIVE_CASES": 2 * 10**6,
            "ruleproof.solvers.properties.native_inputs._WORK_TO_PROVE": 2,
            "ruleproof.solvers.properties.native_inputs._WORK_TO_REFUTE": 1,
        },
    ),
    (
        "luck",
        "import random\n" + promise("ints(0, 1)", "return math.gcd(random.randrange(900), random.randrange(9)) < 900"),
        "max_states=«99→10**5»",
    ),
    (
        "scored ends",
        turn("play.roll('d', range(2000))", "G().mean(lambda s: math.gcd(s, 6)) < 99"),
        "engine='exhaustive', max_states=«None→9999»",
        {"ruleproof.solvers.base.options.CPYTHON_STATES": 10},
    ),
    (
        "case work",
        turn("play.roll('d', range(self.n + 150)) > 9", "G(n).probability(bool) > 0", inputs="n=ints(1, 510)"),
        "max_states=«510→10**5»",
    ),
    ("claim cases", turn("self.n", "G(n).always(lambda s: s != 0)", inputs="n=ints(1«→, 9»)"), ""),
    (
        "claim cases",
        game("s", "G(«n→»).always(lambda s: s > 0)", "«self.n→play.any('n', ints(1))»", inputs="n=«ints(1)→1»"),
        "",
    ),
    (
        "separate cases",
        turn(
            "play.roll('d', range(self.n)) == play.choose('a', range(self.n), sees=None)",
            "G(n).probability(bool).max() == 1 / n",
            inputs="n=ints(2, «12→7»)",
        ),
        "",
        {"ruleproof.solvers.cases.check.FEW_CASES": 3, "ruleproof.solvers.cases.check.MAX_CASES": 8},
    ),
    ("cells", turn(STOP, BEST_LIMIT, top=limit_policy("ints(«0→6», 9)")), "", {f"{REGIONS}.MAX_CELLS": 4}),
    (
        "unbounded cells",
        game(
            "s + 1 if play.choose('a', (False, True), sees=s) else -1",
            "G().playing(p).always(lambda s: s > -2)",
            over="s < 0",
            top=limit_policy("ints(0«→, 3»)"),
        ),
        "engine='exhaustive'",
        {f"{REGIONS}._MAX_DECISIONS": 30},
    ),
    (
        "uncompiled cells",
        turn(STOP, BEST_LIMIT, top=limit_policy("numbers(0, 9«→, step=0.5»)", "seen < math.hypot(limit, limit)")),
        "",
    ),
    ("figure needs exhaustive", turn(DIE, "G().mean(lambda s: s) == 3.5"), "engine='«z3→auto»'"),
    ("trap needs exhaustive", game("play.choose('a', (0, 1))", "G().ends()", over="s"), "engine='«fuzz→auto»'"),
    ("loop needs z3", game("s + 1", "G().no_gain_loop(lambda s: (s,))"), "engine='«fuzz→auto»'"),
    ("loop undecided", game("s + 1", "G().no_gain_loop(lambda s: (s,))"), f"max_states=9, {TINY}", QUICK_LOOP_SEARCH),
    (
        "no ranking function",
        game(TRADE.format(2), "G().no_gain_loop(lambda s: s)", "(play.any('gold', ints(0)), 0)"),
        f"max_states=9, {TINY}",
        QUICK_LOOP_SEARCH,
    ),
    (
        "induction failed",
        game(
            "(s[0] + 1)« → % 50», s[1] + 2 * s[0] + 1 «→if s[0] < 49 else 0»",
            "G().each_step(lambda s, t: t[1] != 10**9 + 7)",
            "0, 0",
        ),
        "max_states=99",
    ),
    (
        "induction failed without lemma",
        game(
            "s[0] + 1, s[1] + 2 * s[0] + 1",
            "G().always(lambda s: s[1] >= 5 * s[0] - 6«→, because=lambda s: s[1] == s[0] ** 2»)".replace(
                "5 * s[0] - 6", "1001 * s[0] - 250_500"
            ),
            "0, 0",
        ),
        "max_states=9",
    ),
    (
        "induction undecided",
        game("s[0] + 1, s[1] + 2", "G().always(lambda s: s[1] == 2 * s[0])", "0, 0"),
        f"max_states=9, {TINY}",
    ),
    ("inputs undecided", promise("ints()", "return x % 7 < 7 + x * x"), TINY),
    ("inputs undecided", promise("ints(«→0, 9»)", "return x % 7 < 7 + x * x"), "z3_effort=1e-6"),
    ("cover undecided", turn(STOP, BEST_LIMIT, top=limit_policy("ints(0)")), TINY),
    (
        "opponents undecided",
        turn(DUEL, f"{OPPOSED}.can_force(bool)", top=TWO_POLICIES),
        "",
        {"ruleproof.solvers.properties.can_force.find_unbeaten": give_up},
    ),
    ("constants on both sides", turn(DUEL, f"{OPPOSED}.probability(bool).max() == 1", top=TWO_POLICIES), ""),
    ("irrational", promise("numbers(0, 2«→, step=0.01»)", "return x * x != 2"), ""),
    ("irrational", promise("numbers(0, 2)", "return «x * x != 2→abs(x * x - 2) > 0.01»"), ""),
    ("wide draw", turn("math.gcd(play.any('n', ints(0«→, 99»)), 6)", "G().always(lambda s: s != -1)"), ""),
    ("unreachable", promise("ints(0, 9)", "assume(x > «9→8»)\n return x > 0"), ""),
    (
        "no fuzzed input",
        promise("ints(«0→99_980_001, 99_980_009»)", "assume(math.gcd(x, 0) // 10 == 9_998_000)\n return x > 0"),
        "",
    ),
    (
        "no fuzzed run",
        game("s", "G().always(bool)", "assume(math.isqrt(play.any('n', ints(0, 99))) == «10→9») or 1"),
        "max_states=9, engine='«fuzz→auto»'",
    ),
    (
        "endless game",
        game("play.roll('d', (1, 2)) if s == 0 else s", "G().«mean(lambda s: s) > 0→ends()»", over="s == 1"),
        "",
    ),
    (
        "too close",
        game(
            "s + play.roll('d', (-1, 1))",
            "G().probability(lambda s: s == 40) «== 0.5→> 0.499»",
            over="abs(s) == 40",
        ),
        "",
        {"ruleproof.solvers.exhaustive.solve.exact_values.ExactSolver.value": lambda *_, **__: None},
    ),
    (
        "samples too close",
        game(COUNT.format("s[1]"), "G().probability(lambda s: s[1]) == 0.5", "0, False", "s[0] > 30"),
        "max_states=«9→999»",
    ),
    (
        "tail left out",
        game(
            "(«s[0] + 1→min(s[0] + 1, 20)», play.chance('b', 0.5))",
            "G().distribution(lambda s: s[0] * s[0]).sd() < 100",
            "(0, False)",
            "s[1]",
        ),
        "",
    ),
    (
        "heavy tail",
        game(
            "(2 * s[0], 0) if play.chance('b', 0.5) else (s[0], 1)",
            "G().mean(lambda s: «s[0]→min(s[0], 64)») < 100",
            "2, 0",
            "s[1]",
        ),
        "sample=4000",
    ),
    (
        "open constants in sample",
        game(
            COUNT.format(CHOOSING),
            "G().playing(p«→, limit=7»).probability(lambda s: s[1]).max() < 0.1",
            "0, False",
            "s[0] > 30",
            limit_policy("numbers(0, 9)"),
        ),
        "max_states=2",
    ),
    (
        "open decision in sample",
        game(
            COUNT.format(CHOOSING),
            "G()«→.playing(p, limit=7)».probability(lambda s: s[1]).max(by=1) < 0.1",
            "0, False",
            "s[0] > 30",
            limit_policy("ints(0, 9)"),
        ),
        "sample=2000",
    ),
    (
        "strong play with open constants",
        turn(
            DUEL,
            f"G().playing(p«→, limit=2»).playing({STRONG}, by=1).probability(bool).max() > 0",
            top=limit_policy("ints(0, 3)"),
        ),
        "",
    ),
    (
        "strong play not compiled",
        turn(
            "move(play)",
            f"G().playing({STRONG}).mean(lambda s: s) == 2",
            top=f"def move(play):\n {UNCOMPILED}\n return play.choose('a', (0, 1, 2))",
        ),
        "max_states=«1→99»",
    ),
    (
        "strong play with secrets",
        turn(
            f"d = {DIE}; d * play.choose('a', range(«1001→10»), sees=None)",
            f"G().playing({STRONG}).probability(bool) > 0.5",
        ),
        "max_states=1, sample=200",
    ),
    (
        "strong play with secrets",
        turn(
            f"d = {DIE}; d * play.choose('a', (0, 1), sees=range(d, 9))",
            f"G().playing({STRONG}).mean(lambda s: s) == 3.5",
        ),
        "max_states=«1→99»",
    ),
    (
        "strong play with unstated sight",
        turn(
            "play.choose('a', (0, 1)) + play.choose('b', (0, 1), by=1«→, sees=s»)",
            f"G().playing({STRONG}).probability(bool) > 0.5",
        ),
        "max_states=1, sample=200",
    ),
    (
        "strong play without a match",
        turn(
            "d = play.roll('d', range(10**9)); d * play.choose('a', (0, 1), sees=«d * d % 999_999_937→d»)",
            f"G().playing({STRONG}).probability(bool) > 0.5",
        ),
        "max_states=1, sample=60",
        {"ruleproof.solvers.tree_search.particles.MAX_CLIMBING_WORK": 10**7},
    ),
    (
        "strong play without end",
        game("s + play.choose('a', (1, 2))", f"G().playing({STRONG}).ends()", over="«False→s > 5»"),
        "max_states=99",
    ),
    (
        "secrets on many sides",
        turn(
            f"{HIDE}; hidden == play.choose('a', (0, 1), sees=None) == play.choose('b', (0, 1), by=2, sees=None)",
            "G()«→.playing(coin, by=2)».probability(bool).max() == 0.25",
            top=RANDOM,
        ),
        "",
    ),
    (
        "secrets in a cycle",
        game(
            CYCLIC_SECRET.format("0"),
            "G()«→.playing(coin)».probability(lambda s: s[0] == s[1] > 0).max() == 0.5",
            "0, 0, 0",
            "s[1]",
            RANDOM,
        ),
        "",
    ),
    (
        "secrets in a cycle",
        game(
            CYCLIC_SECRET.format("«0→s[2] + 1»"),
            "G().probability(lambda s: s[0] == s[1] > 0).max() == 0.5",
            "0, 0, 0",
            "s[1] or s[2] > 2",
        ),
        "",
    ),
    (
        "endless beliefs",
        game(
            "s[0], play.choose('a', (0, 1, 2), sees=play.chance('hint', s[0] / 3)), «0→s[2] + 1»",
            "G().probability(lambda s: s[0] == s[1]).max() > 0.6",
            "play.roll('d', (1, 2)), 0, 0",
            "s[1] or s[2] > 2",
        ),
        "",
        {f"{BELIEFS}.MAX_CYCLIC_BELIEFS": 50},
    ),
    (
        "too many beliefs",
        game(
            "s[0], play.choose('a', (0, 1, 2), sees=play.chance('hint', s[0] / 3)), s[2] + 1",
            "G().probability(lambda s: s[0] == s[1]).max() > 0.6",
            "play.roll('d', (1, 2)), 0, 0",
            "s[1] or s[2] > «20→1»",
        ),
        "",
        {f"{BELIEFS}.MAX_BELIEFS": 50},
    ),
    (
        "best play not exact",
        game(
            "s[0] or 1 + play.choose('b', (0, 1), by=1, sees=None), play.choose('a', (1, 2), sees=None), s[2] + 1",
            "G().playing(«best_play(G().mean(gain).max())→strong_play(gain)»).mean(gain) > 0",
            "0, 0, 0",
            "s[2] > 1",
            "def gain(s, seat=0): return s[0] * (s[0] == s[1]) * (1 - 2 * seat)",
        ),
        "sample=500",
        {
            "ruleproof.solvers.imperfect_information.two_sides.equilibrium.MAX_LP_SEQUENCES": 0,
            "ruleproof.solvers.imperfect_information.two_sides.double_oracle.MAX_RESTRICTED_RUNS": 0,
        },
    ),
    (
        "loop with memory",
        turn(
            f"{DIE} == play.choose('a', (1, 2), sees=None)",
            "G()«.playing(best_play(G().probability(bool).max()))→».no_gain_loop(lambda s: (int(bool(s)),))",
        ),
        "",
    ),
    (
        "too many runs",
        game(
            "s[0] or 1 + play.choose('b', (0, 1), by=1, sees=None), play.choose('a', (1, 2), sees=None), s[2] + 1",
            "G().probability(lambda s: s[0] == s[1] and s[2] > «20→1»).max() == 0.5",
            "0, 0, 0",
            "s[2] > «20→1»",
        ),
        "max_memory=8",
    ),
    (
        "too many moves at once",
        game(
            "play.choose('a', range(«9→3»), sees=s) - play.choose('b', range(«9→3»), by=1, sees=s)",
            "G().probability(lambda s: s % 3 == 1 and s != 0).max() < 0.9",
            over="s != 0",
        ),
        "",
        {f"{SECRET}.concurrent.MAX_CELLS": 50},
    ),
    (
        "too many observations",
        turn(
            "d = play.roll('d', range(40)); d % 2 == play.choose('a', (0, 1), sees=d // «2→20»)",
            "G().probability(bool).max() == 0.5",
        ),
        "",
        {f"{SECRET}.native_space.MAX_SIGNATURES": 9},
    ),
]


def has_reason(kind, message):
    return all(part in (message or "") for part in re.split(r"\{.*?\}", TEXTS[kind].rstrip(".")))


@pytest.mark.parametrize("case", CASES, ids=[case[0] for case in CASES])
def test_following_the_advice_gives_a_verdict(case, monkeypatch):
    kind, source, options, *limits = case
    for name, value in limits[0].items() if limits else ():
        monkeypatch.setattr(name, value)
    was, now = (
        results_of(side(source), **{"runs": 5} | eval(f"dict({side(options)})"))["c"] for side in (before, after)
    )
    assert has_reason(kind, was.message), (was.verdict, was.message)
    assert now.verdict in ("proved", "refuted", "tested" * ("sample=" in options)), now.message


def test_a_function_that_returns_less_has_exact_odds(tmp_path, monkeypatch):
    monkeypatch.setattr("ruleproof.solvers.distribution.native_chain.MAX_RESULTS", 50)
    source = "import random\ndef f(): return random.randrange(99)«→ < 33»"
    was, now = (
        ruleproof("odds", f"{write(tmp_path / f'{side.__name__}.py', side(source))}:f", "--no-cache")
        for side in (before, after)
    )
    assert has_reason("results", " ".join(was.text.split()))
    assert "(1/3)" in now.out


ENDLESS = """
class State(NamedTuple):
    gold: int = 0
    side: bool = False
class G(Game):
    def start(self, play): return State()
    def step(self, s, play):
        {hindrance}
        return State(«s.gold→min(s.gold, 99)» + play.choose("wage", (1, 2)), play.chance("flip", 0.5))
@contract
def c(): return G().probability(lambda s: s.side and s.gold * s.gold % 4 == 3).max() == 0
"""


@pytest.mark.parametrize("hindrance", ["pass", UNCOMPILED])
@pytest.mark.parametrize("limit", [{"max_states": 3000}, {"max_memory": 1}])
def test_a_field_with_no_bound_is_named_and_a_cap_gives_a_verdict(hindrance, limit):
    was, now = (results_of(side(ENDLESS.format(hindrance=hindrance)), runs=5, **limit)["c"] for side in (before, after))
    assert ", and gold was still growing; cap it" in was.message
    assert now.verdict == "proved"


PROGRAM = "def start(draws): return {}\ndef step(draws): return {}"
FOLLOWS = "G().matches(GAME{})"
# The reason's kind, the program's methods, the contracts and the options.
PROGRAM_CASES = [
    (
        "program steps",
        PROGRAM.format(0, "draws[0]['value']"),
        game(DIE, FOLLOWS.format(""), over="s"),
        "max_states=«3→99»",
    ),
    (
        "beyond tolerance",
        PROGRAM.format(0, "10**9 + 0.5001"),
        game("10**9 + 0.5", FOLLOWS.format(", tolerance=«1e-9→1e-3»"), over="s"),
        "",
    ),
    (
        "no fuzzed program run",
        PROGRAM.format(0, 1),
        game("1", FOLLOWS.format(""), "assume(«False→True») or 0", "s"),
        "engine='«fuzz→auto»'",
    ),
]


@pytest.mark.parametrize("case", PROGRAM_CASES, ids=[case[0] for case in PROGRAM_CASES])
def test_following_the_advice_about_a_program_gives_a_proof(case, tmp_path):
    kind, methods, source, options = case

    def result(side):
        file = project(tmp_path / side.__name__, methods, side(source)) / "invariants" / "game.py"
        return file_results(file, runs=5, **eval(f"dict({side(options)})"))["c"]

    assert has_reason(kind, result(before).message)
    assert result(after).verdict == "proved"


def test_more_runs_show_an_exact_failure_that_the_run_in_doubles_met(tmp_path):
    source = game("play.roll('d', range(1, 300))", "G().always(lambda s: str(s * s) != '20449')", over="s")
    flags = write(tmp_path / "a.py", source), "--engine", "fuzz", "--floats", "--runs"
    assert has_reason("exact run fails", " ".join(ruleproof("check", *flags, 1, cwd=tmp_path).out.split()))
    assert "refuted" in ruleproof("check", *flags, 999, cwd=tmp_path).out


def test_every_reason_with_advice_has_a_case():
    tested = {case[0] for case in CASES + PROGRAM_CASES} | {"exact run fails", "results"}
    assert TEXTS.keys() - WITHOUT_ADVICE == tested
