"""Random programs with objects, aliases, exceptions, doubles and luck mean the same in CPython and in the compiler."""

from collections import Counter
from random import Random

import pytest
from object_oracle import CompiledWithHeap, compare_program, rule_of
from random_objects import DOMAINS, program

from ruleproof.compiler.symbolic.core import path_state
from ruleproof.compiler.symbolic.core.values import Unsupported
from ruleproof.compiler.symbolic.operations import scalars
from ruleproof.solvers.base.context import Disagreement

PROGRAMS, RUNS = 600, 8


def campaign(seeds, in_all_every=None):
    endings = Counter()
    for seed in seeds:
        try:
            endings += compare_program(seed, RUNS, bool(in_all_every) and seed % in_all_every == 0)
        except Unsupported:
            endings["declined"] += RUNS
        except Exception as error:
            error.add_note(f"Program {seed}:\n{program(seed)}")
            raise
    return endings


def test_random_programs_agree_with_cpython():
    endings, runs = campaign(range(PROGRAMS), in_all_every=15), PROGRAMS * RUNS
    assert endings["declined"] + endings["cut"] < runs * 0.15
    assert endings["gives"] > runs * 0.35
    assert endings["fails"] > runs * 0.1


@pytest.mark.parametrize(
    ("module", "name", "broken"),
    [
        (path_state, "_catchable", lambda error: path_state.BuiltinError(KeyError)),
        (scalars, "_add", lambda path, x, y: x),
        (path_state, "merge", lambda condition, a, b: a),
    ],
)
def test_a_broken_compiler_is_noticed(module, name, broken, monkeypatch):
    monkeypatch.setattr(module, name, broken)
    with pytest.raises((AssertionError, Disagreement)):
        campaign(range(PROGRAMS))


@pytest.mark.parametrize(
    "change",
    [
        "d[key] = d.pop(key)",
        "d['b'] = d.pop('b')",
        "d[key + '!'] = d.pop(key)",
        "d.clear(); d.update(a=1, b=2)",
        "old = d.copy(); d.clear(); d |= old",
    ],
)
def test_a_loop_over_a_dict_notices_a_key_that_is_removed_though_the_size_stays(change):
    source = f"""
def rule(a, b, p):
    d, met = {{}}, 0
    d.clear()
    d.update(a=a, b=b)
    for key in d:
        d[key] += 1
        met += 1
        if p:
            {change}
    return d, met
"""
    rule = CompiledWithHeap(rule_of(source), *DOMAINS.values())
    assert [rule.compare((1, 2, p), Random(0)) for p in (False, True)] == ["gives", "cut"]
