"""The cache of verdicts: each kind of input is changed, and no verdict is stale."""

import ctypes
import itertools
import os
import re
import sys
from types import ModuleType, SimpleNamespace

import pytest
from support import commit, edit, git, ruleproof, write

from ruleproof.language.core.runtime import runtime
from ruleproof.results.reasons import Limit, Undecided
from ruleproof.results.types import UNDECIDED, Answer
from ruleproof.runner.cache import store, version_key
from ruleproof.runner.cache.machine_code import MachineCodeCache
from ruleproof.runner.project.inputs import is_repeatable
from ruleproof.runner.workers import inline
from ruleproof.runner.workers.session import worker_session
from ruleproof.solvers import check as checker
from ruleproof.solvers.native import llvm
from ruleproof.solvers.smt import solver

IMPORTS = "import glob, importlib, io, os, sys; from pathlib import Path\nHERE = Path(__file__).parent\n"
WALK = """
class Walk(Game[int]):
    goal: int = 6
    def start(self, play): return 0
    def step(self, at, play): return at + play.roll("move", dice(1, 2)) if at < 9 else 0
    def over(self, at): return at >= self.goal

def lands(at): return at == 6

@contract(game=Walk())
def often_lands(game): return game.probability(lands) > 0.5

@contract(game=Walk())
def stays_near(game): return game.always(lambda at: at < 8)
"""


@pytest.fixture
def game(tmp_path, cache):
    (folder := tmp_path / "game").mkdir()
    return folder


def check(folder, *flags):
    """The verdict of the one contract, and whether it was cached."""
    (found,) = ruleproof("check", "a.py", "--format=json", *flags, cwd=folder).json["contracts"]
    return found["verdict"], found.get("cached", False)


def reading(folder, expression, on_import):
    top, inside = (expression, "VALUE") if on_import else ("0", expression)
    write(folder / "a.py", f"{IMPORTS}VALUE = {top}\n@contract\ndef is_one(): return {inside} == 1")


def put(name, text):
    def change(folder, patch):
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text)

    return change


def rewrite_unseen(folder, patch):
    before = (folder / "n.txt").stat()
    (folder / "n.txt").write_text("2")
    os.utime(folder / "n.txt", ns=(before.st_atime_ns, before.st_mtime_ns))


def relink(folder, patch):
    (folder / "link").unlink()
    (folder / "link").symlink_to("cards/two.txt")


def set_variable(name):
    return lambda folder, patch: patch.setenv(name, "2")


CHANGES = {
    "module": ("__import__('helper').N", put("helper.py", "N = 2")),
    "module by name": ("importlib.import_module('hel' + 'per').N", put("helper.py", "N = 2")),
    "module that hides another": ("__import__('above').N", put("above.py", "N = 2")),
    "package that hides a module": ("__import__('helper').N", put("helper/__init__.py", "N = 2")),
    "absent module": ("1 + bool(importlib.util.find_spec('extra'))", put("extra.py", "")),
    "file": ("int(open('n.txt').read())", put("n.txt", "2")),
    "file with its size and time kept": ("int((HERE / 'n.txt').read_text())", rewrite_unseen),
    "raw file": ("int(io.FileIO('n.txt').read())", put("n.txt", "2")),
    "file read by numpy": ("int(__import__('numpy').fromfile('n.txt', int, sep=' ')[0])", put("n.txt", "2")),
    "file read in a thread": ("__import__('helper').in_thread()", put("n.txt", "2")),
    "file that fails to open": ("__import__('helper').optional()", put("extra.txt", "2")),
    "absent file": ("1 + (HERE / 'extra.txt').exists()", put("extra.txt", "")),
    "absent folder": ("1 + os.path.isdir('extra')", put("extra/a", "")),
    "access": ("1 + os.access('extra.txt', os.R_OK)", put("extra.txt", "")),
    "size": ("os.path.getsize('n.txt')", put("n.txt", "22")),
    "size in a listing": ("sum(e.stat().st_size for e in os.scandir('cards'))", put("cards/two.txt", "22")),
    "listing": ("len(os.listdir('cards'))", put("cards/new.txt", "")),
    "glob": ("len(glob.glob('cards/*.txt'))", put("cards/new.txt", "")),
    "deep glob": ("len(list(HERE.glob('cards/**/*.txt')))", put("cards/more/new.txt", "")),
    "link": ("int(open('link').read())", relink),
    "variable": ("int(os.environ['ONE'])", set_variable("ONE")),
    "unset variable": ("int(os.getenv('EXTRA', 1))", set_variable("EXTRA")),
    "all variables": ("int(dict(os.environ).get('EXTRA', 1))", set_variable("EXTRA")),
}
HELPER = """
import threading
N = 1
def optional():
    try:
        return int(open("extra.txt").read())
    except OSError:
        return 1
def in_thread():
    found = []
    thread = threading.Thread(target=lambda: found.append(int(open("n.txt").read())))
    thread.start()
    thread.join()
    return found[0]
"""


@pytest.mark.parametrize("on_import", [True, False])
@pytest.mark.parametrize("kind", CHANGES)
def test_a_changed_input_is_noticed(game, monkeypatch, kind, on_import):
    for name, text in {"helper.py": HELPER, "../above.py": "N = 1", "n.txt": "1", "cards/two.txt": "2"}.items():
        put(name, text)(game, monkeypatch)
    (game / "link").symlink_to("n.txt")
    monkeypatch.setenv("ONE", "1")
    expression, change = CHANGES[kind]
    reading(game, expression, on_import)
    assert [check(game), check(game)] == [("proved", False), ("proved", True)]
    change(game, monkeypatch)
    assert check(game) == ("refuted", False)


def test_a_table_is_an_input_but_its_time_and_its_neighbours_are_not(game, monkeypatch):
    (game / "cards.csv").write_text("cost\n1\n")
    source = "@dataclass(frozen=True)\nclass Card:\n    cost: int\n@contract(c=one_of(*table('cards.csv', Card)))\n"
    write(game / "a.py", source + "def is_cheap(c): return c.cost < 2")
    assert check(game) == ("proved", False)
    os.utime(game / "cards.csv", (1, 1))
    write(game / "other.py", "")
    monkeypatch.setenv("UNREAD", "1")
    assert check(game, "--jobs=3", "-v", "--require-proof") == ("proved", True)
    edit(game / "cards.csv", "1", "2")
    assert [check(game), check(game)] == [("refuted", False), ("refuted", True)]


def test_each_version_of_a_file_is_remembered(game):
    reading(game, "1", True)
    check(game)
    reading(game, "0 + 1", True)
    assert check(game) == ("proved", False)
    reading(game, "1", True)
    assert check(game) == ("proved", True)


def test_settings_and_flags_are_in_the_key(game):
    write(game / "a.py", "class Shop(Model):\n    price: int = 1\n@contract(s=Shop())\ndef c(s): return s.price == 1")
    check(game)
    for flag in ("seed=1", "runs=5", "max-states=9", "max-memory=99", "z3-effort=1", "timeout=9", "engine=exhaustive"):
        assert check(game, f"--{flag}") == ("proved", False)
    assert check(game, "--set=price=2") == ("refuted", False)
    (game / "pyproject.toml").write_text("[tool.ruleproof]\nseed = 2")
    assert check(game) == ("proved", False)


@pytest.mark.parametrize(
    ("owner", "name", "value"),
    [
        (version_key, "version_key", lambda: {"ruleproof": "another"}),
        (version_key, "digest_installed_packages", lambda: "others"),
        (sys, "version", sys.version + " rebuilt"),
        (sys, "path", [*sys.path, "elsewhere"]),
    ],
)
def test_versions_are_in_the_key(game, monkeypatch, owner, name, value):
    reading(game, "1", True)
    check(game)
    monkeypatch.setattr(owner, name, value)
    assert check(game) == ("proved", False)


@pytest.mark.parametrize("on_import", [True, False])
@pytest.mark.parametrize(
    "expression",
    [
        "os.system('exit 0')",
        "__import__('subprocess').call([sys.executable, '-Sc', ''])",
        "bool(__import__('socket').socket().close())",
        "bool(__import__('sqlite3').connect(':memory:').close())",
        "(not __import__('ctypes').CDLL(None))",
        "Path('log.txt').write_text('')",
    ],
)
def test_what_cannot_be_keyed_is_never_cached(game, expression, on_import):
    reading(game, f"1 + {expression}", on_import)
    assert [check(game), check(game)] == [("proved", False)] * 2


def test_a_module_that_was_loaded_unobserved_is_never_cached(game, monkeypatch):
    early = ModuleType("early")
    early.N, early.__file__ = 1, str(game / "early.py")
    monkeypatch.setitem(sys.modules, "early", early)
    write(game / "a.py", "import early\n@contract\ndef c(): return early.N == 1")
    assert [check(game), check(game)] == [("proved", False)] * 2


def test_a_program_keeps_only_its_own_contract_out_of_the_cache(game):
    write(game / "a.py", IMPORTS + "@contract\ndef a(): return not os.system('')\n@contract\ndef b(): return True")
    ruleproof("check", "a.py", cwd=game)
    assert "(1 from the cache)" in ruleproof("check", "a.py", cwd=game).out


def test_a_file_that_changes_while_it_is_loaded_keeps_results_out_of_the_cache(game):
    reading(game, "1", True)
    with worker_session({}) as session:
        for is_fresh in (True, False):
            session.recorder.start_task()
            session.start(game / "a.py")
            assert is_repeatable(session.recorder.inputs()) == is_fresh
            reading(game, "2", True)


def test_errors_and_the_machines_limits_are_not_cached(game, monkeypatch):
    write(game / "a.py", "@contract\ndef c(): raise MemoryError")
    assert [check(game), check(game)] == [("error", False)] * 2
    write(game / "a.py", WALK)
    out_of_memory = Answer(UNDECIDED, message=Undecided("unknown", Limit("memory", 100)))
    monkeypatch.setattr("ruleproof.solvers.answer.answer", lambda *_: out_of_memory)
    for _ in range(2):
        ran = ruleproof("odds", "a.py:Walk", "lands", cwd=game)
        assert "MiB" in ran.out and "from the cache" not in ran.out
    write(game / "a.py", "@contract(a=ints(1), b=ints(1))\ndef c(a, b): return a * a != 2 * b * b")
    monkeypatch.setattr(solver, "_UNITS", 100)
    monkeypatch.setattr(solver, "time", SimpleNamespace(monotonic=itertools.count(0, 100).__next__))
    assert [check(game, "--runs=1") for _ in range(2)] == [("tested", False)] * 2


@pytest.mark.parametrize("way", ["flag", "variable", "configuration"])
def test_it_can_be_turned_off(game, cache, monkeypatch, way):
    reading(game, "1", True)
    if way == "variable":
        monkeypatch.setenv("RULEPROOF_NO_CACHE", "1")
    (game / "pyproject.toml").write_text("[tool.ruleproof]\ncache = false" * (way == "configuration"))
    assert [check(game, *["--no-cache"] * (way == "flag")) for _ in range(2)] == [("proved", False)] * 2
    assert not cache.exists()


def test_cached_reports_are_the_same_and_run_no_rule(game, monkeypatch):
    known = "@known_failure('later')\n@contract(game=Walk())\ndef short(game): return game.always(lambda n: n < 7)"
    write(game / "a.py", WALK.replace("int = 6", "int = reading(6, 5)") + known)
    commands = [
        ("check", "a.py", "-v", "--floats", "--readings", "--report=r.json", "--report=r.sarif", "--report=r.md"),
        ("odds", "a.py:Walk", "lands"),
        ("list", "a.py"),
    ]

    def run_all():
        ran = [ruleproof(*command, cwd=game) for command in commands]
        texts = [*(each.out for each in ran), *(file.read_text() for file in sorted(game.glob("r.*")))]
        return [each.status for each in ran], texts

    statuses, fresh = run_all()
    monkeypatch.setattr(inline, "start_worker", None)
    again, cached = run_all()
    assert "(all from the cache)" in cached[0] and "Coverage" in cached[0] and "(from the cache)" in cached[1]
    marks = r' in [\d.]+ s| ?\((all )?from the cache\)\n?|,\s+"cached": true|\n'
    assert (again, [re.sub(marks, "", text) for text in cached]) == (statuses, [re.sub(marks, "", t) for t in fresh])


def test_damage_and_a_folder_that_cannot_be_written_cost_only_time(game, cache, monkeypatch):
    write(game / "a.py", WALK.rpartition("@contract")[0])
    check(game)
    for damage in (lambda data: data.replace(b"proved", b"tested"), lambda data: data[:-9], lambda data: b""):
        for file in cache.rglob("*.bin"):
            file.write_bytes(damage(file.read_bytes()))
        assert check(game) == ("proved", False)
    monkeypatch.setenv("XDG_CACHE_HOME", str(game / "a.py"))
    assert [check(game), check(game)] == [("proved", False)] * 2


def test_what_was_used_longest_ago_is_dropped_at_the_limit(cache, monkeypatch):
    monkeypatch.setattr(store, "MAX_BYTES", 3 * 4096)
    monkeypatch.setattr(store, "_PRUNE_EVERY", 1)
    things = store.Store("things", store.BYTES)
    for key in range(3):
        things.put_bytes(key, b"data")
    for file in things.folder.iterdir():
        os.utime(file, (0, file.stat().st_mtime - 100))
    assert things.get_bytes(0) and things.get_bytes(2)
    things.put_bytes(3, b"data")
    assert [things.get_bytes(key) for key in range(4)] == [b"data", None, b"data", b"data"]


def test_machine_code_is_reused_wherever_its_callees_are(cache, monkeypatch):
    def constant(number):
        (code := llvm.Assembly()).give(number)
        return code.compiled("")

    def call(callee):
        (code := llvm.Assembly()).give(code.call(callee.address))
        caller = code.compiled("")
        return ctypes.CFUNCTYPE(ctypes.c_int64)(caller.address)()

    monkeypatch.setattr(runtime, "machine_code", MachineCodeCache())
    first, second = constant(1001), constant(1002)
    assert call(first) == 1001
    monkeypatch.setattr(llvm, "_emit_object", None)
    assert call(second) == 1002


def changes(folder):
    against = ruleproof("check", "a.py", "--against=main", "--format=json", cwd=folder).json["against"]
    return [(change["before"], change["after"]) for change in against["changes"]]


def test_against_never_caches_a_program_on_the_old_side(game, tmp_path):
    (tmp_path / "n.py").write_text("")
    reading(game, f"1 + __import__('subprocess').call([sys.executable, '-S', {str(tmp_path / 'n.py')!r}])", False)
    assert changes(commit(game)) == []
    (tmp_path / "n.py").write_text("raise SystemExit(1)")
    assert changes(game) == []


@pytest.mark.parametrize("path", ["HERE / 'n.txt'", "'{game}/n.txt'"])
def test_against_shares_the_cache_and_keeps_the_two_sides_apart(game, monkeypatch, path):
    (game / "n.txt").write_text("1")
    reading(game, f"int(open({path.format(game=game)}).read())", False)
    check(commit(game))
    with monkeypatch.context() as patch:
        patch.setattr(checker, "check", None)
        assert changes(game) == []
    git("switch", "-qc", "branch", cwd=game)
    (game / "n.txt").write_text("2")
    assert changes(game) == [("proved", "refuted")]
    git("switch", "-q", "main", cwd=game)
    commit(game)
    (game / "n.txt").write_text("1")
    assert changes(game) == changes(game) == [("refuted", "proved")]
    with monkeypatch.context() as patch:
        patch.setattr(inline, "start_worker", None)
        assert changes(game) == [("refuted", "proved")]
