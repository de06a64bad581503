"""The runtime is the only owner of global state and patches, and a scope leaves none behind."""

import ast
import datetime
import functools
import sys
from types import SimpleNamespace

import pytest
from support import ROOT, module_from, run, write

from ruleproof.language.core.cached_functions import clear_cached_functions, track_cached_functions
from ruleproof.language.core.ownership import LAYERS
from ruleproof.language.core.runtime import runtime

OWNER = ROOT / "language/core/runtime.py"


def root_of(node):
    while isinstance(node, ast.Attribute | ast.Call):
        is_lookup = isinstance(node, ast.Call) and ast.unparse(node.func) in ("type", "vars")
        node = node.value if isinstance(node, ast.Attribute) else node.args[0] if is_lookup else None
    return getattr(node, "id", None)


def violations(source):
    """The lines that use `global`, scan the heap, add an audit hook, or assign to a foreign module or class."""
    nodes = list(ast.walk(ast.parse(source)))
    imports = [
        node for node in nodes if isinstance(node, ast.Import | ast.ImportFrom) and not getattr(node, "level", 0)
    ]
    foreign = {alias.asname or alias.name.partition(".")[0] for node in imports for alias in node.names}
    for node in nodes:  # `module: Any = random` is the usual way past mypy.
        if isinstance(node, ast.AnnAssign) and ast.unparse(node.annotation) == "Any" and root_of(node.value) in foreign:
            foreign.add(ast.unparse(node.target))

    def is_violation(node):
        match node:
            case ast.Attribute(owner, _, ast.Store() | ast.Del()):
                return root_of(owner) in foreign
            case ast.Subscript(ast.Call(ast.Name("vars"), [owner]), _, ast.Store() | ast.Del()):
                return root_of(owner) in foreign
            case ast.Call(ast.Name("setattr" | "delattr"), [owner, *_]):
                return root_of(owner) in foreign
            case ast.Attribute(_, "get_objects" | "addaudithook") | ast.Global():
                return True
        return False

    return [node.lineno for node in nodes if is_violation(node)]


def test_nothing_but_the_runtime_patches_or_uses_global():
    files = [file for layer in LAYERS for file in (ROOT / layer).rglob("*.py")]
    assert OWNER in files
    found = [(file, line) for file in files if file != OWNER for line in violations(file.read_text(encoding="utf-8"))]
    assert found == []


@pytest.mark.parametrize(
    "source",
    [
        "def f(): global x",
        "import sys; sys.stdout = None",
        "import numpy.random; numpy.random.seed = None",
        "from fractions import Fraction; setattr(Fraction, 'x', 1)",
        "import os; mapping: Any = type(os.environ); mapping.get = None",
        "import builtins; vars(builtins)['x'] = 1",
        "import gc; gc.get_objects()",
    ],
)
def test_the_scan_finds_each_kind_of_violation(source):
    assert violations(source) == [1]


def test_a_scope_undoes_only_its_own_patches_even_when_it_raises():
    owner, original = SimpleNamespace(a=0), vars(datetime.date)["today"]
    with runtime.scope():
        runtime.patch(owner, "a", 1)
        with pytest.raises(KeyError), runtime.scope():
            runtime.patch(owner, "a", 2)
            runtime.patch(owner, "b", 2)
            runtime.patch(datetime.date, "today", classmethod(lambda cls: "patched"))
            assert datetime.date.today() == "patched"
            raise KeyError
        assert vars(owner) == {"a": 1}
        assert vars(datetime.date)["today"] is original
    assert vars(owner) == {"a": 0}


def test_an_installation_and_its_audit_listener_last_for_one_scope():
    heard = []

    def install():
        runtime.add_audit_listener(["ruleproof.test"], lambda arguments, caller: heard.extend(arguments))

    for number in (1, 2):
        with runtime.scope():
            runtime.install_once(install)
            runtime.install_once(install)
            sys.audit("ruleproof.test", number)
        sys.audit("ruleproof.test", "outside")
    assert heard == [1, 2]


def test_a_cached_function_is_found_however_it_was_made():
    with runtime.scope():
        track_cached_functions()
        rules = module_from("""
            from functools import cache as remember, lru_cache
            @remember
            def top(): return 1
            def make(): return lru_cache(maxsize=4)(lambda: 2)
        """)
        cached = [rules.top, rules.make(), functools.cache(lambda: 3)]
        assert [function() for function in cached] == [1, 2, 3]
        clear_cached_functions(lambda filename: filename == rules.__file__)
    assert [function.cache_info().currsize for function in cached] == [0, 0, 1]


CLEAN_PROCESS = """
import builtins, datetime, fractions, functools, os, random, sys, time, uuid
from pathlib import Path
import numpy.random
from ruleproof.runner.workers import sweep_tasks, tasks
from ruleproof.runner.workers.session import worker_session
from ruleproof.solvers.base.options import Options

OWNERS = [builtins, functools, os, random, time, uuid, numpy.random, numpy.random.bit_generator, random._inst]
OWNERS += [fractions.Fraction, datetime.date, datetime.datetime, random.Random, type(os.environ)]

def state():
    members = {(k, name): value for k, owner in enumerate(OWNERS) for name, value in vars(owner).items()}
    return members | {"generator": numpy.random.get_bit_generator(), "finder": sys.meta_path[0]}

def changes():
    now = state()
    return [key for key in before | now if before.get(key) is not now.get(key)]

before = state()
for _ in range(2):
    with worker_session({}) as session:
        (result, *_), *_ = sweep_tasks.check_at(session, lambda _: None, {}, Path(sys.argv[1]), "c", "c", Options())
        print("reads the clock" in result.message, bool(changes()))
    print(changes())
"""


def test_a_worker_session_leaves_the_process_as_it_found_it(tmp_path):
    """This needs a new process, because the tests' own is already patched."""
    file = write(tmp_path / "rules.py", "import time\n@contract\ndef c(): return time.time() > 0")
    assert run(sys.executable, "-P", "-c", CLEAN_PROCESS, file).splitlines() == ["True True", "[]"] * 2
