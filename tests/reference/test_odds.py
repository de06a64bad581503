"""`odds` and `safe` on the reference games."""

from fractions import Fraction
from itertools import pairwise

import pytest
from support import ruleproof

from ruleproof.interpreter.trace import replay
from ruleproof.models import muster
from ruleproof.solvers.base.options import Options
from ruleproof.solvers.check import answer

POLICIES = [
    (muster.ratio, {"r": 0.6}),
    (muster.nearest_ratio, {"r": 0.6}),
    (muster.adaptive, {"opening": 0.5}),
    (muster.panic, {}),
    (muster.threshold, {"spears": 7}),
]


def survival(game, policy, **constants):
    (_, measure), *_ = game.playing(policy, **constants).probability(muster.won).max().terms
    return answer(measure, Options(runs=5), lambda _: None).figure.exact


def ask(line):
    ran = ruleproof(*line.split(), "--format", "json")
    assert ran.status == 0
    return ran.json


@pytest.mark.parametrize("hoarding", [False, True])
def test_survival_under_the_default_reading(hoarding):
    found = [str(survival(muster.Muster(hoarding=hoarding), policy, **constants)) for policy, constants in POLICIES]
    assert found == ["24923/38880", "31307/486000", "16007/19440", "672881/1944000", "205/216"]


@pytest.mark.parametrize(
    ("reading", "percentages"),
    [
        ({"rounding": "down"}, "80.06 21.07 87.34 40.59 98.58"),
        ({"floor_rule": "below_three"}, "72.31 23.45 84.44 37.76 97.14"),
        ({"plough_carry": "surplus"}, "63.54 0.13 82.34 34.03 94.91"),
    ],
)
def test_survival_under_other_readings(reading, percentages):
    found = [survival(muster.Muster(**reading), policy, **constants) for policy, constants in POLICIES]
    assert [f"{float(100 * odds):.2f}" for odds in found] == percentages.split()


def test_the_best_threshold_on_hard_settings():
    odds = survival(muster.Muster(raid_growth=2.5, raid_per_settler=0.5), muster.threshold)
    assert f"{float(100 * odds):.2f}" == "48.58"


@pytest.mark.parametrize(("policy", "low", "high"), [("ratio", "1/2", "2/3"), ("nearest_ratio", "7/16", "1/2")])
def test_the_best_ratio_is_a_whole_interval(policy, low, high):
    best = [cell["ranges"]["r"] for cell in ask(f"odds muster won --policy {policy}")["figure"]["best"]]
    assert (best[0]["low"], best[0]["low_included"], best[-1]["high"], best[-1]["high_included"]) == (
        low,
        True,
        high,
        False,
    )
    assert all(early["high"] == late["low"] for early, late in pairwise(best))


def test_each_opening_is_a_cell():
    cells = ask("odds muster won --policy adaptive")["cells"]
    assert [(cell["example"]["opening"], cell["figure"]["exact"]) for cell in cells] == [
        (0, "3251/4320"),
        ("1/2", "16007/19440"),
        (1, "205/216"),
    ]


@pytest.mark.parametrize(
    ("line", "exact"),
    [
        ("odds muster won --policy ratio --set r=0.6", "24923/38880"),
        ("odds muster won --set seasons=1", "1"),
        ("odds end_condition succeeded --policy greedy --set problem_stress=flat", "0"),
        ("odds end_condition succeeded --policy greedy --set problem_stress=flat --set early_endings=false", "7/64"),
        (
            "odds end_condition succeeded --policy greedy --set problem_stress=flat --set early_endings=no"
            " --set seats=4",
            "1/16",
        ),
    ],
)
def test_odds(line, exact):
    assert ask(line)["figure"]["exact"] == exact


def test_the_cells_cover_every_ratio_and_each_losing_run_replays():
    found = ask("safe muster won --policy ratio")
    spans = [cell["ranges"]["r"] for cell in found["cells"]]
    assert (found["safe"], len(spans)) == (None, 14)
    assert (spans[0]["low"], spans[0]["low_included"], spans[-1]["high"], spans[-1]["high_included"]) == (
        0,
        True,
        1,
        True,
    )
    assert all(a["high"] == b["low"] and a["high_included"] != b["low_included"] for a, b in pairwise(spans))
    for cell, span in zip(found["cells"], spans, strict=True):
        script = [[d["value"] for d in step["draws"] if not d["policy"]] for step in cell["losing_run"]["steps"]]
        middle = (Fraction(span["low"]) + Fraction(span["high"])) / 2
        trace = replay(muster.Muster().playing(muster.ratio, r=middle)._bound_game(), {}, script)
        assert (trace.end, muster.won(trace.moves[-1].state)) == ("over", False)


def test_without_lead_time_seven_to_nine_spears_are_safe():
    found = ask("safe muster won --policy threshold --set lead_time=0")
    spans = [cell["ranges"]["spears"] for cell in found["cells"] if cell["safe"]]
    assert [n for span in spans for n in range(span["low"], span["high"] + 1)] == [7, 8, 9]
    assert found["safe"]["spears"] in (7, 8, 9)
