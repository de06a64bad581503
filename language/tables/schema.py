"""The fields of a row's class: where each finds its cell, and when it may take its default."""

import dataclasses
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from enum import Enum, Flag
from fractions import Fraction
from functools import partial
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin, get_type_hints

from ..core.errors import ModelError
from ..core.exact_numbers import exact, is_frozen_dataclass
from ..core.frozen_dict import freeze
from . import values
from .cells import NULL, Pairs, TableError, folded, is_blank, is_comment_key, listed, literal, quoted
from .values import Reader

Keys = tuple[str, ...]

_METADATA = "ruleproof.column"


def column(*keys: str, default: Any = dataclasses.MISSING, optional: bool = False) -> Any:
    """A field's heading in a table. Several keys reach into nested objects, and none means the field's own name.

    `default` fills a blank. An `optional` column may be absent, and its default is None unless one is given.
    """
    if not all(isinstance(key, str) and key.strip() for key in keys):
        raise ModelError('column() takes headings as text, and a default by name: column("Cost", default=0).')
    default = None if optional and default is dataclasses.MISSING else freeze(default)
    return dataclasses.field(default=default, metadata={_METADATA: (keys, optional)})


@dataclasses.dataclass(frozen=True)
class Column:
    keys: Keys  # as the class spells them
    path: Keys  # the same, folded
    read: Reader
    default: Any  # MISSING if there is none
    is_optional: bool
    takes_none: bool
    is_number: bool
    is_text: bool
    inner: "Columns | None"  # of a field that is one dataclass, or a collection of them

    def fits(self, cell: Any) -> bool:
        return values.fits(self.read, cell)

    def lacks(self, cell: Any) -> bool:
        return not cell.strip() if isinstance(cell, str) else cell is None or (cell is NULL and not self.takes_none)


@dataclasses.dataclass
class Notation:
    """What the whole table shows of how it writes numbers."""

    points_may_group: bool = False


class Columns(dict[str, Column]):
    """By the name of the field. `names` are those in scope where `table` was called."""

    def __init__(self, cls: Any, names: dict[str, Any], notation: Notation, outer: tuple[type, ...] = ()) -> None:
        self.cls, self.notation, self._names, self._outer = cls, notation, names, (*outer, cls)
        self._inner: dict[type, Columns] = {}
        try:
            hints = get_type_hints(cls, localns=names)
            for field in filter(lambda field: field.init, dataclasses.fields(cls)):
                self[field.name] = self._make_column(field, hints[field.name])
        except NameError as missing:
            raise ModelError(f"The type {missing.name} in {cls.__name__} must be defined before table().") from None
        except RecursionError:
            raise ModelError(f"A type in {cls.__name__} contains itself. Write out each level of it.") from None
        if not self or len(set(map(folded, self))) < len(self):
            raise ModelError(f"{cls.__name__} needs fields, whose names differ by more than case and underscores.")
        self._known: dict[str, list[str]] = {}
        self._plans: dict[Keys, list[tuple[str, int, Keys]]] = {}
        self.required = [name for name, column in self.items() if column.default is dataclasses.MISSING]

    def _make_column(self, field: dataclasses.Field[Any], hint: Any) -> Column:
        keys, is_optional = field.metadata.get(_METADATA, ((), False))
        keys, kinds = keys or (field.name,), _alternatives(hint)
        default = field.default_factory() if callable(field.default_factory) else field.default
        read = self._make_reader(hint, f"{self.cls.__name__}.{field.name}")
        items = [
            item
            for kind in kinds
            for item in (_alternatives(get_args(kind)[0]) if get_origin(kind) in (tuple, frozenset) else [kind])
            if item is not NoneType
        ]
        return Column(
            keys=keys,
            path=tuple(map(folded, keys)),
            read=read,
            default=_exact_default(default),
            is_optional=is_optional,
            takes_none=NoneType in kinds,
            is_number=any(kind in (int, float, Fraction) for kind in kinds),
            is_text=str in kinds,
            inner=self._inner.get(items[0]) if len(items) == 1 else None,
        )

    def _make_reader(self, hint: Any, field: str) -> Reader:
        every = _alternatives(hint)
        kinds = [each for each in every if each is not NoneType]
        if len(kinds) == 1:
            read = self._make_single_reader(kinds[0], field)
        elif set(kinds) == {float, Fraction}:
            read = self._read_number
        else:
            ordered = sorted(kinds or every, key=lambda each: each is str)
            read = partial(values.read_union, [self._make_single_reader(each, field) for each in ordered])
        return partial(values.read_nullable, read, str in kinds) if NoneType in every else read

    def _make_single_reader(self, kind: Any, field: str) -> Reader:
        origin, parts = get_origin(kind), get_args(kind)
        simple: dict[Any, Reader] = {int: values.read_whole, str: values.read_text, bool: values.read_truth}
        if kind in (float, Fraction):
            return self._read_number
        if kind in simple:
            return simple[kind]
        if origin is Literal:
            return values.Options([(option.name if isinstance(option, Enum) else option, option) for option in parts])
        if isinstance(kind, type) and issubclass(kind, Enum):
            members = values.Options(list(kind.__members__.items()), [(member.value, member) for member in kind])
            return partial(values.read_flags, members, kind(0)) if issubclass(kind, Flag) else members
        if origin in (tuple, frozenset) and parts:
            readers = [self._make_reader(part, field) for part in parts if part is not ...]
            return partial(values.read_collection, origin, readers, origin is frozenset or parts[-1] is ...)
        if origin in (dict, Mapping) and len(parts) == 2:
            return partial(values.read_mapping, *(self._make_reader(part, field) for part in parts))
        if is_frozen_dataclass(kind) and kind not in self._outer:
            self._inner[kind] = Columns(kind, self._names, self.notation, self._outer)
            return self._inner[kind].read_object
        raise ModelError(
            f"table() cannot fill {field}, whose type is {getattr(kind, '__name__', kind)}. "
            "Use int, Number, str, bool, an Enum, a Literal, tuple[X, ...], dict[K, V] or another frozen dataclass."
        )

    def _read_number(self, cell: Any) -> Fraction:
        return values.read_number(cell, self.notation.points_may_group)

    def fields_for(self, heading: Any) -> list[str]:
        """Those that read this column, or something inside it."""
        if not isinstance(heading, str):
            return []
        if heading not in self._known:
            self._known[heading] = [name for name, column in self.items() if column.path[0] == folded(heading)]
        return self._known[heading]

    def field_for(self, heading: Any) -> str | None:
        return next(iter(self.fields_for(heading)), None)

    def reads(self, path: Keys) -> bool:
        """Whether a field reads what is at this folded path, or a part of it."""
        for each in self.values():
            rest = path[len(each.path) :]
            if path[: len(each.path)] == each.path[: len(path)] and (
                not rest or each.inner is None or each.inner.reads(rest)
            ):
                return True
        return False

    def cells_of(self, pairs: Pairs) -> dict[str, Any]:
        """By the name of the field."""
        cells: dict[str, Any] = {}
        for name, k, rest in self._plan(tuple([key for key, _ in pairs])):
            if not rest:
                cells[name] = pairs[k][1]
            elif found := _follow(pairs[k][1], rest):
                repair = "Keep one, or read them all with a field of the type tuple[X, ...], for a dataclass X."
                cells[name] = TableError(f"it is given {len(found)} times. {repair}") if found[1:] else found[0]
        return cells

    def _plan(self, keys: Keys) -> list[tuple[str, int, Keys]]:
        """Each field, the position of its key, and the path on from there. A database's `_id` is not `id`."""
        if keys not in self._plans:
            places: dict[str, int] = {}
            for k, key in enumerate(keys):
                for name in self.fields_for(key):
                    other_spelling = key[1:] if key.startswith("_") else f"_{key}"
                    if other_spelling in keys and key.startswith("_") != self[name].keys[0].startswith("_"):
                        continue
                    if places.setdefault(name, k) != k:
                        raise TableError("this key is given twice. Keep the one that the game uses.", f"column {key}")
            self._plans[keys] = [(name, k, self[name].path[1:]) for name, k in places.items()]
        return self._plans[keys]

    def require(self, objects: Collection[Pairs], given: Iterable[str | None] = (), ignored: str = "") -> None:
        """A field that none of the objects has needs a default, and no unread column that may hold its values.

        `given` are the fields that are filled in some other way, and `ignored` is a key that is read in some other way.
        """
        absent = {name: each for name, each in self.items() if name not in given and not each.is_optional}
        for pairs in objects:
            if not absent:
                break
            absent = {name: each for name, each in absent.items() if not _follow(pairs, each.path)}
        for name in absent:
            self._refuse_absent(name, objects, ignored)
        for each in self.values():
            found = (cell for pairs in objects for cell in _follow(pairs, each.path)) if each.inner else ()
            if each.inner and (inside := [item for cell in found for item in objects_in(cell)]):
                try:
                    each.inner.require(inside)
                except TableError as error:
                    raise error.at(f"column {'.'.join(each.keys)}") from None

    def _refuse_absent(self, name: str, objects: Collection[Pairs], ignored: str) -> None:
        label, field = ".".join(self[name].keys), f"{self.cls.__name__}.{name}"
        unread = list(dict.fromkeys(keys for pairs in objects for keys in self._find_unread(pairs, ignored)))
        for keys in unread:
            if self._may_hold(name, keys):
                raise self._nested_error(name, keys)
        known = set(unread)
        spare = [keys for keys in unread if keys[:-1] not in known]
        if spare:
            naming = f"column({', '.join(map(literal, spare[0]))})" if len(spare) == 1 else 'column("its heading")'
            default = "" if name in self.required else f"default={_spell(self[name].default)}, "
            own = "".join(f"{literal(key)}, " for key in self[name].keys if self[name].keys != (name,))
            other = f"column({own}{default}optional=True)"
            raise TableError(
                f"there is no column {label}, and no field reads {listed('.'.join(keys) for keys in spare)}. "
                f"If {field} is there, name it: = {naming}. If the file does not hold it, write = {other}."
                + " For keys that are data, use a field of the type dict[K, V]."
                * bool(self._outer[1:])
            )
        if name in self.required:
            headings = listed(dict.fromkeys(key for pairs in objects for key, _ in pairs)) or "blanks"
            raise TableError(f"there is no column {label}, only {headings}. Add it, or give {field} a default.")

    def _find_unread(self, pairs: Pairs, ignored: str = "") -> Iterator[Keys]:
        for keys in _walk(pairs, ()):
            if not self.reads(path := tuple(map(folded, keys))) and not (ignored and path[0] == folded(ignored)):
                yield keys

    def _may_hold(self, name: str, keys: Keys) -> bool:
        """Whether these keys are the field's own, with levels added or left out."""
        short, long = sorted((self[name].path, tuple(map(folded, keys))), key=len)
        remaining = iter(long)
        return short[-1] == long[-1] and all(key in remaining for key in short)

    def _nested_error(self, name: str, keys: Keys) -> TableError:
        naming = ", ".join(map(literal, keys))
        return TableError(
            f"{'.'.join(self[name].keys)} is not given, but {'.'.join(keys)} is. If every row keeps it there, write "
            f"{self.cls.__name__}.{name} = column({naming}). If not, move it, or read it with a field of its own: "
            f"= column({naming}, optional=True).",
            f"column {keys[0]}",
        )

    def refuse_nested(self, lacking: Collection[str], pairs: Pairs, ignored: str = "") -> None:
        """A field is not filled from elsewhere while the object holds its key at another depth."""
        if any(isinstance(cell, list | Pairs) for _, cell in pairs) or any(self[name].path[1:] for name in lacking):
            last = {self[name].path[-1] for name in lacking}
            for keys in _walk(pairs, ()):
                if folded(keys[-1]) in last and not self.reads(path := tuple(map(folded, keys))):
                    for name in lacking:
                        if self._may_hold(name, keys) and path[0] != folded(ignored):
                            raise self._nested_error(name, keys)

    def refuse_stray_keys(
        self, rows: Sequence[tuple[Keys, Pairs, dict[str, Any]]], inherits: bool, ignored: str = ""
    ) -> None:
        """A row that lacks a field's key may hold its value under an unread key that no row with the field has.

        Each row is its place, what is written in it, and its own cells. `ignored` is the key that names a parent.
        """
        unread: list[dict[Keys, Keys]] = []
        for name, each in self.items():
            may_be_filled = inherits or name not in self.required
            if may_be_filled and not each.is_optional and any(name not in cells for *_, cells in rows):
                unread = unread or [
                    {tuple(map(folded, keys)): keys for keys in self._find_unread(pairs, ignored)}
                    for _, pairs, _ in rows
                ]
                usual = {path for paths, row in zip(unread, rows, strict=True) if name in row[2] for path in paths}
                for paths, (place, pairs, cells) in zip(unread, rows, strict=True):
                    stray = [] if name in cells else [path for path in paths if path not in usual]
                    if inherits:  # Such a row lists only what is special about it, so most of its keys are rare.
                        stray = [path for path in stray if any(map(each.fits, _follow(pairs, path)))]
                    if stray:
                        raise self._stray_error(name, [paths[path] for path in stray]).at(*place)
            if inner := each.inner:
                inside = [
                    ((*place, f"column {'.'.join(each.keys)}"), pairs, inner.cells_of(pairs))
                    for place, _, cells in rows
                    for pairs in objects_in(cells.get(name))
                ]
                inner.refuse_stray_keys(inside, inherits)

    def _stray_error(self, name: str, stray: list[Keys]) -> TableError:
        label, naming = ".".join(self[name].keys), "".join(f"{literal(key)}, " for key in self[name].keys)
        default = "" if name in self.required else f"default={_spell(self[name].default)}, "
        return TableError(
            f"the row has no {label}, and no field reads {listed(map('.'.join, stray))}, which no row with {label} "
            f"has. If that is its {label}, rename it. If not, give {self.cls.__name__}.{name} "
            f"= column({naming}{default}optional=True)."
        )

    def find_lacking(self, cells: dict[str, Any]) -> list[str]:
        return [name for name, each in self.items() if each.lacks(cells.get(name))]

    def read_object(self, cell: Any) -> Any:
        if not isinstance(cell, Pairs):
            raise TableError(f"{quoted(cell)} is not an object. Write one with the keys {listed(self)}.")
        cells = self.cells_of(cell)
        if lacking := self.find_lacking(cells):
            self.refuse_nested(lacking, cell)
        if not cells and not all(each.is_optional for each in self.values()):
            self.require([cell])
        return self.build(cells, cell)

    def build(self, cells: dict[str, Any], written: Pairs) -> Any:
        """`written` is the row that the cells came from, whose headings an error shows."""
        fields: dict[str, Any] = {}
        for name, each in self.items():
            cell = cells.get(name)
            try:
                if isinstance(cell, TableError):
                    raise cell
                if not each.lacks(cell):
                    fields[name] = each.read(cell.strip() if type(cell) is str else cell)
                elif each.default is not dataclasses.MISSING:
                    fields[name] = each.default
                else:
                    skipping = " If the row is not data, leave it out with skip=." * (not self._outer[1:])
                    raise TableError(
                        f"it is blank. Fill it in, or give {self.cls.__name__}.{name} a default.{skipping}"
                    )
            except TableError as error:
                heading = next((key for key, _ in written if name in self.fields_for(key)), each.keys[0])
                raise error.at(f"column {'.'.join((heading, *each.keys[1:]))}") from None
        try:
            row = self.cls(**fields)
        except Exception as refusal:
            raise TableError(f"{self.cls.__name__} refuses it: {str(refusal) or type(refusal).__name__}") from None
        return exact(row) if hasattr(self.cls, "__post_init__") else row


def _exact_default(default: Any) -> Any:
    if isinstance(default, dict):
        return freeze({exact(key): _exact_default(item) for key, item in default.items()})
    return exact(default)


def _spell(default: Any) -> str:
    """As source code, where that is simple."""
    if isinstance(default, Fraction):
        return repr(float(default)) if Fraction(repr(float(default))) == default else repr(default)
    return repr(default) if type(default) in (int, bool, str, NoneType) or default in ((), {}) else "..."


def _alternatives(kind: Any) -> tuple[Any, ...]:
    """The members of a union, with each `type` alias, `NewType` and `Annotated` resolved."""
    origin, parts = get_origin(kind), get_args(kind)
    if origin in (Union, UnionType):
        return tuple(dict.fromkeys(each for part in parts for each in _alternatives(part)))
    if origin is Annotated:
        return _alternatives(parts[0])
    if hasattr(origin, "__value__"):
        given = dict(zip(origin.__type_params__, parts, strict=False))
        value = origin.__value__
        used = tuple(given[each] for each in getattr(value, "__parameters__", ()))
        return _alternatives(value[used] if used else given.get(value, value))
    for attribute in ("__value__", "__supertype__"):
        if not isinstance(kind, type) and hasattr(kind, attribute):
            return _alternatives(getattr(kind, attribute))
    return (NoneType if kind is None else kind,)


def objects_in(cell: Any) -> list[Pairs]:
    if isinstance(cell, list):
        return [pairs for item in cell for pairs in objects_in(item)]
    return [cell] if isinstance(cell, Pairs) else []


def _follow(cell: Any, path: Keys) -> list[Any]:
    """Every cell at a folded path. A list on the way is searched item by item."""
    if not path or isinstance(cell, TableError):
        return [cell]
    if isinstance(cell, list):
        return [found for item in cell if isinstance(item, list | Pairs | TableError) for found in _follow(item, path)]
    if isinstance(cell, Pairs):
        return [found for key, item in cell if folded(key) == path[0] for found in _follow(item, path[1:])]
    if is_blank(cell) or cell is NULL:
        return []
    return [TableError(f"{quoted(cell)} stands where an object with the key {path[0]} is wanted. Write it as one.")]


def _walk(cell: Any, keys: Keys) -> Iterator[Keys]:
    """The path to every key in a cell. The items of a list share its path."""
    for pairs in objects_in(cell):
        for key, item in pairs:
            if not is_comment_key(key):
                yield (*keys, key)
                if isinstance(item, list | Pairs):
                    yield from _walk(item, (*keys, key))
