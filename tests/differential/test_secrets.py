"""Games with secrets, against brute force."""

import itertools
import random
from fractions import Fraction

import highspy
import pytest
from secret_games import (
    AT_ONCE,
    figure,
    game_source,
    pure_strategies,
    random_game,
    runs,
    value_by_brute_force,
)
from support import checked, module_from

from ruleproof import contract
from ruleproof.solvers.imperfect_information import measure
from ruleproof.solvers.imperfect_information.matrix_game import solve_matrix
from ruleproof.solvers.imperfect_information.two_sides import double_oracle, equilibrium, sequence_form, unfold


@pytest.mark.parametrize("two_players", [False, True])
@pytest.mark.parametrize("seed", range(16))
def test_figures_agree_with_brute_force(seed, two_players):
    rng, players, views = random_game(seed, two_players)
    rules = module_from(game_source(rng, players, 3, views, compiles=seed % 4 < 2))
    game, payoff, won = rules.G(), rules.payoff, rules.won
    mean = figure(lambda: game.mean(payoff).max(by=0) > -9)
    assert mean.exact == value_by_brute_force(game, lambda state, _: payoff(state))
    if seed % 3 == 0:
        odds = figure(lambda: game.probability(won).min(by=1) >= 0)
        assert odds.exact == value_by_brute_force(game, lambda state, _: won(state))
    if seed % 3 == 1:
        length = figure(lambda: game.length().max(by=0) >= 0)
        assert length.exact == value_by_brute_force(game, lambda _, steps: steps)


@pytest.mark.parametrize("seed", range(40))
def test_can_force_agrees_with_brute_force(seed):
    rng, players, views = random_game(seed, seed % 4 == 0)
    rules = module_from(game_source(rng, players, 3, views, compiles=seed % 8 < 2))
    game, won, by = rules.G(), rules.won, players[-1]
    all_runs = runs(game)
    is_sure = any(all(won(all_runs[i][2]) for i in allowed) for allowed in pure_strategies(all_runs, by))
    result = checked(contract(lambda: game.can_force(won, by=by)), runs=4)
    assert result.verdict == ("proved" if is_sure else "refuted"), result.message


@pytest.mark.parametrize("seed", range(10))
def test_showing_a_player_more_never_lowers_their_value(seed):
    _, players, views = random_game(seed, True)
    values = []
    for extra in ("None", "a % 2", "(s, r)"):
        shown = [view if player else f"({view}, {extra})" for player, view in zip(players, views, strict=True)]
        rules = module_from(game_source(random.Random(seed), players, 3, shown, compiles=False))
        values.append(figure(lambda: rules.G().mean(rules.payoff).max(by=0) > -9).exact)  # noqa: B023
    assert values == sorted(values)


@pytest.mark.parametrize("seed", range(6))
def test_cfr_gives_a_narrow_interval_that_holds_the_value(seed, monkeypatch):
    rules = module_from(game_source(random.Random(seed), [0, 1, 0], 3, ["a % 2", "None", "c"], compiles=False))
    game, payoff = rules.G(), rules.payoff
    exact = figure(lambda: game.mean(payoff).max(by=0) > -9).exact
    monkeypatch.setattr(equilibrium, "MAX_LP_SEQUENCES", 0)
    monkeypatch.setattr(double_oracle, "MAX_RESTRICTED_RUNS", 0)
    bounds = figure(lambda: game.mean(payoff).max(by=0) > -9)
    assert bounds.low <= exact <= bounds.high < bounds.low + Fraction(1, 1000)


@pytest.mark.parametrize("seed", range(12))
def test_the_double_oracle_and_small_batches_agree_with_one_linear_program(seed, monkeypatch):
    rules = module_from(game_source(random.Random(seed), [0, 1, 0, 1], 4, ["a % 2", "c", "c", "r"], compiles=False))
    game, payoff = rules.G(), rules.payoff
    exact = figure(lambda: game.mean(payoff).max(by=0) > -9).exact
    monkeypatch.setattr(equilibrium, "MAX_LP_SEQUENCES", 0)
    monkeypatch.setattr(equilibrium, "FIRST_ITERATIONS", 1)
    monkeypatch.setattr(double_oracle, "_LEAST_SHARES", [2])  # so that it starts from one pure strategy for each side
    monkeypatch.setattr(unfold, "BATCH", 3)
    monkeypatch.setattr(sequence_form, "BATCH", 3)
    assert exact is not None and figure(lambda: game.mean(payoff).max(by=0) > -9).exact == exact


@pytest.mark.parametrize("seed", range(8))
def test_moves_at_once_state_by_state_agree_with_the_sequence_form(seed, monkeypatch):
    rng = random.Random(seed)
    table = tuple(tuple(tuple(rng.choices(range(3), k=3)) for _ in range(2)) for _ in range(3))
    rules = module_from(AT_ONCE.format(table=table, tips=(0, 0, 1)[: 1 + 2 * (seed % 2)], width=2 + seed // 4))
    game, payoff = rules.G(), rules.payoff
    with monkeypatch.context() as patch:
        patch.setattr(measure, "unfold", None)
        by_state = figure(lambda: game.mean(payoff).max(by=0) >= 0).exact
    monkeypatch.setattr(measure, "solve_by_state", lambda *_: None)
    assert by_state is not None and by_state == figure(lambda: game.mean(payoff).max(by=0) >= 0).exact


def test_each_mix_of_a_matrix_game_guarantees_its_value():
    rng = random.Random(0)
    for height, width in itertools.product(range(1, 6), repeat=2):
        for _ in range(8):
            matrix = [[Fraction(rng.randrange(-3, 4)) for _ in range(width)] for _ in range(height)]
            value, rows, columns = solve_matrix(matrix)
            assert sum(rows) == sum(columns) == 1 and min(*rows, *columns) >= 0
            assert min(sum(p * row[j] for p, row in zip(rows, matrix, strict=True)) for j in range(width)) == value
            assert max(sum(q * entry for q, entry in zip(columns, row, strict=True)) for row in matrix) == value


def test_a_linear_program_is_solved_after_the_users_own(monkeypatch):
    monkeypatch.delattr(equilibrium, "Cfr")
    rules = module_from(game_source(random.Random(1), [0, 1, 0], 3, ["a % 2", "None", "c"], compiles=False))
    highspy.Highs.resetGlobalScheduler(True)
    own = highspy.Highs()
    own.silent()
    own.setOptionValue("threads", 2)
    own.maximize(own.addVariable(0, 1))
    try:
        found = figure(lambda: rules.G().mean(rules.payoff).max(by=0) > -9)
    finally:
        highspy.Highs.resetGlobalScheduler(True)
    assert found.exact == value_by_brute_force(rules.G(), lambda state, _: rules.payoff(state))
