"""Digests of the code that a verdict depends on, so that it is reused only where it would come out the same."""

import hashlib
import locale
import os
import sys
import sysconfig
import time
from collections.abc import Iterator
from functools import cache
from importlib.metadata import distributions, version
from pathlib import Path

from ..project.discovery import PACKAGE

_SETTING_PYTHON = ("PYTHON", "LANG", "LC_", "TZ")  # how the variables start that Python's native code reads


def _modules(package: Path) -> Iterator[Path]:
    yield from sorted(file for suffix in ("py", "csv") for file in package.glob(f"[!.]*.{suffix}"))
    for marker in sorted(package.glob("*/__init__.py")):
        yield from _modules(marker.parent)


@cache
def version_key() -> dict[str, str]:
    """The versions that a verdict depends on. The version of ruleproof is a digest of its code."""
    code = hashlib.sha256()
    for module in _modules(PACKAGE):
        code.update(f"{module.relative_to(PACKAGE).as_posix()}\0{module.read_text(encoding='utf-8')}\0".encode())
    return {
        "Python": "{}.{}".format(*sys.version_info),
        "ruleproof": code.hexdigest()[:12],
        **{name: version(name) for name in ("hypothesis", "z3-solver")},
    }


def describe_process() -> list[object]:
    """All that a worker takes from this process and its installation, besides its folder and the variables."""
    variables = sorted(each for each in os.environ.items() if each[0].startswith(_SETTING_PYTHON))
    python = sys.version, str(sys.flags), sys.warnoptions, sysconfig.get_platform(), sys.path
    return [version_key(), digest_installed_packages(), python, variables, locale.getencoding(), time.tzname]


def digest_installed_packages() -> str:
    """A digest of the installed packages, since rules can be among them."""
    records = sorted({each.read_text("RECORD") or each.read_text("PKG-INFO") or "" for each in distributions()})
    return hashlib.sha256("".join(records).encode()).hexdigest()
