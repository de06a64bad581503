"""`best_play` and `strong_play` in games with secrets, against brute force and against figures worked out by hand."""

import random

import pytest
from secret_games import AT_ONCE, figure, game_source, random_game, value_by_brute_force
from support import UNCOMPILED, module_from, results_of

from ruleproof import best_play, random_play, strong_play
from ruleproof.solvers.imperfect_information.two_sides import double_oracle, equilibrium


def exact(quantity):
    return figure(lambda: quantity > -99).exact


@pytest.mark.parametrize("two_players", [False, True])
@pytest.mark.parametrize("seed", range(12))
def test_each_seat_secures_the_value_whatever_the_other_does(seed, two_players):
    rng, players, views = random_game(seed, two_players)
    rules = module_from(game_source(rng, players, 3, views, compiles=seed % 4 == 0))
    game, payoff, won = rules.G(), rules.payoff, rules.won
    ask, score = [
        (lambda game: game.mean(payoff), lambda state, _: payoff(state)),
        (lambda game: game.probability(won), lambda state, _: won(state)),
        (lambda game: game.length(), lambda _, steps: steps),
    ][seed % 3]
    value, player = value_by_brute_force(game, score), best_play(ask(game).max())
    assert (reached := exact(ask(game.playing(player)))) == value
    assert exact(ask(game.playing(player, by=0)).max()) == value
    assert exact(ask(game.playing(player, by=1)).max()) == value
    assert exact(ask(game.playing(random_play).playing(player, by=0))) >= reached
    if seed % 3 == 0:
        strong = strong_play(lambda s, seat: -payoff(s) if seat else payoff(s))
        assert exact(ask(game.playing(strong))) == value
        assert exact(ask(game.playing(strong, by=1).playing(player, by=0))) == value


@pytest.mark.parametrize("seed", range(3))
def test_moves_at_once_cannot_be_exploited(seed):
    rng = random.Random(seed)
    table = tuple(tuple(tuple(rng.choices(range(3), k=3)) for _ in range(2)) for _ in range(3))
    rules = module_from(AT_ONCE.format(table=table, tips="(0, 1, 1)", width=3))
    game, payoff = rules.G(), rules.payoff
    value, player = value_by_brute_force(game, lambda s, _: payoff(s)), best_play(game.mean(payoff).max())
    assert [exact(game.playing(player, by=seat).mean(payoff).max()) for seat in (0, 1)] == [value, value]


GAMES = f"""
class Code(Game):
    '''Three guesses at one of seven numbers. Only the latest hint is shown, so it takes memory to be sure.'''
    def start(self, play): return play.roll("code", range(7)), 0, None
    def over(self, s): return s[1] == 3 or s[2] == 0
    def step(self, s, play):
        guess = play.choose("guess", range(7), sees=s[2])
        return s[0], s[1] + 1, (s[0] > guess) - (s[0] < guess)
def found(s): return s[2] == 0
SURE = Code().playing(best_play(Code().probability(found).max()))

class Tie(Game):
    '''Both doors are as good, and the right one is always offered first.'''
    def start(self, play): return play.roll("prize", (0, 1)), None
    def over(self, s): return s[1] is not None
    def step(self, s, play): return s[0], play.choose("door", (s[0], 1 - s[0]), sees=None)
def wins(s): return s[0] == s[1]

class Peek(Tie):
    def step(self, s, play):
        play.choose("look", ("ok", "no"), sees=s[0] if play.chance("lit", 0.5) else None)
        return super().step(s, play)

class Search(Game):
    '''Nothing is ever shown, and waiting is free.'''
    def start(self, play): return play.roll("box", (1, 2)), False
    def over(self, s): return s[1]
    def step(self, s, play): return s[0], play.choose("open", (0, 1, 2), sees=None) == s[0]

class Box:
    def __init__(self, label): self.label, self.is_open = label, False
class Boxes(Game):
    '''The prize is shown at a decision with no choice, in a list that is then emptied.'''
    def start(self, play): return [play.roll("prize", (0, 1, 2)), [Box(0), Box(1), Box(2)], 0]
    def over(self, s): return s[2] == 2
    def step(self, s, play):
        {UNCOMPILED}
        if s[2] == 0:
            play.choose("look", ("ok",), sees=(shown := [s[0] == 0]))
            shown.clear()
        else:
            play.choose("box", s[1], sees=None).is_open = True
        s[2] += 1
def opened(s): return s[1][s[0]].is_open

class Watched(Game):
    '''Player 1 is shown a coin, and later calls it. Player 0 sees the state, and guesses the call.'''
    keeps_coin: bool = False
    def start(self, play): return 0, None, None
    def over(self, s): return s[0] == 2
    def step(self, s, play):
        if s[0] == 0:
            play.choose("look", ("ok",), by=1, sees=(coin := play.roll("coin", (0, 1))))
            return 1, coin * self.keeps_coin, None
        guess, call = play.choose("guess", (0, 1)), play.choose("call", (0, 1), by=1, sees=None)
        return 2, call == s[1], call == guess
CALLER = best_play(Watched(keeps_coin=True).probability(lambda s: s[:2] == (2, True)).max(by=1))
CALLED = Watched().playing(CALLER, by=1)

class Told(Game):
    '''A policy's move comes before a decision that shows everything, and another decision has a secret.'''
    def start(self, play): return 0, 0
    def over(self, s): return s[0] == 2
    def step(self, s, play):
        if s[0] == 0:
            return 1, int(play.choose("lead", (0, 1), by=1) == play.choose("follow", (0, 1)))
        return 2, s[1] + (play.roll("coin", (0, 1, 1)) == play.choose("call", (0, 1), sees=None))
@policy("lead")
def one(_): return 1
REPLY = best_play(Told().playing(one, by=1).probability(lambda s: s[1] == 2).max())
IDLE = best_play(Told().playing(one, by=1).mean(lambda s: s[0]).max())
def as_best(game, goal): return game.playing(best_play(game.probability(goal).max()))
@contract
def c(): return %s
"""


@pytest.mark.parametrize(
    ("claim", "verdict"),
    [
        ("SURE.probability(found) == 1", "proved"),
        ("SURE.length() == 17 / 7", "proved"),
        ("SURE.lengths().probability(lambda n: n == 2) == 2 / 7", "proved"),
        ("SURE.distribution(lambda s: s[1]).quantile(3 / 7) == 2", "proved"),
        ("SURE.mean(lambda s: s[1], given=lambda s: s[0] == 1) == 2", "proved"),
        ("SURE.always(lambda s: s[1] < 3 or found(s))", "proved"),
        ("SURE.always(lambda s: s[1] < 3)", "refuted"),
        ("SURE.each_step(lambda s, t: t[1] == s[1] + 1) & SURE.ends() & SURE.can_force(found)", "proved"),
        ("SURE.always_possible(found) & SURE.leads_to(lambda s: s[1] == 1, found)", "proved"),
        ("SURE.no_gain_loop(lambda s: s[1])", "unknown"),
        ("Code().playing(strong_play(lambda s, _: found(s))).probability(found) == 1", "proved"),
        ("Code().without('guess', 3).playing(best_play(Code().probability(found).max())).ends()", "error"),
        ("Peek().without('look', 'no').playing(best_play(Peek().probability(wins).max())).ends()", "error"),
        ("as_best(Tie(), wins).probability(wins) == 1 / 2", "proved"),
        ("Tie().playing(strong_play(lambda s, _: wins(s))).probability(lambda s: s[1]) == 1 / 2", "proved"),
        ("as_best(Search(), lambda s: s[1]).length() == 3 / 2", "proved"),
        ("as_best(Boxes(), opened).probability(opened) == 2 / 3", "proved"),
        ("CALLED.probability(lambda s: s[2]).max() == 1 / 2", "proved"),
        ("CALLED.can_force(lambda s: s[2])", "refuted"),
        ("CALLED.playing(strong_play(lambda s, _: s[2]), by=0).probability(lambda s: s[2]) == 1 / 2", "proved"),
        ("Told().playing(REPLY, by=0).playing(one, by=1).probability(lambda s: s[1] == 2) == 2 / 3", "proved"),
        ("Told().playing(REPLY, by=0).playing(random_play, by=1).ends()", "error"),
        ("Told().playing(IDLE, by=0).playing(one, by=1).mean(lambda s: s[1]) == 1 / 3", "proved"),
        ("Told().playing(one, by=1).mean(lambda s: s[1]).max() == 5 / 3", "proved"),
        ("as_best(Told().playing(one), lambda s: s[1] == 2).mean(lambda s: s[1]) == 5 / 3", "proved"),
    ],
)
def test_every_kind_of_claim_about_a_player_who_remembers(claim, verdict):
    result = results_of(GAMES % claim, runs=3)["c"]
    assert result.verdict == verdict and (verdict != "error" or "no move here" in result.message), result.message


def test_a_counterexample_shows_the_games_own_states():
    result = results_of(GAMES % "SURE.always(lambda s: s[1] < 2)", runs=3)["c"]
    assert [step.state[1] for step in result.counterexample.steps] == [0, 1, 2]


def test_nothing_is_proved_of_a_strategy_that_is_only_near_the_best(monkeypatch):
    monkeypatch.setattr(equilibrium, "MAX_LP_SEQUENCES", 0)
    monkeypatch.setattr(double_oracle, "MAX_RESTRICTED_RUNS", 0)
    rules = """
class G(Game):
    def start(self, play): return play.roll("card", (0, 1)), None, None
    def over(self, s): return s[2] is not None
    def step(self, s, play):
        if s[1] is None:
            return s[0], play.choose("bet", (0, 1), sees=s[0]), None
        return *s[:2], play.choose("call", (0, 1), by=1, sees=s[1])
def gain(s): return (2 * s[0] - 1) * (1 + s[1]) if s[2] or not s[1] else 1
@contract
def best(): return G().playing(best_play(G().mean(gain).max())).mean(gain) > 0
@contract
def strong(): return G().playing(strong_play(lambda s, seat: gain(s) * (1 - 2 * seat))).mean(gain) > 0
"""
    results = results_of(rules, runs=3)
    assert (results["best"].verdict, results["strong"].verdict) == ("unknown", "tested")


def test_seats_that_are_not_opposed_remember_and_read_no_secret():
    rules = """
class Cups(Game):
    '''Each of three seats is shown a coin once, truly 9 times in 10, and calls it three steps later.'''
    def start(self, play): return play.roll("coin", (0, 1)), ()
    def over(self, s): return len(s[1]) == 6
    def step(self, s, play):
        coin, calls = s
        if len(calls) < 3:
            call = play.choose("look", ("ok",), by=len(calls), sees=coin == play.chance("true", 0.9))
        else:
            call = play.choose("call", (coin, 1 - coin, coin), by=len(calls) - 3, sees=None)
        return coin, (*calls, call)
def right(s, seat): return s[1][3 + seat] == s[0]
@contract
def c(): return Cups().playing(strong_play(right)).mean(lambda s: right(s, 2)) > 0.8
"""
    result = results_of(rules, runs=3, sample=2000)["c"]
    assert result.verdict == "tested" and result.figures[0].value.low < 0.9 < result.figures[0].value.high


def test_a_player_who_always_knows_gets_no_strategy_from_bounds_alone(monkeypatch):
    rules = f"""
class G(Game):
    def start(self, play): return 0
    def over(self, s): return s > 0
    def step(self, s, play):
        {UNCOMPILED}
        odds = 1 / play.choose("die", (3, 7), sees=())
        return play.roll("roll", weighted({{0: 1, 1: odds, 2: 1}}))
def won(s): return s == 1
@contract
def c(): return G().playing(best_play(G().probability(won).max())).probability(won) == 1 / 4
"""
    assert results_of(rules, runs=3)["c"].verdict == "proved"
    monkeypatch.setattr("ruleproof.solvers.imperfect_information.graph_advice._EXACT_WORK", 0)
    assert results_of(rules, runs=3)["c"].verdict == "unknown"
