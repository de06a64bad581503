"""`table`: from a path and a class to a tuple of rows."""

import hashlib
import os
import re
import sys
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar

from .. import outside
from ..errors import ModelError, suggest
from ..exact import is_frozen_dataclass
from ..paths import folder_of, short_path
from .cells import MOST_MIB, MOST_ROWS, Body, Flaw, too_deep, too_many
from .columns import Columns, Notation
from .delimited import read_delimited
from .documents import body_in, require_shallow
from .numerals import decimal_mark
from .origins import Loaded, tables_of
from .syntaxes import parse_json, parse_toml

R = TypeVar("R")

_SEPARATORS = {".csv": ",;\t|", ".tsv": "\t,;|", ".txt": "\t,;|"}
_SUFFIXES = (*_SEPARATORS, ".json", ".jsonc", ".yaml", ".yml", ".toml", ".xlsx", ".xlsm")
# How most objects start, by the suffix's first letter. Counting these is far quicker than parsing.
_OBJECTS = {
    ".j": r'\{\s*+"',
    ".t": r"(?m)^\[|\{ *+[\w-]++ *+=",
    ".y": r"(?m)^ *+(?:-(?: ++\{| ++[\w-]++: |$)|[\w-]++:$)",
}


def table(path: str | os.PathLike[str], Row: type[R], *, within: str | None = None) -> tuple[R, ...]:
    """The rows of a data file, whose path is relative to the file that names it.

    `within` names the sheet or the key that holds them, where several could.
    """
    outside.reach_out("table() inside a rule", "call it at the top of the file")
    if not isinstance(path, str | os.PathLike) or not isinstance(Row, type) or not is_frozen_dataclass(Row):
        raise ModelError('table() takes a path, then a class with @dataclass(frozen=True): table("cards.csv", Card).')
    caller = sys._getframe(1)
    file = Path(os.path.normpath(folder_of(caller) / path))
    try:
        content = _content(file)
        key = file, within, hashlib.sha256(content).digest()
        if key not in (known := tables_of(Row)):
            outside.wait[0] = object()
            known[key] = _loaded(file, content, Columns(Row, dict(caller.f_locals), Notation()), within)
    except Flaw as flaw:
        raise ModelError(f"{', '.join((short_path(str(file)), *flaw.place))}: {flaw.message}") from None
    finally:
        outside.wait[0] = None
    return known[key].rows


def _content(file: Path) -> bytes:
    if file.suffix.lower() not in _SUFFIXES:
        raise Flaw(f"a table's name must end in one of {', '.join(_SUFFIXES)}. Save it as one of those.")
    try:
        if not file.is_file():
            near = suggest(file.name, [each.name for each in file.parent.glob("*")])
            advice = near if near.startswith("Did") else "The path is relative to the file that names it."
            raise Flaw(f"there is no such file. {advice}")
        if file.stat().st_size > MOST_MIB << 20:
            too_many(MOST_MIB, "MiB")
        content = file.read_bytes()
    except OSError as problem:
        raise Flaw(f"it cannot be read: {problem.strerror}. Check its permissions, and close it elsewhere.") from None
    if content.startswith(b"version https://git-lfs"):
        raise Flaw("it is only a Git LFS pointer. Run `git lfs pull`, or keep the file out of LFS.")
    return content


def _text(content: bytes) -> str:
    try:
        return content.decode("utf-8-sig").replace("\r\n", "\n").replace("\r", "\n")
    except UnicodeDecodeError as trouble:
        line = content.count(b"\n", 0, trouble.start) + 1
        raise Flaw('it is not UTF-8 text. Save it as UTF-8; in Excel, choose "CSV UTF-8".', f"line {line}") from None


def _body(suffix: str, content: bytes, columns: Columns, within: str | None) -> Body:
    """The libraries for YAML and xlsx are imported here, since they are slow to load."""
    if suffix in _SEPARATORS:
        if within is not None:
            raise Flaw("it has no sheets or keys for within= to name. Leave that out.")
        return read_delimited(_text(content), columns, _SEPARATORS[suffix])
    if suffix in (".xlsx", ".xlsm"):
        from .workbooks import read_workbook

        return read_workbook(content, columns, within)
    if suffix in (".yaml", ".yml"):
        from .yamls import parse_yaml as parse
    else:
        parse = parse_toml if suffix == ".toml" else parse_json
    if any(islice(re.finditer(_OBJECTS[suffix[:2]], text := _text(content)), MOST_ROWS + 1, None)):
        too_many(MOST_ROWS, "rows and objects inside them")
    try:
        require_shallow(root := parse(text))
    except RecursionError:
        too_deep()
    except (ArithmeticError, ValueError):
        raise Flaw("it holds a number too large to read. Round it.") from None
    return body_in(root, columns, within)


def _points_may_group(body: Body, columns: Columns) -> bool:
    """Where decimals have commas, 1.250 may be a thousand and more."""
    numeric = [name for name, column in columns.items() if column.is_number]
    cells: list[Any] = [cells.get(name) for _, cells in body.rows for name in numeric]
    marks = set(map(decimal_mark, {cell for cell in cells if type(cell) is str}))
    return "," in marks or (body.suggests_decimal_commas and "." not in marks)


def _loaded(file: Path, content: bytes, columns: Columns, within: str | None) -> Loaded:
    body = _body(file.suffix.lower(), content, columns, within)
    if not body.rows:
        raise Flaw("it has no rows, so any promise about them would hold. Add one.", body.part)
    if len(body.rows) > MOST_ROWS:
        too_many(MOST_ROWS, "rows")
    columns.notation.points_may_group = _points_may_group(body, columns)
    rows = []
    for spot, cells in body.rows:
        try:
            rows.append(columns.row_of(cells, body.headings))
        except Flaw as flaw:
            raise flaw.at(body.part, str(spot)) from None
    return Loaded(str(file), body.part, tuple(rows), [spot for spot, _ in body.rows])
