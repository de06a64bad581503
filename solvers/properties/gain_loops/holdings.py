"""What a player holds: read from a state in CPython, and compiled."""

import ast
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from types import FunctionType
from typing import Any, TypeAlias

from ....compiler.ir import terms
from ....compiler.ir.evaluate import Evaluator, substitute
from ....compiler.ir.terms import Amount, Term, Truth, Value
from ....compiler.symbolic.calls import Compiler
from ....compiler.symbolic.core.values import Unsupported, as_seq, is_amount, present, seq
from ....compiler.symbolic.operations.sequences import is_tuple, length, packed, sequence
from ....compiler.transition_system import System, call_on_states
from ....interpreter.heap.guards import read_only
from ....interpreter.user_errors import LocatedModelError, place_of
from ....language.core.errors import Discarded
from ....language.core.exact_numbers import exact, field_names, is_named_tuple, is_number
from ....language.core.source import parameters, results
from ....language.instrument.exact_rewrite import definition_of
from ....results.types import counted
from ...base.compiled_game import CompiledGame
from ...base.context import Disagreement
from ...smt.safety_problem import finishes

Held: TypeAlias = tuple[int | Fraction, ...]

_COMPARED_STATES = 40


def is_gain(before: Held, after: Held) -> bool:
    return before != after and all(a <= b for a, b in zip(before, after, strict=True))


def gain(before: Sequence[Amount], after: Sequence[Amount]) -> Truth:
    """`is_gain`, of terms."""
    pairs = list(zip(before, after, strict=True))
    return terms.and_(terms.all_of(terms.le(a, b) for a, b in pairs), terms.any_of(terms.lt(a, b) for a, b in pairs))


def read(function: Callable[..., Any], state: Any, size: int | None) -> Held:
    """The holdings in a state, which must be `size` numbers."""

    def mistake(what: str) -> LocatedModelError:
        return LocatedModelError(f"The holdings of no_gain_loop() {what}.", place_of(function))

    try:
        held = exact(read_only(function, state))
    except Discarded:
        raise mistake("fail an assume(), but every state needs holdings. Move it to start() or step()") from None
    if not isinstance(held, tuple) or not held:
        repair = "For one number, add a comma: `(s.gold,)`" if is_number(held) else "Write `(s.gold, s.wood)`"
        raise mistake(f"must be a tuple of numbers, not {held!r}. {repair}")
    for item in held:
        if not is_number(item):
            repair = "Spread it with `*`" if isinstance(item, tuple) else "Count it, as with int() or len()"
            raise mistake(f"must be a tuple of numbers, but {item!r} is among them. {repair}")
    if size not in (None, len(held)):
        raise mistake(
            f"have {counted(len(held), 'number')} in one state and {size} in another. "
            "Give each good one place in the tuple, with 0 for none"
        )
    return held


def names_of(function: Callable[..., Any], held: Held) -> list[str]:
    """What to call each holding: as the user wrote it, where that can be told."""
    if is_named_tuple(type(held)):
        return list(field_names(type(held)))
    texts, whole = list[str](), "holdings"
    if isinstance(plain := getattr(function, "__func__", function), FunctionType):
        node, source = definition_of(plain.__code__)
        returned, *others = results(node)

        def text(part: ast.expr) -> str:
            if isinstance(part, ast.Attribute | ast.Subscript | ast.Call | ast.Name):
                return source.text(part).removeprefix(f"{parameters(node)[-1]}.")
            return f"({source.text(part)})"

        if not others and isinstance(returned, ast.Tuple):
            texts = [text(part) for part in returned.elts if not isinstance(part, ast.Starred)]
        elif not others and isinstance(returned, ast.Attribute):
            whole = text(returned)
    return texts if len(texts) == len(held) else [f"{whole}[{k}]" for k in range(len(held))]


@dataclass
class CompiledHoldings:
    """A compiled game. A state's holdings are `held`, provided that it is `readable`."""

    compiled_game: CompiledGame
    system: System
    held: list[Amount]
    readable: Truth

    @property
    def goes_on(self) -> Truth:
        return terms.and_(finishes(self.system.over), terms.not_(self.system.over.value))

    @property
    def moves(self) -> Truth:
        """A step is taken from the state with these draws, and gives a state."""
        return terms.all_of((self.goes_on, self.system.step.legal, finishes(self.system.step)))

    def gain_between(self, before: dict[Term, Value], after: dict[Term, Value]) -> Truth:
        (known, *first), (known_after, *second) = (substitute([self.readable, *self.held], r) for r in (before, after))
        return terms.all_of((known, known_after, gain(first, second)))


def compile_holdings(
    compiled_game: CompiledGame, function: Callable[..., Any], size: int | None
) -> CompiledHoldings | None:
    """The game and its holdings as terms; or None, with a note on why not."""
    if (system := compiled_game.system()) is None:
        return None
    compiler = Compiler()
    code = getattr(function, "__code__", None)
    compiler.place = code and (code.co_filename, code.co_firstlineno)

    def number(item: Any) -> Any:
        if not is_amount(item):
            compiler.fail()
        return item

    def numbers(result: Any) -> Any:
        nonlocal size
        if not is_tuple(result):
            compiler.fail()
        items = sequence(compiler, result)
        size = size or len(items.items)
        if not 0 < size <= len(items.items):
            compiler.fail()
        compiler.fail_if(terms.not_(terms.eq(length(items), size)))
        return seq(present(compiler.each(item, number) for _, item in packed(items)[:size]))

    try:
        held = compiler.run(lambda: compiler.each(call_on_states(compiler, function, system.state), numbers))
    except Unsupported as reason:
        compiled_game.context.note_uncompiled(reason)
        return None
    for _, why in compiler.abnormal.cuts:
        compiled_game.context.note_uncompiled(why)
    if held is None:
        return None
    compiled = CompiledHoldings(
        compiled_game, system, [item for _, item in as_seq(held).items], terms.not_(compiler.abnormal.any)
    )
    _compare(compiled, function)
    return compiled


def _compare(compiled: CompiledHoldings, function: Callable[..., Any]) -> None:
    states = [move.state for trace in compiled.compiled_game.samples for move in trace.moves]
    for state in states[:: len(states) // _COMPARED_STATES + 1]:
        row = compiled.system.row_of(state)
        evaluate = Evaluator(row or {})
        if row and evaluate(compiled.readable) and tuple(map(evaluate, compiled.held)) != read(function, state, None):
            raise Disagreement(f"CPython and the compiled rules give different holdings for {state}")
