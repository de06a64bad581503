"""`table`: from a path and a class to a tuple of rows."""

import hashlib
import os
import re
import sys
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache, partial
from itertools import islice
from pathlib import Path
from typing import Any, Literal, TypeVar

from ..core import io_guard
from ..core.errors import ModelError, suggest
from ..core.exact_numbers import is_frozen_dataclass
from ..core.paths import folder_of, short_path
from ..core.runtime import runtime
from .cells import MAX_MIB, MAX_ROWS, Body, Entry, Pairs, TableError, folded, too_deep, too_many
from .csv_reader import read_delimited
from .editing import apply_editor
from .find_in_document import body_in, require_shallow
from .inheritance import InheritanceResolver
from .json_toml_reader import parse_json, parse_json_lines, parse_toml
from .numbers import decimal_mark, settle_groups
from .provenance import Loaded, tables_of
from .schema import Columns, Notation
from .selection import Skip, drop_commented, refuse_nested_rows, select_data

R = TypeVar("R")

_SEPARATORS = {"csv": ",;\t|", "tsv": "\t,;|"}
_SYNONYMS = {"txt": "tsv", "jsonc": "json", "ndjson": "jsonl", "yml": "yaml", "xlsm": "xlsx"}
_FORMATS = (*_SEPARATORS, "json", "jsonl", "yaml", "toml", "xlsx")
# How most objects start, by the format's first letter. Counting these is far quicker than parsing.
_OBJECTS = {
    "j": r'\{\s*+"',
    "t": r"(?m)^\[|\{ *+[\w-]++ *+=",
    "y": r"(?m)^ *+(?:-(?: ++\{| ++[\w-]++: |$)|[\w-]++:$)",
}


@dataclass(frozen=True)
class _Options:
    within: str | None
    inherit: str | bool | None
    format: str
    encoding: str | None
    comment: tuple[str, ...] | None


def table(
    path: str | os.PathLike[str],
    Row: type[R],
    *,
    within: str | None = None,
    inherit: str | Literal[False] | None = None,
    format: str | None = None,
    encoding: str | None = None,
    comment: str | tuple[str, ...] | None = None,
    skip: Skip | None = None,
) -> tuple[R, ...]:
    """The rows of a data file, whose path is relative to the file that names it.

    `within` names the sheet or the key that holds them, and `*` in it joins every group. A row takes what it lacks
    from the row that its key `inherit` names. `format` stands in for the file's suffix. Rows that start with
    `comment`, or for which `skip(row)` is true, are not data.
    """
    io_guard.require_io_allowed("table() inside a rule", "call it at the top of the file")
    if not isinstance(path, str | os.PathLike) or not isinstance(Row, type) or not is_frozen_dataclass(Row):
        raise ModelError('table() takes a path, then a class with @dataclass(frozen=True): table("cards.csv", Card).')
    prefixes = comment if isinstance(comment, tuple) or comment is None else (comment,)
    texts = within, inherit or None, format, encoding, *(prefixes or ())
    if not all(isinstance(text, str | None) for text in texts) or not (skip is None or callable(skip)):
        raise ModelError('table() takes text for its options, and a function for skip: skip=lambda row: row["old"].')
    caller = sys._getframe(1)
    file = Path(os.path.normpath(folder_of(caller) / path))
    try:
        prefixes = prefixes and tuple(filter(None, prefixes))
        options = _Options(within, inherit, _format_of(file, format), encoding, prefixes)
        content = _content(file)
        key: tuple[Any, ...] = file, options, hashlib.sha256(content).digest()
        if key not in (known := tables_of(Row)) or skip is not None:
            runtime.io_wait = object()
            columns = Columns(Row, dict(caller.f_locals), Notation())
            build = partial(_build, file, columns, options, skip)
            loaded = apply_editor(file, _body(content, columns, options), columns, build)
            if skip is not None:  # A function cannot be compared, so the rows that it keeps identify it.
                key += (tuple(loaded.locations),)
            known.setdefault(key, loaded)
    except TableError as error:
        raise ModelError(f"{', '.join((short_path(str(file)), *error.place))}: {error.message}") from None
    finally:
        runtime.io_wait = None
    return known[key].rows


def _format_of(file: Path, given: str | None) -> str:
    name = (file.suffix if given is None else given).lower().removeprefix(".")
    if (name := _SYNONYMS.get(name, name)) in _FORMATS:
        return name
    if given is not None:
        raise TableError(f"there is no format {given}. {suggest(given, _FORMATS)}")
    repair = f'If it is one of {", ".join(_FORMATS)}, say which, as in format="yaml". If not, save it as one of those.'
    raise TableError(f"its name does not show its format. {repair}")


def _content(file: Path) -> bytes:
    try:
        if not file.is_file():
            near = suggest(file.name, [each.name for each in file.parent.glob("*")])
            advice = near if near.startswith("Did") else "The path is relative to the file that names it."
            raise TableError(f"there is no such file. {advice}")
        if file.stat().st_size > MAX_MIB << 20:
            too_many(MAX_MIB, "MiB")
        content = file.read_bytes()
    except OSError as problem:
        raise TableError(
            f"it cannot be read: {problem.strerror}. Check its permissions, and close it elsewhere."
        ) from None
    if content.startswith(b"version https://git-lfs"):
        raise TableError("it is only a Git LFS pointer. Run `git lfs pull`, or keep the file out of LFS.")
    return content


def _text(content: bytes, encoding: str | None) -> str:
    try:
        text = content.decode(encoding or "utf-8")
    except LookupError:
        raise TableError(f'there is no encoding {encoding}. Give one that Python knows, such as "cp1252".') from None
    except UnicodeError as error:
        line = content.count(b"\n", 0, getattr(error, "start", 0)) + 1
        raise TableError(
            f"it is not {encoding or 'UTF-8'} text. Save it as UTF-8, or name its encoding: Excel on Western Windows "
            'saves "CSV" with encoding="cp1252", and "Unicode Text" with encoding="utf-16".',
            f"line {line}",
        ) from None
    return text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def _body(content: bytes, columns: Columns, options: _Options) -> Body:
    """The libraries for YAML and xlsx are imported here, since they are slow to load."""
    if options.format == "xlsx":
        from .xlsx_reader import read_workbook

        if options.encoding is not None:
            raise TableError("a workbook states its own encoding. Leave encoding= out.")
        return read_workbook(content, columns, options.within)
    text = _text(content, options.encoding)
    if options.format in _SEPARATORS:
        if options.within is not None:
            raise TableError("it has no sheets or keys for within= to name. Leave that out.")
        return read_delimited(text, columns, _SEPARATORS[options.format], options.comment or ())
    if options.format == "yaml":
        from .yaml_reader import has_alias
        from .yaml_reader import parse_yaml as parse
    else:
        parse = {"toml": parse_toml, "json": parse_json, "jsonl": parse_json_lines}[options.format]
    if options.comment and options.format.startswith("json"):
        text = "\n".join("" if line.lstrip().startswith(options.comment) else line for line in text.split("\n"))
    if any(islice(re.finditer(_OBJECTS[options.format[0]], text), MAX_ROWS + 1, None)):
        too_many(MAX_ROWS, "rows and objects inside them")
    try:
        require_shallow(root := parse(text))
    except RecursionError:
        too_deep()
    except (ArithmeticError, ValueError):
        raise TableError("it holds a number too large to read. Round it.") from None
    body = body_in(root, columns, options.within)
    if options.format == "yaml":
        body.find_references = cache(lambda: "aliases" if has_alias(text) else "")
    return body


def _settle_notation(rows: list[dict[str, Any]], body: Body, columns: Columns) -> None:
    """A column can show that its commas mark thousands. Where decimals have commas, 1.250 may be 1250."""
    marks: set[str] = set()
    for name in (name for name, column in columns.items() if column.is_number):
        texts = {cell for cells in rows if isinstance(cell := cells.get(name), str) and not cell.isdecimal()}
        marks.update(map(decimal_mark, texts))
        if settled := settle_groups(texts):
            for cells in rows:
                if isinstance(cell := cells.get(name), str):
                    cells[name] = settled.get(cell, cell)
    columns.notation.points_may_group = "," in marks or (body.suggests_decimal_commas and "." not in marks)


def _with_parents(entries: Iterable[Entry], inherit: str) -> list[Pairs]:
    """The rows, and the parents that are written inside them."""
    objects = [entry.pairs for entry in entries]
    for pairs in objects if inherit else ():
        objects.extend(cell for key, cell in pairs if isinstance(cell, Pairs) and folded(key) == folded(inherit))
    return objects


def _build(file: Path, columns: Columns, options: _Options, skip: Skip | None, body: Body) -> Loaded:
    place: Any = ""
    try:
        every = drop_commented(body, options.comment or ())
        entries = select_data(body, every, columns, options.comment is not None, skip)
        if not entries:
            repair = "Check comment= and skip=." if body.entries and (skip or options.comment) else "Add one."
            raise TableError(f"it has no rows, so any promise about them would hold. {repair}")
        if len(entries) > MAX_ROWS:
            too_many(MAX_ROWS, "rows")
        family, cells = InheritanceResolver(every, columns, options.inherit), []
        for entry in entries:
            place = entry.location
            cells.append(family.resolve(entry))
        if not body.is_grid:
            place, objects = entries[0].location, _with_parents(every if family.key else entries, family.key)
            columns.require(objects, {entry.key_field for entry in entries}, family.key)
        _settle_notation(cells, body, columns)
        rows = []
        for entry, own in zip(entries, cells, strict=True):
            place = entry.location
            rows.append(columns.build(own, entry.pairs))
        if not body.is_grid:
            place = ""
            written = family.as_written(entries, cells)
            columns.refuse_stray_keys(list(written), bool(family.key), family.key)
            refuse_nested_rows(entries, columns, skip, family.key)
    except TableError as error:
        raise error.at(body.part, str(place)) from None
    return Loaded(str(file), body.part, tuple(rows), [entry.location for entry in entries])
