"""Ways to run ruleproof on rules that a test writes."""

import contextlib
import itertools
import json
import linecache
import os
import shutil
import subprocess
import sys
import textwrap
import types
from dataclasses import dataclass, replace
from pathlib import Path

import pytest
from click.testing import CliRunner

from ruleproof.cli import main
from ruleproof.interpreter.randomness.interception import intercept
from ruleproof.language.contracts import Contract
from ruleproof.reports.content.reasons import message_text, optional_text
from ruleproof.runner.workers import tasks
from ruleproof.runner.workers.inline import InlineExecutor
from ruleproof.runner.workers.session import WorkerSession
from ruleproof.solvers.base.options import Options
from ruleproof.solvers.check import check

ROOT = Path(__file__).parent.parent
PRELUDE = (
    "import math; from dataclasses import dataclass, field, replace; from enum import Enum, IntEnum; "
    "from fractions import Fraction; from typing import NamedTuple; from ruleproof import *\n"
)
_numbers = itertools.count()
intercept()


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


def in_words(result):
    """The result, with its message and notes as a user reads them."""
    return replace(result, message=optional_text(result.message), notes=list(map(message_text, result.notes)))


def checked(contract, **options):
    return in_words(check(contract, contract.name, Options(**options)))


def results_of(source, **options):
    """Check every contract in the source, in this process."""
    found = vars(module_from(source)).items()
    return {name: checked(value, **options) for name, value in found if isinstance(value, Contract)}


def file_results(file, **options):
    """Check every contract of a file as a worker does, in this process."""
    session = WorkerSession({})
    try:
        names = list(session.open(file).contracts)
        return {
            name: in_words(tasks.check(session, lambda _: None, file, name, name, Options(**options), ()))
            for name in names
        }
    finally:
        session.close()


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


def ruleproof(*arguments, cwd=None):
    """Run the command in this process, where nothing stops a rule that never returns or that ends the process."""
    assert _python_variables() == _AT_START, "Python reads these as it starts. Use ruleproof_process."
    with contextlib.chdir(cwd or "."):
        done = CliRunner().invoke(
            main, list(map(str, arguments)), prog_name="ruleproof", obj=InlineExecutor, catch_exceptions=False
        )
    return _without_traceback(Ran(done.exit_code, done.stdout, done.stderr))


def ruleproof_process(*arguments, cwd=None, program=(sys.executable, "-P", "-m", "ruleproof")):
    """Run the command as a user would, with its worker processes. It is slow, so it is for e2e/ and packaging/."""
    done = subprocess.run([*program, *map(str, arguments)], cwd=cwd, capture_output=True, encoding="utf-8")
    return _without_traceback(Ran(done.returncode, done.stdout, done.stderr))


def _without_traceback(ran):
    assert "Traceback" not in ran.text, ran.err
    return ran


def _python_variables():
    return {name: value for name, value in os.environ.items() if name.startswith("PYTHON")}


_AT_START = _python_variables()


def needed(program):
    """The path of a program, which only CI must have."""
    if (found := shutil.which(program)) is None and not os.environ.get("CI"):
        pytest.skip(f"{program} is not installed")
    assert found, f"CI must have {program}"
    return found


def run(*command, cwd=None):
    """The output of a command that must succeed."""
    done = subprocess.run(list(map(str, command)), cwd=cwd, capture_output=True, encoding="utf-8")
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def git(*arguments, cwd):
    return run(needed("git"), *arguments, cwd=cwd)


def commit(folder):
    """Commit everything, in a new repository if there is none."""
    if not (folder / ".git").exists():
        git("init", "-q", "-b", "main", cwd=folder)
    git("add", "-A", cwd=folder)
    git("commit", "-qm", "A change", cwd=folder)
    return folder


def edit(path, old, new):
    text = path.read_text(encoding="utf-8")
    assert old in text
    path.write_text(text.replace(old, new), encoding="utf-8")


def write(path, source):
    """Save rules, with the usual imports on line 1."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(PRELUDE + textwrap.dedent(source).lstrip("\n"), encoding="utf-8")
    return path


UNCOMPILED = 'with memoryview(b""): pass'  # a line that keeps a rule in CPython
