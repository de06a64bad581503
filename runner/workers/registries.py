"""Finding out whether an installed package has kept the user's functions or classes, as a registry of plug-ins does.

If it has, it would go on calling those after the user's files were imported again, with probes or other settings.
"""

import gc
import sys
from collections.abc import Collection
from functools import cache
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any

from ...language.core.own_packages import DEPENDENCIES
from ...language.core.ownership import OWN_MODULES
from ..project.dependencies import is_local


def is_registered(file: Path, modules_before: Collection[str]) -> bool:
    """Call this once the file has been imported. `modules_before` were there before any file of the user's."""
    packages = {name.partition(".")[0] for name in list(sys.modules) if name not in modules_before}
    packages -= {*sys.stdlib_module_names, *DEPENDENCIES}
    return _hold_users_code(file, frozenset(name for name in packages if "-packages" in _location_of(name)))


def _location_of(module: str) -> str:
    members = getattr(sys.modules.get(module), "__dict__", {})
    return str(members.get("__file__") or members.get("__path__") or "")


@cache
def _hold_users_code(file: Path, packages: frozenset[str]) -> bool:
    """A large library takes a while to search, so that is done once for each file."""
    namespaces = {name: vars(each) for name, each in list(sys.modules.items()) if isinstance(each, ModuleType)}
    local = {name for name, each in namespaces.items() if is_local(each.get("__file__") or "<none>")}
    seen = {id(each) for each in namespaces.values()}
    pending: list[Any] = [each for name, each in namespaces.items() if name.partition(".")[0] in packages]
    while pending:
        value = pending.pop()
        is_class = issubclass(type(value), type)
        home = value.__module__ if type(value) is FunctionType else _home_of(value if is_class else type(value))
        if home in local:
            return True
        if str(home).startswith(OWN_MODULES) or (is_class and str(home).partition(".")[0] not in packages):
            continue
        for part in (*gc.get_referents(value), *(type.__subclasses__(value) if is_class else ())):
            if id(part) not in seen:
                seen.add(id(part))
                pending.append(part)
    return False


def _home_of(cls: type) -> str:
    return str(vars(cls).get("__module__", "builtins"))
