"""Turning runs and values into the plain data of a result."""

import ast
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from enum import Enum
from functools import partial
from operator import attrgetter
from types import FunctionType
from typing import Any

from ...interpreter.comparison_watch import Watching
from ...interpreter.encode_values import plain, plain_by_name, plain_option
from ...interpreter.heap.graph import state_key
from ...interpreter.heap.guards import read_only
from ...interpreter.play import Choice
from ...interpreter.state_diff import ABSENT
from ...interpreter.trace import Trace
from ...interpreter.user_errors import FAULTS, describe, place_of, where
from ...language.claims import Invariant
from ...language.core.errors import Discarded, ModelError
from ...language.core.paths import short_path
from ...language.core.strict_equality import have_same_contents, named_parts
from ...language.core.transformer import HELPER
from ...language.instrument.exact_rewrite import definition_of, recompile
from ...results.evidence import Engine
from ...results.types import Difference, DrawnValue, Example, Place, Plain, Step, counted
from .context import Crash, NoMove
from .product import project
from .table_provenance import rows_at, rows_compared

_MAX_DIFFERENCES = 30
_MAX_DEPTH = 4  # of the attributes that are named


def name_of(function: Any) -> str:
    """A function's name, or a lambda's body."""
    if getattr(function, "__name__", "") == "<lambda>":
        node, source = definition_of(function.__code__)
        assert isinstance(node, ast.Lambda)
        return source.text(node.body)
    return str(getattr(function, "__name__", "the condition"))


def _has_names(node: ast.expr) -> bool:
    return any(isinstance(part, ast.Name) and not part.id.startswith(HELPER) for part in ast.walk(node))


class _Operands(Watching):
    """Keeps the operands of the comparison that ran last."""

    def visit_Compare(self, node: ast.Compare) -> ast.AST:
        if self.is_aside:
            self.generic_visit(node)
            return node
        operands = [node.left, *node.comparators]
        texts = [self.source.text(part) if _has_names(part) else None for part in operands]
        values: list[Any] = []

        def keeper(k: int) -> Callable[[Any], Any]:
            def keep(value: Any) -> Any:
                values[k:] = [value]
                self.seen[:] = [(text, seen) for text, seen in zip(texts, values, strict=False) if text]
                return value

            return keep

        node.left, *node.comparators = (self.call(keeper(k), part, self.visit(part)) for k, part in enumerate(operands))
        return node


def last_comparison(function: Any, *arguments: Any, **keywords: Any) -> list[tuple[str, Plain]]:
    """The sides of the last comparison that the function itself makes, which is usually what decided."""
    seen: list[tuple[str, Any]] = []
    if isinstance(function, FunctionType):
        with suppress(*FAULTS, Discarded):
            recompile(function, lambda *context: _Operands(seen, *context))(*arguments, **keywords)
    return [
        (text, plain(value)) for text, value in seen if not isinstance(value, Enum) or text.split(".")[-1] != value.name
    ]


def drawn_value(draw: Choice) -> DrawnValue:
    offer, policy = draw.offer, draw.assignment.policy.name if draw.assignment else None
    return DrawnValue(offer.kind, offer.name, plain_option(draw.value, offer.options), offer.by, policy)


def _derived(state: Any, condition: Any) -> dict[str, Plain]:
    """The state's properties that the condition reads."""
    values = {}
    for name in getattr(getattr(condition, "__code__", None), "co_names", ()):
        if isinstance(getattr(type(state), name, None), property):
            with suppress(*FAULTS, Discarded):
                values[name] = plain(read_only(attrgetter(name), state))
    return values


def make_example(trace: Trace, reason: str, engine: Engine | None, condition: Any = None, **more: Any) -> Example:
    trace = project(trace)
    steps = [
        Step(list(map(drawn_value, m.drawn)), plain(m.state), True, _derived(m.state, condition)) for m in trace.moves
    ]
    if trace.unfinished is not None:
        steps.append(Step(list(map(drawn_value, trace.unfinished)), None, finished=False))
    read = getattr(getattr(condition, "__code__", None), "co_names", ())
    constants, game = plain_by_name(trace.constants), plain(trace.bound_game.game)
    return Example(reason, read=read, constants=constants, steps=steps, engine=engine, game=game, **more)


def loop_text(trace: Trace, loop: int) -> str:
    """That a run ends as it was at step `loop`. With reductions, it may differ there in what cannot matter."""
    trace = project(trace)
    differences = ", ".join(_differences(trace.moves[loop].state, trace.moves[-1].state, ""))
    return f"back at step {loop}" + f" (apart from {differences}, which cannot matter here)" * bool(differences)


def _differences(before: Any, after: Any, name: str) -> list[str]:
    if have_same_contents(before, after):
        return []
    fields, later = named_parts(before), named_parts(after) or {}
    if name.count(".") > _MAX_DEPTH:  # Objects may refer to each other.
        return []
    if type(before) is type(after) and fields is not None:
        parts = [(f"{name}.{k}".lstrip("."), fields.get(k), later.get(k)) for k in fields | later]
    elif type(before) is type(after) and type(before) in (tuple, list) and len(before) == len(after):
        if Counter(map(state_key, before)) == Counter(map(state_key, after)):
            return [f"the order of {name or 'the state'}"]
        parts = [(f"{name or 'state'}[{k}]", *pair) for k, pair in enumerate(zip(before, after, strict=True))]
        if name:  # Which items differ may be due to their order.
            return [f"part of {name}" if any(have_same_contents(old, new) for _, old, new in parts) else name]
    else:
        return [name or "the state's value"]
    return [text for label, old, new in parts for text in _differences(old, new, label)]


def crash_of(trace: Trace, engine: Engine, shortest: bool = False) -> Crash:
    assert trace.fault is not None
    if isinstance(trace.fault, NoMove):
        raise trace.fault
    example = make_example(trace, describe(trace.fault), engine, place=where(trace.fault), shortest=shortest)
    return Crash(replace(example, rows_used=rows_at(trace.fault)), trace.fault)


def _mismatch(trace: Trace, engine: Engine, shortest: bool) -> Example:
    mismatches = trace.mismatches
    reason = f"the program differs from the model in {mismatches[0].field}"
    reason += f" and {counted(len(mismatches) - 1, 'other field')}" * bool(mismatches[1:])
    reason += ", by a double's rounding. To allow that, give matches() a tolerance" * all(
        g.is_rounding for g in mismatches
    )
    differences = [
        Difference(
            mismatch.field,
            plain(mismatch.model),
            None if mismatch.program is ABSENT else mismatch.program,
            mismatch.program is ABSENT,
        )
        for mismatch in mismatches[:_MAX_DIFFERENCES]
    ]
    return make_example(trace, reason, engine, shortest=shortest, differences=differences)


def counterexample(trace: Trace, claim: Invariant, engine: Engine, shortest: bool) -> Example:
    """The run in which an invariant breaks."""
    if trace.mismatches:
        return _mismatch(trace, engine, shortest)
    monitor, condition = claim.monitor, claim.monitor.condition
    reason = monitor.violation_text.format(condition=name_of(condition), steps=counted(len(trace.moves) - 1, "step"))
    shortest |= monitor.step_bound is not None  # Every run that outlasts the bound does so at the same step.
    if condition is None:
        return make_example(trace, reason, engine, shortest=shortest)
    states = [move.state for move in trace.moves[-monitor.window :]]
    return make_example(
        trace,
        reason,
        engine,
        condition,
        compared=read_only(partial(last_comparison, condition), *states),
        rows_used=read_only(partial(rows_compared, condition), *states),
        place=place_of(condition),
        shortest=shortest,
    )


def statement_at(
    function: FunctionType, line: int | None, kind: type[ast.Assert | ast.Return]
) -> tuple[str, Place] | None:
    """The text and place of a function's `assert` on that line, or of its only `return`."""
    with suppress(ModelError):
        node, source = definition_of(function.__code__)
        found = [part for part in ast.walk(node) if isinstance(part, kind)]
        found = [part for part in found if line is None or part.lineno <= line <= (part.end_lineno or line)]
        if len(found) == 1 and (value := found[0].test if isinstance(found[0], ast.Assert) else found[0].value):
            return source.text(value), Place(short_path(source.filename), found[0].lineno)
    return None
