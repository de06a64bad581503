"""Checking an old contract on today's rules, in a worker."""

import ast
import importlib
import importlib.util
import pickle
import sys
from collections.abc import Collection
from functools import partial
from io import StringIO
from pathlib import Path
from types import ModuleType
from typing import Any

from ...language.core.reachability import imports_among, statements_in
from ...language.core.runtime import runtime
from ...language.core.source import Source
from ...language.instrument.modules import Wrap, run_module
from ...results.types import Result
from ...solvers.base.options import Options
from ..project.import_hook import read_source
from ..project.old_contracts import Helper, Hybrid
from . import tasks
from .bound_values import BoundReplacer
from .session import WorkerSession
from .tasks import Progress

_NAME, _CURRENT, _IMPORTED = "_ruleproof_old_contract", "_ruleproof_current", "_ruleproof_imported"


def check_hybrid(
    session: WorkerSession,
    progress: Progress,
    file: Path,
    hybrid: Hybrid,
    commit: str,
    result_id: str,
    options: Options,
) -> Result:
    """The old contract is declared by a last line added to today's file, so it loads as any other contract does."""
    tasks.import_engines(fuzzing=True)
    today = read_source(file)
    call = f"__import__({__name__!r}, fromlist=['declare']).declare(globals(), {pickle.dumps(hybrid)!r}, {commit!r})"
    tree = ast.Module([*today.tree.body, *ast.parse(f"{_NAME} = {call}").body], [])
    session.change(file, session.settings, source_overrides=[Source(today.filename, today.lines, tree)])
    if failure := tasks.find_load_failure(session, file, _NAME):
        return Result(result_id, "", "error", message=failure)
    return tasks.decide(session, progress, file, _NAME, result_id, options)[0]


def declare(today: dict[str, Any], pickled: bytes, commit: str) -> object:
    """The old contract, in a namespace of its own, so that today's rules keep their globals."""
    hybrid: Hybrid = pickle.loads(pickled)
    for helper in hybrid.helpers:
        _import_helper(helper, today["__package__"], commit)
    module = _new_module(f"{today['__name__']}_{commit}", hybrid.file, today["__package__"])
    namespace, current = vars(module), {name: today[name] for name in hybrid.current if name in today}
    imported = {name: today[name] for name in hybrid.imported if name in today}
    namespace |= current | {_CURRENT: current, _IMPORTED: imported}
    definitions = statements_in(hybrid.text)
    tree = ast.Module([definitions[k].node for k in hybrid.statements], [])
    if hybrid.bounds:
        tree = BoundReplacer(hybrid.bounds, today, namespace).visit(tree)
    _run_old_source(hybrid.file, hybrid.text, commit, namespace, tree, partial(_guard, imported))
    return namespace.pop(hybrid.name, None)


def _guard(imported: Collection[str], node: ast.stmt) -> ast.stmt:
    """No old statement may replace one of today's rules, and an import that now fails gives way to today's."""
    if isinstance(node, ast.ImportFrom) and node.module == "__future__":
        return node
    names = [each.bound_name for each in imports_among([node]) if each.bound_name in imported]
    handler = "".join(f"except ImportError: {name} = {_IMPORTED}[{name!r}]\n" for name in names)
    (guard,) = ast.parse(f"try: pass\n{handler}finally: globals().update({_CURRENT})").body
    assert isinstance(guard, ast.Try)
    for part in ast.walk(guard):
        ast.copy_location(part, node)
    guard.body = [node]
    return guard


def _run_old_source(
    file: Path,
    text: str,
    commit: str,
    namespace: dict[str, Any],
    tree: ast.Module | None = None,
    wrap: Wrap | None = None,
) -> None:
    """The old source is named as if in today's folder, so that a table's relative path leads to today's data."""
    filename = f"{file}@{commit}"
    runtime.source_overrides[filename] = Source(filename, StringIO(text).readlines(), tree)
    run_module(filename, b"", namespace, wrap)


def _new_module(name: str, file: Path, package: str) -> ModuleType:
    module = sys.modules[name] = ModuleType(name)
    module.__file__, module.__package__ = str(file), package
    return module


def _import_helper(helper: Helper, package: str, commit: str) -> None:
    is_package = helper.file.stem == "__init__"
    for name in (importlib.util.resolve_name(name, package) for name in helper.names):
        parent, _, last = name.rpartition(".")
        module = _new_module(name, helper.file, name if is_package else parent)
        if is_package:
            module.__path__ = [str(helper.file.parent)]
            for other, submodule in sys.modules.items():
                if other.rpartition(".")[0] == name:
                    setattr(module, other.rpartition(".")[2], submodule)
        if parent:
            setattr(importlib.import_module(parent), last, module)
        _run_old_source(helper.file, helper.text, commit, vars(module))
