"""A copy of the user's files on another machine, where tasks give the same results as on the user's own."""

import dataclasses
import os
import sys
import sysconfig
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from ...language.core.errors import UsageError
from ...language.core.paths import short_path
from ..project.dependencies import Dependencies, is_local
from ..project.discovery import PACKAGE
from .executor import Task
from .session import WorkerSession
from .tasks import Progress

MAX_MIB = 16
T = TypeVar("T")


def _installations() -> list[Path]:
    return [PACKAGE, Path(sysconfig.get_path("purelib"))]


@dataclass(frozen=True)
class FileBundle:
    """Each file is unpacked under a `root` folder at its full original path, so imports and relative paths work."""

    files: dict[Path, bytes]
    cwd: Path
    import_roots: list[Path]
    installations: list[Path]
    bundled_prefix: str  # how the path of a bundled file starts in a message

    @classmethod
    def of(cls, needs: Dependencies) -> "FileBundle":
        present = [Path(file) for file, digest in needs.files.items() if digest]
        try:
            if sum(sizes := [file.stat().st_size for file in present]) > MAX_MIB << 20:
                largest = short_path(str(present[sizes.index(max(sizes))]))
                raise UsageError(f"The rules' files are too large to send: over {MAX_MIB} MiB, most of all {largest}.")
            files = {file: file.read_bytes() for file in present}
        except OSError as error:
            raise UsageError(f"{error.filename} cannot be sent: {error.strerror}.") from None
        # Only the place of a pyproject.toml matters to imports.
        projects = {folder / "pyproject.toml" for file in files for folder in file.parents}
        markers = {project: b"" for project in projects if os.path.isfile(project)}
        prefix = short_path(str(PACKAGE / "__init__.py")).removesuffix("__init__.py")
        return cls(markers | files, Path.cwd(), list(map(Path, needs.roots)), _installations(), prefix)

    def unpack(self, root: Path) -> None:
        _under(root, self.cwd).mkdir(parents=True, exist_ok=True)
        for file, content in self.files.items():
            _under(root, file).parent.mkdir(parents=True, exist_ok=True)
            _under(root, file).write_bytes(content)

    def relocate_task(self, root: Path, task: Task) -> Task:
        """The task, with each `Path` in its arguments leading to the copy."""

        def relocate(path: Path) -> Path:
            for theirs, ours in zip(self.installations, _installations(), strict=True):
                if path.is_relative_to(theirs) and not is_local(str(ours / path.relative_to(theirs))):
                    return ours / path.relative_to(theirs)
            return _under(root, path)

        function, arguments = task
        folders = [str(_under(root, folder)) for folder in self.import_roots]
        return _run_in_copy, (_under(root, self.cwd), folders, function, map_values(arguments, Path, relocate))

    def localize_result(self, root: Path, result: T) -> T:
        """The result, with each path in its texts as the user knows it."""

        def restore_paths(text: str) -> str:
            for folder in ("models/", "invariants/") if self.bundled_prefix != "ruleproof/" else ():
                text = text.replace(f"ruleproof/{folder}", self.bundled_prefix + folder)
            return text.replace(str(root), "")

        local: T = map_values(result, str, restore_paths)
        return local


def _under(root: Path, path: Path) -> Path:
    return root / path.relative_to(path.anchor)


def _run_in_copy(
    session: WorkerSession,
    progress: Progress,
    cwd: Path,
    folders: list[str],
    function: Callable[..., Any],
    arguments: Any,
) -> Any:
    if session.file is None:
        os.chdir(cwd)
        # The user's modules come after the standard library, but before any copy that this machine has of them.
        at = sys.path.index(sysconfig.get_path("stdlib")) + 1 if sysconfig.get_path("stdlib") in sys.path else 0
        sys.path[at:at] = folders
    return function(session, progress, *arguments)


def map_values(value: Any, kind: type[T], change: Callable[[T], T]) -> Any:
    """Plain data, with `change` made to each part of that kind."""
    if isinstance(value, kind):
        return change(value)
    if type(value) in (list, tuple, set):
        return type(value)(map_values(item, kind, change) for item in value)
    if type(value) is dict:
        return dict(map_values(list(value.items()), kind, change))
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return dataclasses.replace(value, **map_values(vars(value), kind, change))
    return value
