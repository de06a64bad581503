"""Terms as straight-line Python, which runs many times faster than the rules themselves.

A number whose denominator is known is held as a plain int, scaled up by it. Each draw becomes a loop
round a nested function, and each term is computed in the outermost function that has all its inputs.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from fractions import Fraction
from typing import Any

from . import graph
from .evaluation import default_of, in_order
from .graph import Term, Value
from .programs import Transition
from .values import Unsupported

MOST_DRAWS = 80  # CPython allows 100 levels of indentation
_MOST_INLINED = 400  # characters

_PLAIN = {"not": "(not {})", "and": "({} and {})", "or": "({} or {})"}


def scaled(variable: Term, value: Any) -> Any:
    """How generated code holds a value of this term."""
    return value if variable.den is None or variable.sort == "bool" else int(value * variable.den)


def unscaled(variable: Term, held: Any) -> Any:
    return Fraction(held, variable.den or 1) if variable.sort == "real" else held


class Writer:
    """Writes the terms under `roots`. `levels` gives each variable the depth of the function that binds it."""

    def __init__(self, roots: Sequence[Value], levels: dict[Term, int], inputs: dict[Term, list[Value]]) -> None:
        self.globals: dict[str, Any] = {"Fraction": Fraction}
        self.texts = {variable: f"v{variable.serial}" for variable in levels}
        self.lines: dict[int, list[str]] = {}
        self.inputs = inputs
        stops = {**levels, **inputs}
        terms = in_order([*roots, *(part for parts in inputs.values() for part in parts)], stops)
        terms = sorted([*terms, *inputs], key=lambda term: term.serial)
        depth = dict(levels)
        for term in terms:
            depth[term] = max((depth[arg] for arg in self._arguments(term) if isinstance(arg, Term)), default=0)
        uses = Counter[Term]({root: 2 for root in roots if isinstance(root, Term)})
        for term in terms:
            repeats = term.op in ("min", "max", "div", "floordiv", "mod")
            for arg in self._arguments(term):
                if isinstance(arg, Term):
                    uses[arg] += 2 if repeats or depth[arg] < depth[term] else 1
        for term in terms:
            text = self._formula(term)
            if uses[term] > 1 or len(text) > _MOST_INLINED:
                self.lines.setdefault(depth[term], []).append(f"t{term.serial} = {text}")
                text = f"t{term.serial}"
            self.texts[term] = text

    def _arguments(self, term: Term) -> Sequence[Value]:
        return self.inputs.get(term, term.args)

    def constant(self, value: Any) -> str:
        if type(value) is bool or (type(value) is int and value.bit_length() < 64):
            return f"({value})"
        name = f"k{len(self.globals)}"
        self.globals[name] = value
        return name

    def held(self, value: Value, den: int | None = 1) -> str:
        """`value` scaled by `den`, which is a multiple of its own denominator; or, for None, as it is."""
        if not isinstance(value, Term):
            return self.constant(value if den is None or isinstance(value, bool) else int(value * den))
        text, own = self.texts[value], value.den
        if value.sort == "bool" or own == den or (den is None and own == 1):
            return text
        assert own is not None
        return f"Fraction({text}, {own})" if den is None else f"({text} * {den // own})"

    def own(self, value: Value) -> str:
        return self.held(value, graph.denominator(value))

    def _formula(self, term: Term) -> str:
        op, args = term.op, term.args
        if term in self.inputs:
            asked, *parts = map(self.own, self.inputs[term])
            key = "".join(f"{part}, " for part in parts)
            return f"(d{term.serial}[({key})] if {asked} else {self.constant(default_of(term))})"
        if op in _PLAIN:
            return _PLAIN[op].format(*map(self.held, args))
        if op == "ite":
            return f"({self.held(args[1], term.den)} if {self.held(args[0])} else {self.held(args[2], term.den)})"
        if op == "floor":
            return f"({self.own(args[0])} // {args[0].den or 1})"
        if op == "mul" and term.den is not None:
            return f"({self.own(args[0])} * {self.own(args[1])})"
        den = graph.common_denominator(*args) if term.sort == "bool" else term.den
        a, b = (self.held(arg, den) for arg in args)
        if op in ("floordiv", "mod"):
            quotient = f"{a} {'//' if op == 'floordiv' else '%'} {b}"
            return f"({quotient} if {b} else 0)" if isinstance(args[1], Term) else f"({quotient})"
        return {
            "add": f"({a} + {b})",
            "mul": f"({a} * {b})",
            "div": f"(Fraction({a}, {b}) if {b} else 0)",
            "min": f"({a} if {a} <= {b} else {b})",
            "max": f"({a} if {a} >= {b} else {b})",
            "le": f"({a} <= {b})",
            "eq": f"({a} == {b})",
        }[op]

    def function(self, variables: Iterable[Term], body: list[str], given: Iterable[str] = ()) -> Callable[..., Any]:
        """`def f(row, *given)`, where the row holds the variables."""
        names = "".join(f"{self.texts[variable]}, " for variable in variables)
        lines = [f"def f({', '.join(('row', *given))}):", *_indented([f"({names}) = row", *body])]
        exec(compile("\n".join(lines), "<compiled rules>", "exec"), self.globals)
        made: Callable[..., Any] = self.globals["f"]
        return made


def _indented(lines: list[str]) -> list[str]:
    return [f" {line}" for line in lines]


def row_function(variables: list[Term], results: Sequence[Value]) -> Callable[[tuple[Any, ...]], tuple[Any, ...]]:
    """From a row of the variables to the results, which are truth values."""
    writer = Writer(results, dict.fromkeys(variables, 0), {})
    returned = "".join(f"{writer.held(result)}, " for result in results)
    return writer.function(variables, [*writer.lines.get(0, []), f"return ({returned})"])


def decisions_in(transition: Transition, constants: set[Term]) -> dict[Term, list[Term]]:
    """Each policy's answer, with the terms through which the state and the draws reach it."""
    found = {}
    for decision in in_order(_roots(transition)):
        if decision.op == "decision":
            tainted, frontier = set(constants), dict[Term, None]()
            for term in in_order([decision.args[0]]):
                if term.op != "decision" and any(arg in tainted for arg in term.args if isinstance(arg, Term)):
                    tainted.add(term)
            waiting = [decision.args[0]]
            for term in waiting:
                if term not in tainted:
                    frontier[term] = None
                else:
                    waiting += [arg for arg in term.args if isinstance(arg, Term) and arg not in waiting]
            found[decision] = list(frontier)
    return found


def _roots(transition: Transition) -> list[Value]:
    roots: list[Value] = [*transition.row.values(), transition.trouble.any, transition.trouble.discards]
    for draw in transition.draws:
        roots += [draw.when, draw.by, *(draw.pick.span or ()), *(draw.pick.weights or ())]
    return roots


def tree_function(
    variables: list[Term], transition: Transition, decisions: dict[Term, list[Term]]
) -> Callable[..., Any]:
    """`f(row, leaf, trouble, fork, *answers)`, which gives the tree of everything that one step can do.

    It calls `leaf(next row)`, `trouble(whether it is a failed assume)` and, at each draw,
    `fork(kind, by, values, weights, subtree)`. There is a mapping in `answers` for each of `decisions`,
    from the values of its terms to the policy's answer.
    """
    draws = transition.draws
    if len(draws) > MOST_DRAWS or any(draw.pick.span is None for draw in draws):
        raise Unsupported("draws that cannot all be listed", "give each domain two bounds and a step")
    levels = dict.fromkeys(variables, 0) | {draw.pick.variables[0]: k + 1 for k, draw in enumerate(draws)}
    inputs = {decision: [decision.args[1], *frontier] for decision, frontier in decisions.items()}
    writer = Writer(_roots(transition), levels, inputs)
    held, trouble = writer.held, transition.trouble
    row = "".join(f"{held(value, variable.den)}, " for variable, value in transition.row.items())
    body = [f"return trouble({held(trouble.discards)}) if {held(trouble.any)} else leaf(({row}))"]
    for k, draw in reversed(list(enumerate(draws))):
        variable, weights = draw.pick.variables[0], draw.pick.weights
        assert draw.pick.span is not None
        first, last = draw.pick.span
        if weights is None or not any(isinstance(weight, Term) for weight in weights):
            odds = writer.constant(weights)
        else:
            odds = f"({''.join(f'{held(weight, None)}, ' for weight in weights)})"
        values = f"range({held(first)}, {held(last)} + 1)"
        body = [
            f"def g{k}({writer.texts[variable]}):",
            *_indented([*writer.lines.get(k + 1, []), *body]),
            f"if not {held(draw.when)}: return g{k}({writer.constant(default_of(variable))})",
            f"return fork({draw.kind!r}, {held(draw.by)}, {values}, {odds}, g{k})",
        ]
    given = ("leaf", "trouble", "fork", *(f"d{decision.serial}" for decision in decisions))
    return writer.function(variables, [*writer.lines.get(0, []), *body], given)
