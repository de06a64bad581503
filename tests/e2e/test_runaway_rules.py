"""Rules that never return or that end their process, and a command that is stopped while they run."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from malformed_game import STEP_LINE, game
from support import ruleproof_process, write


def test_an_endless_loop_is_an_error_that_spares_the_other_contracts(tmp_path):
    ran = ruleproof_process("check", game(tmp_path, "while True: pass"), "--timeout", 2, cwd=tmp_path)
    assert ran.status == 2
    assert f"rules.py:{STEP_LINE}: " in ran.out
    assert "loop for ever" in ran.out
    assert "proved   rules/good" in ran.out


def test_an_endless_import_spares_the_other_files(tmp_path):
    game(tmp_path)
    write(tmp_path / "broken.py", "while True: pass  # contract")
    ran = ruleproof_process("check", ".", "--timeout", 1, cwd=tmp_path)
    assert ran.status == 2
    assert "broken.py:2: a rule has run" in ran.out
    assert "proved   rules/good" in ran.out


def test_a_worker_that_dies_costs_one_contract(tmp_path):
    ran = ruleproof_process("check", game(tmp_path, "os._exit(9)"), "--jobs", 1, "--format", "json", cwd=tmp_path)
    assert (ran.status, ran.contracts["bad"]["verdict"], ran.contracts["good"]["verdict"]) == (2, "error", "proved")


def test_a_mutant_that_cannot_run_is_neither_caught_nor_a_survivor(tmp_path):
    source = """
        @rules
        def total(n):
            k = 0
            while k < n: k = k + 1
            return len(range(k * 1))
        @contract
        def counts(): return total(3) == 3
    """
    found = ruleproof_process("mutate", write(tmp_path / "rules.py", source), "--timeout", 1, "--format", "json").json
    invalid = [each["diff"].splitlines()[-1].removeprefix("+ ") for each in found["invalid"]]
    assert invalid == ["while k < n: pass", "while k < n: k = k - 1", "return len(range(k / 1))"]


def test_a_loop_that_never_ends_in_doubles_costs_only_its_own_contract(tmp_path):
    source = """
        @contract
        def counts():
            x = 0
            while x != 1: x += 0.1
            return x == 1
        @contract
        def halves(): return 0.5 + 0.5 == 1
    """
    file = write(tmp_path / "rules.py", source)
    ran = ruleproof_process("check", file, "--floats", "--format", "json", "--timeout", 2, cwd=tmp_path)
    found = ran.json["floats"]
    assert (ran.status, [each["id"] for each in found["undecided"]]) == (3, ["rules/counts"])
    assert [each["id"] for each in found["tried"]] == ["rules/halves"]


def is_running(pid):
    stat = Path(f"/proc/{pid}/stat")
    try:
        os.kill(pid, 0)
        return not stat.exists() or stat.read_text().rpartition(")")[2].split()[0] != "Z"
    except (ProcessLookupError, FileNotFoundError):
        return False


@pytest.mark.skipif(os.name != "posix", reason="sends POSIX signals")
@pytest.mark.parametrize(("stop", "status"), [("SIGINT", 130), ("SIGKILL", -9)])
def test_stopping_the_command_leaves_no_worker_behind(tmp_path, stop, status):
    touch = "pathlib.Path(f'{{multiprocessing.current_process().pid}}.pid').touch()"
    spin = f"def c{{0}}():\n {touch}\n while True: pass\n return True\n"
    write(
        tmp_path / "slow.py",
        "import multiprocessing, pathlib\n" + "".join("@contract\n" + spin.format(k) for k in range(2)),
    )
    command = [sys.executable, "-m", "ruleproof", "check", "slow.py", "--jobs", "2", "--timeout", "600"]
    with subprocess.Popen(
        command,
        cwd=tmp_path,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        while len(workers := list(tmp_path.glob("*.pid"))) < 2:
            assert process.poll() is None
            time.sleep(0.05)
        (os.killpg if stop == "SIGINT" else os.kill)(process.pid, getattr(signal, stop))
        # The workers hold standard error open, so this returns only once they have gone.
        assert "Traceback" not in process.communicate(timeout=60)[1]
    assert process.returncode == status
    time.sleep(0.2)
    assert not any(is_running(int(worker.stem)) for worker in workers)


def test_an_endless_loop_names_the_inputs_that_cause_it(tmp_path):
    source = """
        @contract(hp=ints(1, 9), blow=ints(0, 3))
        def falls(hp, blow):
            while hp > 0:
                hp -= blow * (hp != 7 or blow != 2) + (blow == 0)
            return True
    """
    ran = ruleproof_process("check", write(tmp_path / "a.py", source), "--timeout", 1, cwd=tmp_path)
    assert ran.status in (1, 2)
    assert "hp=7, blow=2" in ran.out
