"""Which of the user's files some rules need: the modules that they import, and the data that they open.

The opened files are among the recorded inputs. The import closure adds modules that have not been imported yet.
"""

import ast
import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from ...language.core.ownership import is_users_file
from ...language.core.reachability import find_reachable, imports_among, module_files
from .discovery import PACKAGE
from .inputs import UNREADABLE, Input, Inputs, read_input
from .loader import search_path

# The digest of each file, by its absolute path. A file that cannot be read has None.
Digests = dict[str, str | None]

BUNDLED_FOLDERS = tuple(f"{PACKAGE / folder}{os.sep}" for folder in ("models", "invariants"))
_NOT_LOCAL = ("/dev/", "/proc/", "/sys/", *BUNDLED_FOLDERS)


def is_local(file: str) -> bool:
    """Whether a file is the user's own, and no part of Python, of ruleproof or of an installed package."""
    elsewhere = file.startswith(_NOT_LOCAL) or any(part in file for part in ("site-packages", "dist-packages"))
    return is_users_file(file) and not elsewhere and os.path.dirname(file) != str(PACKAGE)


def digest(file: str | Path) -> str | None:
    value = read_input(Input("content", str(file)), {})
    return None if value.startswith(UNREADABLE) else value


def local_files(inputs: Inputs) -> Digests:
    """The user's own files among the inputs, other than those that the rules write themselves."""
    written = {os.path.abspath(subject) for kind, subject in inputs if kind == "unknown" and os.path.isabs(subject)}
    read = {os.path.abspath(subject): value for (kind, subject), value in inputs.items() if kind == "content"}
    return {
        file: None if value.startswith(UNREADABLE) else value
        for file, value in read.items()
        if is_local(file) and file not in written
    }


@dataclass
class Dependencies:
    files: Digests = field(default_factory=dict)
    roots: list[str] = field(default_factory=list)  # where modules came from, besides the usual folders

    def add(self, other: "Dependencies") -> None:
        self.files |= other.files
        self.roots = sorted({*self.roots, *other.roots})


def collect_dependencies(loaded: Path, inputs: Inputs, modules_before: frozenset[str]) -> Dependencies:
    """The dependencies of a file that was just loaded, with the modules that its functions would import if called."""
    files, roots = local_files(inputs), set[Path]()
    for name in sys.modules.keys() - modules_before:
        if (file := getattr(sys.modules[name], "__dict__", {}).get("__file__")) in files:
            with suppress(IndexError):
                roots.add(Path(file).parents[name.count(".") + (Path(file).stem == "__init__")])
    folders = roots | {Path(folder).absolute() for folder in sys.path}

    def imported_by(source: Path) -> Iterator[Path]:
        for root, module in _imports(source, folders):
            if is_local(str(module)):
                roots.update({root} & folders)
                yield module

    sources = find_reachable([Path(file) for file in files if file.endswith(".py")], imported_by)
    files |= {str(source): digest(source) for source in sources if str(source) not in files}
    return Dependencies(files, sorted({*map(str, roots)} - {*search_path(loaded)}))


def _imports(source: Path, folders: set[Path]) -> Iterator[tuple[Path, Path]]:
    """Each file that an import in the source could mean, as a pair of the search root and the file."""
    try:
        tree = ast.parse(source.read_bytes())
    except (OSError, SyntaxError, ValueError):
        return
    for imported in imports_among(ast.walk(tree)):
        # Importing a module also runs each package above it.
        for name in (imported.path[: k + 1] for k in range(len(imported.path))):
            for root in imported.roots(source, folders):
                yield from ((root, file) for file in module_files([root], name) if os.path.isfile(file))
