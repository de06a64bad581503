"""Compiling statements."""

import ast
import operator
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from types import FunctionType
from typing import Any

from ..ir import terms
from ..ir.terms import Truth
from .container_methods import extend, set_item
from .dicts import is_dict, mutable_copy, store
from .expressions import Expressions
from .operators import binary, subscript
from .path_state import Exit, NoLivePath
from .patterns import matches
from .sequences import MAX_UNROLLING, LongLoop, item_at, length, make_iterator, sequence, sliced
from .values import ConstDict, Guarded, ListRef, Record, SymbolicDict, SymbolicSet, Unsupported, same_items

_ADVICE = {
    ast.Try: ("try", "test for the case with `if`"),
    ast.TryStar: ("except*", "test for the case with `if`"),
    ast.With: ("with", "move it out of the rules"),
    ast.Delete: ("del", "use a list's .pop(), or build a new tuple or dict"),
    ast.Import: ("import", "move it to the top of the file"),
    ast.ImportFrom: ("import", "move it to the top of the file"),
}
_IN_PLACE = [name for name in dir(operator) if name.startswith("__i") and f"__{name[3:]}" in dir(operator)]


@dataclass
class Loop:
    breaks: list[Exit] = field(default_factory=list)
    continues: list[Exit] = field(default_factory=list)


class Statements(Expressions):
    def __init__(self) -> None:
        super().__init__()
        self.returns: list[Exit] = []
        self.loops: list[Loop] = []
        self.contract_function: FunctionType | None = None
        self.asserted: Truth = False  # when one of the asserts in `contract_function` runs

    def block(self, body: list[ast.stmt]) -> None:
        for node in body:
            self.spend()
            self.place = (self.scope.source.filename, node.lineno)
            compile_node = getattr(self, f"_{type(node).__name__}", None)
            if compile_node is None:
                what, advice = _ADVICE.get(type(node), (ast.unparse(node).split()[0], "move it out of the rule"))
                raise Unsupported(f"`{what}`", advice)
            compile_node(node)

    def assign(self, target: ast.expr, value: Any) -> None:
        if isinstance(target, ast.Name):
            self.scope.names[target.id] = value
        elif isinstance(target, ast.Tuple | ast.List):
            self._unpack(target.elts, value)
        elif isinstance(target, ast.Subscript) and not isinstance(target.slice, ast.Slice):
            self._store(self.value(target.value), self.value(target.slice), value)
        else:
            raise Unsupported("assigning to an attribute or a slice", "use dataclasses.replace, or join slices with +")

    def _store(self, container: Any, index: Any, value: Any) -> None:
        def change(owner: Any) -> None:
            if isinstance(owner, SymbolicDict):
                store(self, owner, index, value)
            elif isinstance(owner, ListRef):
                self.each(index, lambda at: set_item(self, owner, at, value))
            else:
                raise Unsupported(
                    "changing a list or a dict that was made elsewhere", "change a list() or dict() of it"
                )

        self.each(container, change)

    def _unpack(self, targets: list[ast.expr], value: Any) -> None:
        items, size = sequence(self, value), len(targets)
        star = next((k for k, target in enumerate(targets) if isinstance(target, ast.Starred)), None)
        self.fail_if(terms.not_(terms.eq(length(items), size) if star is None else terms.le(size - 1, length(items))))
        for k, target in enumerate(targets):
            if isinstance(target, ast.Starred):
                self.assign(target.value, self.new_list(sliced(items, k, (k + 1 - size) or None, None)))
            else:
                self.assign(target, item_at(self, items, k if star is None or k < star else k - size))

    def _Expr(self, node: ast.Expr) -> None:
        self.value(node.value)

    def _Pass(self, node: ast.Pass) -> None:
        pass

    def _Assign(self, node: ast.Assign) -> None:
        first, *others = node.targets
        if isinstance(first, ast.Tuple) and isinstance(node.value, ast.GeneratorExp) and not others:
            reason = Unsupported("unpacking a generator that draws or assumes, and may not fit", "use [...]")
            self.interleave(lambda: self._evaluate_eagerly(node.value), lambda items: self.assign(first, items), reason)
            return
        value = self._assigned(first, node.value)
        for target in node.targets:
            self.assign(target, value)

    def _AnnAssign(self, node: ast.AnnAssign) -> None:
        if node.value:
            self.assign(node.target, self._assigned(node.target, node.value))

    def _assigned(self, target: ast.expr, node: ast.expr) -> Any:
        """The value of `node`. A new dict whose items are assigned later is made ready for that."""
        value = self.value(node)
        if isinstance(target, ast.Name) and target.id in self.scope.indexed and is_dict(value):
            called = node.func if isinstance(node, ast.Call) else None
            if isinstance(called, ast.Attribute) and called.attr == "fromkeys":
                called = called.value
            if isinstance(node, ast.Dict | ast.DictComp) or (
                isinstance(called, ast.Name) and self.value(called) is dict
            ):
                return mutable_copy(self, value)
        return value

    def _AugAssign(self, node: ast.AugAssign) -> None:
        target, op = node.target, type(node.op)
        if isinstance(target, ast.Subscript) and not isinstance(target.slice, ast.Slice) and op is not ast.Pow:
            container, index = self.value(target.value), self.value(target.slice)
            self._store(container, index, self._in_place(op, subscript(self, container, index), node.value))
        elif isinstance(target, ast.Name):
            self.assign(target, self._in_place(op, self.value(target), node.value))
        else:
            raise Unsupported("changing this in place", "build a new value, as with dataclasses.replace")

    def _in_place(self, op: type[ast.AST], current: Any, operand: ast.expr) -> Any:
        other = self.value(operand)

        def update(value: Any) -> Any:
            if isinstance(value, ListRef) and op is ast.Add:
                extend(self, value, other)
                return value
            holder = value.cls if isinstance(value, Record) else value
            shared = isinstance(value, ListRef | ConstDict | SymbolicDict) or any(
                hasattr(holder, name) for name in _IN_PLACE
            )
            if shared or (isinstance(value, SymbolicSet) and value.cls is set):
                raise Unsupported(
                    "changing a set, a dict or a shared list in place",
                    "write x = x + ..., x = x | ... for a set, or x[key] = ...",
                )
            return self._refuse_double(binary(self, op, value, other))

        return self.each(current, update)

    def _FunctionDef(self, node: ast.FunctionDef) -> None:
        if node.decorator_list:
            raise Unsupported("a decorator on a nested function", "define it at the top of the file")
        if getattr(node, "type_params", None):  # They make a scope of their own, which could hide an outer name.
            raise Unsupported("type parameters on a nested function", "define it at the top of the file")
        self.scope.names[node.name] = self.closure(node)

    def _Return(self, node: ast.Return) -> None:
        self.leave(self.value(node.value) if node.value else None)

    def leave(self, value: Any) -> None:
        self.returns.append(self.exit(value))
        raise NoLivePath

    def _Raise(self, node: ast.Raise) -> None:
        self.fail()

    def _Assert(self, node: ast.Assert) -> None:
        if self.scope.function is self.contract_function:
            self.asserted = terms.or_(self.asserted, self.live)
        self.fail_if(terms.not_(self.test(node.test)))

    def _If(self, node: ast.If) -> None:
        self.branch(self.test(node.test), lambda: self.block(node.body), lambda: self.block(node.orelse))

    def _Match(self, node: ast.Match) -> None:
        subject = self.value(node.subject)

        def from_case(k: int) -> None:
            if k < len(node.cases):
                case = node.cases[k]
                fits = matches(self, case.pattern, subject)
                if guard := case.guard:
                    fits = self.branch(fits, lambda: self.test(guard), lambda: False)
                self.branch(fits, lambda: self.block(case.body), lambda: from_case(k + 1))

        from_case(0)

    def _Break(self, node: ast.Break) -> None:
        self.loops[-1].breaks.append(self.exit())
        raise NoLivePath

    def _Continue(self, node: ast.Continue) -> None:
        self.loops[-1].continues.append(self.exit())
        raise NoLivePath

    def _iterate(self, loop: Loop, body: Callable[[], None]) -> None:
        """Run one iteration of a loop."""
        loop.continues = []
        self.loops.append(loop)
        try:
            body()
            loop.continues.append(self.exit())
        except NoLivePath:
            pass
        finally:
            self.loops.pop()
        self.join(loop.continues)

    def _after_loop(self, loop: Loop, finished: list[Exit], orelse: list[ast.stmt]) -> None:
        with suppress(NoLivePath):
            self.join(finished)
            self.block(orelse)
            loop.breaks.append(self.exit())
        self.join(loop.breaks)

    def walk(self, iterable: Any) -> Iterator[Guarded]:
        """The items of a loop. A list may be changed during the loop only at positions already visited."""
        iterator = make_iterator(self, [], (iterable,), is_aligned=True)
        items = sequence(self, iterable).items
        for k in range(len(items) + 1):
            for ref, was in iterator.sources.items():
                now, start = self.contents(ref).items, k if iterator.is_aligned else 0
                if len(now) != len(was.items) or not same_items(now[start:], was.items[start:]):
                    raise Unsupported("changing a list while looping over it", "loop over a copy")
            yield from items[k : k + 1]

    def _For(self, node: ast.For) -> None:
        self.loop_over(node, self.value(node.iter))

    def loop_over(self, node: ast.For, iterable: Any) -> None:
        loop, finished, entry, exits = Loop(), [], self.condition_in_call, self._exits()

        def body(item: Any) -> None:
            self.assign(node.target, item)
            self.block(node.body)

        with suppress(NoLivePath):
            for guard, item in self.walk(iterable):
                self.when(guard, lambda: self._iterate(loop, lambda: body(item)))  # noqa: B023
            finished.append(self.exit())
        self._after_loop(loop, finished, node.orelse)
        self._simplify(entry, exits)

    def _While(self, node: ast.While) -> None:
        self.repeat(node, lambda: self.test(node.test), lambda: self.block(node.body))

    def repeat(self, node: ast.While | ast.For, test: Callable[[], Truth], body: Callable[[], None]) -> None:
        """`while test(): body()`."""
        loop, finished, entry, exits = Loop(), list[Exit](), self.condition_in_call, self._exits()

        def finish() -> None:
            finished.append(self.exit())
            raise NoLivePath

        def iterate() -> None:
            self.branch(test(), lambda: None, finish)
            self._iterate(loop, body)

        def count_exits() -> int:
            return len(finished) + len(loop.breaks) + self._exits() - exits

        with suppress(NoLivePath):
            rounds = 0  # that may be the last
            while rounds < MAX_UNROLLING:
                before, known = self.exit(), count_exits()
                iterate()
                rounds += count_exits() > known
                if rounds and not known:
                    self.close_loop(node, before, iterate, (finished, loop.breaks))
            self.branch(test(), lambda: None, finish)
            self.place = (self.scope.source.filename, node.lineno)
            self.cut_if(True, LongLoop())
        self._after_loop(loop, finished, node.orelse)
        self._simplify(entry, exits)

    def close_loop(
        self, node: ast.stmt, before: Exit, iterate: Callable[[], None], exits: Sequence[list[Exit]]
    ) -> None:
        """Called after the first round that may be the last. A subclass may compile all later rounds at once."""

    def _exits(self) -> int:
        return len(self.returns) + sum(len(loop.breaks) + len(loop.continues) for loop in self.loops)

    def _simplify(self, entry: Truth, exits: int) -> None:
        """If a loop has no exit but its end, the path condition after it is the one before it."""
        if self._exits() == exits:
            self.condition_in_call = entry
