"""Compiling iteration: the items of a loop, comprehensions, and generators with the functions that read them."""

import ast
import operator
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import count
from typing import Any

from ..ir import terms
from ..ir.terms import Amount, Truth
from .core.path_state import PathState, Scope
from .core.values import (
    DictRef,
    Generator,
    Guarded,
    Read,
    Ref,
    Seq,
    SetRef,
    Symbolic,
    Unsupported,
    as_seq,
    class_of,
    has_part,
    is_known,
    is_ref,
    options_of,
    seq,
)
from .expressions import Expressions
from .library.builtins import first_item
from .operations.comparisons import truth
from .operations.dicts import fill, rows_of
from .operations.sequences import LongLoop, drain, is_unchanged, iterate, packed, sliced
from .operations.sets import set_of

Comprehension = ast.ListComp | ast.SetComp | ast.GeneratorExp | ast.DictComp


class Yields:
    """The items of one run of a generator. They are all made first, so none may change once it is given."""

    def __init__(self, path: PathState, read: Read) -> None:
        self.path, self.read = path, read
        self.items: list[Guarded] = []
        self._heap: dict[Ref, Any] = {}  # as it was when an item that holds an object was first given

    def add(self, guard: Truth, value: Any) -> Truth:
        """Gives whether the reader stops here."""
        item, stops = self.read(value)
        self.items.append((guard, item))
        if stops is not True and has_part(item, is_ref):
            self._heap = self.path.heap | self._heap
        return stops

    def finish(self) -> list[Guarded]:
        if any(self.path.heap.get(ref, was) is not was for ref, was in self._heap.items()):
            raise Unsupported("a generator that gives objects, and changes some as it goes", "use [...]")
        return self.items


class Generators(Expressions):
    def __init__(self) -> None:
        super().__init__()
        self.open_generators = 0

    def fail_if(self, condition: Truth, error: Any = None) -> None:
        is_stop = self.open_generators and StopIteration in (error, class_of(error))  # It would leave as another error.
        super().fail_if(condition, None if is_stop else error)

    def walk(self, iterable: Any) -> Iterator[Guarded]:
        """The items of a loop. If it changes a list that it reads, it goes on from the position that it has reached."""
        iterator = iterate(self, iterable)
        items, checks = iterator.items, iterator.checks
        position: Amount = 0
        k, most = 0, len(items.items) + self.max_unrolling
        for visited in count():
            if not all(check() for check in checks):
                if iterator.reread is None:
                    raise Unsupported("changing what a loop reads while it runs", "loop over a copy")
                with self.recording_reads() as reads:
                    rest = as_seq(sliced(iterator.reread(), position, None, None))
                items, checks, k = Seq(packed(rest), True), [is_unchanged(self, ref) for ref in reads], 0
            if k == len(items.items):
                return
            guard, item = items.items[k]
            if visited == most:
                return self.cut_if(guard, LongLoop())
            yield guard, item
            k, position = k + 1, terms.add(position, 1 if items.packed else terms.ite(guard, 1, 0))

    def _ListComp(self, node: ast.ListComp) -> Any:
        return self.new_list(seq(self._comprehension(node)))

    def _SetComp(self, node: ast.SetComp) -> Any:
        return self.allocate(SetRef(), set_of(self, self._comprehension(node)))

    def _DictComp(self, node: ast.DictComp) -> Any:
        if node.value is None:
            raise Unsupported("`**` in a comprehension", "loop over each dict's .items()")
        return fill(self, DictRef(), rows_of(self, seq(self._comprehension(node))))

    def _GeneratorExp(self, node: ast.GeneratorExp) -> Any:
        self._capture()
        return self.read_at_once(node)

    def read_at_once(self, node: ast.expr) -> Any:
        if not isinstance(node, ast.GeneratorExp):
            return self.value(node)
        scope, outermost = self.scope, self.value(node.generators[0].iter)
        if not all(is_known(each) or isinstance(each, Symbolic) for each in options_of(outermost)) or outermost is None:
            self.fail()
        return self.generator(node, scope, lambda yields: self._generate(node, scope, outermost, yields.add))

    def generator(self, node: ast.AST, scope: Scope | None, run: Callable[[Yields], object]) -> Generator:
        """`scope` has the outer names that its code can read."""

        def produce(read: Read) -> list[Guarded]:
            self.open_generators += 1
            try:
                run(yields := Yields(self, read))
            finally:
                self.open_generators -= 1
            return yields.finish()

        def outer_values() -> list[Any]:
            names, each, found = [part.id for part in ast.walk(node) if isinstance(part, ast.Name)], scope, list[Any]()
            while each:
                found, each = [*found, *map(each.names.get, names)], each.parent
            return found

        def watch_names() -> Callable[[], bool]:
            was = outer_values()
            return lambda: all(map(operator.is_, was, outer_values()))

        return Generator(produce, watch_names)

    def _comprehension(self, node: Comprehension) -> list[Guarded]:
        items: list[Guarded] = []

        def add(guard: Truth, item: Any) -> Truth:
            items.append((guard, item))
            return False

        self._generate(node, self.scope, self.value(node.generators[0].iter), add)
        return items

    def _generate(self, node: Comprehension, outer: Scope, outermost: Any, add: Callable[[Truth, Any], Truth]) -> None:
        """`add` each item, up to and including the first at which it says to stop."""
        element = ast.Tuple([node.key, node.value], lineno=node.lineno) if isinstance(node, ast.DictComp) else node.elt
        stopped: Truth = False

        def loop(depth: int, iterable: Any, reached: Truth) -> None:
            for guard, item in self.walk(iterable):
                guard = terms.and_(guard, terms.not_(stopped))
                self.when(guard, lambda: visit(depth, item, terms.and_(reached, guard)))  # noqa: B023

        def visit(depth: int, item: Any, reached: Truth) -> None:
            clause = node.generators[depth]
            self.assign(clause.target, item)
            kept = self._chain(clause.ifs, True, self.test) if clause.ifs else True
            self.when(kept, lambda: deeper(depth + 1, terms.and_(reached, kept)))

        def deeper(depth: int, reached: Truth) -> None:
            nonlocal stopped
            if depth < len(node.generators):
                return loop(depth, self.value(node.generators[depth].iter), reached)
            stops = add(reached, self.value(element))
            stopped = terms.or_(stopped, terms.and_(reached, stops))

        targets = (part for clause in node.generators for part in ast.walk(clause.target))
        local = frozenset(part.id for part in targets if isinstance(part, ast.Name) and isinstance(part.ctx, ast.Store))
        with self.inside(replace(outer, local=local, parent=outer, names={}, captured=False, cells={})):
            loop(0, outermost, True)

    def read_generator(self, reader: Any, generator: Generator, /, *arguments: Any, **keywords: Any) -> Any:
        """One of the READERS."""
        reason = Unsupported("a generator whose draws or changes mix with those of its reader", "use [...]")
        if reader in (any, all, next) and (keywords or len(arguments) > (reader is next)):
            self.fail()
        if reader is next:
            return first_item(self, drain(generator, lambda item: (item, True)), StopIteration, *arguments)
        if reader in (any, all):
            return self._short_circuit(reader is any, generator)
        made: list[Guarded] = []
        place = self.place

        def items() -> list[Guarded]:
            with self.track_effects() as effects:
                made.extend(drain(generator))
            if effects.changes and keywords:
                raise reason
            self.place = place
            return made

        # Having no items stops min or max only once the generator has ended.
        needs_one = reader in (min, max) and "default" not in keywords

        def result(given: list[Guarded]) -> Any:
            spare = {"default": given[0][1] if given else None} if needs_one else {}
            return self.call(reader, seq(given), *arguments, **keywords, **spare)

        value = result(items()) if reader is sorted else self.interleave(items, result, reason)
        self.fail_if(needs_one and terms.not_(terms.any_of(guard for guard, _ in made)), ValueError)
        return value

    def _short_circuit(self, wanted: bool, generator: Generator) -> Truth:
        """`any`, which looks for a true item, or `all`, which looks for a false one."""

        def read(item: Any) -> tuple[Truth, Truth]:
            decisive = terms.eq(truth(self, item), wanted)
            return decisive, decisive

        return terms.eq(terms.any_of(terms.and_(guard, decisive) for guard, decisive in drain(generator, read)), wanted)
