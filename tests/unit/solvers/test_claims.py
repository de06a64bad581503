"""Each kind of claim holds on a sound rule and fails on a broken one, under each engine that can tell."""

from fractions import Fraction

import pytest
from support import results_of

DUEL = """
@dataclass(frozen=True)
class S:
    hp: int = 6
    turn: int = 0

class Duel(Game[S]):
    clamp: bool = True
    least: int = 1
    heal: int = 0
    potions: int = 9
    def start(self, play): return S()
    def step(self, s, play):
        guard = play.choose("guard", range(min(2, self.potions - s.turn)), sees=s)
        hp = s.hp - max(self.least, play.roll("hit", dice(1, 3)) - guard) + self.heal * (s.turn == 2)
        return S(max(0, hp) if self.clamp else hp, s.turn + 1)
    def over(self, s): return s.hp <= 0 or s.turn == 8

@policy("guard", below=ints(0))
def careful(s, below): return int(s.hp < below)
@policy("gaurd")
def misspelt(s): return 0
"""


def result_of(claim, engine="auto", game=DUEL, **options):
    return results_of(f"{game}\n@contract\ndef c(): return {claim}", engine=engine, **options)["c"]


UNIVERSAL = [
    ("always(lambda s: s.hp >= 0)", "clamp=False"),
    ("each_step(lambda a, b: b.hp <= a.hp)", "heal=2"),
    ("ends_within(6)", "heal=3"),
    ("never_stuck()", "potions=2"),
    ("playing(careful).always(lambda s: s.hp >= 0)", "clamp=False"),
]


@pytest.mark.parametrize("engine", ["auto", "fuzz", "z3", "exhaustive"])
@pytest.mark.parametrize(("claim", "bug"), UNIVERSAL)
def test_a_claim_about_all_runs(claim, bug, engine):
    sound, broken = (result_of(f"Duel({setting}).{claim}", engine) for setting in ("", bug))
    assert sound.verdict == ("tested" if engine == "fuzz" else "proved")
    assert broken.verdict == "refuted"
    assert broken.counterexample.steps
    assert engine == "auto" or {evidence.engine for evidence in sound.evidence + broken.evidence} == {engine}


@pytest.mark.parametrize("engine", ["auto", "fuzz", "z3", "exhaustive"])
def test_sometimes_needs_a_witness(engine):
    found = result_of("Duel().sometimes(lambda s: s.hp == 0)", engine)
    assert (found.verdict, found.witnesses[0].steps[-1].state["hp"]) == ("proved", 0)
    assert result_of("Duel().sometimes(lambda s: s.hp == 7)", engine).verdict == (
        "unknown" if engine == "fuzz" else "refuted"
    )


@pytest.mark.parametrize(
    ("claim", "by_fuzzing", "by_all"),
    [
        ("~Duel().always(lambda s: s.hp >= 0)", "unknown", "refuted"),
        ("~Duel().sometimes(lambda s: s.hp < 0)", "tested", "proved"),
        ("~Duel().always(lambda s: s.hp > 0)", "proved", "proved"),
        ("Duel().never_stuck() & Duel().sometimes(lambda s: s.hp == 1)", "tested", "proved"),
        ("Duel().never_stuck() & Duel().ends_within(2)", "refuted", "refuted"),
        ("Duel().never_stuck() & (1 > 2)", "refuted", "refuted"),
        ("Duel().can_force(lambda s: s.turn == 3)", "unknown", "proved"),
        ("Duel().can_force(lambda s: s.turn == 4)", "unknown", "refuted"),
        ("Duel().can_force(lambda s: s.turn == 3, by=1)", "refuted", "refuted"),
        ("Duel().playing(careful, below=0).can_force(lambda s: s.turn == 3)", "refuted", "refuted"),
        ("Duel().playing(careful).can_force(lambda s: s.turn == 3)", "unknown", "proved"),
        ("~Duel().playing(careful).can_force(lambda s: s.turn == 4)", "unknown", "proved"),
        ("Duel().length().max() > Duel().length().min()", "unknown", "proved"),
        ("Duel().mean(lambda s: s.hp).max() > 0", "unknown", "refuted"),
        (
            "Duel().playing(careful, below=0).probability(lambda s: s.hp == 3 and s.turn == 1) == 1 / 3",
            "unknown",
            "proved",
        ),
    ],
)
def test_verdicts_combine(claim, by_fuzzing, by_all):
    assert [result_of(claim, engine).verdict for engine in ("fuzz", "auto")] == [by_fuzzing, by_all]


@pytest.mark.parametrize(
    "claim",
    [
        "~Duel(potions=4).always(lambda s: s.turn == 0)",
        "Duel(potions=4).sometimes(lambda s: s.turn == 1)",
        "Duel(potions=4).can_force(lambda s: s.turn == 1)",
        "Duel(potions=4).probability(lambda s: s.turn == 1).max() == 1",
        "~Duel(potions=4).never_stuck()",
        "~Duel().always(lambda s: 1 / (s.hp - 6) > 0)",
    ],
)
@pytest.mark.parametrize("engine", ["auto", "exhaustive"])
def test_a_crash_refutes_the_whole_contract_wherever_it_lies(claim, engine):
    result = result_of(claim, engine)
    assert (result.verdict, result.raised) == ("refuted", True)


@pytest.mark.parametrize(
    ("claim", "advice"),
    [
        ("Duel().probability(lambda s: s.hp == 1) > 0", ".max() or .min()"),
        ("Duel().playing(careful).length() > 0", "below is still open"),
        ("Duel().length()", "Compare it"),
        ("Duel().always(lambda s: (s.hp > 9, s.turn > 9))", "with `and`"),
        ("Duel().always(lambda s: s.hp > 9 or ~(s.hp > 0))", "write `not`"),
        ("Duel().playing(policy('hit')(lambda s: 0)).never_stuck()", "has no such decision"),
        ("Duel().always(lambda s: s.__str__)", "Call it"),
        ("Duel().playing(misspelt).length().max() > 0", "Did you mean guard"),
    ],
)
def test_a_malformed_claim_is_an_error(claim, advice):
    result = result_of(claim)
    assert result.verdict == "error"
    assert advice in result.message


def counter(step, start="0", over="False"):
    return f"""
class G(Game[int]):
    def start(self, play): return {start}
    def step(self, n, play): return {step}
    def over(self, n): return {over}
"""


@pytest.mark.parametrize("engine", ["auto", "z3", "exhaustive"])
@pytest.mark.parametrize(
    ("game", "claim"),
    [
        (counter("n", start="assume(False)"), "G().always(lambda n: False)"),
        (counter("n", over="True"), "G().each_step(lambda a, b: False)"),
        (counter("n + 1", over="n == 3"), "G().always(lambda n: assume(n > 5) or False)"),
        (counter("assume(False) or n"), "G().ends_within(3)"),
        (counter("n", start="assume(False)"), "~G().sometimes(lambda n: True)"),
    ],
)
def test_a_claim_that_no_run_reaches_is_vacuous(game, claim, engine):
    assert result_of(claim, engine, game).verdict == "vacuous"


@pytest.mark.parametrize(
    ("step", "advice"),
    [("n + play.any('gain', ints(1, 2))", "has no odds"), ("assume(play.chance('c', 0.5)) or n + 1", "assume()")],
)
def test_odds_across_any_or_assume_are_an_error(step, advice):
    result = result_of("G().length() > 0", game=counter(step, over="n > 2"))
    assert result.verdict == "error"
    assert advice in result.message


def test_an_outcome_of_probability_zero_never_happens():
    game = counter("n + play.chance('c', 0) + play.roll('r', weighted({0: 1, 5: 0})) + (not play.chance('d', 1))")
    assert {result_of("G().always(lambda n: n == 0)", engine, game).verdict for engine in ("z3", "exhaustive")} == {
        "proved"
    }


def test_a_probability_of_1e_minus_36_is_neither_zero_nor_missed():
    game = counter("n + 1 if play.chance('luck', 1e-6) else -1", over="n in (-1, 6)")
    result = result_of("G().probability(lambda n: n == 6) == 1e-36", game=game)
    assert (result.verdict, result.figures[0].exact) == ("proved", Fraction(1, 10**36))
    assert result_of("G().probability(lambda n: n == 6) == 0", game=game).verdict == "refuted"
    assert result_of("G().always(lambda n: n < 6)", game=game).verdict == "refuted"
    assert result_of("G().can_force(lambda n: n == -1)", game=game).verdict == "refuted"


@pytest.mark.parametrize("step", ["n + 1", "n + play.choose('pace', (0, 1))", "n + 1 + 0 * play.any('x', ints())"])
def test_a_bug_5000_steps_deep(step):
    result = result_of("G().always(lambda n: n < 5000)", game=counter(step))
    assert (result.verdict, len(result.counterexample.steps)) == ("refuted", 5001)


def test_a_bound_is_never_hidden_in_a_proof():
    game = counter("n + 1")
    assert result_of("G().always(lambda n: n < 5000)", "z3", game).verdict == "tested"
    result = result_of("G().always(lambda n: n < 10**9)", game=game, max_states=1000)
    assert result.verdict == "tested"
    assert "--max-states" in result.message
    assert result_of("G().probability(lambda n: n == 10**9) == 0", game=game, max_states=1000).verdict == "unknown"
    assert result_of("G().ends_within(10**9)", game=game, max_states=1000).verdict == "unknown"
    assert result_of("G().sometimes(lambda n: n == 10**9)", game=game, max_states=1000).verdict == "unknown"


@pytest.mark.parametrize("engine", ["auto", "fuzz", "exhaustive"])
def test_a_state_past_64_bits(engine):
    result = result_of("G().always(lambda n: n < 2**70)", engine, counter("n * 2", start="1"))
    assert (result.verdict, result.counterexample.steps[-1].state) == ("refuted", 2**70)


SQUARES = """
class G(Game[tuple]):
    def start(self, play): return (0, 0)
    def step(self, s, play): return (s[0] + 1, s[1] + 2 * s[0] + 1)
"""


def test_a_true_lemma_makes_the_proof():
    claim = "G().always(lambda s: s[0] != 1000 or s[1] == 10**6{})"
    assert result_of(claim.format(""), "z3", SQUARES).verdict == "tested"
    assert result_of(claim.format(", because=lambda s: s[1] == s[0] * s[0]"), "z3", SQUARES).verdict == "proved"


@pytest.mark.parametrize("lemma", ["False", "n < 3", "n <= 100"])
def test_a_false_lemma_is_reported_and_never_assumed(lemma):
    game = counter("n + 1", over="n == 300")
    true, false = (
        result_of(f"G().always(lambda n: n <= {most}, because=lambda n: {lemma})", game=game) for most in (300, 200)
    )
    assert (true.verdict, false.verdict) == ("proved", "refuted")
    assert "lemma is false" in true.notes[0]
    assert len(false.counterexample.steps) == 202


def test_a_win_with_probability_one_is_no_sure_win():
    game = counter("int(play.chance('out', 0.5))", over="n == 1")
    assert result_of("G().probability(lambda n: n == 1) == 1", game=game).verdict == "proved"
    result = result_of("G().can_force(lambda n: n == 1)", game=game)
    assert result.verdict == "refuted"
    assert "for ever" in result.counterexample.reason


def test_states_that_are_equal_but_behave_differently_are_kept_apart():
    game = """
class Hit(NamedTuple):
    n: int
class Heal(NamedTuple):
    n: int
""" + counter("play.choose('card', (Hit(1), Heal(1)))", start="Hit(0)")
    for engine in ("fuzz", "z3", "exhaustive"):
        assert result_of("G().always(lambda s: isinstance(s, Hit))", engine, game).verdict == "refuted"


def test_rules_that_do_not_compile_are_still_decided_and_name_their_line():
    game = "class G(Game[int]):\n def start(self, play): return 0\n def over(self, n): return n > 5\n"
    game += " def step(self, n, play):\n  with memoryview(b''): return n + play.roll('d', (1, 2))\n"
    result = result_of("G().always(lambda n: n <= 7)", game=game)
    assert (result.verdict, result.evidence[0].engine) == ("proved", "exhaustive")
    assert ".py:5: `with` is not compiled" in result.notes[0]


def test_a_claim_for_endless_inputs_is_only_tested():
    results = results_of(f"""{DUEL}
@contract(heal=ints(0))
def sound(heal): return Duel(heal=heal).always(lambda s: s.hp >= 0)
@contract(heal=ints(0))
def broken(heal): return Duel(heal=heal).always(lambda s: s.hp <= 6)
""")
    assert (results["sound"].verdict, results["broken"].verdict) == ("tested", "refuted")


def test_a_condition_made_in_a_loop_keeps_the_value_of_its_own_round():
    source = """
@contract
def c():
    def within(n): return n <= most
    claim = G().never_stuck()
    for most in (2, 9):
        claim &= G().always(lambda n: within(n))
    return claim
"""
    assert results_of(counter("n + 1", over="n == 5") + source)["c"].verdict == "refuted"


def test_no_figure_rests_on_how_two_equal_sets_were_built():
    deal = "frozenset(play.roll('deal', ((1, 9), (9, 1))))"
    game = counter("min(n, key=lambda card: card % 8)", start=deal, over="isinstance(n, int)")
    claim = "G().probability(lambda n: n == 1) == 1"
    assert result_of(claim, game=game).verdict == "error"
    assert result_of(claim, game=game.replace("min(n,", "min(sorted(n),")).verdict == "proved"


def test_rerolling_for_ever_is_a_cycle_or_else_cut_off():
    reroll = "def reroll(play):\n while (r := play.roll('d6', range(1, 7))) <= 2: pass\n return r\n"
    claim, game = "G().always(lambda n: n <= 6)", reroll + counter("reroll(play)", over="n > 0")
    assert result_of(claim, game=game).verdict == "proved"
    result = result_of(claim, game=game, reductions=False)
    assert result.verdict == "tested"
    assert "cap its loop" in result.message


def test_a_crash_is_looked_for_as_far_as_the_state_limit():
    game = counter("n + 1 + 0 * (1 // (n - 25_000))", over="n > 30_000")
    assert result_of("G().sometimes(lambda n: n == 1)", game=game).raised
    assert "not proved" in result_of("G().sometimes(lambda n: n == 1)", game=game, max_states=100).notes[0]


def test_a_later_policy_replaces_an_earlier_one_with_its_constants():
    assert result_of("Duel().playing(careful).playing(careful, below=0).length() > 0").verdict == "proved"


def test_a_player_who_never_decides_is_pointed_out():
    assert "Player 1 makes no decision" in result_of("Duel().length().max(by=1) > 0").notes[0]


@pytest.mark.parametrize(("claim", "status"), [("never_stuck()", 0), ("always(lambda s: s.turn < 5)", 1)])
def test_a_soft_lock_is_a_known_failure_only_of_never_stuck(claim, status):
    source = f"{DUEL}\n@known_failure('lock')\n@contract\ndef c(): return Duel(potions=2).{claim}"
    assert results_of(source)["c"].status() == status


def test_the_few_cases_that_an_assumption_leaves_are_all_decided():
    source = f"""{DUEL}
@contract(a=ints(0, 200), b=ints(0, 200))
def c(a, b):
    assume(300 * a + 7 * b == 30_700)
    return Duel(heal=a).never_stuck()
"""
    assert results_of(source)["c"].verdict == "proved"


def test_a_counterexample_is_as_short_as_it_can_be():
    for seed in range(3):
        example = result_of("Duel(clamp=False).always(lambda s: s.hp >= 0)", seed=seed).counterexample
        assert (len(example.steps), example.shortest) == (4, True)
