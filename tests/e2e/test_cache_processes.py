"""The cache and `check --watch`, where it takes real workers."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from support import ruleproof_process, write

USES_LIBRARY = "import prices\n@contract\ndef {}(): return prices.price() == 1"
LIBRARY = """
import functools, os
_BASE = int(os.environ.get("BASE", 0))
@functools.cache
def _read(): return int(open(os.path.join(os.path.dirname(__file__), "price.txt")).read())
def price(): return _BASE + _read()
"""


def test_what_an_installed_package_remembers_counts_for_every_file(tmp_path, cache, monkeypatch):
    site = tmp_path / "site-packages"
    write(site / "prices.py", LIBRARY)
    (site / "price.txt").write_text("1")
    monkeypatch.setenv("PYTHONPATH", str(site))
    for name in "ab":
        write(tmp_path / "game" / f"{name}.py", USES_LIBRARY.format(name))

    def cached(*_):
        ran = ruleproof_process("check", ".", "--jobs=1", "--format=json", cwd=tmp_path / "game")
        return [each.get("cached", False) for each in ran.json["contracts"]]

    with ThreadPoolExecutor() as threads:  # Two commands fill the cache at once.
        list(threads.map(cached, range(2)))
    assert cached() == [True, True]
    (site / "price.txt").write_text("01")
    assert cached() == [False, False]
    monkeypatch.setenv("BASE", "0")
    assert cached() == [False, False]
    write(site / "prices.py", LIBRARY + "UNUSED = 1")
    assert cached() == [False, False]


def test_native_code_keeps_only_the_files_that_use_it_out_of_the_cache(tmp_path, cache):
    write(tmp_path / "native.py", "import markupsafe._speedups\n@contract\ndef native(): return True")
    write(tmp_path / "plain.py", "@contract\ndef plain(): return True")
    for _ in range(2):
        ran = ruleproof_process("check", ".", "--jobs=1", "--format=json", cwd=tmp_path)
    assert [name for name, each in ran.contracts.items() if each.get("cached")] == ["plain"]


@contextmanager
def watching(folder):
    """Gives a function that returns the output up to the next wait."""
    command = [sys.executable, "-P", "-m", "ruleproof", "check", ".", "--watch", "--jobs=1"]
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as process:

        def read():
            lines = []
            for line in process.stdout:
                if line.startswith("Watching"):
                    break
                lines.append(line)
            return "".join(lines)

        try:
            with ThreadPoolExecutor(1) as reader:
                try:
                    yield lambda: reader.submit(read).result(timeout=60)
                finally:
                    process.terminate()
        finally:
            process.kill()


def test_watch_rechecks_what_a_save_changed(tmp_path, cache):
    def save(name, text):
        """In one step, since a file that is half written would be checked too."""
        (tmp_path / "draft").write_text(text)
        (tmp_path / "draft").replace(tmp_path / "game" / name)

    write(tmp_path / "game" / "a.py", "@contract\ndef a(): return open('n.txt').read() == '1'")
    save("n.txt", "1")
    with watching(tmp_path / "game") as next_check:
        assert "1 proved" in next_check()
        save("notes.txt", "No contract reads this.")
        save("b.py", "from ruleproof import contract\n@contract\ndef b(): return True")
        assert all(map(next_check().__contains__, ("b.py has changed", "2 proved", "(1 from the cache)")))
        save("pyproject.toml", "[tool.ruleproof]\nrums = 1")
        assert "has no key rums" in next_check()
        save("n.txt", "2")
        assert "has no key rums" in next_check()
        save("pyproject.toml", "")
        assert "1 refuted" in next_check()
