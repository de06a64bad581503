"""YAML, from the parser's events alone. No tag builds an object, and the field's type says what a word means."""

import re
from dataclasses import dataclass, field
from typing import Any

import yaml

from .cells import MAX_CELLS, MAX_DEPTH, NULL, Pairs, PlainScalar, TableError, quoted, tag_error, too_deep, too_many

_LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
_PLAIN_TAGS = {
    None,
    "!",
    *(f"tag:yaml.org,2002:{kind}" for kind in ("str", "int", "float", "bool", "null", "seq", "map")),
}
_COLON = re.compile(r"\s*:")
_NULLS = {"~", "null", "Null", "NULL"}


@dataclass
class _OpenCollection:
    """A list or a mapping whose end is still to come."""

    start: Any
    count_before: int
    items: list[Any] = field(default_factory=list)
    stray: TableError | None = None  # if the latest key has no colon


def _mapping(items: list[Any], line: int) -> Pairs:
    """A mapping's own keys override those that `<<` merges in, and an earlier source overrides a later one."""
    given = [(key, value) for key, value in zip(items[::2], items[1::2], strict=True) if isinstance(key, str)]
    pairs = [pair for pair in given if pair[0] != "<<"]
    merges = (value if isinstance(value, list) else [value] for key, value in given if key == "<<")
    taken = {key for key, _ in pairs}
    for source in (source for merge in merges for source in merge):
        if not isinstance(source, Pairs):
            raise TableError("<< merges only mappings. Give it an alias of one, such as *base.", f"line {line}")
        pairs += [pair for pair in source if pair[0] not in taken]
        taken.update(key for key, _ in source)
    mapping = Pairs(pairs)
    mapping.line = line
    return mapping


class _Builder:
    """`count` includes all that each alias expands to, which limits a "billion laughs" file."""

    def __init__(self, text: str) -> None:
        self.open, self.count = [_OpenCollection(None, 0)], 0
        self.lines = re.split("[\n\x85\u2028\u2029]", text)  # as YAML counts them
        self.anchors: dict[str, tuple[Any, int]] = {}

    def take(self, event: Any) -> None:
        if isinstance(event, yaml.ScalarEvent):
            holder = self.open[-1]
            is_key = isinstance(holder.start, yaml.MappingStartEvent) and len(holder.items) % 2 == 0
            value = (
                PlainScalar(event.value) if is_key and not event.style else event.value if is_key else _scalar(event)
            )
            if is_key and holder.start.flow_style:
                self._check_colon(event, holder)
            elif holder.stray:
                value, holder.stray = value if event.value else holder.stray, None
            self.count += 1
            self._add(value, event.anchor, 1)
        elif isinstance(event, yaml.CollectionStartEvent):
            self.open.append(_OpenCollection(event, self.count))
            self.count += 1
            if len(self.open) > MAX_DEPTH + 1:
                too_deep()
        elif isinstance(event, yaml.CollectionEndEvent):
            done = self.open.pop()
            is_list = isinstance(event, yaml.SequenceEndEvent)
            node: Any = done.items if is_list else _mapping(done.items, done.start.start_mark.line + 1)
            if (tag := _own_tag(done.start)) and is_list:
                node = tag_error(tag)
            elif tag:
                node.tag = tag
            self._add(node, done.start.anchor, self.count - done.count_before)
        elif isinstance(event, yaml.AliasEvent):
            if event.anchor not in self.anchors:
                raise TableError(f"*{event.anchor} has no anchor. Finish &{event.anchor} before it.", _line(event))
            node, size = self.anchors[event.anchor]
            self.count += size
            self._add(node, None, size)

    def _check_colon(self, key: Any, holder: _OpenCollection) -> None:
        """In braces a comma ends a value, so `{cost: 1,500}` has the cost 1 and a key 500."""
        holder.stray = None
        if not _COLON.match(self.lines[key.end_mark.line], key.end_mark.column):
            holder.stray = TableError(
                f"{quoted(key.value)} is read as a key with no value. Write a number without commas, "
                "put quotes round text that has one, and put a colon and a space after a key."
            )
            if holder.items and isinstance(holder.items[-1], PlainScalar):
                holder.items[-1] = holder.stray

    def _add(self, node: Any, anchor: str | None, size: int) -> None:
        if self.count > MAX_CELLS:
            too_many(MAX_CELLS, "values once its aliases are written out")
        if anchor:
            self.anchors[anchor] = node, size
        self.open[-1].items.append(node)


def _own_tag(event: Any) -> str:
    """One that the game defines. It matters only in a cell that is read, and on a row it is just a class's name."""
    return "" if event.tag in _PLAIN_TAGS else str(event.tag).replace("tag:yaml.org,2002:", "!!")


def _scalar(event: Any) -> Any:
    if tag := _own_tag(event):
        return tag_error(tag)
    if event.style or event.tag in ("!", "tag:yaml.org,2002:str"):
        return event.value
    return NULL if event.value in _NULLS else PlainScalar(event.value) if event.value else None


def _line(event: Any) -> str:
    return f"line {event.start_mark.line + 1}"


def parse_yaml(text: str) -> Any:
    """Several documents are read as a list of them."""
    builder = _Builder(text)
    try:
        for event in yaml.parse(text, _LOADER):
            builder.take(event)
    except yaml.YAMLError as error:
        mark, problem = getattr(error, "problem_mark", None), getattr(error, "problem", None)
        if "nesting depth" in (problem or ""):  # The parser reads ahead, and can meet its own limit first.
            too_deep()
        place = (f"line {mark.line + 1}", f"column {mark.column + 1}") if mark else ()
        reason = problem or " ".join(str(error).split())
        raise TableError(f"this is not YAML ({reason}). Check the indents and quotes.", *place) from None
    documents = [document for document in builder.open[0].items if document is not None]
    return documents[0] if len(documents) == 1 else documents


def has_alias(text: str) -> bool:
    """The text must be valid YAML."""
    return any(isinstance(event, yaml.AliasEvent) for event in yaml.parse(text, _LOADER))
