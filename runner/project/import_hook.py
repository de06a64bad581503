"""The import hook for users' modules. It can run changed source in place of a file, which stays as it is on disk."""

import os
import sys
import tokenize
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib.machinery import ModuleSpec, SourceFileLoader
from pathlib import Path
from types import CodeType, ModuleType

from ...interpreter.user_errors import describe
from ...language.core.errors import UsageError
from ...language.core.exact_numbers import forget_conversions
from ...language.core.inexact_log import clear_log
from ...language.core.own_packages import is_in_own_package
from ...language.core.paths import short_path
from ...language.core.runtime import runtime
from ...language.core.source import Source
from ...language.instrument.decimals import decimals_as_floats
from ...language.instrument.modules import run_module
from ...language.instrument.standalone import compile_standalone
from .dependencies import BUNDLED_FOLDERS, is_local


def read_source(file: Path) -> Source:
    try:
        with tokenize.open(file) as stream:
            return Source(str(file), stream.readlines())
    except (OSError, SyntaxError, ValueError) as problem:
        why = describe(problem)
        raise UsageError(f"{short_path(str(file))} changed during the run ({why}). Run the command again.") from None


class _Loader(SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        run_module(self.path, self.get_data(self.path), vars(module))


class _InstalledLoader(SourceFileLoader):
    def get_code(self, fullname: str) -> CodeType:
        return compile_standalone(self.get_data(self.path), self.path, "exec")


class _Finder:
    def __init__(self) -> None:
        self._is_delegating = False  # Guards against recursion, since another finder may also delegate to the rest.

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        if self._is_delegating:
            return None
        self._is_delegating = True
        try:
            finders = (finder for finder in sys.meta_path if hasattr(finder, "find_spec"))
            spec = next(filter(None, (finder.find_spec(name, path, target) for finder in finders)), None)
        finally:
            self._is_delegating = False
        if spec and spec.origin and isinstance(spec.loader, SourceFileLoader):
            if (file := os.path.realpath(spec.origin)) in runtime.source_overrides:
                spec.loader = _Loader(name, file)
            elif is_local(spec.origin) or spec.origin.startswith(BUNDLED_FOLDERS):
                spec.loader = _Loader(name, spec.origin)
            elif is_in_own_package(spec.origin):
                spec.loader = _InstalledLoader(name, spec.origin)
        return spec


@contextmanager
def instrument_imports(sources: Sequence[Source]) -> Iterator[None]:
    """Instrument the user's modules that are imported in this block. Each of `sources` replaces its file."""
    finder = _Finder()
    clear_log()
    forget_conversions()
    runtime.source_overrides.update({source.filename: source for source in sources})
    sys.meta_path.insert(0, finder)
    try:
        with decimals_as_floats():
            yield
    finally:
        runtime.source_overrides.clear()
        sys.meta_path.remove(finder)
