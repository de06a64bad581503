"""Random programs with objects, aliases, exceptions, doubles and luck mean the same in CPython and in the compiler."""

from collections import Counter

import pytest
from object_oracle import compare_program
from random_objects import program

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
