"""Compiling `play`: each draw becomes an unknown, and each policy's answer a term."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from ..language import domains
from ..language.claims import BoundGame
from ..language.core import distributions
from ..language.core.float_mode import is_in_doubles
from ..language.core.strict_equality import are_distinct_user_types
from ..language.game import FULL_SIGHT
from ..language.policies import Assignment, Player, Restriction
from .ir import terms
from .ir.terms import Amount, Term, Truth
from .symbolic.calls import Compiler
from .symbolic.choice_variables import Pick, among, any_number, from_domain, on_grid
from .symbolic.core.merging import first_of, select
from .symbolic.core.path_state import PathState
from .symbolic.core.values import (
    UNREAD_TEXT,
    ConstDict,
    DictRef,
    Generator,
    Guarded,
    Record,
    Ref,
    Symbolic,
    SymbolicRange,
    Unsupported,
    as_seq,
    cases,
    class_of,
    guards_of,
    is_amount,
    is_known,
    options_of,
    seq,
    variants,
)
from .symbolic.library.cards import shuffled
from .symbolic.library.draws import mark_as_seen
from .symbolic.library.registry import Builtin, handles
from .symbolic.operations.comparisons import amount, equal, is_alike, truth
from .symbolic.operations.conversion import to_exact
from .symbolic.operations.dicts import named_entries
from .symbolic.operations.indexed_unions import is_name
from .symbolic.operations.membership import in_range
from .symbolic.operations.scalars import is_float
from .symbolic.operations.sequences import drained, is_set, range_length, sequence, set_contents, whole
from .symbolic.operations.snapshots import freeze, thaw

# What a policy's answer is, where it is not the position of an option.
FAILED, DISCARDED, CUT = -1, -2, -3

_NOBODY = -(2**62)  # stands for a player whom no policy and no restriction names
_NOT_VALUES = (domains.Domain, list, set, range)


@dataclass
class Draw:
    """A draw site in the code. `when` is the path condition under which the draw is made."""

    kind: str
    when: Truth
    pick: Pick
    by: Amount = 0
    name: Any = None
    sees: Any = None
    # For a search that labels decisions: a number for this place, and the terms whose values it records here.
    site: int | None = None
    signature: Sequence[Term] = ()
    is_mix: bool = False  # whether it is a player's own roll among the options


@dataclass(eq=False)
class SymbolicDomain(Symbolic):
    """A domain, or weighted outcomes, that depends on unknowns."""

    weighted: bool
    pick: Callable[[], Pick]


@handles(domains.ints)
def _ints(path: PathState, lo: Any = None, hi: Any = None) -> SymbolicDomain:
    first, last = (None if bound is None else whole(bound) for bound in (lo, hi))
    path.fail_if(first is not None and last is not None and terms.lt(last, first))
    return SymbolicDomain(False, lambda: on_grid(first, last))


@handles(domains.numbers)
def _numbers(path: PathState, lo: Any = None, hi: Any = None) -> SymbolicDomain:
    first, last = (None if bound is None else _amount(path, bound) for bound in (lo, hi))
    path.fail_if(first is not None and last is not None and terms.lt(last, first))
    return SymbolicDomain(False, lambda: any_number(first, last))


@handles(domains.one_of)
def _one_of(path: PathState, *values: Any) -> SymbolicDomain:
    if any(isinstance(variant, _NOT_VALUES) for value in values for _, variant in variants(value)):
        raise Unsupported("one_of() of a domain or a collection", "give it the values themselves")
    return SymbolicDomain(False, lambda: among(values))


@handles(distributions.weighted)
def _weighted(path: PathState, weights: Any) -> Any:
    if (table := named_entries(path, weights)) is None:
        raise Unsupported("weighted() of this kind of value", "give it a dict with constant keys")
    if all(map(is_known, table.values())):
        return path.run_concretely(distributions.weighted, table)
    amounts = [path.each(weight, partial(_amount, path)) for weight in table.values()]
    path.fail_if(terms.or_(terms.any_of(terms.lt(w, 0) for w in amounts), terms.le(terms.total(amounts), 0)))
    return SymbolicDomain(True, lambda: among(list(table), amounts))


@handles(distributions.dice)
def _dice(path: PathState, n: Any, sides: Any) -> Any:
    counts, faces = cases(n), cases(sides)
    if counts and faces and len(counts) * len(faces) <= 64:
        return path.each_of(
            counts, lambda k: path.each_of(faces, lambda s: path.run_concretely(distributions.dice, k, s))
        )
    if not terms.same(n, 1):
        raise Unsupported("a number of dice that varies this widely", "cap it with min() and max()")
    path.fail_if(terms.not_(terms.between(1, whole(sides), distributions.MAX_OUTCOMES)))
    return SymbolicDomain(True, lambda: on_grid(1, whole(sides)))


def _amount(path: PathState, value: Any) -> Amount:
    value = to_exact(path, value) if is_float(value) and not is_in_doubles() else value
    if not is_amount(value):
        raise Unsupported("a probability, a weight or a bound that may not be a number", "make it a number")
    number: Amount = value
    return number


class SymbolicPlay:
    """The `play` that a compiled rule is given."""

    def __init__(self, bound_game: BoundGame, constants: dict[str, Any]) -> None:
        self.bound_game, self.constants = bound_game, constants
        self.may_seed = True  # until the first call of `random`, or the first step
        self.state: tuple[Any, Any, dict[Ref, Any]] | None = None  # its snapshot, itself, and the heap at that time
        handlers = {handler.__name__: handler for handler in (self.chance, self.roll, self.choose, self.any)}
        self.value = Record(
            SymbolicPlay,
            {name: Builtin(each, is_stateless=True) for name, each in (handlers | {"shuffle": shuffled}).items()},
        )

    def draw(self, path: PathState, kind: str, name: Any, pick: Pick, by: Amount = 0, sees: Any = None) -> Any:
        path.each(name, lambda text: path.fail_if(not isinstance(text, str) and text is not UNREAD_TEXT))
        if kind == "choose" and sees is FULL_SIGHT:  # CPython has the error for a move that may or may not be seen.
            mixes = (each for each in path.draws if isinstance(each, Draw) and each.is_mix)
            follows = terms.any_of(terms.and_(each.when, terms.not_(terms.eq(each.by, by))) for each in mixes)
            path.cut_if(follows, Unsupported("a decision with no `sees` after another player's random move", ""))
        if kind == "choose":
            sees = self._sight(path, sees)
            mark_as_seen(path)
        path.draws.append(Draw(kind, path.live, pick, by, name, sees))
        return pick.value

    def _sight(self, path: PathState, sees: Any) -> Any:
        """A snapshot of it. If it is the state as the step found it, that is the state's own."""
        if self.state and sees is self.state[1] and all(path.heap[ref] is was for ref, was in self.state[2].items()):
            return self.state[0]
        return freeze(path, sees)

    def begin_step(self, path: PathState, snapshot: Any) -> Any:
        """The state that the step is given."""
        self.may_seed = False
        self.state = snapshot, thaw(path, snapshot), dict(path.heap)
        return self.state[1]

    def chance(self, path: PathState, name: Any, p: Any) -> Any:
        odds = path.each(p, partial(_amount, path))
        path.fail_if(terms.not_(terms.between(0, odds, 1)))
        return self.draw(path, "chance", name, among((False, True), (terms.sub(1, odds), odds)))

    def roll(self, path: PathState, name: Any, outcomes: Any) -> Any:
        return path.each(outcomes, lambda given: self.draw(path, "roll", name, _pick_for_roll(path, given)))

    def any(self, path: PathState, name: Any, domain: Any) -> Any:
        return path.each(domain, lambda given: self.draw(path, "any", name, _pick_for_any(path, given)))

    def choose(self, path: Compiler, name: Any, options: Any, by: Any = 0, sees: Any = FULL_SIGHT) -> Any:
        by = path.each(by, whole)

        def decide(text: Any, player: Any, given: Any) -> Any:
            assignment = self.bound_game.answering(text, player if is_known(player) else _NOBODY)
            for restriction in self.bound_game.restrictions_on(text, player if is_known(player) else _NOBODY):
                given = _restrict(path, given, restriction)
            if assignment and isinstance(assignment.policy, Player):
                return self._mix_evenly(path, assignment.policy, text, given, player)
            if assignment is None:
                return self.draw(path, "choose", text, _pick_option(path, given), player, sees)
            return self._answer(path, assignment, given, None if sees is FULL_SIGHT else sees)

        def for_name(text: Any) -> Any:
            if text is UNREAD_TEXT:
                raise Unsupported("a decision whose name is made from a number", "give it a fixed name")
            assigned = [a.by for a in self.bound_game.assignments if a.policy.decision in (text, "")]
            assigned += [each.by for each in self.bound_game.restrictions if each.decision == text]
            if is_known(by) or not assigned:
                return path.each(options, lambda given: decide(text, by, given))
            named = [(terms.eq(by, player), player) for player in dict.fromkeys(assigned) if player is not None]
            others = (True, by)
            return path.each_of([*named, others], lambda p: path.each(options, lambda given: decide(text, p, given)))

        return path.each(name, for_name)

    def _mix_evenly(self, path: PathState, player: Player, name: Any, options: Any, by: Amount) -> Any:
        if player.needs_strategy:
            raise Unsupported("a strategy", "")
        value = self.draw(path, "roll", name, _pick_option(path, options), by)
        path.draws[-1].is_mix = True
        return value

    def _answer(self, path: Compiler, assignment: Assignment, options: Any, sees: Any) -> Any:
        """The option that the policy picks. All that its constants decide is in one `decision` term."""
        items = None if isinstance(options, SymbolicRange | range) else _listed(path, options)
        stuck = terms.le(range_length(options), 0) if items is None else terms.not_(terms.any_of(g for g, _ in items))
        path.fail_if(stuck)
        constants = self.bound_game.constants_for(assignment, self.constants)
        position, reasons = answer_position(path, assignment, sees, constants, options if items is None else items)
        if self.bound_game.labels[assignment]:
            position = terms.decision(position, path.live)
        path.fail_if(terms.eq(position, FAILED))
        path.discard_if(terms.eq(position, DISCARDED))
        for reason in reasons[:1]:
            path.cut_if(terms.eq(position, CUT), reason)
        position = terms.maximum(position, 0)
        if items is None:
            return terms.add(options.start, terms.mul(position, options.step))
        return select([item for _, item in items], position)


def answer_position(
    caller: PathState, assignment: Assignment, sees: Any, constants: dict[str, Any], options: Any
) -> tuple[Amount, list[Unsupported]]:
    """Where the policy's answer stands among the options (a range, or guarded items), and why it may be CUT."""
    path = Compiler()
    path.heap, path.variables = dict(caller.heap), caller.variables

    def position(answer: Any) -> Any:
        if isinstance(answer, distributions.Outcomes) or getattr(answer, "weighted", None) is True:
            raise Unsupported("a policy that mixes its moves", "draw the mix with play.roll, and show it in `sees`")
        if isinstance(options, SymbolicRange | range):
            path.fail_if(terms.not_(in_range(options, answer)))
            offset = terms.sub(_amount(path, amount(answer)), options.start)
            return terms.floor(offset) if options.step == 1 else terms.floordiv(offset, options.step)
        # This follows `strict_equality.position_among`.
        found = [
            (terms.all_of((offered, guard, equal(path, item, answer))), item, k)
            for k, (offered, option) in enumerate(options)
            for guard, item in ([(True, option)] if is_name(option) else variants(option))
            if not are_distinct_user_types(class_of(item), class_of(answer))
        ]
        path.fail_if(terms.not_(terms.any_of(guard for guard, *_ in found)))
        equals = [(guard, k) for guard, _, k in found]
        likes = [(guard is not False and terms.and_(guard, is_alike(path, x, answer)), k) for guard, x, k in found]
        return first_of(equals if all(a is b for (a, _), (b, _) in zip(likes, equals, strict=True)) else likes + equals)

    def ask() -> Any:
        answer = path.import_value(path.call(assignment.policy.function, sees, **constants))
        return position(answer) if is_name(answer) else path.each(answer, position)

    result, abnormal = path.run(ask), path.abnormal
    if path.draws or any(path.heap[ref] is not was for ref, was in caller.heap.items()):
        raise Unsupported("a policy that draws, or changes what it sees", "only read what it sees")
    code = terms.ite(abnormal.discards, DISCARDED, terms.ite(abnormal.cut, CUT, FAILED))
    return terms.ite(abnormal.any, code, FAILED if result is None else result), [why for _, why in abnormal.cuts]


def _listed(path: PathState, options: Any) -> list[Guarded]:
    """A draw reads the doubles among its options as decimals. It sorts a set by the text of its members."""
    if is_set(options):
        guards_of(set_contents(path, options))
    items = (
        drained(path, options) if isinstance(options, Generator) else sequence(path, options, any_order=True)
    ).items
    converted = to_exact(path, seq(items))
    if is_in_doubles() and any(is_float(each) for _, item in items for each in options_of(item)):
        raise Unsupported("a draw among doubles", "")
    return as_seq(converted).items


def _restrict(path: PathState, options: Any, restriction: Restriction) -> Any:
    def is_picked(option: Any) -> Any:
        answer = path.call(restriction.picks, option)
        return path.each(answer, lambda variant: truth(path, variant))

    items = _listed(path, options)
    found = (path.branch(guard, partial(is_picked, item), lambda: False) for guard, item in items)
    picked = [each is not None and each for each in found]
    if restriction.is_value:
        likes = [
            is_in is not False
            and terms.and_(is_in, path.each(item, lambda each: is_alike(path, each, restriction.option)))
            for (_, item), is_in in zip(items, picked, strict=True)
        ]
        picked = [terms.ite(terms.any_of(likes), *pair) for pair in zip(likes, picked, strict=True)]
    kept = [terms.and_(guard, terms.not_(is_out)) for (guard, _), is_out in zip(items, picked, strict=True)]
    none_left = terms.not_(terms.any_of(kept))
    return seq(
        [
            (terms.or_(keeps, terms.and_(guard, none_left)), item)
            for (guard, item), keeps in zip(items, kept, strict=True)
        ]
    )


def _pick_option(path: PathState, options: Any) -> Pick:
    """One of a sequence's items, each as likely as any other."""
    if isinstance(options, SymbolicRange | range):
        size = range_length(options)
        path.fail_if(terms.le(size, 0))
        if options.step == 1:
            return on_grid(options.start, terms.sub(options.stop, 1))
        return on_grid(0, terms.sub(size, 1), options.start, options.step)
    if isinstance(options, SymbolicDomain | ConstDict | DictRef | Mapping | domains.Domain | distributions.Outcomes):
        raise Unsupported("a draw from this kind of value", "give it a sequence")
    items = _listed(path, options)
    path.fail_if(terms.not_(terms.any_of(guard for guard, _ in items)))
    dense = all(guard is True for guard, _ in items)
    return among([item for _, item in items], None if dense else [terms.ite(guard, 1, 0) for guard, _ in items])


def _pick_for_roll(path: PathState, given: Any) -> Pick:
    if isinstance(given, SymbolicDomain) and given.weighted:
        return given.pick()
    path.run_concretely(distributions.refuse_dice_notation, given)
    return (
        among(given.values, given.weights) if isinstance(given, distributions.Outcomes) else _pick_option(path, given)
    )


def _pick_for_any(path: PathState, given: Any) -> Pick:
    if isinstance(given, SymbolicDomain) and not given.weighted:
        return given.pick()
    if isinstance(given, SymbolicRange):
        return _pick_option(path, given)
    if not is_known(given):
        raise Unsupported("play.any() of this kind of value", "give it a domain")
    domain = path.run_concretely(domains.require_domain, given, "")
    path.fail_if(domain.size == 0)
    return from_domain(domain)
