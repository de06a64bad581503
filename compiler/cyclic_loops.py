"""Compiling a loop with no known bound as a cycle, in gated single-assignment form.

The first rounds are unrolled, until one may be the last. The body is then compiled once more, on fresh variables for
all that it changes. Terms after the loop speak of its last round. Only `automaton` can run such a transition.
"""

import ast
from collections.abc import Callable, Container, Hashable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from .ir import terms
from .ir.terms import Term, Truth, Value
from .state_layout import Layout, Shape, Widening
from .symbolic.calls import Compiler
from .symbolic.path_state import Exit, NoLivePath
from .symbolic.sequences import MAX_COUNTED, range_length
from .symbolic.values import ListRef, SymbolicRange, SymbolicUnion, TooBig, Unsupported, without

_LOST = object()  # the value of a name that an earlier round set, and that no variables can hold


@dataclass(eq=False)
class LoopHead:
    """If `when` holds, the loop is entered with these values of its variables."""

    when: Truth
    values: dict[Term, Value]
    names: dict[Term, str]  # of those that are numbers in the code


@dataclass(eq=False)
class BackEdge:
    """If `when` holds, control returns to the `head` with these values."""

    when: Truth
    head: LoopHead
    values: dict[Term, Value]


def _uncarried() -> Unsupported:
    """It has no advice, since the loop is then unrolled, or the game is searched without cycles."""
    return Unsupported("a value that no variables can carry from round to round", "")


class CyclicCompiler(Compiler):
    """Closes the `while` loops at these places, or all if they are None, and each `for` over a range with no bound."""

    def __init__(self, places: Container[tuple[str, int] | None] | None) -> None:
        super().__init__()
        self.places = places

    def _Name(self, node: ast.Name) -> Any:
        value = super()._Name(node)
        is_lost, value = without(value, _LOST) if isinstance(value, SymbolicUnion) else (value is _LOST, value)
        if is_lost is not False:
            self.cut_if(is_lost, _uncarried())
        return value

    def loop_over(self, node: ast.For, iterable: Any) -> None:
        if not isinstance(iterable, SymbolicRange) or terms.high(range_length(iterable)) <= MAX_COUNTED:
            return super().loop_over(node, iterable)
        left, item = (f"{role} at {node.lineno}:{node.col_offset}" for role in ("left", "item"))
        self.scope.names |= {left: range_length(iterable), item: iterable.start}

        def body() -> None:
            names = self.scope.names
            self.assign(node.target, names[item])
            names[left], names[item] = (
                terms.maximum(0, terms.sub(names[left], 1)),
                terms.add(names[item], iterable.step),
            )
            self.block(node.body)

        self.repeat(node, lambda: terms.lt(0, self.scope.names[left]), body)

    def close_loop(
        self, node: ast.stmt, before: Exit, iterate: Callable[[], None], exits: Sequence[list[Exit]]
    ) -> None:
        place = (self.scope.source.filename, node.lineno)
        if isinstance(node, ast.While) and self.places is not None and place not in self.places:
            return
        # That no earlier exit was taken is implied, but saying so lets the values that are merged later be resolved.
        taken = (exit.condition_in_call for group in (*exits, self.returns) for exit in group)
        self.condition_in_call = terms.all_of((self.condition_in_call, *map(terms.not_, taken)))
        entry, abnormal, lists = self.exit(), replace(self.abnormal), (*exits, self.returns, self.draws)
        cuts, lengths = list(abnormal.cuts), list(map(len, lists))

        def rewind() -> None:
            self._resume(entry)
            self.abnormal = replace(abnormal, cuts=list(cuts))
            for items, length in zip(lists, lengths, strict=True):
                del items[length:]

        carried = _Carried(before, entry)
        try:
            while not self._compile_round(carried, iterate):
                rewind()
        except TooBig:
            raise
        except Unsupported:
            rewind()
        else:
            raise NoLivePath

    def _compile_round(self, carried: "_Carried", iterate: Callable[[], None]) -> bool:
        """Whether the variables hold all that the round leaves for the next one."""
        self._resume(at_head := carried.fresh())
        self.draws.append(head := LoopHead(self.live, values := carried.lay_out(carried.entry), {}))
        head.names = {held: name for name, held in at_head.names.items() if isinstance(held, Term) and held in values}
        with suppress(NoLivePath):
            iterate()
            if carried.widen(at_head, back := self.exit()):
                return False
            self.draws.append(BackEdge(self.live, head, carried.lay_out(back)))
        return True


class _Carried:
    """What a loop changes: names, lists, and names that are given a new list of their own in each round."""

    def __init__(self, before: Exit, entry: Exit) -> None:
        self.entry = entry
        self.shapes: dict[Hashable, Widening] = {}  # by name or by list
        self.own_lists: set[str] = set()
        self.lost: set[str] = set()
        self.widen(before, entry)

    def _value(self, key: Any, at: Exit) -> Any:
        if isinstance(key, ListRef):
            return at.heap[key]
        return at.heap[at.names[key]] if key in self.own_lists else at.names.get(key, _LOST)

    def _has_own_list(self, name: str, before: Exit, after: Exit) -> bool:
        """Whether only this name leads to its list. Whatever else the round changed holds no list, or is lost."""
        held = after.names.get(name)
        is_new = held not in before.heap if isinstance(held, ListRef) else False
        is_kept = name in self.own_lists and held is before.names[name]
        return (is_new or is_kept) and sum(value is held for value in after.names.values()) == 1

    def widen(self, before: Exit, after: Exit) -> bool:
        """Take in what one round changed, and return whether that needs other variables."""
        owned = {self.entry.names[name] for name in self.own_lists}
        lists = [ref for ref, held in before.heap.items() if after.heap[ref] is not held and ref not in owned]
        names = [name for name, held in after.names.items() if before.names.get(name, _LOST) is not held]
        changed = False
        for key in dict.fromkeys([*self.shapes, *names, *lists]):
            if key in self.lost:
                continue
            try:
                changed |= self._absorb(key, before, after)
            except Unsupported:
                if not isinstance(key, str):
                    raise
                self.shapes.pop(key, None)
                self.own_lists.discard(key)
                self.lost.add(key)
                changed = True
        return changed

    def _absorb(self, key: Any, before: Exit, after: Exit) -> bool:
        is_new = key not in self.shapes
        if isinstance(key, str) and (after is self.entry or key in self.own_lists):
            if self._has_own_list(key, before, after):
                self.own_lists.add(key)
            elif key in self.own_lists:
                raise _uncarried()
        if is_new:
            self.shapes[key] = Widening(Shape())
            self.shapes[key].shape.absorb(self._value(key, self.entry), sampled=True)
        return self.shapes[key].absorb(self._value(key, after)) or is_new

    def fresh(self) -> Exit:
        """The state at the head of any round."""
        head = replace(self.entry, names=self.entry.names | dict.fromkeys(self.lost, _LOST), heap=dict(self.entry.heap))
        for key, widening in self.shapes.items():
            if isinstance(key, str) and key not in self.own_lists:
                head.names[key] = widening.shape.fresh()
            else:
                head.heap[key if isinstance(key, ListRef) else head.names[str(key)]] = widening.shape.fresh()
        return head

    def lay_out(self, at: Exit) -> dict[Term, Value]:
        layout = Layout({})
        for key, widening in self.shapes.items():
            widening.shape.lay_out(self._value(key, at), layout)
        if layout.fits is not True:
            raise _uncarried()
        return layout.row
