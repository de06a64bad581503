"""A hook between reading a table's file and building its rows, so that the rules can see what an edit would give."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Protocol

from ..core.runtime import runtime
from .cells import Body
from .provenance import Loaded
from .schema import Columns


class Editor(Protocol):
    def __call__(self, file: Path, body: Body, columns: Columns, build: Callable[[Body], Loaded]) -> Loaded:
        """What `build` makes of the body, with any changes."""


def editing_tables(editor: Editor | None) -> AbstractContextManager[None]:
    """Inside, each table goes through the editor, unless its class already keeps it from an earlier call."""
    return runtime.patched(runtime, {"table_editor": editor})


def apply_editor(file: Path, body: Body, columns: Columns, build: Callable[[Body], Loaded]) -> Loaded:
    editor: Editor | None = runtime.table_editor
    return editor(file, body, columns, build) if editor else build(body)
