"""Running changed source in place of a file, which stays as it is on disk."""

import ast
import os
import sys
import tokenize
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib.machinery import ModuleSpec, SourceFileLoader
from pathlib import Path
from types import CodeType, ModuleType

from ..language.errors import UsageError
from ..language.paths import short_path
from ..language.source import Source, planted
from ..solvers.faults import describe


def source_in(file: Path) -> Source:
    try:
        with tokenize.open(file) as stream:
            return Source(str(file), stream.readlines())
    except (OSError, SyntaxError, ValueError) as problem:
        why = describe(problem)
        raise UsageError(f"{short_path(str(file))} changed during the run ({why}). Run the command again.") from None


class _Loader(SourceFileLoader):
    def get_code(self, fullname: str) -> CodeType:
        return compile(ast.fix_missing_locations(planted[self.path].tree), self.path, "exec", dont_inherit=True)


class _Finder:
    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        finders = (finder for finder in sys.meta_path if finder is not self and hasattr(finder, "find_spec"))
        spec = next(filter(None, (finder.find_spec(name, path, target) for finder in finders)), None)
        if spec and spec.origin and (file := os.path.realpath(spec.origin)) in planted:
            spec.loader = _Loader(name, file)
        return spec


@contextmanager
def planting(sources: Sequence[Source]) -> Iterator[None]:
    """A module that is imported meanwhile comes from its source here, if there is one."""
    finders = [_Finder()] if sources else []
    planted.update({source.filename: source for source in sources})
    sys.meta_path[:0] = finders
    try:
        yield
    finally:
        planted.clear()
        sys.meta_path[:] = [finder for finder in sys.meta_path if finder not in finders]
