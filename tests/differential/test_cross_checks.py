"""A bug in one engine must come out as `error`, never as `proved`."""

import pytest
from support import results_of

from ruleproof.compiler.ir import terms
from ruleproof.solvers.native.arithmetic import Arithmetic
from ruleproof.solvers.smt import encoding

RULES = """
class G(Game[int]):
    def start(self, play): return 0
    def step(self, n, play): return max(n, play.roll("d", range(4))) + 1
    def over(self, n): return n > 9
@contract(x=ints(), y=ints())
def function(x, y): return max(x, y) >= x
@contract
def invariant(): return G().always(lambda n: n <= 10)
@contract
def figure(): return G().length() > 1
"""


def disagreements(**options):
    results = results_of(RULES, **options).items()
    return {name for name, result in results if result.verdict == "error" and "disagree" in result.message}


def test_sound_engines_agree():
    assert {result.verdict for result in results_of(RULES).values()} == {"proved"}


def test_a_wrong_graph_is_caught_by_cpython(monkeypatch):
    monkeypatch.setattr(terms, "maximum", terms.minimum)
    assert disagreements() == {"function", "invariant", "figure"}


def test_wrong_native_code_is_caught_by_cpython(monkeypatch):
    compared = Arithmetic._compare
    monkeypatch.setattr(Arithmetic, "_compare", lambda code, order, *ab: compared(code, order.replace("g", "l"), *ab))
    assert disagreements(engine="exhaustive") == {"function", "invariant", "figure"}


@pytest.mark.parametrize("name", ["function", "invariant"])
def test_a_counterexample_from_a_wrong_encoding_is_never_shown(monkeypatch, name):
    translated = encoding.Encoding._translated

    def off_by_one(self, term):
        return (
            translated(self, term) + (7 if name == "invariant" else -1) if term.op == "max" else translated(self, term)
        )

    monkeypatch.setattr(encoding.Encoding, "_translated", off_by_one)
    assert name in disagreements(engine="z3")
