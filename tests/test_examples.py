from functools import cache

import pytest
from support import ROOT, ruleproof

NAMES = sorted(path.stem for path in (ROOT / "examples").glob("*.py"))


@cache
def run(name):
    return ruleproof("check", ROOT / "examples" / f"{name}.py", "--format", "json")


def failure(name):
    return run(name).contracts["broken"]["counterexample"]


@pytest.mark.parametrize("name", NAMES)
def test_the_broken_rule_is_refuted_and_the_repaired_one_proved(name):
    assert {key: entry["verdict"] for key, entry in run(name).contracts.items()} == {
        "broken": "refuted",
        "repaired": "proved",
    }
    assert run(name).status == 0


def test_the_smallest_failures():
    assert [step["state"]["spent"] for step in failure("overspent_budget")["steps"]] == [0, 15, 60]
    assert failure("doubles")["inputs"] == {"hp": 29}
    assert failure("tiers_out_of_order")["inputs"] == {"size": 1}
    assert failure("wrong_odds")["inputs"] == {"percent": 0}
    assert run("wrong_odds").contracts["broken"]["figures"][0]["exact"] == "1/100"
    start, stuck = failure("soft_lock")["steps"]
    assert start["state"]["resources"] == 0
    assert [draw["value"] > 1 for draw in stuck["draws"]] == [True, True]
