"""The state of symbolic execution: the path condition, the heap, and the abnormal exits so far."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from types import FunctionType
from typing import Any, NoReturn

from ...language.core.errors import Discarded
from ...language.core.source import Source
from ...language.core.unordered import OrderError
from ..ir import terms
from ..ir.terms import Term, Truth
from .values import Guarded, ListRef, Seq, SymbolicUnion, TooBig, Unsupported, as_seq, merge, select, variants

MAX_WORK = 150_000  # syntax nodes and branches visited in one compilation
MAX_TERMS = 500_000  # asked for in one compilation
MAX_CASES = 128  # values of one number that are tried one by one

UNBOUND = object()


class NoLivePath(Exception):
    """No path continues from here: each has returned, left its loop or failed."""


@dataclass(eq=False)
class Scope:
    """The names of one call. Those that are not local come from `parent`, and last from `function`."""

    function: FunctionType
    source: Source
    exact: bool
    local: frozenset[str]
    parent: Scope | None = None
    names: dict[str, Any] = field(default_factory=dict)
    captured: bool = False
    indexed: frozenset[str] = frozenset()  # the names that its code assigns an item of


@dataclass
class Exit:
    """The state of one path as it leaves a block."""

    condition_in_call: Truth
    names: dict[str, Any]
    heap: dict[ListRef, Any]
    value: Any = None


@dataclass
class AbnormalExits:
    """The conditions under which code does not finish. Only the first exit counts, so the three are disjoint."""

    fails: Truth = False  # it raises
    discards: Truth = False  # an `assume` fails
    cuts: list[tuple[Truth, Unsupported]] = field(default_factory=list)  # it reaches uncompiled code
    any: Truth = False

    @property
    def cut(self) -> Truth:
        return terms.any_of(condition for condition, _ in self.cuts)


@dataclass
class Effects:
    """What a stretch of code may do, besides giving a value."""

    fails: bool = False
    draws: bool = False  # or discards
    changes: bool = False  # a list that was there before it

    def __bool__(self) -> bool:
        return self.fails or self.draws or self.changes

    def commutes_with(self, other: Effects) -> bool:
        """Whether the two can be run one after the other, although CPython interleaves them."""
        return not (self and other) or not (self.draws or self.changes or other.draws or other.changes)


class PathState:
    """Runs every path through the code at once, and merges their values where they join."""

    scope: Scope

    def __init__(self) -> None:
        self.condition_of_call: Truth = True  # the path condition on entry to the current call
        self.condition_in_call: Truth = True  # the path condition from there to this line
        self.heap: dict[ListRef, Any] = {}
        self.abnormal = AbnormalExits()
        self.place: tuple[str, int] | None = None
        self.work = 0
        self._exit_count = 0
        self._last_request = terms.requests() + MAX_TERMS
        self.draws: list[Any] = []

    def call(self, callee: Any, /, *arguments: Any, **keywords: Any) -> Any:
        raise NotImplementedError

    @property
    def live(self) -> Truth:
        """The full path condition: when CPython reaches this point."""
        return terms.all_of((self.condition_of_call, self.condition_in_call, terms.not_(self.abnormal.any)))

    @contextmanager
    def track_effects(self) -> Iterator[Effects]:
        """The effects of the block, which are filled in when it ends."""
        effects, draws, heap = Effects(), len(self.draws), dict(self.heap)
        stops, discards = self._exit_count, self.abnormal.discards
        try:
            yield effects
        finally:
            effects.fails = self._exit_count != stops
            effects.draws = self.abnormal.discards is not discards or len(self.draws) != draws
            effects.changes = any(self.heap.get(ref, was) is not was for ref, was in heap.items())

    def interleave(self, first: Callable[[], Any], second: Callable[[Any], Any], reason: Unsupported) -> Any:
        """`second(first())`, where CPython interleaves the two. Raises `reason` if their order could matter."""
        later = Effects(fails=True)  # If the first never ends, the second might have stopped it sooner.
        try:
            with self.track_effects() as earlier:
                value = first()
            with self.track_effects() as later:
                result = second(value)
        except NoLivePath:
            if earlier.commutes_with(later):
                raise
            raise reason from None
        if not earlier.commutes_with(later):
            raise reason
        return result

    def spend(self, work: int = 1) -> None:
        self.work += work
        if self.work > MAX_WORK or terms.requests() > self._last_request:
            raise TooBig("so much looping and branching in one step", "do less in each step")

    def _record_exit(self, condition: Truth) -> Truth:
        stopping = terms.and_(self.live, condition)
        self._exit_count += stopping is not False
        self.abnormal.any = terms.or_(self.abnormal.any, stopping)
        return stopping

    def fail_if(self, condition: Truth) -> None:
        self.abnormal.fails = terms.or_(self.abnormal.fails, self._record_exit(condition))
        if condition is True:
            raise NoLivePath

    def discard_if(self, condition: Truth) -> None:
        self.abnormal.discards = terms.or_(self.abnormal.discards, self._record_exit(condition))
        if condition is True:
            raise NoLivePath

    def cut_if(self, condition: Truth, reason: Unsupported) -> None:
        reason.place = reason.place or self.place
        if (stopping := self._record_exit(condition)) is not False:
            self.abnormal.cuts.append((stopping, reason))
        if condition is True:
            raise NoLivePath

    def fail(self) -> NoReturn:
        self.fail_if(True)
        raise NoLivePath

    def run_concretely(self, function: Callable[..., Any], /, *arguments: Any, **keywords: Any) -> Any:
        """Call a function in CPython, since all its arguments are known."""
        try:
            return function(*arguments, **keywords)
        except Discarded:
            self.discard_if(True)
        except OrderError:  # Only CPython can tell whether the value is used, or only shown.
            self.cut_if(True, Unsupported("a use of the order of a set", "use sorted(the_set)"))
        except RecursionError:  # The compiler's own frames may be to blame.
            raise
        except (Exception, SystemExit):
            self.fail()

    def exit(self, value: Any = None) -> Exit:
        return Exit(self.condition_in_call, dict(self.scope.names), dict(self.heap), value)

    def _resume(self, exit: Exit) -> Any:
        self.condition_in_call, self.scope.names, self.heap = exit.condition_in_call, dict(exit.names), dict(exit.heap)
        return exit.value

    def branch(self, condition: Truth, yes: Callable[[], Any], no: Callable[[], Any]) -> Any:
        """`yes() if condition else no()`."""
        entries = (
            terms.and_(self.condition_in_call, condition),
            terms.and_(self.condition_in_call, terms.not_(condition)),
        )
        if entries[0] is False or entries[1] is False:
            return no() if entries[0] is False else yes()
        self.spend()
        start, ends = self.exit(), []
        for entry, action in zip(entries, (yes, no), strict=True):
            self._resume(start)
            self.condition_in_call = entry
            try:
                ends.append(self.exit(action()))
            except NoLivePath:
                continue
        if len(ends) < 2:
            return self.join(ends)
        both = _merge_exits(condition, *ends)
        if all(end.condition_in_call is entry for end, entry in zip(ends, entries, strict=True)):
            both.condition_in_call = start.condition_in_call
        return self._resume(both)

    def when(self, condition: Truth, action: Callable[[], Any]) -> Any:
        """`action()`, run only if `condition` holds. Otherwise the result is any value of its kind."""
        results = []
        self.branch(condition, lambda: results.append(action()), lambda: None)
        return results[0] if results else UNBOUND

    def join(self, exits: Sequence[Exit]) -> Any:
        """Go on from whichever of these was taken."""
        if not exits:
            raise NoLivePath
        result = exits[-1]
        for exit in reversed(exits[:-1]):
            result = _merge_exits(exit.condition_in_call, exit, result)
        return self._resume(result)

    def each(self, value: Any, action: Callable[[Any], Any]) -> Any:
        """`action` of whichever variant `value` is."""
        return self.each_of(value.variants, action) if isinstance(value, SymbolicUnion) else action(value)

    def each_of(self, options: Sequence[Guarded], action: Callable[[Any], Any]) -> Any:
        if len(options) > terms.FEW:
            return self._each_of_many(options, action)
        (guard, value), *others = options

        def first() -> Any:
            abnormal, draws = replace(self.abnormal, cuts=list(self.abnormal.cuts)), len(self.draws)
            try:
                return action(value)
            except TooBig:
                raise
            except Unsupported as reason:  # Often an earlier test has ruled this variant out.
                self.condition_in_call, self.abnormal = (
                    entry,
                    abnormal,
                )  # its own exits may be spurious
                del self.draws[draws:]
                self.cut_if(True, reason)

        entry = terms.and_(self.condition_in_call, guard) if others else self.condition_in_call
        return self.branch(guard, first, lambda: self.each_of(others, action)) if others else first()

    def _each_of_many(self, options: Sequence[Guarded], action: Callable[[Any], Any]) -> Any:
        """`each_of` in a flat loop. The results, and the options that always stop, become tables by position."""
        self.spend(len(options) // 8)
        self._last_request += 4 * len(options)  # The terms that this loop asks for are nearly all dropped again.
        index, live = terms.first_true([guard for guard, _ in options[:-1]]), self.live
        saved = self.condition_of_call, self.condition_in_call, self.abnormal
        results: dict[int, Any] = {}
        exits: dict[tuple[Any, ...], list[Truth]] = {}  # the conditions of each way to stop
        try:
            for k, (_, value) in enumerate(options):
                guard = terms.eq(index, k)
                self.condition_of_call = entry = terms.and_(live, guard)
                if entry is False:
                    continue
                self.condition_in_call, self.abnormal = True, AbnormalExits()
                before = self.exit()
                try:
                    results[k] = self.each_of([(True, value)], action)
                    if not (_is_kept(before.names, self.scope.names) and _is_kept(before.heap, self.heap)):
                        self._resume(_merge_exits(guard, self.exit(), before))
                except NoLivePath:
                    self._resume(before)
                if (own := self.abnormal).any is not False:
                    cuts = [((why.what, why.advice, why.place), condition) for condition, why in own.cuts]
                    for way, condition in ((("fails",), own.fails), (("discards",), own.discards), *cuts):
                        exits.setdefault(way, []).append(guard if condition is entry else condition)
        finally:
            self.condition_of_call, self.condition_in_call, self.abnormal = saved
        self.fail_if(terms.any_of(exits.pop(("fails",), ())))
        self.discard_if(terms.any_of(exits.pop(("discards",), ())))
        for (what, advice, place), conditions in exits.items():
            reason = Unsupported(what, advice)
            reason.place = place
            self.cut_if(terms.any_of(conditions), reason)
        if not results:
            raise NoLivePath
        spare = next(iter(results.values()))
        return select([results.get(k, spare) for k in range(len(options))], index)

    @contextmanager
    def inside(self, scope: Scope) -> Iterator[None]:
        saved = self.condition_of_call, self.condition_in_call, self.scope
        self.condition_of_call, self.condition_in_call, self.scope = (
            terms.and_(self.condition_of_call, self.condition_in_call),
            True,
            scope,
        )
        try:
            yield
        finally:
            self.condition_of_call, self.condition_in_call, self.scope = saved

    def new_list(self, contents: Any) -> ListRef:
        made = ListRef()
        self.heap[made] = contents
        return made

    def contents(self, value: ListRef) -> Seq:
        return as_seq(self.heap[value])


def _is_kept(before: dict[Any, Any], after: dict[Any, Any]) -> bool:
    return len(before) == len(after) and all(after.get(key) is value for key, value in before.items())


def _merge_exits(condition: Truth, a: Exit, b: Exit) -> Exit:
    names = {
        name: merge(condition, a.names.get(name, UNBOUND), b.names.get(name, UNBOUND)) for name in a.names | b.names
    }
    heap = {ref: merge(condition, a.heap.get(ref, value), value) for ref, value in (a.heap | b.heap).items()}
    return Exit(terms.or_(a.condition_in_call, b.condition_in_call), names, heap, merge(condition, a.value, b.value))


def cases(value: Any) -> list[Guarded] | None:
    """The known values that `value` can be, if they are few."""
    found: list[Guarded] = []
    for guard, variant in variants(value):
        if not isinstance(variant, Term):
            found.append((guard, variant))
        elif variant.sort == "bool":
            found += [(terms.and_(guard, terms.eq(variant, case)), case) for case in (False, True)]
        elif variant.sort == "int" and variant.hi - variant.lo < MAX_CASES:
            span = range(int(variant.lo), int(variant.hi) + 1)
            found += [(terms.and_(guard, terms.eq(variant, case)), case) for case in span]
        else:
            return None
    return found
