"""Ways to run ruleproof on rules that a test writes."""

import itertools
import json
import linecache
import subprocess
import sys
import textwrap
import types
from dataclasses import dataclass
from pathlib import Path

from ruleproof.language.contracts import Contract
from ruleproof.solvers.checking import check
from ruleproof.solvers.options import Options

ROOT = Path(__file__).parent.parent
PRELUDE = (
    "import math; from dataclasses import dataclass, field, replace; from enum import Enum, IntEnum; "
    "from fractions import Fraction; from typing import NamedTuple; from ruleproof import *\n"
)
_numbers = itertools.count()


def module_from(source):
    """Import source text, with the usual names in scope. Its first line is line 1."""
    name = f"rules_{next(_numbers)}"
    text = textwrap.dedent(source).lstrip("\n")
    linecache.cache[f"{name}.py"] = (len(text), None, text.splitlines(keepends=True), f"{name}.py")
    module = sys.modules[name] = types.ModuleType(name)
    module.__file__ = f"{name}.py"
    exec(PRELUDE, vars(module))
    exec(compile(text, module.__file__, "exec", dont_inherit=True), vars(module))
    return module


def checked(contract, **options):
    return check(contract, contract.name, Options(**options))


def results_of(source, **options):
    """Check every contract in the source, in this process."""
    found = vars(module_from(source)).items()
    return {name: checked(value, **options) for name, value in found if isinstance(value, Contract)}


@dataclass
class Ran:
    status: int
    out: str
    err: str

    @property
    def text(self):
        return self.out + self.err

    @property
    def json(self):
        return json.loads(self.out)

    @property
    def contracts(self):
        """The JSON results, by the contract's own name."""
        return {entry["id"].rpartition("/")[2]: entry for entry in self.json["contracts"]}


def ruleproof(*arguments, cwd=None, program=(sys.executable, "-P", "-m", "ruleproof")):
    """Run the command as a user would. No run may ever show a traceback."""
    done = subprocess.run([*program, *map(str, arguments)], cwd=cwd, capture_output=True, encoding="utf-8")
    assert "Traceback" not in done.stdout + done.stderr, done.stderr
    return Ran(done.returncode, done.stdout, done.stderr)


def write(path, source):
    """Save rules, with the usual imports on line 1."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(PRELUDE + textwrap.dedent(source).lstrip("\n"), encoding="utf-8")
    return path
