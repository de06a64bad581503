"""Random rules mean the same in CPython, the graph, generated code and Z3."""

from collections import Counter

import pytest
from random_programs import DOMAINS, inputs, program
from support import module_from

from ruleproof.compiler.ir import terms
from ruleproof.compiler.ir.evaluate import Evaluator
from ruleproof.compiler.state_layout import Layout, Shape
from ruleproof.compiler.symbolic.core import path_state
from ruleproof.compiler.symbolic.core.concretise import concrete
from ruleproof.compiler.symbolic.core.values import Unsupported
from ruleproof.compiler.symbolic.operations import sequences
from ruleproof.solvers.smt.encoding import Encoding

PROGRAMS, RUNS = 200, 16


def campaign(compiled, seeds):
    """How the runs ended. Those of a program that does not compile count as declined."""
    endings = Counter()
    for seed in seeds:
        source = program(seed)
        try:
            endings += compiled(module_from(source).rule, *DOMAINS.values()).check(inputs(seed, RUNS), z3_every=4)
        except Unsupported:
            endings["declined"] += RUNS
        except Exception as error:
            error.add_note(f"Program {seed}:\n{source[source.index('@rules') :]}")
            raise
    return endings


def test_random_rules_agree_with_cpython(compiled):
    endings, runs = campaign(compiled, range(PROGRAMS)), PROGRAMS * RUNS
    assert endings["declined"] + endings["cut"] < runs * 0.1
    assert endings["gives"] > runs * 0.5
    assert endings["fails"] > runs * 0.05
    assert endings["discards"] > runs * 0.01


def test_whatever_a_rule_gives_survives_being_laid_out_as_a_state(compiled):
    compared = 0
    for seed in range(PROGRAMS, PROGRAMS + 40):
        rule = compiled(module_from(program(seed)).rule, *DOMAINS.values())
        shape, layout = Shape(), Layout({})
        shape.absorb(rule.value, sampled=False)
        state = shape.fresh()
        shape.lay_out(rule.value, layout)
        for given in inputs(seed, RUNS):
            evaluate = rule.evaluator(given)
            if not evaluate(rule.abnormal.any) and evaluate(layout.fits):
                row = {variable: evaluate(value) for variable, value in layout.row.items()}
                assert all(variable.lo <= value <= variable.hi for variable, value in row.items()), (seed, given)
                assert concrete(state, Evaluator(row)) == rule.function(*given), (seed, given)
                compared += 1
    assert compared > 20 * RUNS


def test_a_seed_fixes_its_program():
    assert program(7) == program(7) != program(8)


def lists_keep_one_branch(monkeypatch):
    merged = path_state._merge_exits
    monkeypatch.setattr(
        path_state,
        "_merge_exits",
        lambda condition, a, b: merged(
            condition, a, path_state.Exit(b.condition_in_call, b.names, b.heap | a.heap, b.value)
        ),
    )


def negative_indexes_fail(monkeypatch):
    checked = sequences.checked_index

    def forward_only(code, index, size):
        code.fail_if(terms.lt(sequences.whole(index), 0))
        return checked(code, index, size)

    monkeypatch.setattr(sequences, "checked_index", forward_only)


def products_are_bounded_too_tightly(monkeypatch):
    bounds = terms._product_bounds
    monkeypatch.setattr(terms, "_product_bounds", lambda *given: tuple(max(0, edge) for edge in bounds(*given)))


def z3_rounds_as_it_likes(monkeypatch):
    translated = Encoding._translated

    def plainly(self, term):
        return self(term.args[0]) % self(term.args[1]) if term.op == "mod" else translated(self, term)

    monkeypatch.setattr(Encoding, "_translated", plainly)


@pytest.mark.parametrize(
    ("plant", "symptom"),
    [
        (lists_keep_one_branch, "CPython"),
        (negative_indexes_fail, "and the graph .'fails'"),
        (products_are_bounded_too_tightly, "bounds|CPython"),
        (z3_rounds_as_it_likes, "Z3 differs"),
    ],
)
def test_a_planted_bug_is_caught(compiled, monkeypatch, plant, symptom):
    plant(monkeypatch)
    with pytest.raises(AssertionError, match=symptom):
        campaign(compiled, range(PROGRAMS))
