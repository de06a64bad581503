"""Runs a program that draws and changes objects in CPython and as a graph, and compares all that it leaves."""

import linecache
import warnings
from collections import Counter, deque
from functools import cache
from random import Random

from cpython_oracle import Compiled
from random_objects import DOMAINS, LIBRARY, inputs, program
from support import module_from

from ruleproof.compiler.symbolic.calls import Compiler
from ruleproof.compiler.symbolic.core.concretise import concrete, require_data
from ruleproof.compiler.symbolic.operations.snapshots import freeze
from ruleproof.compiler.symbolic_play import SymbolicPlay
from ruleproof.interpreter.heap.guards import on_copies
from ruleproof.interpreter.play import ContractPlay
from ruleproof.language.claims import BoundGame
from ruleproof.language.draws.primitives import Drawing
from ruleproof.solvers.base.compiled_game import bind_draws


@cache
def _library():
    return module_from(LIBRARY)


def rule_of(source):
    """It is not instrumented, so CPython runs it as it would with no ruleproof."""
    name = f"/generated/rule_{hash(source):x}.py"
    linecache.cache[name] = len(source), None, source.splitlines(keepends=True), name
    names = dict(vars(_library()))
    exec(compile(source, name, "exec"), names)
    return names["rule"]


def canonical(value, met=None):
    """Equal only for graphs with the same types, the same bits in each double, the same order and the same aliases."""
    met = {} if met is None else met
    if not isinstance(value, tuple | list | deque | dict | set) and not hasattr(value, "__dict__"):
        return type(value), repr(value)
    if not isinstance(value, tuple):
        if id(value) in met:
            return met[id(value)][0]
        met[id(value)] = len(met), value
    parts = value.items() if isinstance(value, dict) else sorted(value) if isinstance(value, set) else value
    parts = parts if isinstance(value, tuple | list | deque | dict | set) else sorted(vars(value).items())
    return type(value), [canonical(part, met) for part in parts]


class CompiledWithHeap(Compiled):
    def compile(self, compiler: Compiler):
        compiler.play = SymbolicPlay(BoundGame(None), {})
        return require_data(freeze(compiler, super().compile(compiler)))

    def run(self, given, random):
        play = ContractPlay(lambda point: random.choice(point.options))
        with Drawing(play), warnings.catch_warnings(action="ignore"):
            try:
                return "gives", on_copies(self.function, *given), play.drawn  # Only an engine's call may draw.
            except Exception:
                return "fails", None, play.drawn

    def compare(self, given, random, in_all=False):
        """Assert that they agree on one run, and say how it ends. With `in_all`, native code and Z3 too."""
        ending, actual, drawn = self.run(given, random)
        evaluate = self.evaluator(given)
        bind_draws(self.draws, drawn, self.abnormal.cut, evaluate)
        if in_all:
            self.check_readers(evaluate, given, with_z3=True)
        if evaluate(self.abnormal.cut):
            return "cut"
        assert evaluate(self.abnormal.fails) == (ending == "fails"), f"at {given}, CPython {ending}"
        if ending == "gives":
            compiled = concrete(self.value, evaluate)
            assert canonical(compiled) == canonical(actual), f"at {given}, {canonical(actual)} != {canonical(compiled)}"
        return ending


def compare_program(seed, runs, in_all):
    """How its runs ended. Raises `Unsupported` if it is declined."""
    rule, random = CompiledWithHeap(rule_of(program(seed)), *DOMAINS.values()), Random(seed)
    return Counter(rule.compare(given, random, in_all and k < 2) for k, given in enumerate(inputs(seed, runs)))
