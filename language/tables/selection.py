"""Which rows are data. One that may or may not be is refused until `comment=` or `skip=` says."""

import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from decimal import Decimal
from fractions import Fraction
from statistics import median
from typing import Any

from .cells import (
    NULL,
    Body,
    Entry,
    Pairs,
    PlainScalar,
    TableError,
    folded,
    is_blank,
    is_comment_key,
    listed,
    literal,
    quoted,
)
from .numbers import is_numeral
from .schema import Columns, Keys, objects_in
from .values import read_number

Skip = Callable[[Mapping[str, Any]], object]

_PREFIX = re.compile(r"#|//|;|--(?!-)")
_HASHED_DATA = re.compile(r"#(|\d.*|(?-i:[A-Z][A-Z_-]*\d[\w-]*)|[0-9a-f]{3,8})", re.IGNORECASE)  # an id or a colour
_SPREADSHEET_ERROR = re.compile(r"#(N/A|[A-Z/0]+[!?])")
_SUMMARY = re.compile(
    r"\b((grand|sub)[ -]?)?(totals?|sum|average|avg|mean|median|totale|totaal|gesamt|summe|somme|suma|razem"
    r"|итого|всего|合計|合计|总计|합계)\b",
    re.IGNORECASE,
)
MAX_NAMED = 20  # dividers, in one repair
_RULER = re.compile(r"[-=_*~]{3,}")


class RawRow(Mapping[str, Any]):
    """What `skip` is given. A key matches as a heading matches a field."""

    def __init__(self, pairs: Mapping[str, Any]) -> None:
        self._cells = dict(pairs)
        self._folded = {folded(key): cell for key, cell in reversed(self._cells.items())}

    def __getitem__(self, key: str) -> Any:
        if key in self._cells:
            return _plain(self._cells[key])
        if isinstance(key, str) and folded(key) in self._folded:
            return _plain(self._folded[folded(key)])
        raise KeyError(key)

    def __iter__(self) -> Iterator[str]:
        return iter(self._cells)

    def __len__(self) -> int:
        return len(self._cells)


def _plain(cell: Any) -> Any:
    """As the format's usual library gives it."""
    if isinstance(cell, Pairs):
        return {key: _plain(item) for key, item in cell}
    if isinstance(cell, list):
        return list(map(_plain, cell))
    if isinstance(cell, PlainScalar):
        return cell.resolve()
    if isinstance(cell, Decimal):
        return int(cell) if cell.is_finite() and cell.adjusted() < 400 and cell == int(cell) else float(cell)
    if isinstance(cell, TableError):
        raise cell
    return None if cell is NULL else cell.strip() if isinstance(cell, str) else cell


def _label(entry: Entry) -> tuple[str, Any]:
    """The row's key, or else its first filled cell, after the heading for it."""
    if entry.key is not None:
        return entry.key_field or "key", entry.key
    return next(((key, cell) for key, cell in entry.pairs if not is_blank(cell)), ("", ""))


def _is_skipped(entry: Entry, skip: Skip) -> bool:
    row = RawRow(dict([_label(entry)] * (entry.key is not None)) | dict(entry.pairs))
    try:
        return bool(skip(row))
    except TableError as error:
        raise error.at(str(entry.location)) from None
    except KeyError as missing:
        problem = f"skip= asks for {missing}, and the row has only {listed(row)}. Use row.get({missing})."
        raise TableError(problem, str(entry.location)) from None
    except Exception as error:
        problem = f"skip= raised {type(error).__name__}: {error}. It is given the row's cells as they are written."
        raise TableError(problem, str(entry.location)) from None


def _leading_text(entry: Entry) -> str:
    """Where a comment's prefix would be."""
    if entry.key is not None or not entry.pairs:
        return entry.key or ""
    first = entry.pairs[0][1]
    if is_blank(first) and (_count_filled(entry) == 1 or entry.pairs[0][0].startswith("(column")):
        first = _label(entry)[1]
    return first.strip() if isinstance(first, str) else ""


def _count_filled(entry: Entry) -> int:
    return sum(not is_blank(cell) for _, cell in entry.pairs)


def _is_plainly_a_comment(entry: Entry, text: str, columns: Columns) -> bool:
    """Prose after the prefix, with nothing in the row that a game would use."""
    if entry.key is not None:
        return not columns.cells_of(entry.pairs)
    if _count_filled(entry) == 1:
        is_prose = bool(re.match(r"(#|//|;|--)([ #/;=-]|$)", text)) and len(entry.pairs) + len(text) > 2
        lacks = set(columns.find_lacking(columns.cells_of(entry.pairs))) & set(columns.required)
        return is_prose or (bool(lacks) and not _HASHED_DATA.fullmatch(text))
    typed = [(columns[name], cell) for name, cell in columns.cells_of(entry.pairs).items() if not columns[name].is_text]
    has_value = any(column.fits(cell) for column, cell in typed) or any(is_numeral(cell) for _, cell in entry.pairs)
    return bool(re.match(r"(#+|//) ", text)) and any(each.is_number for each in columns.values()) and not has_value


def _drop_comments(body: Body, entries: list[Entry], columns: Columns) -> list[Entry]:
    """With no `comment=`. A lone `#` that a field reads is a glyph, and a column may be all ids or colours."""
    kept, doubtful = [], []
    for entry in entries:
        text = _leading_text(entry) if body.is_grid or entry.key is not None else ""
        if _PREFIX.match(text) and not _SPREADSHEET_ERROR.fullmatch(text):
            if _is_plainly_a_comment(entry, text, columns):
                continue
            if not (len(text) == 1 and (entry.key or columns.fields_for(entry.pairs[0][0]))):
                doubtful.append((entry, text))
        kept.append(entry)
    if doubtful and not all(_HASHED_DATA.fullmatch(_leading_text(entry)) for entry in kept if _leading_text(entry)):
        entry, text = doubtful[0]
        prefix = literal(_PREFIX.findall(text)[0])
        raise TableError(
            f"{quoted(text)} may be data, or a row that is switched off. "
            f'Add comment={prefix} to table() to leave such rows out, or comment="" to read them.',
            str(entry.location),
        )
    return kept


def _read_numbers(entry: Entry, columns: Columns) -> dict[str, Fraction]:
    numbers = {}
    for name, cell in columns.cells_of(entry.pairs).items():
        with suppress(TableError):
            if columns[name].is_number and not is_blank(cell):
                numbers[name] = read_number(cell, points_may_group=False)
    return numbers


def _adds_up(entry: Entry, above: list[Entry], columns: Columns, fewest: int) -> bool:
    """Whether each of its numbers is the sum of its column, and one has at least `fewest` terms."""
    own = _read_numbers(entry, columns)
    terms: dict[str, list[Fraction]] = {name: [] for name in own}
    for other in above:
        for name, number in _read_numbers(other, columns).items():
            if number and name in own:
                if abs(number) > abs(own[name]):
                    return False
                terms[name].append(number)
    return any(len(each) >= fewest for each in terms.values()) and all(sum(terms[name]) == own[name] for name in own)


def _is_unnamed(entry: Entry, columns: Columns) -> bool:
    texts = [cell for name, cell in columns.cells_of(entry.pairs).items() if columns[name].is_text]
    return bool(texts) and all(map(is_blank, texts))


def _may_name_types(entry: Entry, columns: Columns) -> bool:
    filled = [str(cell).strip().lower() for cell in columns.cells_of(entry.pairs).values() if not is_blank(cell)]
    return bool(filled) and all(text in ("str", "string") for text in filled)


def _find_ambiguous(body: Body, entries: list[Entry], columns: Columns) -> Iterator[tuple[Entry, str]]:
    """The rows that may not be data, each with what else it may be."""
    counts = list(map(_count_filled, entries)) if body.is_grid else []
    is_sparse, is_wide = max(counts, default=0) < 2, 2 * sum(count > 2 for count in counts) >= len(counts)
    # In a wide table, a divider may also fill the column that marks the end of each line.
    most_filled = 2 if counts and median(counts) >= 10 else 1
    start = 0
    for k, entry in enumerate(entries):
        label = _label(entry)[1]
        text = label.strip() if isinstance(label, str) else ""
        if _SUMMARY.search(text):
            is_summary = _SUMMARY.fullmatch(text.strip(" :*=-.")) and len(entries) > 1
            if is_summary or _adds_up(entry, entries[start:k], columns, 2):
                yield entry, "a row of totals"
            start = k + 1
        elif not body.is_grid:
            continue
        elif k == 0 and _may_name_types(entry, columns):
            yield entry, "a row of type names"
        elif k == len(entries) - 1 and _adds_up(entry, entries[:k], columns, 2 if _is_unnamed(entry, columns) else 3):
            yield entry, "a row of totals"
        elif _RULER.fullmatch(text) and all(cell == label or is_blank(cell) for _, cell in entry.pairs):
            yield entry, "a divider"
        elif counts[k] <= most_filled and text and not is_sparse and not is_numeral(text):
            cells = columns.cells_of(entry.pairs)
            if is_wide or any(map(is_blank, cells.values())):
                yield entry, "a divider"


def _refuse_ambiguous(body: Body, entries: list[Entry], columns: Columns) -> None:
    if not (doubtful := list(_find_ambiguous(body, entries, columns))):
        return
    labels: dict[str, dict[str, None]] = {}
    for entry, _ in doubtful:
        key, cell = _label(entry)
        labels.setdefault(key, {})[literal(_plain(cell))] = None
    tests = [
        f"row.get({literal(key)}) " + (f"in ({', '.join(texts)})" if len(texts) > 1 else f"== {''.join(texts)}")
        for key, texts in labels.items()
    ]
    entry, kind = doubtful[0]
    are_dividers = all(_count_filled(other) == 1 for other, _ in doubtful)
    others = f" So may {len(doubtful) - 1} more." * (len(doubtful) > 1)
    test = (
        " or ".join(tests)
        if len(doubtful) <= MAX_NAMED or not are_dividers
        else "sum(cell != '' for cell in row.values()) == 1"
    )
    raise TableError(
        f"{quoted(_label(entry)[1])} may be data, or {kind}.{others} Add `skip=lambda row: {test}` "
        "to table() to leave such rows out, or `skip=lambda row: False` to read them.",
        str(entry.location),
    )


def _find_nested(cell: Any, keys: Keys) -> Iterator[tuple[Keys, Pairs]]:
    for pairs in objects_in(cell):
        yield keys, pairs
        for key, item in pairs:
            yield from _find_nested(item, (*keys, key))


def refuse_nested_rows(entries: list[Entry], columns: Columns, skip: Skip | None, parent_key: str) -> None:
    """An unread object that has the fields of a row may be one. TOML's `[imp.elite]` lies inside `imp`."""
    names = {name for name in columns if folded(name) in ("id", "key", "name")} | {entries[0].key_field}
    for entry in entries:
        for key, cell in entry.pairs:
            is_read = columns.fields_for(key) or folded(key) == folded(parent_key)
            if not isinstance(cell, list | Pairs) or is_read or is_comment_key(key):
                continue
            needed = set(columns.required) - names or columns.cells_of(entry.pairs).keys() - names
            for keys, pairs in _find_nested(cell, (key,)):
                fields = {name for inner, _ in pairs for name in columns.fields_for(inner)} - names
                is_variant = entry.key is not None and all(columns.fields_for(inner) for inner, _ in pairs)
                if fields and (fields >= needed or is_variant):
                    _refuse_nested_row(entry, keys, pairs, columns[min(fields)].keys, skip)


def _refuse_nested_row(entry: Entry, keys: Keys, pairs: Pairs, field: Keys, skip: Skip | None) -> None:
    name, skipping = ".".join(keys), ""
    if entry.key is not None:
        name = f"{entry.key}.{name}"
        with suppress(TableError):
            if skip and _is_skipped(entry._replace(key=name, pairs=pairs), skip):
                return
        skipping = (
            f' To leave such rows out, add `skip=lambda row: "." in row[{literal(_label(entry)[0])}]` to table().'
        )
    naming = ", ".join(map(literal, (*keys, *field)))
    raise TableError(
        f"{name} may be a row of its own. If so, move it beside the others, as {literal(name)} with its quotes. If it "
        f"is part of this row, read it with a field: = column({naming}, optional=True).{skipping}",
        str(entry.location),
        f"column {keys[0]}",
    )


def drop_commented(body: Body, comment: tuple[str, ...]) -> list[Entry]:
    return [entry for entry in body.entries if not comment or not _leading_text(entry).startswith(comment)]


def select_data(
    body: Body, entries: list[Entry], columns: Columns, is_comment_stated: bool, skip: Skip | None
) -> list[Entry]:
    if skip is not None:
        entries = [entry for entry in entries if not _is_skipped(entry, skip)]
    if not is_comment_stated:
        entries = _drop_comments(body, entries, columns)
    if skip is None:
        _refuse_ambiguous(body, entries, columns)
    return entries
