"""`strong_play` against a recursion over plain functions, and against the figures that the other engines solve."""

from fractions import Fraction
from functools import cache

import pytest
from secret_games import HANDS
from support import module_from, results_of, ruleproof, write

from ruleproof.solvers.base.context import CheckContext
from ruleproof.solvers.base.options import Options
from ruleproof.solvers.players.prepare import prepare_players
from ruleproof.solvers.properties import measures
from ruleproof.solvers.sampling import searched_games

RACE = """
class Race(Game):
    '''Each of three seats steps 1 for sure, or tries for 3. The first to 4 wins.'''
    def start(self, play): return (0, 0, 0), 0
    def over(self, s): return max(s[0]) >= 4 or s[1] == 9
    def step(self, s, play):
        places, turn = s
        gain = 3 * play.chance("leap", 0.4) if play.choose("dare", (False, True), by=turn % 3) else 1
        return tuple(at + gain * (k == turn % 3) for k, at in enumerate(places)), turn + 1
def wins(s, seat): return s[0][seat] >= 4
def loses(s, seat): return -wins(s, seat)
@policy("dare")
def timid(_): return False
"""
PUSH = """
class G(Game):
    '''Roll to get from 12 to 14, and stop there.'''
    def start(self, play): return 0, False
    def over(self, s): return s[1] or s[0] > 14
    def step(self, s, play):
        sides = play.choose("die", (0, 4, 10))
        return (s[0] + play.roll("roll", range(1, sides + 1)), False) if sides else (s[0], True)
def won(s): return s[1] and s[0] >= 13
"""
FIGHT = """
class G(Game):
    def start(self, play): return 7, 9, 1
    def over(self, s): return s[0] <= 0 or s[1] <= 0
    def step(self, s, play):
        hp, foe, potions = s
        move = play.choose("move", ("jab", "swing", "drink")[: 2 + potions])
        if move == "drink":
            hp, potions = hp + 4, 0
        else:
            foe -= 2 if move == "jab" else 5 * play.chance("lands", 0.5)
        return hp - (play.roll("blow", (1, 2, 4)) if foe > 0 else 0), foe, potions
def won(s): return s[1] <= 0
"""
OFFERS = """
class G(Game):
    '''The offer is rolled in the step that decides on it.'''
    def start(self, play): return 0, 0, 2
    def over(self, s): return s[0] == 5 or s[2] == 0
    def step(self, s, play):
        offer = play.roll("offer", dice(1, 6))
        takes = play.choose("take", (False, True))
        return s[0] + 1, s[1] + offer * takes, s[2] - takes
def won(s): return s[1] >= 9
"""
PIG = """
class G(Game):
    '''Reach 20 in three turns.'''
    def start(self, play): return 0, 0, 0
    def over(self, s): return won(s) or s[2] == 3
    def step(self, s, play):
        bank, pot, turn = s
        if pot and play.choose("hold", (False, True)):
            return bank + pot, 0, turn + 1
        die = play.roll("die", dice(1, 6))
        return (bank, 0, turn + 1) if die == 1 else (bank, pot + die, turn)
def won(s): return s[0] + s[1] >= 20
"""
STAKES = """
class G(Game):
    '''Turn 4 into 12 in five bets.'''
    def start(self, play): return 4, 0
    def over(self, s): return s[0] <= 0 or won(s) or s[1] == 5
    def step(self, s, play):
        stake = play.choose("stake", range(1, s[0] + 1))
        return s[0] + (stake if play.chance("wins", 0.55) else -stake), s[1] + 1
def won(s): return s[0] >= 12
"""
# The hint is right three times in four. A player who saw the coin would always win.
HINT = """
class G(Game):
    def start(self, play): return play.roll("coin", (0, 1)), None
    def over(self, s): return s[1] is not None
    def step(self, s, play):
        hint = s[0] if play.chance("true", 0.75) else 1 - s[0]
        return s[0], play.choose("guess", (s[0], 1 - s[0]), sees=hint)
def won(s): return s[0] == s[1]
"""
STRONG = "G().playing(strong_play(lambda s, _: won(s), effort={}))"


def result_of(rules, claim, **options):
    return results_of(f"{rules}\n@contract\ndef c(): return {claim}", runs=5, **options)["c"]


def odds_of_race(kinds):
    """Each seat's odds. A seat's kind is "wins", "loses", "random" or "timid"."""

    def mix(*weighted):
        return tuple(sum(weight * odds[seat] for weight, odds in weighted) for seat in range(3))

    @cache
    def odds(places, turn):
        if max(places) >= 4 or turn == 9:
            return tuple(Fraction(at >= 4) for at in places)
        seat = turn % 3
        stay, step, leap = (
            odds(tuple(at + gain * (k == seat) for k, at in enumerate(places)), turn + 1) for gain in (0, 1, 3)
        )
        moves = [step, mix((Fraction(2, 5), leap), (Fraction(3, 5), stay))][: 1 if kinds[seat] == "timid" else 2]
        if pick := {"wins": max, "loses": min}.get(kinds[seat]):
            moves = [each for each in moves if each[seat] == pick(other[seat] for other in moves)]
        return mix(*((Fraction(1, len(moves)), each) for each in moves))

    return odds((0, 0, 0), 0)


@pytest.mark.parametrize(
    ("playing", "kinds"),
    [
        ("playing(strong_play(wins))", ("wins", "wins", "wins")),
        ("playing(random_play).playing(strong_play(wins), by=1)", ("random", "wins", "random")),
        (
            "playing(strong_play(wins)).playing(timid, by=0).playing(strong_play(loses), by=2)",
            ("timid", "wins", "loses"),
        ),
    ],
)
def test_backward_induction_gives_each_seat_its_odds(playing, kinds):
    claim = " & ".join(f"(Race().{playing}.probability(lambda s: wins(s, {k})) >= 0)" for k in range(3))
    result = result_of(RACE, claim)
    assert result.verdict == "proved"
    assert tuple(figure.exact for figure in result.figures) == odds_of_race(kinds)


@pytest.mark.parametrize("rules", [PUSH, FIGHT, OFFERS, PIG, STAKES], ids=["push", "fight", "offers", "pig", "stakes"])
def test_alone_it_is_best_play_and_its_search_comes_within_two_points_by_default(rules, monkeypatch):
    """The searched game is small enough to solve, with all of each decision's searches, so nothing is sampled."""
    solved = result_of(rules, f"{STRONG.format(200)}.probability(won) == G().probability(won).max()")
    assert solved.verdict == "proved"
    monkeypatch.setattr(measures, "require_no_search", lambda _: None)
    ((_, measure),) = module_from(f"{rules}\nfigure = {STRONG.format(None)}.probability(won)").figure.terms
    prepare_players(measure.bound_game, CheckContext(Options(max_states=1)))
    assert searched_games.searches_in(measure.bound_game)
    searched = measures.compute_measure(measure, CheckContext(Options()), measures.MeasureRequest(from_odds=True))
    assert 0 <= solved.figures[0].exact - searched.figure.exact < 0.02


def test_an_effort_that_is_given_is_kept_and_a_costly_game_gets_the_least():
    long_game = OFFERS.replace("s[0] == 5 or s[2] == 0", "s[0] == 500")
    for rules, effort, simulations in ((OFFERS, 7, 7), (long_game, None, 200)):
        ((_, measure),) = module_from(f"{rules}\nfigure = {STRONG.format(effort)}.probability(won)").figure.terms
        prepare_players(measure.bound_game, CheckContext(Options(max_states=1)))
        assert [each.simulations for each in searched_games.searches_in(measure.bound_game)] == [simulations]


def test_a_secret_is_not_read_from_the_state_or_from_the_order_of_the_options():
    result = result_of(HINT, f"{STRONG.format(200)}.probability(won) > 0.7", sample=3000)
    assert result.verdict == "tested"
    assert result.figures[0].value.low < Fraction(3, 4) < result.figures[0].value.high < 0.85


def test_a_secret_that_changes_no_best_move_leaves_the_figure_exact():
    rules = HINT.replace("s[0] == s[1]", "s[1] == 1")
    assert result_of(rules, f"{STRONG.format(200)}.probability(won) == 1").verdict == "proved"


def test_seats_that_move_at_once_mix_their_moves():
    claim = "G().playing(strong_play(score)).probability(lambda s: s == 2) {}"
    assert result_of(HANDS, claim.format("== 1 / 3")).verdict == "proved"
    result = result_of(HANDS.replace("2 - seat)", "2 - seat) * 2"), claim.format("< 0.5"), sample=3000)
    assert result.verdict == "tested"
    assert result.figures[0].value.low < Fraction(1, 3) < result.figures[0].value.high


@pytest.mark.parametrize(
    "claim",
    ["{}.always(lambda s: s[0] < 99)", "{}.ends()", "{}.distribution(lambda s: s[1]).mean() < 99"],
)
def test_nothing_is_proved_of_a_search(claim):
    cyclic = OFFERS.replace("s[0] + 1,", "(s[0] + 1) % 3,")
    assert result_of(cyclic, claim.format(STRONG.format(10)), sample=200).verdict == "tested"


@pytest.mark.parametrize(
    ("claim", "verdict"),
    [
        ("probability(won).max() > 0.4", "tested"),
        ("probability(won).max() < 0.4", "refuted"),
        ("probability(won).max() < 0.99", "unknown"),
        ("probability(won).min() < 0.2", "tested"),
        ("mean(lambda s: s[1]).max() > 8", "tested"),
    ],
)
def test_a_lone_best_that_is_not_solved_is_bounded_on_one_side(claim, verdict):
    result, (solved,) = result_of(OFFERS, f"G().{claim}", sample=600), result_of(OFFERS, f"G().{claim}").figures
    assert result.verdict == verdict
    assert result.figures[0].value.low <= solved.exact <= result.figures[0].value.high


def test_a_best_past_the_limits_is_bounded_too(monkeypatch):
    monkeypatch.setattr("ruleproof.solvers.sampling.monte_carlo.CPYTHON_GAMES", 500)
    assert result_of(FIGHT, "G().probability(won).max() > 0.5", max_states=2).verdict == "tested"
    undecided = result_of(FIGHT, "G().probability(won).max() < 0.99", max_states=2)
    assert undecided.verdict == "unknown" and "--max-states" in undecided.message


def test_the_games_are_the_same_on_any_number_of_cores(monkeypatch):
    monkeypatch.setattr(searched_games, "_REHEARSED_FROM", 0)
    monkeypatch.setattr(searched_games, "_WORK", 10**8)
    found = []
    for cores in (1, 3):
        monkeypatch.setattr(searched_games, "cores", lambda cores=cores: cores)
        result = result_of(FIGHT, f"{STRONG.format(5)}.mean(lambda s: s[0]) > -9", max_states=1)
        found.append((result.verdict, result.figures[0].value, result.evidence))
    assert found[0] == found[1] and found[0][0] == "tested"


def test_a_rule_or_a_score_that_goes_wrong_is_reported():
    crashed = result_of(RACE.replace("else 1", "else 1 // (turn != 4)"), "Race().playing(strong_play(wins)).ends()")
    assert crashed.verdict == "refuted" and "ZeroDivisionError" in crashed.counterexample.reason
    worded = result_of(RACE, "Race().playing(strong_play(lambda s, seat: str(s))).ends()")
    assert worded.verdict == "error" and "must be a number" in worded.message


def test_check_samples_when_asked(tmp_path):
    claim = "G().playing(random_play).probability(won) < 0.9"
    ran = ruleproof("check", write(tmp_path / "a.py", f"{OFFERS}\n@contract\ndef c(): return {claim}"), "--sample", 300)
    assert ran.status == 0 and "tested" in ran.text and "300 games" in ran.text


def test_the_line_that_keeps_a_search_from_compiling_is_named():
    rules = HINT.replace("hint = s[0] if", "deck = play.shuffle('deck', range(9)); hint = deck[:2] if")
    result = result_of(rules, f"{STRONG.format(5)}.probability(won) > 0.1", max_states=1)
    assert result.verdict == "unknown" and any(".py:" in note and "not compiled" in note for note in result.notes)
