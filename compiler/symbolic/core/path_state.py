"""The state of symbolic execution: the path condition, the heap, and the abnormal exits so far."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from types import FunctionType
from typing import Any, NoReturn, TypeVar

from ....language.core.errors import Discarded
from ....language.core.float_mode import is_in_doubles
from ....language.core.ownership import OWN_MODULES, is_users_file
from ....language.core.source import Definition, Source
from ....language.core.unordered import OrderError
from ...ir import terms
from ...ir.terms import Truth
from .card_counts import ordered_items
from .merging import merge, merge_names, select
from .values import (
    UNBOUND,
    BuiltinError,
    Guarded,
    ListRef,
    Ref,
    Seq,
    Symbolic,
    SymbolicUnion,
    TooBig,
    Unsupported,
    class_of,
)

MAX_WORK = 150_000  # syntax nodes and branches visited in one compilation
OBJECTS_PER_WORK = 512  # Copying this many objects of the heap takes about as long as visiting a node.
MAX_TERMS = 500_000  # asked for in one compilation
MAX_UNROLLING = 40  # of a loop whose length depends on unknowns

R = TypeVar("R", bound=Ref)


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
    cells: dict[str, Ref] = field(default_factory=dict)  # for the names that an inner function assigns
    declared_global: frozenset[str] = frozenset()

    @cached_property
    def is_model(self) -> bool:
        """Whether its code stands for a library's, so that no message should name its lines."""
        return self.source is not None and not is_users_file(self.source.filename)


@dataclass(eq=False)
class Closure(Symbolic):
    """A function defined inside the code being compiled."""

    node: Definition
    scope: Scope
    defaults: dict[str, Any]


@dataclass
class Exit:
    """The state of one path as it leaves a block."""

    condition_in_call: Truth
    names: dict[str, Any]
    heap: dict[Ref, Any]
    value: Any = None


@dataclass
class AbnormalExits:
    """The conditions under which code does not finish. Only the first exit counts, so the three are disjoint."""

    fails: Truth = False  # it raises
    discards: Truth = False  # an `assume` fails
    cuts: list[tuple[Truth, Unsupported]] = field(default_factory=list)  # it reaches uncompiled code
    any: Truth = False
    raises: tuple[Exit, ...] = ()  # inside a `try`, in place of `fails`. They count in `any` until its body ends.

    @property
    def cut(self) -> Truth:
        return terms.any_of(condition for condition, _ in self.cuts)


@dataclass
class Effects:
    """What a stretch of code may do, besides giving a value."""

    fails: bool = False
    draws: bool = False  # or discards
    changes: bool = False  # an object that was there before it

    def __bool__(self) -> bool:
        return self.fails or self.draws or self.changes

    def commutes_with(self, other: Effects, is_caught: bool) -> bool:
        """Whether the two can be run one after the other, although CPython interleaves them."""
        return not (self and other) or not (is_caught or self.draws or self.changes or other.draws or other.changes)


class PathState:
    """Runs every path through the code at once, and merges their values where they join."""

    scope: Scope

    def __init__(self) -> None:
        self.condition_of_call: Truth = True  # the path condition on entry to the current call
        self.condition_in_call: Truth = True  # the path condition from there to this line
        self.heap: dict[Ref, Any] = {}
        self.abnormal = AbnormalExits()
        self.place: tuple[str, int] | None = None
        self.work = 0
        self._exit_count = 0
        self._last_request = terms.requests() + MAX_TERMS
        self.draws: list[Any] = []
        self.frozen: dict[int, Any] = {}  # the known values that were found to be immutable
        self.play: Any = None  # where draws of `random` go
        self.held: list[Any] = []  # the scopes of the calls under way, and the values of the statements under way
        self.has_dealt = False  # whether a card has been taken from a shuffled list
        self.is_in_cached_call = False
        self.counts_ties = False  # as in `draws.primitives`
        self.max_unrolling = MAX_UNROLLING
        self.loop_budget = MAX_WORK  # the work after which a loop that may end is not unrolled further
        self.variables: dict[tuple[int, str], Ref] | None = None  # in a simulation, the globals that it changes
        self.catching: Scope | Unsupported | None = None  # the scope of the innermost `try`, or why no error may occur
        self.reads: dict[Ref, None] | None = None

    def call(self, callee: Any, /, *arguments: Any, **keywords: Any) -> Any:
        raise NotImplementedError

    @property
    def is_exact(self) -> bool:
        """Whether `/` gives a fraction here, and a double that arrives becomes one."""
        return self.scope.exact and not is_in_doubles()

    def move_to(self, line: int) -> None:
        if not (self.scope.is_model and self.place):
            self.place = (self.scope.source.filename, line)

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
            if earlier.commutes_with(later, self.catching is not None):
                raise
            raise reason from None
        if not earlier.commutes_with(later, self.catching is not None):
            raise reason
        return result

    def speculate(self, action: Callable[[], Any], reason: Unsupported) -> Any:
        """`action()`, which CPython runs later or never. Where it raises there is a cut, and it may do nothing else."""
        saved, self.catching = self.catching, reason
        try:
            with self.track_effects() as effects:
                result = action()
        finally:
            self.catching = saved
            if effects.draws or effects.changes:
                raise reason
        return result

    @contextmanager
    def uncaught(self, reason: Unsupported) -> Iterator[None]:
        """For code that leaves objects otherwise than CPython would when it raises. A handler could see that."""
        saved, self.catching = self.catching, reason if self.catching else None
        try:
            yield
        finally:
            self.catching = saved

    def spend(self, work: int = 1) -> None:
        self.work += work
        if self.work > MAX_WORK or terms.requests() > self._last_request:
            raise TooBig("so much looping and branching in one step", "do less in each step")

    def _record_exit(self, condition: Truth) -> Truth:
        stopping = terms.and_(self.live, condition)
        self._exit_count += stopping is not False
        self.abnormal.any = terms.or_(self.abnormal.any, stopping)
        return stopping

    def fail_if(self, condition: Truth, error: Any = None) -> None:
        """Raise `error`, an exception or its class. None stands for one whose class is not known."""
        if condition is False:
            return
        if self.catching is None:
            self.abnormal.fails = terms.or_(self.abnormal.fails, self._record_exit(condition))
        elif isinstance(self.catching, Unsupported):
            self.cut_if(condition, self.catching)
        elif (error := _catchable(error)) is None:
            self.cut_if(condition, Unsupported("an error of this kind inside `try`", "test for the case with `if`"))
        elif (stopping := self._record_exit(condition)) is not False:
            self.abnormal.raises += (Exit(stopping, dict(self.catching.names), dict(self.heap), error),)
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

    def fail(self, error: Any = None) -> NoReturn:
        self.fail_if(True, error)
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
        except (Exception, SystemExit) as error:
            if self.variables and isinstance(error, NameError | AttributeError):  # They are unset for the time being.
                self.cut_if(True, Unsupported("a global that changes, read by code that is not compiled", ""))
            self.fail(error.with_traceback(None))

    def exit(self, value: Any = None) -> Exit:
        self.spend(len(self.heap) // OBJECTS_PER_WORK)
        return Exit(self.condition_in_call, dict(self.scope.names), dict(self.heap), value)

    def _resume(self, exit: Exit) -> Any:
        self.condition_in_call, self.scope.names, self.heap = exit.condition_in_call, dict(exit.names), dict(exit.heap)
        return exit.value

    def branch(
        self,
        condition: Truth,
        yes: Callable[[], Any],
        no: Callable[[], Any],
        align: Callable[[Exit, Exit], None] | None = None,
    ) -> Any:
        """`yes() if condition else no()`. `align` may rewrite the two ends, so that they merge more simply."""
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
        if align:
            align(*ends)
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
        self.held.append(result.value)
        return self._resume(result)

    def outer_roots(self) -> list[Any]:
        """All that may hold an object, besides the heap and the names of the current call."""
        scopes = dict.fromkeys(each for each in (*self.held, self.scope.parent) if isinstance(each, Scope))
        for scope in (pending := list(scopes)):
            pending += [scope.parent] if scope.parent and scope.parent not in pending else []
        names = (value for scope in pending if scope is not self.scope for value in scope.names.values())
        return [*names, *(each for each in self.held if not isinstance(each, Scope))]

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
        raises: list[Exit] = []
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
                    raises += own.raises
                    for way, condition in ((("fails",), own.fails), (("discards",), own.discards), *cuts):
                        exits.setdefault(way, []).append(guard if condition is entry else condition)
        finally:
            self.condition_of_call, self.condition_in_call, self.abnormal = saved
        self._record_exit(terms.any_of(exit.condition_in_call for exit in raises))
        self.abnormal.raises += tuple(raises)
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

    def allocate(self, ref: R, contents: Any) -> R:
        """Put a new object on the heap. Contents are never changed in place: a store replaces them."""
        self.heap[ref] = contents
        return ref

    def new_list(self, contents: Any) -> ListRef:
        return self.allocate(ListRef(), contents)

    def read(self, ref: Ref) -> Any:
        if self.reads is not None:
            self.reads[ref] = None
        return self.heap[ref]

    @contextmanager
    def recording_reads(self) -> Iterator[dict[Ref, None]]:
        outer, reads = self.reads, dict[Ref, None]()
        self.reads = reads
        try:
            yield reads
        finally:
            self.reads = outer
            if outer is not None:
                outer |= reads

    def contents(self, value: ListRef) -> Seq:
        return ordered_items(self.read(value))


def _catchable(error: Any) -> Any:
    """None for ruleproof's own errors too, since no handler in the rules can stop one."""
    value = BuiltinError(error) if isinstance(error, type) else error
    return None if value is None or class_of(value).__module__.startswith(OWN_MODULES) else value


def _is_kept(before: dict[Any, Any], after: dict[Any, Any]) -> bool:
    return len(before) == len(after) and all(after.get(key) is value for key, value in before.items())


def _merge_exits(condition: Truth, a: Exit, b: Exit) -> Exit:
    names = merge_names(condition, a.names, b.names)
    heap = a.heap | b.heap
    heap |= {ref: merge(condition, value, heap[ref]) for ref, value in a.heap.items() if heap[ref] is not value}
    return Exit(terms.or_(a.condition_in_call, b.condition_in_call), names, heap, merge(condition, a.value, b.value))
