"""Sweeps and mutants on a Dask scheduler and two worker processes, which these tests start on loopback."""

import importlib.util
import json
import os
import shutil
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager

import pytest
from support import ROOT, ruleproof_process, write

pytestmark = pytest.mark.skipif(
    not importlib.util.find_spec("distributed") and not os.environ.get("CI"), reason="Dask is not installed"
)
PATIENCE = "DASK_DISTRIBUTED__COMM__TIMEOUTS__CONNECT"
MODELS = """
from pathlib import Path
LIMIT = int((Path(__file__).parent / "limit.txt").read_text())
class Shop(Game[int]):
    price: int = 1
    def start(self, play): return 0
    def step(self, n, play): return 1 if play.chance("sold", 1 / self.price) else 2
    def over(self, n): return n > 0
"""
# Each import leaves the worker's name and the file's folder in `seen`. At a price of 3 it waits while `hold` exists.
CONTRACTS = """
import os, time
from models.shop import LIMIT, Shop
from far import MARGIN
WORKER, SIGNS = os.environ.get("WORKER"), os.environ["SIGNS"]
if WORKER:
    os.makedirs(f"{SIGNS}/seen/{WORKER}/{__file__.startswith(SIGNS + '/project')}", exist_ok=True)
    while Shop().price == 3 and os.path.exists(f"{SIGNS}/hold"):
        os.makedirs(f"{SIGNS}/held/{WORKER}", exist_ok=True)
        time.sleep(0.02)
@contract(game=Shop())
def sells(game): return game.probability(lambda n: n == 1) >= 1 / LIMIT
@contract(shop=Shop())
def crashes(shop):
    from models.late import share
    return share(shop.price - 2) + MARGIN > 0
@contract(shop=Shop())
def slips(shop): return shop.price < 6 or shop.prise > 0
@contract
def walks_a_set(): return 1 // len(set("abcdefghij")) == int(list(set("abcdefghij"))[0])
"""
SWEEP = ("sweep", "../design", "--over", "price=1:6:1", "--timeout", "600", "--report", "out.json")


def until(condition):
    deadline = time.monotonic() + 300
    while not (found := condition()):
        assert time.monotonic() < deadline, "The cluster is stuck."
        time.sleep(0.05)
    return found


@contextmanager
def started(*arguments, **options):
    with subprocess.Popen([sys.executable, "-P", "-m", *map(str, arguments)], text=True, **options) as process:
        try:
            yield process
        finally:
            process.kill()


class Cluster:
    def __init__(self, folder, stack):
        self.folder, self.stack, self.workers = folder, stack, {}
        file = folder / "scheduler.json"
        self.scheduler = self.start("scheduler", "--port", 0, "--scheduler-file", file)
        until(lambda: file.exists() and file.read_text().endswith("}"))
        self.address = json.loads(file.read_text())["address"]

    def start(self, kind, *arguments, **variables):
        (home := self.folder / "machines" / variables.get("WORKER", kind)).mkdir(parents=True)
        local = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")
        env = os.environ | {"PYTHONPATH": "", "DASK_TEMPORARY_DIRECTORY": str(home), **variables}
        log = self.stack.enter_context((home / "log").open("w"))
        command = started(f"distributed.cli.dask_{kind}", *local, *arguments, cwd=home, env=env, stderr=log)
        return self.stack.enter_context(command)

    def add(self, *names, nanny=False, **variables):
        for name in names:
            arguments = (self.address, "--nthreads", 1, "--nanny" if nanny else "--no-nanny")
            self.workers[name] = self.start("worker", *arguments, WORKER=name, **variables)
        for name in names:
            until(lambda log=self.folder / "machines" / name / "log": "Starting established" in log.read_text())

    def sweep(self, cwd):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        return self.stack.enter_context(started("ruleproof", *SWEEP, "--cluster", self.address, cwd=cwd, **pipes))

    def held_worker(self, running):
        until(lambda: running.poll() is not None or list(self.folder.glob("held/*")))
        assert running.poll() is None, running.communicate()
        return next(self.folder.glob("held/*")).name


@pytest.fixture
def here(tmp_path, monkeypatch):
    """A working directory beside the rules, so that messages have whole paths."""
    project = tmp_path / "project"
    write(project / "src" / "models" / "shop.py", MODELS)
    write(project / "src" / "models" / "late.py", "@rules\ndef share(n): return 1 / n")
    write(project / "design" / "shop.py", CONTRACTS)
    write(tmp_path / "library" / "far.py", "MARGIN = 1")
    (project / "src" / "models" / "limit.txt").write_text("4")
    (project / "pyproject.toml").touch()
    (project / "work").mkdir()
    for name, folder in {"SIGNS": "", "XDG_CACHE_HOME": "cache", "PYTHONPATH": "library"}.items():
        monkeypatch.setenv(name, str(tmp_path / folder))
    monkeypatch.setenv(PATIENCE, "60s")
    return project / "work"


@pytest.fixture
def cluster(tmp_path, here):
    with ExitStack() as stack:
        yield Cluster(tmp_path, stack)


def test_a_cluster_catches_the_same_mutants(cluster, here):
    cluster.add("a", "b")
    command = ("mutate", "../design", "-k", "sells", "--format", "json", "--timeout", 600)
    local, remote = (
        ruleproof_process(*command, cwd=here),
        ruleproof_process(*command, "--cluster", cluster.address, cwd=here),
    )
    assert (remote.status, remote.json) == (0, local.json)
    assert local.json["caught"] > 0 < len(local.json["survivors"])
    assert sorted(path.name for path in cluster.folder.glob("seen/*/*")) == ["False", "False"]


def test_a_cluster_finds_the_same_tuning(cluster, here):
    cluster.add("a")
    (here / "cards.csv").write_text("name,cost\nImp,5\n")
    source = """
        @dataclass(frozen=True)
        class Card:
            name: str
            cost: int
        class Purse(Model):
            gold: int = 1
        @contract(purse=Purse(), card=table("cards.csv", Card))
        def affordable(purse, card): return purse.gold - card.cost >= 0
    """
    write(here / "deck.py", source)
    command = ("tune", "deck.py", "--over", "gold=1:3:1", "--over", "cards.csv:Imp.cost=3:5:1", "--timeout", 600)
    local, remote = (ruleproof_process(*command, *more, cwd=here) for more in ((), ("--cluster", cluster.address)))
    assert (remote.status, remote.out) == (0, local.out), remote.err
    assert "With gold=3, cards.csv:Imp.cost=3, the contract holds." in local.out


def local_sweep(here, tmp_path):
    ran = ruleproof_process(*SWEEP, cwd=here)
    shutil.rmtree(tmp_path / "cache")
    assert "holds, proved: price from 1 to 4" in ran.out
    assert f"{here.parent}/design/shop.py:18: AttributeError" in ran.out
    return ran.status, ran.out, (here / "out.json").read_text()


def test_a_cluster_gives_the_local_table_from_its_own_copies_of_the_files(cluster, here, tmp_path):
    cluster.add("a")
    cluster.add("b", nanny=True)  # which makes the worker a daemon, with another hash seed
    local = local_sweep(here, tmp_path)
    ran = ruleproof_process(*SWEEP, "--cluster", cluster.address, cwd=here)
    assert (ran.status, ran.out, (here / "out.json").read_text()) == local, ran.err
    assert sorted(path.parts[-2:] for path in tmp_path.glob("seen/*/*")) == [("a", "False"), ("b", "False")]
    assert not list(tmp_path.glob("machines/**/ruleproof-*"))


def test_the_table_is_the_same_when_a_worker_is_killed_midway(cluster, here, tmp_path):
    cluster.add("a", "b")
    local = local_sweep(here, tmp_path)
    (tmp_path / "hold").touch()
    running = cluster.sweep(here)
    victim = cluster.workers[cluster.held_worker(running)]
    victim.kill()
    victim.wait()
    (tmp_path / "hold").unlink()
    out, err = running.communicate()
    assert (running.returncode, out, (here / "out.json").read_text()) == local, err
    assert "Traceback" not in err


def test_a_sweep_that_loses_its_scheduler_can_be_resumed_locally(cluster, here, tmp_path, monkeypatch):
    cluster.add("a")
    local = local_sweep(here, tmp_path)
    (tmp_path / "hold").touch()
    running = cluster.sweep(here)
    cluster.held_worker(running)
    until(lambda: list(tmp_path.glob("cache/**/*.log")))
    cluster.scheduler.kill()
    out, err = running.communicate()
    assert (running.returncode, out, "Traceback" in err) == (2, "", False)
    assert "the scheduler was lost" in err
    (tmp_path / "hold").unlink()
    monkeypatch.setenv("WORKER", "a")  # The rules read it, so it must be as it was on the cluster.
    ran = ruleproof_process(*SWEEP, cwd=here)
    assert (ran.out, "Resuming" in ran.err) == (local[1], True)


def test_a_cluster_resumes_only_while_its_workers_variables_are_the_same(cluster, here):
    arguments = ("sweep", "../design", "-k", "slips", "--over", "price=1,6", "--cluster", cluster.address)
    cluster.add("a")
    assert ["Resuming" in ruleproof_process(*arguments, cwd=here).err for _ in "12"] == [False, True]
    cluster.workers["a"].kill()
    cluster.add("b")
    assert "Resuming" not in ruleproof_process(*arguments, cwd=here).err


def test_a_file_that_was_not_sent_is_an_error_and_bundled_rules_need_none(cluster, here):
    cluster.add("a")
    (here / "late.txt").write_text("1")
    source = "class M(Model):\n    x: int = 0\n@contract(m=M())\ndef c(m): return m.x < int(open('late.txt').read())"
    write(here / "reads.py", source)
    ran = ruleproof_process("sweep", "reads.py", "--over", "x=0,1", "--cluster", cluster.address, cwd=here)
    assert (ran.status, ran.out) == (2, "")
    assert "A rule reads late.txt, but the cluster has no copy" in ran.err
    bundled = ("sweep", "muster", "-k", "nobody_is_born", "--over", "rounding=up,down", "--engine=fuzz", "--runs=2")
    local, remote = (
        ruleproof_process(*bundled, "--format=json", *more, cwd=ROOT) for more in ((), ("--cluster", cluster.address))
    )
    assert (remote.status, remote.json) == (0, local.json)


@pytest.mark.parametrize(
    ("change", "message"), [("# another edition", "it has ruleproof "), ("raise ImportError", "same ruleproof")]
)
def test_a_worker_without_this_ruleproof_is_refused(cluster, here, tmp_path, change, message):
    other = shutil.copytree(ROOT, tmp_path / "other" / "ruleproof", ignore=shutil.ignore_patterns(".*", "build"))
    (other / "__init__.py").write_text(f"{(other / '__init__.py').read_text()}\n{change}\n")
    cluster.add("a", PYTHONPATH=str(other.parent))
    ran = ruleproof_process(*SWEEP, "--cluster", cluster.address, cwd=here)
    assert (ran.status, ran.out) == (2, "")
    assert "the worker tcp://127.0.0.1:" in ran.err
    assert message in ran.err


def test_a_scheduler_with_no_workers_is_an_error(cluster, here, monkeypatch):
    monkeypatch.setenv(PATIENCE, "3s")
    ran = ruleproof_process(*SWEEP, "--cluster", cluster.address, cwd=here)
    assert (ran.status, "has no workers" in ran.err) == (2, True)


@pytest.mark.parametrize(("scheme", "listening"), [("tcp", False), ("tcp", True), ("tpc", False), ("tls", False)])
def test_an_address_with_no_scheduler_is_an_error(here, monkeypatch, scheme, listening):
    monkeypatch.setenv(PATIENCE, "1s")
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        if listening:
            deaf.listen()
        ran = ruleproof_process(*SWEEP, "--cluster", f"{scheme}://127.0.0.1:{deaf.getsockname()[1]}", cwd=here)
    assert (ran.status, "no Dask scheduler answers" in ran.err) == (2, True)


def test_only_a_cluster_needs_dask(here, tmp_path):
    for name in ("dask", "distributed"):
        (tmp_path / "library" / f"{name}.py").write_text("raise ImportError('not installed')")
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        ran = ruleproof_process(*SWEEP, "--cluster", f"tcp://127.0.0.1:{deaf.getsockname()[1]}", cwd=here)
    assert (ran.status, "ruleproof[cluster]" in ran.err) == (2, True)
    assert ruleproof_process("sweep", "../design", "-k", "slips", "--over", "price=1", cwd=here).status == 0
