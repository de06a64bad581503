"""Cancelling the two sides of a comparison never changes its value."""

from itertools import product
from random import Random

import pytest

from ruleproof.compiler.ir import cancellation, terms
from ruleproof.compiler.ir.evaluate import Evaluator


@pytest.mark.parametrize("seed", range(30))
def test_amounts_that_only_move_cancel_and_a_leak_does_not(seed, monkeypatch):
    monkeypatch.setattr(cancellation, "_MIN_TERMS", 0)
    random, variables = Random(seed), [terms.variable("int", -2, 2) for _ in range(3)]
    purses, leaks = list(variables), seed % 2
    for turn in range(4):
        a, b = random.sample(range(3), 2)
        pays = terms.le(purses[a], random.choice([purses[b], 0]))
        purses[a] = terms.ite(pays, terms.sub(purses[a], variables[0]), purses[a])
        purses[b] = terms.ite(pays, terms.add(purses[b], terms.add(variables[0], leaks * (turn == 0))), purses[b])
    total, before = (terms.add(terms.add(x, y), z) for x, y, z in (purses, variables))
    claim = terms.eq(total, before)
    cancelled = cancellation.cancel(claim)
    assert (cancelled is True) == (not leaks)
    for values in product(range(-2, 3), repeat=3):
        value_of = Evaluator(dict(zip(variables, values, strict=True)))
        assert value_of(cancelled) == value_of(claim)
