"""The limits on worker processes, and what they do on Windows, which is mocked."""

import os
import sys
from types import SimpleNamespace

import pytest
from support import ruleproof_process, write

from ruleproof.language.external import process
from ruleproof.runner.commands.collection import Collection, RunConfig
from ruleproof.runner.workers import pool as workers
from ruleproof.runner.workers import watchdog
from ruleproof.runner.workers.executor import WorkerConfig
from ruleproof.runner.workers.memory_limit import MemoryLimit

# Each is bounded, so that a broken limit fails the test and not the machine.
GREEDY = """
import itertools
@rules
def hoard():
    kept = []
    for _ in range(800): kept.append(b"x" * 2**20); sum(range(200_000))
    return kept
@contract
def in_python(): return len(hoard()) > 0
@contract
def in_one_call_to_c(): return len(list(itertools.islice(itertools.count(), 60_000_000))) > 0
@contract
def modest(): return len(b"x" * 2**20) > 0
"""


def test_a_rule_that_keeps_allocating_is_stopped_at_its_line(tmp_path):
    file = write(tmp_path / "größe.py", GREEDY)
    with workers.ProcessPool(WorkerConfig(1, {}, 60, max_memory=8)) as pool:
        in_python, in_c, modest = Collection(pool, [file]).results(RunConfig({}, 1, {}, {}), lambda *_: None)
    assert [result.verdict for result in (in_python, in_c, modest)] == ["error", "error", "proved"]
    assert "größe.py:6: a rule has taken over 8 MiB" in in_python.message
    assert "größe.py:11: a rule has taken over 8 MiB" in in_c.message


def test_max_memory_reaches_the_workers(tmp_path):
    ran = ruleproof_process(
        "check", write(tmp_path / "a.py", GREEDY), "-k", "in_python", "--max-memory", 8, cwd=tmp_path
    )
    assert ran.status == 2 and "a.py:6: a rule has taken over 8 MiB" in ran.out


def test_a_leak_over_many_calls_is_past_the_limit_but_the_engines_own_memory_is_not():
    limit = MemoryLimit(1024)
    assert limit.is_exceeded(resident=4 * 2**30, growth=0)
    assert not limit.is_exceeded(resident=2 * 2**30, growth=0)


def test_the_watchdog_ends_an_orphan_whose_parent_id_stays_the_same(monkeypatch):
    alive, statuses = iter([True, False]), []
    parent = SimpleNamespace(is_alive=lambda: next(alive))
    monkeypatch.setattr(watchdog, "multiprocessing", SimpleNamespace(parent_process=lambda: parent))
    monkeypatch.setattr(watchdog, "os", SimpleNamespace(_exit=statuses.append))
    threads = SimpleNamespace(get_ident=lambda: 0, Thread=lambda target, daemon: SimpleNamespace(start=target))
    monkeypatch.setattr(watchdog, "threading", threads)
    watchdog.start_watchdog(10, MemoryLimit(None), lambda *_: None, lambda: "")
    assert statuses == [1]


@pytest.mark.parametrize(("platform", "jobs"), [("win32", 60), ("linux", 128)])
def test_a_pool_waits_on_no_more_handles_than_windows_takes(monkeypatch, platform, jobs):
    monkeypatch.setattr(workers, "sys", SimpleNamespace(platform=platform, path=[]))
    assert workers.ProcessPool(WorkerConfig(128, {}, 10)).jobs == jobs


@pytest.mark.parametrize(
    ("name", "found"),
    [
        ("./build/game", "rules/build/game.exe"),
        ("../bin/npx.cmd", "bin/npx.cmd"),
        ("adapter.exe", "rules/adapter.exe"),
        ("npx", "bin/npx.cmd"),
        ("./npx", "rules/npx"),
    ],
)
def test_on_windows_a_program_is_found_from_the_folder_that_it_runs_in(tmp_path, monkeypatch, name, found):
    for file in ("rules/build/game.exe", "rules/adapter.exe", "bin/npx", "bin/npx.cmd"):
        write(tmp_path / file, "")
    assert process._executable(name, tmp_path / "rules") == name or sys.platform == "win32"
    monkeypatch.setattr(process, "sys", SimpleNamespace(platform="win32"))
    monkeypatch.setenv("PATH", os.fspath(tmp_path / "bin"))
    assert process._executable(name, tmp_path / "rules") == os.fspath(tmp_path / found)


def test_a_rule_that_an_installed_registry_reaches_is_not_called_unreachable(tmp_path, monkeypatch):
    package = """
        _spells = []
        def register(spell): _spells.append(spell)
        def cast_registered(n): return _spells[0](n)
        class Spell: pass
        def cast_subclass(n): return Spell.__subclasses__()[0]().cast(n)
    """
    write(tmp_path / "site-packages" / "spells.py", package)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "site-packages"))
    ways = {"registered": "FIRE = register(fire)", "subclass": "class Fire(Spell):\n def cast(self, n): return fire(n)"}
    for way, registering in ways.items():
        source = (
            f"from spells import Spell, cast_{way}, register\n"
            f"@rules\ndef fire(n): return 1 if n > 5 else 2\n{registering}\n"
            "@contract(n=ints(0, 3))\ndef directly(n): return fire(n) == 2\n"
            f"@contract(n=ints(0, 9))\ndef through_the_registry(n): return cast_{way}(n) > 0"
        )
        write(tmp_path / "game" / f"{way}.py", source)
    coverage = ruleproof_process("check", "game", "--jobs", "1", "--format", "json", cwd=tmp_path).json["coverage"]
    assert (coverage["unreachable"], coverage["reached"], coverage["total"]) == ([], 4, 4)
