"""A sweep whose workers die, or that is interrupted and run again."""

import os
import signal
import subprocess
import sys
import time
from functools import partial

import pytest
from support import ruleproof_process, write
from sweeps import column

pytestmark = pytest.mark.usefixtures("journals")

# The file waits on import, at a price of 3, for as long as there is a folder called `hold`.
HELD = """
import multiprocessing, os, time
from limits import Shop, LIMIT
print("loaded at", Shop().price)
while Shop().price == 3 and os.path.exists("hold"):
    os.makedirs(f"hold/{multiprocessing.current_process().pid}", exist_ok=True)
    time.sleep(0.02)
@contract(shop=Shop())
def cheap(shop):
    from late import BONUS
    return shop.price <= LIMIT + BONUS + int(open("late.txt").read())
"""
LIMITS = "LIMIT = 1 + int(open('limit.txt').read())\nclass Shop(Model):\n    price: int = 0\n"
HELD_SWEEP = ("sweep", "held.py", "--over", "price=1:4:1", "--jobs", "1", "--timeout", "600", "--format", "csv")


def test_an_error_costs_only_its_point_and_is_tried_again(tmp_path):
    source = """
        import os
        class Shop(Model):
            price: int
        SHARE = 6 // Shop().price
        if SHARE == 3: os._exit(7)
        @contract(shop=Shop())
        def fair(shop): return shop.price * SHARE == 6
    """
    write(tmp_path / "shop.py", source)
    first, again = (
        ruleproof_process("sweep", "shop.py", "--over=price=0:3:1", "--format=csv", cwd=tmp_path) for _ in "12"
    )
    assert (first.status, column(first.out, "verdict")) == (2, ["error", "proved", "error", "proved"])
    assert column(first.out, "reason")[0] == "shop.py:5: ZeroDivisionError: division by zero"
    assert (again.out, "Resuming: 2 of 4" in again.err) == (first.out, True)


@pytest.mark.parametrize(("folder", "processes"), [("project", 1), ("else/where", 1), ("lib/site-packages", 5)])
def test_a_process_is_reused_only_if_every_model_is_built_anew(tmp_path, monkeypatch, folder, processes):
    """The file is imported to list it, to read today's setting, and for each of the three points."""
    write(tmp_path / folder / "stall.py", "class Shop(Model):\n    price: int = 0\nSHOP = Shop()")
    source = (
        "import multiprocessing, stall\nprint(multiprocessing.current_process().pid)\n"
        "@contract(shop=stall.SHOP)\ndef odd(shop): return shop.price % 2 == 1"
    )
    write(tmp_path / "project" / "pyproject.toml", "").write_text("")
    write(tmp_path / "project" / "rules" / "shop.py", source)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / folder))
    ran = ruleproof_process(
        "sweep", "rules", "--over=price=1:3:1", "--format=csv", "--jobs=1", cwd=tmp_path / "project"
    )
    assert column(ran.out, "verdict") == ["proved", "refuted", "proved"]
    assert len({line for line in ran.err.splitlines() if line.isdigit()}) == processes


@pytest.fixture
def held(tmp_path):
    """A sweep that has done two points of four, and the worker process that is in the third."""
    write(tmp_path / "held.py", HELD)
    write(tmp_path / "limits.py", LIMITS)
    write(tmp_path / "late.py", "BONUS = 0")
    (tmp_path / "limit.txt").write_text("0")
    (tmp_path / "late.txt").write_text("0")
    (tmp_path / "hold").mkdir()
    command = [sys.executable, "-P", "-m", "ruleproof", *HELD_SWEEP]
    # A job that runs in the background inherits an ignored SIGINT.
    interruptible = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, cwd=tmp_path, text=True, preexec_fn=interruptible, **pipes) as running:
        while not (waiting := os.listdir(tmp_path / "hold")):
            assert running.poll() is None, running.communicate()
            time.sleep(0.02)
        yield running, int(waiting[0])
        running.kill()


def release(folder):
    (folder / "hold").rename(folder / "released")


@pytest.mark.parametrize(("stop", "status"), [(signal.SIGINT, 130), (signal.SIGKILL, -signal.SIGKILL)])
def test_an_interrupted_sweep_resumes_even_after_a_torn_line(held, tmp_path, journals, stop, status):
    held[0].send_signal(stop)
    assert "Traceback" not in held[0].communicate(timeout=60)[1]
    assert held[0].returncode == status
    release(tmp_path)
    (journal,) = journals.iterdir()
    journal.write_bytes(journal.read_bytes() + journal.read_bytes()[:40])
    ran = ruleproof_process(*HELD_SWEEP, cwd=tmp_path)
    assert "Resuming: 2 of 4" in ran.err
    assert "loaded at 2" not in ran.err
    assert column(ran.out, "verdict") == ["proved", "refuted", "refuted", "refuted"]


@pytest.mark.parametrize(
    ("file", "old", "new"),
    [
        ("held.py", "<= LIMIT", "<= 1 + LIMIT"),
        ("limits.py", "= 1 +", "= 2 +"),
        ("late.py", "= 0", "= 1"),
        ("limit.txt", "0", "1"),
        ("late.txt", "0", "1"),
    ],
)
def test_an_edit_never_leaves_a_stale_verdict(held, tmp_path, file, old, new):
    held[0].kill()
    held[0].communicate()
    release(tmp_path)
    (tmp_path / file).write_text((tmp_path / file).read_text().replace(old, new))
    ran = ruleproof_process(*HELD_SWEEP, cwd=tmp_path)
    assert "Resuming" not in ran.err
    assert column(ran.out, "verdict") == ["proved", "proved", "refuted", "refuted"]


@pytest.mark.parametrize(
    ("on_import", "in_a_rule", "before", "resumes_after_others"),
    [
        ("int(os.getenv('BONUS', 0))", "0", None, True),
        ("0", "int(os.environb[b'BONUS'])", "0", True),
        ("int(dict(os.environ).get('BONUS', 0))", "0", None, False),
    ],
)
def test_a_changed_environment_variable_never_leaves_a_stale_verdict(
    tmp_path, monkeypatch, journals, on_import, in_a_rule, before, resumes_after_others
):
    source = f"""
        import os
        class Shop(Model):
            price: int = 1
        LIMIT = {on_import} + 0 // Shop().price + 0 * len(os.environ["TOKEN"])
        @contract(shop=Shop())
        def cheap(shop): return shop.price <= LIMIT + {in_a_rule}
    """
    write(tmp_path / "shop.py", source)
    # The error at a price of 0 keeps the journal.
    run = partial(ruleproof_process, "sweep", "shop.py", "--over=price=0,1", "--format=csv", "--jobs=1", cwd=tmp_path)
    monkeypatch.setenv("TOKEN", "a-secret-value")
    if before:
        monkeypatch.setenv("BONUS", before)
    assert column(run().out, "verdict") == ["error", "refuted"]
    monkeypatch.setenv("UNREAD", "1")
    assert ("Resuming" in run().err) == resumes_after_others
    monkeypatch.setenv("BONUS", "1")
    ran = run()
    assert ("Resuming" in ran.err, column(ran.out, "verdict")[1] in ("proved", "tested")) == (False, True)
    assert [b"a-secret-value" in journal.read_bytes() for journal in journals.iterdir()] == [False]


def test_other_options_do_not_resume(held, tmp_path):
    held[0].kill()
    held[0].communicate()
    release(tmp_path)
    ran = ruleproof_process(*HELD_SWEEP, "--seed", 1, cwd=tmp_path)
    assert (ran.status, "Resuming" in ran.err) == (0, False)


def test_an_edit_during_the_sweep_stops_it(held, tmp_path):
    write(tmp_path / "limits.py", LIMITS.replace("= 1 +", "= 9 +"))
    release(tmp_path)
    out, err = held[0].communicate()
    assert (held[0].returncode, out) == (2, "")
    assert "limits.py changed during the sweep" in err


def test_a_killed_worker_process_is_replaced(held, tmp_path):
    os.kill(held[1], signal.SIGKILL)
    release(tmp_path)
    assert column(held[0].communicate()[0], "verdict") == ["proved", "refuted", "refuted", "refuted"]
