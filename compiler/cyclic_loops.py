"""Compiling a loop with no known bound as a cycle, in gated single-assignment form.

The first rounds are unrolled, until one may be the last. The body is then compiled once more, on fresh variables for
all that it changes. Terms after the loop speak of its last round. Only `automaton` can run such a transition.
"""

import ast
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from .ir import terms
from .ir.terms import Term, Truth, Value
from .state_layout import Layout, Shape, Widening
from .symbolic.calls import Compiler
from .symbolic.core.path_state import Exit, NoLivePath, PathState
from .symbolic.core.values import (
    DictRef,
    Record,
    Ref,
    Seq,
    SymbolicRange,
    SymbolicUnion,
    TooBig,
    Unsupported,
    is_unread,
    without,
)
from .symbolic.operations.garbage import reachability
from .symbolic.operations.sequences import MAX_COUNTED, range_length
from .symbolic.operations.snapshots import Freezer, Thawer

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
    """Closes the `while` loops at these places, or all if they are None, and each `for` over a range with no bound.

    Each place says whether its loop is too costly to unroll. A list that outgrows its variables there is a cut.
    """

    def __init__(self, places: Mapping[tuple[str, int] | None, bool] | None) -> None:
        super().__init__()
        self.places = places

    def _Name(self, node: ast.Name) -> Any:
        value = super()._Name(node)
        is_lost, value = without(value, _LOST) if isinstance(value, SymbolicUnion) else (value is _LOST, value)
        if is_lost is not False:
            self.cut_if(is_lost, _uncarried())
        return value

    def is_too_costly(self, node: ast.stmt) -> bool:
        return (
            isinstance(node, ast.For)
            if self.places is None
            else self.places.get((self.scope.source.filename, node.lineno), False)
        )

    def loop_over(self, node: ast.For, iterable: Any) -> None:
        most = terms.high(range_length(iterable)) if isinstance(iterable, SymbolicRange | range) else 0
        is_long = most > MAX_COUNTED and (isinstance(iterable, SymbolicRange) or self.places is None)
        if not (is_long or (most and self.places and self.is_too_costly(node))):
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
        if self.yields or (isinstance(node, ast.While) and self.places is not None and place not in self.places):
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

        may_overflow = self.places is None or self.places.get(place, False)
        try:
            carried = _Carried(self, before, entry, may_overflow)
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
        at_head = carried.fresh()
        values, fits = carried.lay_out(carried.entry)
        self._resume(carried.entry)
        self.cut_if(terms.not_(fits), _overflow())
        self._resume(at_head)
        self.draws.append(head := LoopHead(self.live, values, carried.labels()))
        with suppress(NoLivePath):
            iterate()
            if carried.widen(at_head, back := self.exit()):
                return False
            values, fits = carried.lay_out(back)
            self.cut_if(terms.not_(fits), _overflow())
            self.draws.append(BackEdge(self.live, head, values))
        return True


def _overflow() -> Unsupported:
    return Unsupported("a list that grows in a loop, with no known bound", "")


class _Carried:
    """What a loop changes: names, and objects that are older than it. The objects that it makes are part of those."""

    def __init__(self, path: CyclicCompiler, before: Exit, entry: Exit, may_overflow: bool) -> None:
        self.path, self.entry, self.pinned, self.may_overflow = path, entry, before.heap, may_overflow
        self.shapes: dict[str | Ref, Widening] = {}
        self.lost: set[str] = set()
        self.shrinking: set[Ref] = set()  # the dicts from which a round may remove a key
        self._fresh: dict[str | Ref, Any] = {}
        self.widen(before, entry)

    def _snapshots(self, keys: Iterable[str | Ref], at: Exit) -> Iterator[Any]:
        reader = PathState()
        reader.heap = at.heap
        freezer = Freezer(reader, self.pinned)
        for key in keys:
            if isinstance(key, str):
                yield freezer.freeze(at.names.get(key, _LOST), (key,))
            else:
                yield (
                    freezer.freeze(at.heap[key], (id(key),)) if type(key) is Ref else freezer.contents(key, (id(key),))
                )

    def widen(self, before: Exit, after: Exit) -> bool:
        """Take in what one round changed, and return whether that needs other variables."""
        names = [name for name, held in after.names.items() if before.names.get(name, _LOST) is not held]
        objects = [ref for ref in self.pinned if after.heap[ref] is not before.heap[ref]]
        keys = [key for key in dict.fromkeys([*self.shapes, *objects, *names]) if key not in self.lost]
        known = len(self.lost), len(self.shrinking)
        dicts = (ref for ref in objects if isinstance(ref, DictRef))
        self.shrinking |= {ref for ref in dicts if after.heap[ref].version is not before.heap[ref].version}
        while (changed := self._absorb(keys, after)) is None:
            keys = [key for key in keys if key not in self.lost]
            self.shapes.clear()  # They may hold aliases of the objects of a name that is now lost.
        return changed or known != (len(self.lost), len(self.shrinking))

    def _absorb(self, keys: list[str | Ref], after: Exit) -> bool | None:
        """None if a name turns out to hold what no variables can."""
        changed, first, later = False, self._snapshots(keys, self.entry), self._snapshots(keys, after)
        for key in keys:
            try:
                on_entry = next(first)
                if key not in self.shapes:
                    self.shapes[key], changed = Widening(Shape()), True
                    self.shapes[key].shape.absorb(on_entry, sampled=True)
                    self.shapes[key].shape.let_lengths_vary()
                changed |= self.shapes[key].absorb(next(later))
            except Unsupported:
                if not isinstance(key, str):
                    raise
                self.lost.add(key)
                return None
        return changed

    def fresh(self) -> Exit:
        """The state at the head of any round."""
        head = replace(self.entry, names=self.entry.names | dict.fromkeys(self.lost, _LOST), heap=dict(self.entry.heap))
        writer = PathState()
        writer.heap = head.heap
        thawer = Thawer(writer)
        self._fresh = {key: widening.shape.fresh() for key, widening in self.shapes.items()}
        for key, snapshot in self._fresh.items():
            if isinstance(key, str):
                head.names[key] = thawer.thaw(snapshot, (key,))
            elif type(key) is Ref:
                head.heap[key] = thawer.thaw(snapshot, (id(key),))
            else:
                thawer.refill(key, snapshot, (id(key),))
                if isinstance(key, DictRef) and key not in self.shrinking:
                    head.heap[key] = replace(head.heap[key], version=self.entry.heap[key].version)
        return head

    def labels(self) -> dict[Term, str]:
        """What the code calls each number that the loop carries."""
        known = {held: name for name, held in self.entry.names.items() if isinstance(held, Ref)}
        known |= {ref: name for (_, name), ref in (self.path.variables or {}).items()}
        found: dict[Term, str] = {}
        pending = [
            (key if isinstance(key, str) else known.get(key) or key.cls.__name__, held)
            for key, held in self._fresh.items()
        ]
        for label, held in pending:
            if isinstance(held, Term):
                found[held] = label
            elif isinstance(held, Record):
                pending += [(f"{label}.{name}" if name else label, part) for name, part in held.fields.items()]
            elif isinstance(held, Seq) and not is_unread(held):
                pending += [(f"{label}[{k}]", part) for k, (_, part) in enumerate(held.items)]
        return found

    def lay_out(self, at: Exit) -> tuple[dict[Term, Value], Truth]:
        """The value of each variable, and whether they hold everything. An object that is garbage has defaults."""
        layout, snapshots = Layout({}), list(self._snapshots(self.shapes, at))
        is_live = (
            None
            if any(each.shape.has_aliases for each in self.shapes.values())
            else reachability(
                at.heap, [*at.names.values(), *(ref for ref in at.heap if type(ref) is Ref), *self.path.outer_roots()]
            )
        )
        for (key, widening), snapshot in zip(self.shapes.items(), snapshots, strict=True):
            widening.shape.lay_out(snapshot, layout, is_live is None or isinstance(key, str) or is_live.get(key, False))
        if layout.fits is False or not (layout.fits is True or self.may_overflow):
            raise _uncarried()
        return layout.row, layout.fits
