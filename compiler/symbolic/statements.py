"""Compiling statements."""

import ast
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from ..ir import terms
from ..ir.terms import Truth
from .core.known_values import special_method
from .core.path_state import Exit, NoLivePath
from .core.values import (
    UNBOUND,
    ConstDict,
    Generator,
    Seq,
    Symbolic,
    SymbolicRange,
    SymbolicSlice,
    Unsupported,
    class_of,
    is_known,
)
from .generators import Generators, Yields
from .library.container_methods import method_of
from .library.objects import attribute, made_elsewhere, set_attribute
from .operations.comparisons import identical
from .operations.garbage import align_piles
from .operations.operators import METHODS, binary, slice_of, subscript
from .operations.scalars import is_float
from .operations.sequences import (
    MAX_ITEMS,
    LongLoop,
    drained,
    is_tuple,
    item_at,
    length,
    range_length,
    sequence,
    sliced,
)
from .patterns import matches

_ADVICE = {
    ast.TryStar: ("except*", "test for the case with `if`"),
    ast.With: ("with", "move it out of the rules"),
    ast.Import: ("import", "move it to the top of the file"),
    ast.ImportFrom: ("import", "move it to the top of the file"),
}


@dataclass
class Loop:
    breaks: list[Exit] = field(default_factory=list)
    continues: list[Exit] = field(default_factory=list)


class Statements(Generators):
    def __init__(self) -> None:
        super().__init__()
        self.returns: list[Exit] = []
        self.loops: list[Loop] = []
        self.yields: Yields | None = None  # if the current call is a generator's

    def block(self, body: list[ast.stmt]) -> None:
        for node in body:
            self.spend()
            self.move_to(node.lineno)
            compile_node = getattr(self, f"_{type(node).__name__}", None)
            if compile_node is None:
                what, advice = _ADVICE.get(type(node), (ast.unparse(node).split()[0], "move it out of the rule"))
                raise Unsupported(f"`{what}`", advice)
            held = len(self.held)
            try:
                compile_node(node)
            finally:
                del self.held[held:]

    def assign(self, target: ast.expr, value: Any) -> None:
        if isinstance(target, ast.Name):
            self.bind_name(target.id, value)
        elif isinstance(target, ast.Tuple | ast.List):
            self._unpack(target.elts, value)
        elif isinstance(target, ast.Subscript):
            self._change_item("__setitem__", self.value(target.value), self._index(target.slice), value)
        else:
            assert isinstance(target, ast.Attribute)
            set_attribute(self, self.value(target.value), self.attribute_name(target), value)

    def _index(self, node: ast.expr) -> Any:
        if isinstance(node, ast.Slice):
            return SymbolicSlice(*(part and self.value(part) for part in (node.lower, node.upper, node.step)))
        return self.value(node)

    def _change_item(self, name: str, container: Any, *arguments: Any) -> None:
        def change(owner: Any) -> None:
            if special := special_method(owner, name):
                self.call(special, owner, *arguments)
            elif method := method_of(owner, name):
                self.call(method, *arguments)
            else:
                self.fail_if(owner is None or is_tuple(owner))
                raise made_elsewhere()

        self.each(container, change)

    def _Delete(self, node: ast.Delete) -> None:
        for target in node.targets:
            if isinstance(target, ast.Subscript):
                self._change_item("__delitem__", self.value(target.value), self._index(target.slice))
            elif isinstance(target, ast.Tuple | ast.List):
                self._Delete(ast.Delete(target.elts))
            else:
                if isinstance(target, ast.Name):
                    self.value(target)
                self.assign(target, UNBOUND)

    def _unpack(self, targets: list[ast.expr], value: Any) -> None:
        if isinstance(value, Generator):
            reason = Unsupported("unpacking a generator that draws or assumes, and may not fit", "use [...]")
            items = self.interleave(lambda: drained(self, value), partial(self._require_fit, targets), reason)
        else:
            items = self._require_fit(targets, sequence(self, value))
        self._assign_each(targets, items)

    def _require_fit(self, targets: list[ast.expr], items: Seq) -> Seq:
        has_star, size = any(isinstance(target, ast.Starred) for target in targets), len(targets)
        fits = terms.le(size - 1, length(items)) if has_star else terms.eq(length(items), size)
        self.fail_if(terms.not_(fits), ValueError)
        return items

    def _assign_each(self, targets: list[ast.expr], items: Seq) -> None:
        star, size = next((k for k, each in enumerate(targets) if isinstance(each, ast.Starred)), None), len(targets)
        for k, target in enumerate(targets):
            if isinstance(target, ast.Starred):
                self.assign(target.value, self.new_list(sliced(items, k, (k + 1 - size) or None, None)))
            else:
                self.assign(target, item_at(self, items, k if star is None or k < star else k - size))

    def _Expr(self, node: ast.Expr) -> None:
        self.value(node.value)

    def _Pass(self, node: ast.Pass) -> None:
        pass

    _Global = _Nonlocal = _Pass

    def _Assign(self, node: ast.Assign) -> None:
        is_unpacked = len(node.targets) == 1 and isinstance(node.targets[0], ast.Tuple)
        value = self.read_at_once(node.value) if is_unpacked else self.value(node.value)
        for target in node.targets:
            self.assign(target, value)

    def _AnnAssign(self, node: ast.AnnAssign) -> None:
        if node.value:
            self.assign(node.target, self.value(node.value))

    def _AugAssign(self, node: ast.AugAssign) -> None:
        """Exact code does not convert the target's old value, and has its own `**` only for a name."""
        target, op = node.target, type(node.op)
        if isinstance(target, ast.Name):
            variable = self._owner_of(target.id) is None and self._variable(target.id)
            current = self._if_bound(self.read(variable)) if variable else self.value(target)
            self.assign(target, self._in_place(op, current, node.value, self.is_exact))
        elif isinstance(target, ast.Attribute):
            owner, name = self.value(target.value), self.attribute_name(target)
            value = self._in_place(op, attribute(self, owner, name), node.value, self.is_exact and op is not ast.Pow)
            set_attribute(self, owner, name, value)
        else:
            container, index = self.value(target.value), self._index(target.slice)
            is_slice = isinstance(index, SymbolicSlice)
            current = (
                slice_of(self, container, [index.start, index.stop, index.step])
                if is_slice
                else subscript(self, container, index)
            )
            value = self._in_place(op, current, node.value, self.is_exact and op is not ast.Pow)
            self._change_item("__setitem__", container, index, value)

    def _in_place(self, op: type[ast.AST], current: Any, operand: ast.expr, is_exact: bool) -> Any:
        other, name = self.value(operand), f"__i{METHODS[op]}__"
        other = self.computed(other) if self.scope.exact else other

        def update(value: Any) -> Any:
            if special := special_method(value, name):
                result = self.call(special, value, other)
                self.cut_if(identical(result, NotImplemented), Unsupported("an operator that gives NotImplemented", ""))
                return result
            if method := method_of(value, name):
                return self.call(method, other)
            if hasattr(dict if isinstance(value, ConstDict) else class_of(value), name):
                raise made_elsewhere() if is_known(value) else Unsupported("this operator in place", "use a method")
            if is_exact == self.is_exact and not is_float(value):
                return binary(self, op, value, other)
            with self.inside(replace(self.scope, exact=False)):
                return binary(self, op, value, other)

        result = self.each(current, update)
        return result if self.scope.exact else self.computed(result)

    def _FunctionDef(self, node: ast.FunctionDef) -> None:
        if node.decorator_list:
            raise Unsupported("a decorator on a nested function", "define it at the top of the file")
        if getattr(node, "type_params", None):  # They make a scope of their own, which could hide an outer name.
            raise Unsupported("type parameters on a nested function", "define it at the top of the file")
        self.bind_name(node.name, self.closure(node))

    def _Return(self, node: ast.Return) -> None:
        self.leave(self.value(node.value) if node.value else None)

    def leave(self, value: Any) -> None:
        self.returns.append(self.exit(value))
        raise NoLivePath

    def _Yield(self, node: ast.Yield) -> None:
        self._give(self.value(node.value) if node.value else None)

    def _YieldFrom(self, node: ast.YieldFrom) -> Symbolic:
        for guard, item in self.walk(self.value(node.value)):
            self.when(guard, partial(self._give, item))
        return Symbolic()  # What an inner generator returns is not kept, so any use of this is refused.

    def _give(self, value: Any) -> None:
        assert self.yields is not None
        self.when(self.yields.add(self.condition_in_call, value), lambda: self.leave(None))

    def _If(self, node: ast.If) -> None:
        yes, no = partial(self.block, node.body), partial(self.block, node.orelse)
        self.branch(self._condition(node.test), yes, no, partial(align_piles, self))

    def _condition(self, node: ast.expr) -> Truth:
        """Once it is tested, its parts are no longer held."""
        held, result = len(self.held), self.test(node)
        del self.held[held:]
        return result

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

    def _For(self, node: ast.For) -> None:
        self.loop_over(node, self.value(node.iter))

    def loop_over(self, node: ast.For, iterable: Any) -> None:
        loop, finished, entry, exits = Loop(), [], self.condition_in_call, self._exits()

        def body(item: Any) -> None:
            self.assign(node.target, item)
            self.block(node.body)

        is_costly = self._budget_test()
        with suppress(NoLivePath):
            self.cut_if(type(iterable) is range and range_length(iterable) > MAX_ITEMS, LongLoop(is_costly=True))  # type: ignore[operator]
            for guard, item in self.walk(iterable):
                if isinstance(iterable, range | SymbolicRange) and is_costly():
                    self.move_to(node.lineno)
                    self.cut_if(guard, LongLoop(is_costly=True))
                    break
                self.when(guard, lambda: self._iterate(loop, lambda: body(item)))  # noqa: B023
            finished.append(self.exit())
        self._after_loop(loop, finished, node.orelse)
        self._simplify(entry, exits)

    def _While(self, node: ast.While) -> None:
        self.repeat(node, lambda: self._condition(node.test), lambda: self.block(node.body))

    def repeat(self, node: ast.While | ast.For, test: Callable[[], Truth], body: Callable[[], None]) -> None:
        """`while test(): body()`."""
        loop, finished, entry, exits = Loop(), list[Exit](), self.condition_in_call, self._exits()

        raises = len(self.abnormal.raises)

        def finish() -> None:
            finished.append(self.exit())
            raise NoLivePath

        def iterate() -> None:
            self.branch(test(), lambda: None, finish)
            self._iterate(loop, body)

        def count_exits() -> int:
            raised = len(self.abnormal.raises) - raises if isinstance(getattr(node, "test", None), ast.Constant) else 0
            return len(finished) + len(loop.breaks) + self._exits() - exits + raised

        with suppress(NoLivePath):
            rounds, is_costly = 0, self._budget_test()  # the rounds that may be the last
            is_first = True
            while rounds < self.max_unrolling and not is_costly(bool(rounds)):
                before, known = self.exit(), count_exits()
                iterate()
                rounds += count_exits() > known
                if (rounds and not known) or (is_first and self.is_too_costly(node)):
                    self.close_loop(node, before, iterate, (finished, loop.breaks))
                is_first = False
            self.branch(test(), lambda: None, finish)
            self.move_to(node.lineno)
            self.cut_if(True, LongLoop(is_costly=rounds < self.max_unrolling))
        self._after_loop(loop, finished, node.orelse)
        self._simplify(entry, exits)

    def _budget_test(self) -> Callable[..., bool]:
        """Tells whether a loop that starts now has used up its budget. One that neither draws nor may end has none."""
        last_work, draws = self.work + self.loop_budget, len(self.draws)
        return lambda may_end=False: self.work > last_work and (may_end or len(self.draws) > draws)

    def is_too_costly(self, node: ast.stmt) -> bool:
        """Whether a loop is to be closed after its first round, even if that cannot be the last."""
        return False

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
