"""Naming the files of a commit's temporary copy by their places in the working tree, so that the cache finds them."""

import os
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from ...language.core.errors import UsageError
from ..project.dependencies import is_local
from ..project.discovery import PACKAGE
from ..project.inputs import PATH_KINDS, Input, Inputs
from .dask_files import map_values

T = TypeVar("T")


class Relocation:
    """That of the working tree itself, which moves nothing."""

    label = ""  # added to the key of each result that is stored
    is_exact = True  # whether each file has only one meaning

    def to_working_tree(self, value: T) -> T:
        return value

    def to_copy(self, value: T) -> T:
        return value

    def inputs_in_working_tree(self, inputs: Inputs) -> Inputs:
        return inputs

    def locate(self, asked: Input) -> Input:
        """Where to read an input that was stored."""
        return asked

    def contains(self, inputs: Inputs) -> bool:
        """Whether a task that had these inputs in the working tree could have them here."""
        return True


@dataclass
class CommitRelocation(Relocation):
    """`copy` is alone in a temporary folder. `fetch` replaces a Git LFS pointer there with its content."""

    top: Path
    copy: Path
    fetch: Callable[[Path], None]

    def __post_init__(self) -> None:
        self.label = " at a commit"
        # In ruleproof's own repository a bundled file is both today's, as a part of the package, and the commit's.
        self.is_exact = not PACKAGE.is_relative_to(self.top) or "site-packages" in PACKAGE.parts

    def to_working_tree(self, value: T) -> T:
        texts = map_values(value, str, lambda text: text.replace(str(self.copy), str(self.top)))
        moved: T = map_values(texts, Path, lambda path: Path(_move(str(path), self.copy, self.top)))
        return moved

    def to_copy(self, value: T) -> T:
        moved: T = map_values(value, Path, lambda path: Path(self._in_copy(str(path))))
        return moved

    def inputs_in_working_tree(self, inputs: Inputs) -> Inputs:
        moved: Inputs = {}
        for (kind, subject), value in inputs.items():
            place = _move(subject, self.copy, self.top) if kind in PATH_KINDS else subject
            if not Path(place).is_relative_to(self.copy.parent):  # The rest of that folder is always empty.
                # Two names for one file may have given different values, and then nothing must match.
                moved[Input(kind, place)] = value if moved.get(Input(kind, place), value) == value else "ambiguous"
        return moved

    def locate(self, asked: Input) -> Input:
        if asked.kind not in PATH_KINDS:
            return asked
        place = self._in_copy(asked.subject)
        if asked.kind == "content":
            with suppress(OSError, UsageError):
                if (file := Path(place).resolve()).is_relative_to(self.copy):
                    self.fetch(file)
        return Input(asked.kind, place)

    def contains(self, inputs: Inputs) -> bool:
        read = (subject for kind, subject in inputs if kind in ("content", "names", "entries"))
        return all(Path(subject).is_relative_to(self.top) for subject in read if _is_own(subject))

    def _in_copy(self, path: str) -> str:
        return _move(path, self.top, self.copy) if _is_own(path) else path


def _is_own(path: str) -> bool:
    return is_local(os.path.join(path, "module"))


def _move(path: str, old: Path, new: Path) -> str:
    return str(new / Path(path).relative_to(old)) if Path(path).is_relative_to(old) else path
