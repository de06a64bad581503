"""Making a worker import and read from a copy of the repository, wherever it would have used the working tree.

An editable install, PYTHONPATH or an absolute path would otherwise give the old side today's rules, data or program.
"""

import functools
import io
import os
import re
import sqlite3
import subprocess
import sys
import threading
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from types import ModuleType
from typing import Any

from ...language.core.errors import ModelError
from ...language.core.runtime import runtime
from .dependencies import is_local
from .git import Copy

# The functions that take a path first, by that parameter's name. The rest of the standard library calls these.
_OPEN_FUNCTIONS: dict[Callable[..., Any], str] = {io.open: "file", os.open: "path", sqlite3.connect: "database"}
_PATH_FUNCTIONS: dict[Callable[..., Any], str] = dict.fromkeys(
    (os.stat, os.access, os.listdir, os.scandir, os.chdir), "path"
)
_state = threading.local()


@dataclass(frozen=True)
class Redirect:
    """Maps paths under `top`, the working tree, to `copy`, which holds an earlier commit."""

    top: Path
    copy: Path
    renames: dict[Path, Path]  # the old name of each renamed file, by today's, both from the top
    contents: Copy

    def moved(self, path: str | Path) -> Path | None:
        """The copy's counterpart of a path, if that is one of the user's own in the working tree."""
        real = Path(path).resolve()
        if real.is_relative_to(self.copy) or not real.is_relative_to(self.top):
            return None
        today = real.relative_to(self.top)
        return self.copy / (today if (self.copy / today).exists() else self._path_before_renames(today))

    def today(self, file: Path) -> Path:
        """The path in the working tree of a file of the copy."""
        if not file.is_relative_to(self.copy):
            return file
        name = file.relative_to(self.copy)
        return self.top / next((new for new, old in self.renames.items() if old == name), name)

    def _path_before_renames(self, today: Path) -> Path:
        """The old path of a file or folder. For a folder, that is where most of its renamed files came from."""
        names: Counter[Path] = Counter()
        for new, old in self.renames.items():
            if new.is_relative_to(today) and (depth := len(new.parts) - len(today.parts)) <= len(old.parts):
                names[Path(*old.parts[: len(old.parts) - depth])] += 1
        return max(names, key=names.__getitem__, default=today)

    def _moved_code(self, path: str) -> Path | None:
        return self.moved(path) if is_local(str(Path(path, "module"))) else None

    def install(self) -> None:
        runtime.on_exit(sys.path.__setitem__, slice(None), list(sys.path))
        sys.path[:] = [str(self._moved_code(folder) or folder) for folder in sys.path]
        sys.meta_path.insert(0, self)
        runtime.on_exit(sys.meta_path.remove, self)
        wrappers = {
            id(function): self._wrap(function, name) for function, name in (_OPEN_FUNCTIONS | _PATH_FUNCTIONS).items()
        }
        for module in [module for module in sys.modules.values() if isinstance(module, ModuleType)]:
            for name, value in list(vars(module).items()):
                if id(value) in wrappers:
                    runtime.patch(module, name, wrappers[id(value)])
        runtime.add_audit_listener(["open"], self._refuse_working_tree)
        runtime.patch(subprocess.Popen, "__init__", self._wrap_popen(subprocess.Popen.__init__))

    def _wrap_popen(self, start: Callable[..., None]) -> Callable[..., None]:
        def __init__(process: Any, args: Any, *others: Any, **options: Any) -> None:
            if not getattr(_state, "busy", False):  # git is run in the working tree, to fetch a large file.
                is_one = isinstance(args, str | bytes | os.PathLike)
                args = self._old_word(args) if is_one else list(map(self._old_word, args))
                options |= {name: self._old_path(options[name], False) for name in {"cwd", "executable"} & {*options}}
            start(process, args, *others, **options)

        return __init__

    def _old_word(self, word: Any) -> str:
        """A word of a command, which may be an absolute path, or hold some as `--data=/game/cards.csv` does."""
        text = os.fsdecode(word)
        if os.path.isabs(text) and os.path.lexists(text):
            return str(self._old_path(text, False))
        paths = rf"(?:{re.escape(str(self.top))}|(?<![^\s\"'=])/)[^\s\"';]*"
        return re.sub(paths, lambda found: str(self._old_path(found[0], False)), text)

    def _wrap(self, function: Callable[..., Any], parameter: str) -> Callable[..., Any]:
        def call(*arguments: Any, **keywords: Any) -> Any:
            if arguments and keywords.get("dir_fd") is None:
                arguments = (self._old_path(arguments[0], function in _OPEN_FUNCTIONS), *arguments[1:])
            elif parameter in keywords:
                keywords[parameter] = self._old_path(keywords[parameter], function in _OPEN_FUNCTIONS)
            return function(*arguments, **keywords)

        # Like a built-in function, and unlike a plain one, this does not become a method when a class holds it.
        return staticmethod(functools.wraps(function)(call))

    def _old_path(self, path: Any, opening: bool) -> Any:
        """The path itself, unless it leads to one of the user's own files in the working tree."""
        if not isinstance(path, str | bytes | os.PathLike) or getattr(_state, "busy", False):
            return path
        _state.busy = True  # Guards against recursion, since the calls below use the wrapped functions.
        try:
            real = Path(os.path.realpath(os.fsdecode(path)))
            is_installed = real.is_relative_to(sys.prefix) and not self.top.is_relative_to(sys.prefix)
            is_own = not is_installed and is_local(str(real)) and is_local(str(real / "module"))
            moved = self.moved(real) if is_own and real.is_relative_to(self.top) else None
            if opening and (moved or real).is_relative_to(self.copy):
                self.contents.fetch_large_file(moved or real)
        finally:
            _state.busy = False
        return path if moved is None else os.fsencode(moved) if isinstance(path, bytes) else str(moved)

    def _refuse_working_tree(self, arguments: tuple[Any, ...], caller: object) -> None:
        """A class such as io.FileIO opens its file without any function that could be wrapped."""
        if self._old_path(arguments[0], opening=True) is not arguments[0]:
            raise ModelError(f"{arguments[0]} would be today's file. Read it with open(), or by a path from __file__.")

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        if name.partition(".")[0] == "ruleproof":
            return None
        others = (finder for finder in sys.meta_path if finder is not self and hasattr(finder, "find_spec"))
        spec = next(filter(None, (finder.find_spec(name, path, target) for finder in others)), None)
        places = spec and (list(spec.submodule_search_locations or ()) or [spec.origin or ""] * spec.has_location)
        if not places or not (moved := list(filter(None, map(self._moved_code, places)))):
            return spec
        if (found := PathFinder.find_spec(name, [str(place.parent) for place in moved])) is None:
            raise ModuleNotFoundError(f"No module named {name!r}", name=name)
        return found
