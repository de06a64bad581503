"""Reading the values of a contract's bounds at one commit, and putting them into the contract at another."""

import ast
import copy
import dataclasses
import pickle
from collections.abc import Iterator, Mapping
from contextlib import suppress
from enum import Enum
from numbers import Number
from pathlib import Path
from typing import Any

from ...interpreter.user_errors import FAULTS
from ...language.core.errors import Discarded
from ...language.core.transformer import HELPER
from ...language.domains import Domain, one_of
from ...language.model import Model
from ..project.bounds import Bound
from .session import WorkerSession
from .tasks import Progress

# Pickled, since only a worker can import the user's classes.
Values = dict[Bound, bytes]


def read_bounds(
    session: WorkerSession, progress: Progress, file: Path, wanted: Mapping[str, list[Bound]]
) -> dict[str, Values]:
    """By the name of the contract. A candidate that gives no data is left out."""
    loaded = session.start(file)
    found: dict[str, Values] = {name: {} for name in wanted}
    with session.overriding():
        for name in wanted.keys() & loaded.contracts.keys():
            contract = loaded.contracts[name]
            names = vars(loaded.module) | dict.fromkeys(contract.domains) | dict(contract.fixed)
            for bound in wanted[name]:
                with suppress(*FAULTS, Discarded):
                    value = eval(bound.expression, names)
                    if isinstance(value, Enum) and bound.expression.endswith(f".{value.name}"):
                        continue  # A member that is named outright is the same member, whatever its value.
                    if bound.column and (cells := _column_of(value, bound.column)):
                        found[name][bound] = pickle.dumps(cells)
                    elif not bound.column and not _rows_of(value) and _is_data(value):
                        found[name][bound] = pickle.dumps(value)
    return found


def _fields_of(value: Any) -> Mapping[Any, Any] | None:
    if isinstance(value, Model | type):
        return None
    if dataclasses.is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    return value if isinstance(value, dict) else value._asdict() if hasattr(value, "_asdict") else None


def _is_data(value: Any) -> bool:
    if isinstance(value, Number | str | Enum | range | Domain):
        return True
    parts = value if isinstance(value, tuple | list | set | frozenset) else _fields_of(value)
    return parts is not None and all(
        part is None or _is_data(part) for part in (parts.values() if isinstance(parts, Mapping) else parts)
    )


def _rows_of(table: Any) -> dict[Any, Any]:
    """Each row of a table, under its key, or else under its first field and how many before it had the same."""
    rows = table.values() if isinstance(table, dict) else table if isinstance(table, tuple | list) else ()
    if not all(map(_fields_of, rows)):
        return {}
    if isinstance(table, dict):
        return table
    found: dict[Any, Any] = {}
    counts: dict[str, int] = {}
    for row in rows:
        first = next(iter((_fields_of(row) or {}).values()))
        name = repr(first) if isinstance(first, str | Enum) else ""  # A number may be the very thing that was changed.
        counts[name] = counts.get(name, 0) + 1
        found[name, counts[name]] = row
    return found


def _column_of(table: Any, column: str) -> dict[Any, Any]:
    rows = ((key, _fields_of(row) or {}) for key, row in _rows_of(table).items())
    return {key: fields[column] for key, fields in rows if column in fields}


def _with_column(table: Any, column: str, cells: Mapping[Any, Any]) -> Any:
    def replaced() -> Iterator[tuple[Any, Any]]:
        for key, row in _rows_of(table).items():
            if key in cells and hasattr(row, "_replace"):
                row = row._replace(**{column: cells[key]})
            elif key in cells and isinstance(row, dict):
                row = type(row)(row | {column: cells[key]})
            elif key in cells:
                object.__setattr__(row := copy.copy(row), column, cells[key])
            yield key, row

    return dict(replaced()) if isinstance(table, dict) else type(table)(row for _, row in replaced())


class BoundReplacer(ast.NodeTransformer):
    """Replaces the expression of each bound with a name that it defines in `namespace`. Rows come from `today`."""

    def __init__(self, values: Values, today: dict[str, Any], namespace: dict[str, Any]) -> None:
        self._namespace, self._values = namespace, dict[str, Any]()
        for bound, pickled in values.items():
            value, text = pickle.loads(pickled), bound.expression
            if bound.column:
                value = _with_column(self._values.get(text) or eval(text, today), bound.column, value)
            self._values[text] = value

    def visit(self, node: ast.AST) -> Any:
        if not isinstance(node, ast.expr) or not isinstance(getattr(node, "ctx", ast.Load()), ast.Load):
            return super().visit(node)
        text = ast.unparse(node)
        return self._name_for(self._values[text], node) if text in self._values else super().visit(node)

    def visit_Call(self, node: ast.Call) -> ast.AST:
        """Rows that were changed belong to no table, so as a contract's input they need `one_of`."""
        for keyword in node.keywords if ast.unparse(node.func).rpartition(".")[2] == "contract" else ():
            if isinstance(rows := self._values.get(ast.unparse(keyword.value)), tuple) and _rows_of(rows):
                keyword.value = self._name_for(one_of(*rows), keyword.value)
        return self.generic_visit(node)

    def _name_for(self, value: Any, node: ast.expr) -> ast.expr:
        self._namespace[name := f"{HELPER}bound_{len(self._namespace)}"] = value
        return ast.copy_location(ast.Name(name, ast.Load()), node)
