"""The search of `strong_play` in games with secrets, against their true values and the true odds of what is hidden."""

from collections import Counter
from itertools import product

import numpy as np
import pytest
from secret_games import HANDS
from support import module_from, results_of

from ruleproof.interpreter.trace import replay
from ruleproof.solvers.base.context import CheckContext
from ruleproof.solvers.base.options import Options
from ruleproof.solvers.players.prepare import prepare_players
from ruleproof.solvers.sampling import searched_games
from ruleproof.solvers.tree_search import hidden_strategy, particles
from ruleproof.solvers.tree_search.sight import Sight

# A hint about a coin is right three times in four. A player who saw the coin would always win.
HINT = """
class G(Game):
    def start(self, play): return play.roll("coin", (0, 1)), None
    def over(self, s): return s[1] is not None
    def step(self, s, play):
        coin = s[0]
        hint = coin if play.chance("true", 0.75) else 1 - coin
        both = [hint]
        return coin, play.choose("guess", {options}, sees={sees})
def won(s): return s[0] == s[1]
"""
HIDING_PLACES = {
    "state": HINT.format(options="(0, 1)", sees="hint"),
    "order of the options": HINT.format(options="(coin, 1 - coin)", sees="hint"),
    "repeated option": HINT.format(options="(0, 1, coin)", sees="hint"),
    "variant that is not shown": HINT.format(options="(0, 1)", sees="(hint, (coin,) if hint > 1 else None)"),
    "order of a dict": HINT.format(options="(0, 1)", sees="{'a': hint, 'b': 0} if coin else {'b': 0, 'a': hint}"),
    "list shown twice": HINT.format(options="(0, 1)", sees="(both, both if coin else [hint])"),
}
# The hint comes a step before the guess, at a decision that has one option. The coin is drawn a step before that.
EARLIER_DRAW = """
class G(Game):
    def start(self, play): return 0, 0, None
    def over(self, s): return s[0] == 3
    def step(self, s, play):
        turn, coin, _ = s
        if turn == 0:
            return 1, play.roll("coin", (0, 1)), None
        if turn == 1:
            return 2, coin, play.choose("wait", ("wait",), sees=coin if play.chance("true", 0.75) else 1 - coin)
        return 3, coin, play.choose("guess", (0, 1), sees=None)
def won(s): return s[1] == s[2]
"""
# Only the latest hint is shown.
CODE = """
class G(Game):
    def start(self, play): return play.roll("code", range(8)), None, 0
    def over(self, s): return s[1] == "right" or s[2] == 3
    def step(self, s, play):
        guess = play.choose("guess", range(8), sees=s[1])
        return s[0], "right" if guess == s[0] else "high" if guess > s[0] else "low", s[2] + 1
def won(s): return s[1] == "right"
"""
# The first decision sees everything, and the second must remember it.
GLIMPSE = """
class G(Game):
    def start(self, play): return "north", None
    def over(self, s): return s[1] is not None
    def step(self, s, play):
        door = play.roll("door", ("north", "south", "west"))
        play.choose("look", (False, True))
        return door, play.choose("open", ("north", "south", "west"), sees=None)
def won(s): return s[0] == s[1]
"""
HIGHER = """
@dataclass
class Table:
    deck: list
    card: int
    right: int = 0
    calls: int = 0
class G(Game):
    def start(self, play):
        deck = play.shuffle("deck", [1, 2, 2, 3, 4, 4, 5])
        return Table(deck, deck.pop())
    def over(self, s): return s.calls == 3
    def step(self, s, play):
        card = s.deck.pop()
        s.right += play.choose("higher", (False, True), sees=(s.card, len(s.deck))) == (card > s.card)
        s.card, s.calls = card, s.calls + 1
def won(s): return s.right == 3
"""
TRICKS = """
class Card(NamedTuple):
    suit: str
    rank: int
class Table(NamedTuple):
    hands: tuple
    led: Card | None = None
    last: tuple | None = None
    turn: int = 0
    tricks: tuple = (0, 0)
class G(Game):
    def start(self, play):
        deck = play.shuffle("deck", [Card(suit, rank) for suit in "CDHS" for rank in range(2, 15)])
        return Table(tuple(tuple(sorted(deck.pop() for _ in range(7))) for _ in range(2)))
    def over(self, s): return sum(s.tricks) == 7
    def step(self, s, play):
        hand = s.hands[s.turn]
        follow = [card for card in hand if s.led is not None and card.suit == s.led.suit]
        card = play.choose("card", follow or list(hand), by=s.turn, sees=(hand, s.led, s.last, s.tricks))
        left = tuple(each for each in hand if each != card)
        hands = (left, s.hands[1]) if s.turn == 0 else (s.hands[0], left)
        if s.led is None:
            return Table(hands, card, s.last, 1 - s.turn, s.tricks)
        taker = s.turn if card.suit == s.led.suit and card.rank > s.led.rank else 1 - s.turn
        return Table(hands, None, (s.led, card), taker, (s.tricks[0] + (taker == 0), s.tricks[1] + (taker == 1)))
def wins(s, seat): return s.tricks[seat] > 3
"""
STRONG = "G().playing(strong_play(lambda s, _: won(s), effort={}))"


def result_of(rules, claim, **options):
    return results_of(f"{rules}\n@contract\ndef c(): return {claim}", runs=5, **options)["c"]


def searched_game(rules, effort=200):
    ((_, measure),) = module_from(f"{rules}\nfigure = {STRONG.format(effort)}.probability(won)").figure.terms
    prepare_players(measure.bound_game, CheckContext(Options(max_states=1)))
    (strategy,) = measure.bound_game.strategies.values()
    return measure.bound_game, strategy


@pytest.mark.parametrize(
    "rules",
    [*HIDING_PLACES.values(), EARLIER_DRAW, CODE, GLIMPSE, HIGHER],
    ids=[*HIDING_PLACES, "earlier draw", "code", "glimpse", "hidden deck"],
)
def test_it_comes_near_the_true_value_and_does_not_beat_it(rules):
    (best,) = result_of(rules, "G().probability(won).max() > 0").figures
    result = result_of(rules, f"{STRONG.format(None)}.probability(won) > 0.1", max_states=1, sample=1500)
    assert result.verdict == "tested", result.message
    assert abs(result.figures[0].value.sampled - best.exact) < 0.04


@pytest.mark.parametrize("rules", HIDING_PLACES.values(), ids=HIDING_PLACES)
def test_runs_that_look_alike_get_the_same_move_whatever_the_secret(rules):
    """Any move is as good here, so only the search's own luck decides. Each secret has a strategy of its own."""
    moves = []
    for coin in (0, 1):
        game, _ = searched_game(rules.replace("s[0] == s[1]", "s[1] is None"), effort=10)
        runs = (replay(game, {}, [[coin], [coin == 1, number]]) for number in range(32))
        moves.append([run.moves[-1].state[1] for run in runs])
    assert moves[0] == moves[1] and set(moves[0]) == {0, 1}


@pytest.mark.parametrize("sides", [40, 10**9], ids=["sampled", "climbed to"])
def test_particles_have_the_true_odds_of_what_is_hidden(sides):
    """Three cards come from a deck with repeats, and only their sum is shown. A die with many sides forces a climb."""
    rules = f"""
class G(Game):
    def start(self, play):
        deck = play.shuffle("deck", [1, 1, 1, 2, 2, 3, 4])
        return deck.pop(), deck.pop(), deck.pop(), play.roll("die", range({sides})), None
    def over(self, s): return s[4] is not None
    def step(self, s, play): return *s[:4], play.choose("first", (1, 2, 3, 4), sees=(s[0] + s[1] + s[2], s[3]))
def won(s): return s[0] == s[4]
"""
    game, strategy = searched_game(rules, effort=8000)
    assert all(replay(game, {}, [[1, 2, 3, die], [0]]).end == "over" for die in range(40))
    firsts = Counter(card for found in strategy._particles.values() for card in found.words[found.starts + 2].tolist())
    deck = [1, 1, 1, 2, 2, 3, 4]
    deals = [[deck[k] for k in places] for places in product(range(7), repeat=3) if len(set(places)) == 3]
    true = Counter(deal[0] for deal in deals if sum(deal) == 6)
    assert np.allclose([firsts[k] / firsts.total() for k in true], [true[k] / true.total() for k in true], atol=0.025)


def test_it_beats_random_play_with_hands_from_a_whole_deck():
    claim = "G().playing(random_play).playing(strong_play(wins), by=1).mean(lambda s: s.tricks[1]) > 0"
    (at_random,) = result_of(TRICKS, "G().playing(random_play).mean(lambda s: s.tricks[1]) > 0", sample=5000).figures
    result = result_of(TRICKS.replace("[seat] > 3", "[seat]"), claim, sample=120)
    assert result.verdict == "tested"
    assert result.figures[0].value.sampled > at_random.value.sampled + 0.5


def test_a_seat_that_moves_at_once_does_not_see_the_other_move_and_varies_its_own():
    rules = HANDS
    claim = "G().playing(strong_play(score)).playing(random_play, by=0).probability(lambda s: s == 2) < 0.5"
    result = result_of(rules, claim, max_states=1, sample=1500)
    assert result.verdict == "tested" and abs(result.figures[0].value.sampled - 1 / 3) < 0.04
    both = result_of(
        rules, "G().playing(strong_play(score)).probability(lambda s: s == 2) < 0.6", max_states=1, sample=600
    )
    assert both.verdict == "tested" and 0.2 < both.figures[0].value.sampled < 0.47


@pytest.mark.parametrize(("claim", "verdict"), [("> 0.6", "tested"), ("> 0.76", "unknown"), ("< 0.6", "refuted")])
def test_a_lone_best_with_secrets_is_bounded_on_one_side(claim, verdict):
    result = result_of(HIDING_PLACES["order of the options"], f"G().probability(won).max() {claim}", sample=1000)
    assert result.verdict == verdict
    assert 0.6 < result.figures[0].value.low <= 0.75 <= result.figures[0].value.high


def test_a_bound_is_found_where_the_game_goes_on_after_the_goal():
    rules = CODE.replace('s[1] == "right" or s[2] == 3', "s[2] == 3")
    result = result_of(rules, "G().probability(won).max() > 0.7", sample=500)
    assert result.verdict == "tested" and result.figures[0].value.low <= 7 / 8


def test_the_games_are_the_same_on_any_number_of_cores_and_with_no_particles_kept(monkeypatch):
    monkeypatch.setattr(searched_games, "_REHEARSED_FROM", 0)
    monkeypatch.setattr(searched_games, "_WORK", 2 * 10**8)
    found = []
    for cores, kept in ((1, 2**26), (3, 2**26), (3, 0)):
        monkeypatch.setattr(searched_games, "cores", lambda cores=cores: cores)
        monkeypatch.setattr(hidden_strategy, "_MAX_CACHED_BYTES", kept)
        result = result_of(HIGHER, f"{STRONG.format(5)}.mean(lambda s: s.right) > 0", max_states=1)
        found.append((result.verdict, result.figures[0].value, result.evidence))
    assert found[0] == found[1] == found[2] and found[0][0] == "tested"


@pytest.mark.parametrize("claim", ["probability(won) > 0.1", "always(lambda s: s[0] >= 0)", "ends()"])
def test_a_history_that_no_run_is_found_to_match_is_unknown_and_not_a_crash(claim, monkeypatch):
    monkeypatch.setattr(particles, "MAX_CLIMBING_WORK", 10**6)
    rules = HINT.format(options="(0, 1)", sees="play.roll('noise', range(10**9)) ** 2 % 999_999_937")
    result = result_of(rules, f"{STRONG.format(10)}.{claim}", max_states=1)
    assert result.verdict == "unknown" and "no game that fits" in result.message


def test_compiled_rules_that_show_something_else_are_not_searched(monkeypatch):
    monkeypatch.setattr(Sight, "_compiled_words", lambda *_: b"")
    result = result_of(CODE, f"{STRONG.format(10)}.probability(won) > 0.1", max_states=1)
    assert result.verdict == "unknown" and "what a player is shown" in result.message
