"""The shape of a state: every form that it can take, laid out as a fixed row of numbers and truth values."""

import copy
import math
from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from enum import Enum
from fractions import Fraction
from typing import Any

import numpy

from ..language.core.frozen_dict import FrozenDict
from ..language.instrument.shared_objects import shared_objects
from .ir import doubles, terms
from .ir.evaluate import default_of
from .ir.terms import FEW, INF, Bound, Term, Truth, Value
from .symbolic.core.card_counts import as_counted
from .symbolic.core.merging import first_of
from .symbolic.core.values import (
    UNREAD_TEXT,
    Alias,
    Counted,
    Ref,
    Scalar,
    Seq,
    UnreadItems,
    Unsupported,
    as_seq,
    by_kind,
    distinct,
    fields_of,
    guards_of,
    index_of,
    is_known,
    is_unread,
    kind_of,
    members,
    options_of,
    parts_of,
    record,
    seq,
    union_at,
    variants,
)
from .symbolic.library.objects import opaque_class
from .symbolic.operations.scalars import with_scalars
from .symbolic.operations.sequences import MAX_ITEMS, length, packed
from .symbolic.operations.text import is_text

MAX_LENGTH = 128  # of a tuple whose length varies
MAX_FIXED_LENGTH = 1024
MAX_KINDS = MAX_ITEMS + 1  # so that a field can hold any item of a sequence, or None
MAX_MEMBERS = 4096
MAX_NESTING = 20
_PLAIN_ROUNDS, _MAX_GROWING_ROUNDS = 10, 50
_TEXT = kind_of(UNREAD_TEXT)
_SLACK = 4  # how much longer than in any sampled run a tuple is allowed to get


@dataclass
class Layout:
    """A value laid out over a shape's variables, and whether it `fits` them."""

    row: dict[Term, Value]
    fits: Truth = True

    def put(self, variable: Term, active: Truth, value: Any) -> None:
        """A leaf that is not in use holds its default, so that equal states have equal rows."""
        self.row[variable] = terms.ite(active, value, default_of(variable))

    def require(self, active: Truth, condition: Truth) -> None:
        self.fits = terms.and_(self.fits, terms.or_(terms.not_(active), condition))


class Shape:
    """An abstract value, widened to include each value that it absorbs: first sampled states, then compiled ones."""

    def __init__(self, depth: int = 0) -> None:
        if depth > MAX_NESTING:
            raise Unsupported("a state that nests this deeply", "keep counts, or a flat tuple")
        self.depth = depth
        self.kinds: dict[Hashable, _Part] = {}
        self.selector: Term | None = None
        self.places: dict[Hashable, int] = {}  # the selector's value for each kind
        self.compound: list[Hashable] = []  # the kinds that have variables of their own

    def _normalised(self, value: Any) -> Any:
        """Doubles are numbers here, and not names. Where some text is unread or some cards are counted, all are."""
        if _TEXT in self.kinds and any(type(option) is str for option in options_of(value)):
            value = first_of([(guard, UNREAD_TEXT if is_text(each) else each) for guard, each in variants(value)])
        if Counted in self.kinds and isinstance(value, Seq | tuple):
            return as_counted(value)
        return value if isinstance(value, Term) else with_scalars(value)

    @property
    def has_aliases(self) -> bool:
        inner = (shape.has_aliases for part in self.kinds.values() for shape in part.shapes())
        return any(isinstance(getattr(part, "value", None), Alias) for part in self.kinds.values()) or any(inner)

    @property
    def has_unread_parts(self) -> bool:
        parts = self.kinds.values()
        inner = (shape.has_unread_parts for part in parts for shape in part.shapes())
        return (
            _TEXT in self.kinds
            or Counted in self.kinds
            or any(getattr(part, "unread", None) for part in parts)
            or any(inner)
        )

    def absorb(self, value: Any, sampled: bool) -> bool:
        """Widen the shape to include `value`, and return whether it changed."""
        changed = _TEXT not in self.kinds and any(option is UNREAD_TEXT for option in options_of(value))
        if changed:
            self.kinds = {kind: part for kind, part in self.kinds.items() if not is_text(getattr(part, "value", None))}
            self.kinds[_TEXT] = _Part(UNREAD_TEXT, self.depth)
        if isinstance(value, Counted) and (ordered := self.kinds.pop(tuple, None)):
            changed = self.absorb(as_counted(ordered.fresh()), sampled=True) or True
        given, known = by_kind(self._normalised(value)), len(self.kinds)
        for kind, variant in given.items():
            if kind not in self.kinds:
                if isinstance(variant, Alias) and len(given) > 1:
                    continue  # Most are never reached, and one that is does not fit.
                if len(self.kinds) >= MAX_KINDS:
                    raise Unsupported("a field with so many different values", "use a number, not a string")
                self.kinds[kind] = _part_for(kind, variant, self.depth + 1)
                changed = True
            changed |= self.kinds[kind].absorb(variant, sampled)
        if len(given) > FEW and len(self.kinds) > known:  # Numbered as the value is, the field needs no table.
            self.kinds = {kind: self.kinds[kind] for kind in given} | self.kinds
        return changed

    def let_lengths_vary(self) -> None:
        """For a shape with one sample, whose tuples would otherwise be taken to keep their lengths.

        They get room for a hand that is drawn to a total, as in blackjack.
        """
        for part in self.kinds.values():
            if isinstance(part, TuplePart) and 0 < len(part.items) <= MAX_LENGTH:
                part.seen |= {0, 2 * _SLACK}
            for shape in part.shapes():
                shape.let_lengths_vary()

    def outline(self) -> Hashable:
        """Equal for two shapes that hold the same values."""
        return frozenset((kind, part.outline()) for kind, part in self.kinds.items())

    def names(self) -> set[Hashable]:
        """What no widening stands for: its strings, enums and the like, and the members of its sets."""
        return set[Hashable](self.kinds).union(*(part.names() for part in self.kinds.values() if part.is_compound))

    def twins(self) -> Iterator[tuple[Hashable, list["Shape"]]]:
        """Each group of fields of one record, or items of one tuple, that have the same outline. Inner ones first."""
        for part in self.kinds.values():
            groups: dict[Hashable, list[Shape]] = {}
            for shape in part.shapes():
                yield from shape.twins()
                groups.setdefault(shape.outline(), []).append(shape)
            yield from ((outline, group) for outline, group in groups.items() if len(group) > 1)

    def fresh(self) -> Any:
        """Any value of this shape, on new variables. `lay_out` uses the latest of them."""
        values = [part.fresh() for part in self.kinds.values()]
        if len(values) == 1:
            return values[0]
        self.selector = terms.variable("int", 0, len(values) - 1)
        self.places = {kind: k for k, kind in enumerate(self.kinds)}
        self.compound = [kind for kind, part in self.kinds.items() if part.is_compound]
        return union_at(self.selector, values)

    def _lay_out_indexed(self, value: Any, layout: Layout, active: Truth, selector: Term) -> None:
        given = {} if active is False else by_kind(value)
        index = terms.lookup(index_of(value), [self.places.get(kind, -1) for kind in given]) if given else 0
        for kind in self.compound:
            guard = kind in given and terms.eq(index, self.places[kind])
            self.kinds[kind].lay_out(given.get(kind), layout, terms.and_(active, guard))
        layout.require(active, terms.le(0, index))
        layout.put(selector, active, terms.maximum(index, 0))

    def lay_out(self, value: Any, layout: Layout, active: Truth = True) -> None:
        value = self._normalised(value)
        if self.selector is not None and len(self.kinds) > FEW:
            return self._lay_out_indexed(value, layout, active, self.selector)
        given = (
            {kind_of(variant): (guard, variant) for guard, variant in variants(value)} if active is not False else {}
        )
        index: Value = 0
        for k, (kind, part) in enumerate(self.kinds.items()):
            guard, variant = given.pop(kind, (False, None))
            index = terms.ite(guard, k, index)
            part.lay_out(variant, layout, terms.and_(active, guard))
        layout.require(active, terms.not_(terms.any_of(guard for guard, _ in given.values())))
        if self.selector is not None:
            layout.put(self.selector, active, index)


class Widening:
    """Widens a shape by what a compiled step gives, round after round, until that fits.

    Numbers, lengths and nesting can each widen only so often, so the rounds end unless new names keep appearing.
    """

    def __init__(self, shape: Shape) -> None:
        self.shape, self.rounds = shape, 0
        self.names, self.rounds_with_new_names = 0, 0

    def absorb(self, value: Any) -> bool:
        """Whether the shape had to change."""
        self.rounds += 1
        is_slow = self.rounds > _PLAIN_ROUNDS
        twins = list(self.shape.twins()) if is_slow else []
        if not self.shape.absorb(value, sampled=False):
            return False
        # A value that shifts along a row of fields would reach one more in each round, so its twins widen with it.
        for outline, group in twins:
            if widened := next((shape for shape in group if shape.outline() != outline), None):
                example = widened.fresh()
                for shape in group:
                    shape.absorb(example, sampled=False)
        if is_slow and (names := len(self.shape.names())) > self.names:
            self.names, self.rounds_with_new_names = names, self.rounds_with_new_names + 1
        if self.rounds_with_new_names > _MAX_GROWING_ROUNDS:
            raise Unsupported("a state that keeps growing", "keep counts, not a history")
        return True


class _Part:
    """The values of one kind. This base class is a single known value, which needs no variable."""

    def __init__(self, value: Any, depth: int) -> None:
        self.value, self.depth = value, depth

    def __deepcopy__(self, memo: dict[int, Any]) -> "_Part":
        """A known value keeps its identity."""
        if not self.is_compound:
            return self
        made = copy.copy(self)
        vars(made).update(copy.deepcopy(vars(self), memo))
        return made

    @property
    def is_compound(self) -> bool:
        return type(self) is not _Part

    def shapes(self) -> list[Shape]:
        return []

    def outline(self) -> Hashable:
        return tuple(shape.outline() for shape in self.shapes())

    def names(self) -> set[Hashable]:
        return set[Hashable]().union(*(shape.names() for shape in self.shapes()))

    def absorb(self, value: Any, sampled: bool) -> bool:
        return False

    def fresh(self) -> Any:
        return self.value

    def lay_out(self, value: Any, layout: Layout, active: Truth) -> None:
        pass


class _Bool(_Part):
    def fresh(self) -> Term:
        self.variable = terms.variable("bool")
        return self.variable

    def lay_out(self, value: Any, layout: Layout, active: Truth) -> None:
        layout.put(self.variable, active, value)


class _Number(_Part):
    def __init__(self, value: Any, depth: int) -> None:
        self.lo: Bound = terms.low(value)
        self.hi: Bound = terms.high(value)
        self.den, self.sort = terms.denominator(value), terms.sort_of(value)
        self.moved: set[str] = set()
        self.variable: Term | None = None

    def outline(self) -> Hashable:
        return self.lo, self.hi, self.den, self.sort

    def _widen(self, name: str, new: Any, limit: Any, sampled: bool) -> Any:
        """Widening, so that compilation ends: compiled values may move each bound once, and then it is `limit`."""
        if sampled or new == getattr(self, name):
            return new
        again = name in self.moved
        self.moved.add(name)
        return limit if again else new

    def absorb(self, value: Any, sampled: bool) -> bool:
        before, den = self.outline(), terms.denominator(value)
        lo = min(self.lo, terms.low(value))
        self.lo = self._widen("lo", lo, 0 if lo >= 0 else -INF, sampled)
        self.hi = self._widen("hi", max(self.hi, terms.high(value)), INF, sampled)
        den = None if den is None or self.den is None else math.lcm(den, self.den)
        self.den = self._widen("den", den if den and den < 2**64 else None, None, sampled)
        self.sort = "real" if terms.sort_of(value) == "real" else self.sort
        return before != self.outline()

    def fresh(self) -> Any:
        constant = self.sort == "int" and self.lo == self.hi
        self.variable = None if constant else terms.variable(self.sort, self.lo, self.hi, self.den)
        return self.lo if constant else self.variable

    def lay_out(self, value: Any, layout: Layout, active: Truth) -> None:
        if active is not False:
            den, sort = terms.denominator(value), terms.sort_of(value)
            on_grid = self.den is None or (den is not None and self.den % den == 0)
            within = self.lo <= terms.low(value) and terms.high(value) <= self.hi
            layout.require(active, within and on_grid and sort in (self.sort, "int"))
        if self.variable is not None:
            layout.put(self.variable, active, value)


class _Scalar(_Part):
    def __init__(self, value: Any, depth: int) -> None:
        self.cls, self.parts = value.cls, [Shape(0), Shape(0)]

    def shapes(self) -> list[Shape]:
        return self.parts

    def absorb(self, value: Any, sampled: bool) -> bool:
        sign = terms.ite(value.is_negative_zero, 1, 0)
        return self.parts[0].absorb(value.value, sampled) | self.parts[1].absorb(sign, sampled)

    def fresh(self) -> Any:
        number, sign = (shape.fresh() for shape in self.parts)
        if issubclass(self.cls, numpy.integer):
            limits = numpy.iinfo(self.cls)
            number = terms.maximum(terms.minimum(number, limits.max), limits.min)
        elif self.cls is not numpy.bool_:
            number = doubles.finite(number)
        return Scalar(self.cls, number, terms.lt(0, sign))

    def lay_out(self, value: Any, layout: Layout, active: Truth) -> None:
        given = (None, None) if active is False else (value.value, terms.ite(value.is_negative_zero, 1, 0))
        for shape, part in zip(self.parts, given, strict=True):
            shape.lay_out(part, layout, active)


class _Record(_Part):
    def __init__(self, value: Any, depth: int) -> None:
        self.cls = kind_of(value)
        self.fields = {name: Shape(depth) for name in fields_of(value)}

    def shapes(self) -> list[Shape]:
        return list(self.fields.values())

    def absorb(self, value: Any, sampled: bool) -> bool:
        return max([self.fields[name].absorb(part, sampled) for name, part in fields_of(value).items()], default=False)

    def fresh(self) -> Any:
        return record(self.cls, {name: shape.fresh() for name, shape in self.fields.items()})

    def lay_out(self, value: Any, layout: Layout, active: Truth) -> None:
        parts = {} if active is False else fields_of(value)
        for name, shape in self.fields.items():
            shape.lay_out(parts.get(name), layout, active)


class TuplePart(_Part):
    """A tuple. Code rarely shows how long one can get, so sampled runs set a cap that must then be proved."""

    def __init__(self, value: Any, depth: int) -> None:
        self.depth = depth
        self.items: list[Shape] = []
        self.shortest = MAX_FIXED_LENGTH
        self.seen: set[int] = set()
        self.size: Term | None = None
        self.unread: Any = None  # once it has absorbed an unread tuple, it holds any tuple, and has no variables

    def shapes(self) -> list[Shape]:
        return self.items

    def outline(self) -> Hashable:
        return self.shortest, super().outline()

    def absorb(self, value: Any, sampled: bool) -> bool:
        if self.unread:
            return False
        if is_unread(value) or _is_log(value):
            self.unread, self.items, self.size = value if is_unread(value) else seq(UnreadItems()), [], None
            return True
        items, before = packed(as_seq(value)), (self.shortest, len(self.items))
        if sampled:
            self.seen.add(len(items))
        fixed = len(self.seen) == 1
        if sampled and max(self.seen) > (limit := MAX_FIXED_LENGTH if fixed else MAX_LENGTH):
            raise Unsupported(f"a tuple of more than {limit:,} items in the state", "keep counts")
        if sampled or not fixed:
            self.shortest = min(self.shortest, sum(guard is True for guard, _ in items))
        items = items[: max(self.seen, default=3 * _SLACK) + (0 if fixed else _SLACK)]
        self.items += [Shape(self.depth) for _ in items[len(self.items) :]]
        self.shortest = min(self.shortest, len(self.items))
        grown = [shape.absorb(item, sampled) for shape, (_, item) in zip(self.items, items, strict=False)]
        return any(grown) or before != (self.shortest, len(self.items))

    def fresh(self) -> Any:
        if self.unread:
            return self.unread
        varies = self.shortest < len(self.items)
        self.size = terms.variable("int", self.shortest, len(self.items)) if varies else None
        size = self.shortest if self.size is None else self.size
        return seq(((terms.lt(k, size), shape.fresh()) for k, shape in enumerate(self.items)), packed=True)

    def lay_out(self, value: Any, layout: Layout, active: Truth) -> None:
        if self.unread:
            return
        given = as_seq(() if active is False else value)
        items, size = packed(given), length(given)
        layout.require(active, terms.between(self.shortest, size, len(self.items)))
        for k, shape in enumerate(self.items):
            guard, item = items[k] if k < len(items) else (False, None)
            shape.lay_out(item, layout, terms.and_(active, k < self.shortest or guard) if k < len(items) else False)
        if self.size is not None:
            layout.put(self.size, active, size)


def _is_log(value: Any) -> bool:
    """Whether a tuple holds unread text, and is not a row of fixed places for other values too."""
    items = list(parts_of(value))
    is_all_text = all(is_text(option) for item in items for option in options_of(item))
    return is_all_text and any(option is UNREAD_TEXT for item in items for option in options_of(item))


class _Counts(_Part):
    """Code rarely shows which lists are shuffled, so sampled runs say it, and it must then be proved."""

    def __init__(self, value: Any, depth: int) -> None:
        self.counts: dict[Any, Shape] = {}
        self.may_be_shuffled: set[bool] = set()  # where it is not empty
        self.is_shuffled: Truth = False

    def shapes(self) -> list[Shape]:
        return list(self.counts.values())

    def names(self) -> set[Hashable]:
        return set(self.counts)

    def absorb(self, value: Any, sampled: bool) -> bool:
        for card in distinct([*self.counts, *value.counts])[len(self.counts) :]:
            self.counts[card] = Shape()
            self.counts[card].absorb(0, sampled=True)
        grown = [shape.absorb(value.counts.get(card, 0), sampled) for card, shape in self.counts.items()]
        known, given = len(self.may_be_shuffled), value.is_shuffled
        if not terms.same(value.size, 0) and (sampled or not known or isinstance(given, bool)):
            self.may_be_shuffled |= {given} if isinstance(given, bool) else {False, True}
        return any(grown) or len(self.may_be_shuffled) > known

    def fresh(self) -> Any:
        self.is_shuffled = terms.variable("bool") if len(self.may_be_shuffled) > 1 else True in self.may_be_shuffled
        return Counted({card: shape.fresh() for card, shape in self.counts.items()}, self.is_shuffled)

    def lay_out(self, value: Any, layout: Layout, active: Truth) -> None:
        given = Counted({}) if active is False else value
        unknown = (count for card, count in given.counts.items() if card not in self.counts)
        layout.require(active, terms.all_of(terms.eq(count, 0) for count in unknown))
        has_cards = terms.and_(active, terms.lt(0, given.size))
        if isinstance(self.is_shuffled, Term):
            layout.put(self.is_shuffled, has_cards, given.is_shuffled)
        else:
            layout.require(has_cards, terms.eq(given.is_shuffled, self.is_shuffled))
        for card, shape in self.counts.items():
            shape.lay_out(given.counts.get(card, 0), layout, active)


class _Set(_Part):
    def __init__(self, value: Any, depth: int) -> None:
        self.variables: dict[Any, Any] = {}

    def outline(self) -> Hashable:
        return frozenset(self.variables)

    def names(self) -> set[Hashable]:
        return set(self.variables)

    def absorb(self, value: Any, sampled: bool) -> bool:
        new = distinct([*self.variables, *guards_of(value)])[len(self.variables) :]
        self.variables |= dict.fromkeys(new)
        if len(self.variables) > MAX_MEMBERS:
            raise Unsupported("a set with so many possible members", "keep counts, or a tuple")
        return bool(new)

    def fresh(self) -> Any:
        self.variables = {member: terms.variable("bool") for member in self.variables}
        return members(self.variables)

    def lay_out(self, value: Any, layout: Layout, active: Truth) -> None:
        guards = {} if active is False else guards_of(value)
        layout.require(active, terms.not_(terms.any_of(g for m, g in guards.items() if m not in self.variables)))
        for member, variable in self.variables.items():
            layout.put(variable, active, guards.get(member, False))


def _part_for(kind: Hashable, value: Any, depth: int) -> _Part:
    if isinstance(value, Scalar):
        return _Scalar(value, depth)
    if not isinstance(kind, tuple):
        parts: dict[Hashable, type[_Part]] = {bool: _Bool, Fraction: _Number, tuple: TuplePart, frozenset: _Set}
        return (_Counts if kind is Counted else parts.get(kind, _Record))(value, depth)
    is_name = value is None or isinstance(value, Enum | Alias | Ref) or type(value) in (str, bytes, float, FrozenDict)
    if is_name or id(value) in shared_objects().by_id:
        return _Part(value, depth)
    if is_known(value) and hasattr(value, "__dataclass_fields__"):
        raise opaque_class(type(value))
    raise Unsupported("this kind of value in the state", "use numbers, enums, lists, dicts and plain classes")
