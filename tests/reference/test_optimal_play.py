"""The bundled games under free play."""

from fractions import Fraction

import pytest
from support import ruleproof

from ruleproof.models.muster import Muster, won
from ruleproof.solvers.base.compiled_game import compiled_game_of
from ruleproof.solvers.base.context import CheckContext
from ruleproof.solvers.base.options import Options
from ruleproof.solvers.check import answer
from ruleproof.solvers.exhaustive.explore.backend import explore
from ruleproof.solvers.exhaustive.explore.state_space import Plan
from ruleproof.solvers.native.game import Watch
from ruleproof.solvers.native.step_codegen import OVER


@pytest.mark.parametrize(
    ("seasons", "optimum", "states"), [(1, "1", 54_557), (2, "1079/1080", 1_578_344), (3, "205/216", 5_681_217)]
)
def test_the_optimum_and_the_live_states(seasons, optimum, states):
    question = Muster(seasons=seasons).probability(won).max().terms[0][1]
    assert answer(question, Options(), lambda _: None).figure.exact == Fraction(optimum)
    if seasons < 3:  # The graph of three seasons takes most of a minute.
        assert answer(question, Options(reductions=False), lambda _: None).figure.exact == Fraction(optimum)
    game = compiled_game_of(question.bound_game, CheckContext(Options()))
    _, space = explore(game, {}, Plan(Watch(), has_edges=False), lambda space: space.explore())
    assert space.count - len(space.states_with(OVER)) == states


def test_on_hard_settings_the_allocation_is_live():
    settings = ("--set", "raid_growth=2.5", "--set", "raid_per_settler=0.5")
    (result,) = ruleproof("check", "muster", "-k", "stays_live", *settings, "--format", "json").contracts.values()
    assert result["verdict"] == "proved"
    assert [f"{100 * figure['low']:.2f}" for figure in result["figures"]] == ["68.11", "48.58"]


def test_one_season_can_be_won_for_sure():
    ran = ruleproof("check", "muster", "-k", "no_safe_play", "--set", "seasons=1", "--format", "json")
    assert ran.contracts["no_safe_play"]["counterexample"]["steps"][-1]["state"]["fate"] == "WON"


def test_the_best_opening_is_all_spears():
    first = ruleproof("odds", "muster", "won", "--format", "json").json["situations"][0]
    assert (first["step"], first["likelihood"], first["decision"]) == (1, "1", "spear_iron")
    worths = {move["option"]: (move["figure"]["exact"], move["cost"]["exact"]) for move in first["moves"]}
    assert (first["moves"][0]["option"], worths[6], len(worths)) == (6, ("205/216", "0"), 7)
    assert all(Fraction(figure) + Fraction(cost) == Fraction(205, 216) for figure, cost in worths.values())


def test_the_stand_in_hides_nothing_from_best_play():
    found = ruleproof("odds", "end_condition", "succeeded", "--format", "json").json
    assert (found["figure"]["exact"], "with_full_sight" in found) == ("821/1024", False)
