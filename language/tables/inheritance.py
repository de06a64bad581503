"""Rows that take what they lack from a parent row."""

import re
from collections.abc import Iterator
from decimal import Decimal
from functools import cached_property
from typing import Any

from .cells import NULL, Entry, Pairs, TableError, folded, is_blank, literal, quoted
from .numbers import is_numeral
from .schema import Column, Columns, Keys

MAX_ANCESTORS = 100

# Keys that identify a row, in order of precedence. A template may have its id under `abstract`.
_IDENTIFIERS = ({"id", "abstract"}, {"key"}, {"name"})
_PARENT_KEY = re.compile(
    r"\W?(cop(y|ies)(from|of)?|inherit(s|ed)?(from)?|extends?|derive[sd]?(from)?|basedon|refnode"
    r"|(parent|base|template|proto(type)?|archetype)(s|id|name|key|type|class|unit|item)?)"
)
_OTHER_RELATION = re.compile(r"(to|by|against)$|requi|prereq|next|upgrade|unlock|replace|drop|summon|spawn|counter")


def _identifier(cell: Any) -> str:
    return str(cell).strip() if isinstance(cell, str | Decimal) else ""


class InheritanceResolver:
    """Gives each row's cells. `inherit` is the key that names a parent, False if none does, or None if not stated."""

    def __init__(self, entries: list[Entry], columns: Columns, inherit: str | bool | None) -> None:
        self.entries, self.columns = entries, columns
        self.key = inherit if isinstance(inherit, str) else ""
        self._resolved: dict[int, dict[str, Any]] = {}
        self._is_stated = inherit is False or (bool(self.key) and any(map(self._find_references, entries)))

    @cached_property
    def _indexes(self) -> list[dict[str, list[Entry]]]:
        tiers = (*_IDENTIFIERS, {next(iter(self.columns.values())).path[0]}, {"type"})
        indexes: list[dict[str, list[Entry]]] = [{} for _ in range(len(tiers) + 1)]
        for entry in self.entries:
            if entry.key is not None:
                indexes[0].setdefault(entry.key, []).append(entry)
            for key, cell in entry.pairs:
                for index, tier in zip(indexes[1:], tiers, strict=True):
                    if folded(key) in tier:
                        for name in filter(None, map(_identifier, cell if isinstance(cell, list) else [cell])):
                            index.setdefault(name, []).append(entry)
        return indexes

    def _find_named(self, name: str, child: Entry) -> list[Entry]:
        """Up to two rows with this name, but not `child`: a row that overrides its parent has the same name."""
        for index in self._indexes:
            if others := [entry for entry in index.get(name, ())[:3] if entry is not child]:
                return others
        return []

    def _find_references(self, entry: Entry) -> list[Any]:
        cells = [cell for key, cell in entry.pairs if folded(key) == folded(self.key)]
        items = (item for cell in cells for item in (cell if isinstance(cell, list) else [cell]))
        return [item for item in items if not is_blank(item) and item is not NULL]

    def _find_parent(self, reference: Any, child: Entry) -> Entry:
        if isinstance(reference, TableError):
            raise reference
        if isinstance(reference, Pairs):  # A YAML alias stands for the parent itself.
            return Entry(child.location, None, reference)
        found = self._find_named(_identifier(reference), child)
        if not found:
            repair = "Copy that row into this table, or leave this one out with skip=."
            raise TableError(f"no other row is called {quoted(reference)}. {repair}", f"column {self.key}")
        if found[1:]:
            places = f"{found[0].location} and {found[1].location}"
            raise TableError(f"{places} are both called {quoted(reference)}. Rename one.", f"column {self.key}")
        return found[0]

    def _own_cells(self, entry: Entry) -> dict[str, Any]:
        cells = self.columns.cells_of(entry.pairs)
        if entry.key_field:
            cells[entry.key_field] = entry.key
        return cells

    def resolve(self, entry: Entry, descendants: tuple[int, ...] = ()) -> dict[str, Any]:
        if descendants and id(entry.pairs) in self._resolved:
            return self._resolved[id(entry.pairs)]
        if id(entry.pairs) in descendants or len(descendants) > MAX_ANCESTORS:
            problem = f"its parents form a circle, or a chain of more than {MAX_ANCESTORS}"
            raise TableError(f"{problem}. Remove one link.", f"column {self.key}")
        cells = self._own_cells(entry)
        if lacking := self.columns.find_lacking(cells):
            if not self._is_stated:
                self._refuse_unstated_parent(entry, lacking)
            self.columns.refuse_nested(lacking, entry.pairs, self.key)
        if self.key:
            self._inherit(entry, cells, (*descendants, id(entry.pairs)))
            self._resolved[id(entry.pairs)] = cells
        for name, place in entry.shared if not descendants else ():
            column = self.columns[name]
            if column.lacks(cells.get(name)) and not column.is_optional and name not in self.columns.required:
                raise TableError(
                    f"the row has no {name}, but the file has {place}. If that applies to the row, write it there. "
                    "If not, give the field column(default=..., optional=True)."
                )
        return cells

    def _inherit(self, entry: Entry, cells: dict[str, Any], descendants: tuple[int, ...]) -> None:
        inherited = []
        for reference in self._find_references(entry):
            parent = self._find_parent(reference, entry)
            try:
                inherited.append(self.resolve(parent, descendants))
            except TableError as error:
                raise (
                    error if error.place[:1] and "parent" in error.place[0] else error.at(f"parent {parent.location}")
                ) from None
        for name, column in self.columns.items():
            offered = [each[name] for each in inherited if not column.lacks(each.get(name))]
            if not offered or column.path == ("abstract",):
                continue
            merged = [_merge(column, cells.get(name), cell) for cell in offered]
            if any(cell != merged[0] for cell in merged[1:]):
                merged[0] = TableError(
                    "its parents give different values. Write the one that the game uses in this row."
                )
            cells[name] = merged[0]

    def as_written(
        self, data: list[Entry], cells: list[dict[str, Any]]
    ) -> Iterator[tuple[Keys, Pairs, dict[str, Any]]]:
        """The place, the keys and the own cells of each row of data or parent, less the keys that only link rows."""
        if self.key:
            names = {key for tier in _IDENTIFIERS for key in tier}
            for entry in self.entries:
                if id(entry.pairs) in self._resolved:
                    pairs = Pairs(pair for pair in entry.pairs if folded(pair[0]) not in names)
                    yield (str(entry.location),), pairs, self._own_cells(entry)
            return
        for entry, own in zip(data, cells, strict=True):
            pairs = entry.pairs
            if self._is_stated and (lacking := self.columns.find_lacking(own)):  # With inherit=False.
                pairs = Pairs(pair for pair in pairs if not self._find_inheritable(entry, *pair, lacking))
            yield (str(entry.location),), pairs, own

    def _refuse_unstated_parent(self, entry: Entry, lacking: list[str]) -> None:
        for key, cell in entry.pairs:
            if name := self._find_inheritable(entry, key, cell, lacking):
                other = " If rows inherit nothing, add inherit=False." * (not isinstance(cell, Pairs))
                raise TableError(
                    f"the row has no {name}, and may take it from the parent that it names here. "
                    f"If so, add inherit={literal(key)} to table().{other}",
                    f"column {key}",
                )

    def _find_inheritable(self, entry: Entry, key: str, cell: Any, lacking: list[str]) -> str | None:
        """A lacking field, if the key is a usual one for a parent, or is unread and names a row that has the field."""
        first = cell[0] if isinstance(cell, list) and cell else cell
        name, path = _identifier(first), folded(key)
        if _PARENT_KEY.fullmatch(path):
            if isinstance(first, Pairs):
                return lacking[0] if path == "refnode" else None
            return lacking[0] if name and (not is_numeral(name) or self._find_named(name, entry)) else None
        if self.columns.fields_for(key) or not name or is_numeral(name) or _OTHER_RELATION.search(path):
            return None
        if any(path in tier for tier in (*_IDENTIFIERS, {"type"})) or len(found := self._find_named(name, entry)) != 1:
            return None
        missing = self.columns.find_lacking(self.columns.cells_of(found[0].pairs))
        return next((field for field in lacking if field not in missing), None)


def _merge(column: Column, own: Any, inherited: Any) -> Any:
    """A nested dataclass takes what it lacks too. A list or a dict replaces its parent's whole."""
    if column.lacks(own):
        return inherited
    if column.inner is None or not isinstance(own, Pairs) or not isinstance(inherited, Pairs):
        return own
    return _merge_objects(column.inner, own, inherited)


def _merge_objects(columns: Columns, own: Pairs, inherited: Pairs) -> Pairs:
    theirs = {folded(key): (key, cell) for key, cell in inherited}
    pairs = []
    for key, cell in own:
        name, other = columns.field_for(key), theirs.pop(folded(key), (key, None))[1]
        if name and columns[name].path[1:] and isinstance(cell, Pairs) and isinstance(other, Pairs):
            cell = _merge_objects(columns, cell, other)
        pairs.append((key, _merge(columns[name], cell, other) if name else cell))
    return Pairs([*pairs, *theirs.values()])
