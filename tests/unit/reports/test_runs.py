"""Which steps of a run a report shows, and the command that shows it again."""

import json
import os
import re
import shlex
import sys

import pytest
from support import needed, ruleproof, run, write

from ruleproof.reports.content.check_report import CheckReport
from ruleproof.reports.content.trace_table import step_table
from ruleproof.reports.formats.markdown import markdown
from ruleproof.reports.html.run_layout import lay_out_run
from ruleproof.reports.terminal.console import text_of
from ruleproof.results.types import Example, Result, Step


def long_run(length, **more):
    """The hero is hurt once, at step 40."""
    states = ({"turn": k, "hero": {"hp": 2 - (k >= 40)}, "foe": {"hp": k}} for k in range(length))
    return Example("no", steps=[Step([], state) for state in states], read=("hero", "hp"), **more)


def folded_steps(layout):
    return [int(row.cells[0]) for row in layout.rows if row.cells and row.kind != "if-unfolded"]


def test_a_page_keeps_the_ends_the_marked_steps_and_where_the_deciding_field_changed():
    layout = lay_out_run(long_run(100, too_late=60, loop=80))
    assert folded_steps(layout) == [0, 40, 59, 60, 80, 97, 98, 99]
    assert {row.cells[0]: row.marks for row in layout.rows if row.marks} == {
        "60": ["too late from here"],
        "80": ["the loop starts here"],
    }
    assert [column.heading for column in layout.columns] == ["step", "hero.hp", "what happened", "turn", "foe.hp"]


@pytest.mark.parametrize(("length", "label"), [(13, ""), (14, "Show every step"), (5000, "Show 1,000 of the steps")])
def test_each_view_of_a_run_accounts_for_every_step(length, label):
    layout = lay_out_run(long_run(length))
    assert layout.unfolding == label
    for hidden in ("if-folded", "if-unfolded"):
        rows = [row for row in layout.rows if hidden not in row.kind.split()]
        assert sum(int(row.gap.split()[0].replace(",", "")) if row.gap else 1 for row in rows) == length


def test_text_never_leaves_out_the_step_after_which_it_was_too_late(tmp_path):
    result = Result("a/b", "", "refuted", counterexample=long_run(200, too_late=90, game="Fight(foes=2)"))
    shown = [row[0] for row in step_table(result.counterexample).rows if row[0] != "…"]
    assert len(shown) == 30 and {"0", "1", "40", "89", "90", "199"} <= set(shown)
    comment = markdown(CheckReport([result], False, {}, 1, tmp_path, tmp_path))
    for text in (text_of(result), comment):
        assert re.findall(r"^\W*(\d+).*← too late from here", text, re.MULTILINE) == ["90"]
    assert "In `Fight(foes=2)`:" in comment


RULES = """
class Walk(Game[int]):
    word: str = ""
    def start(self, play): return 0
    def step(self, n, play): return min(n + 1, len(self.word))
@contract(game=Walk())
def short(game): return game.always(lambda n: n < 3)
@contract
def short_too(): return False
@contract
def shorter(): return False
"""


def commands_in(file):
    return re.findall(r"```sh\n(.*)\n```", file.read_text(encoding="utf-8"))


def arguments_of(command, folder):
    """What a shell hands to ruleproof when the command is pasted into it."""
    echo = shlex.join([sys.executable, "-c", "import json, sys; print(json.dumps(sys.argv[1:]))"])
    return json.loads(run(needed("bash"), "-c", f'ruleproof() {{ {echo} "$@"; }}; {command}', cwd=folder))


@pytest.mark.parametrize("file", ["walk.py", "-it's A or $(touch x) not *.py"])
@pytest.mark.parametrize("word", ["plain", "a 'b' \"c\" `touch x`; !$HOME", "a\tb\x1b龍"])
def test_the_command_of_a_counterexample_checks_just_that_contract_again(tmp_path, file, word):
    write(tmp_path / file, RULES)
    flags = "--set", f"word={word}", "--seed", 7, "--engine", "exhaustive", "--timeout", 30, "--no-cache"
    first = ruleproof("check", *flags, "--format=json", "--report=r.md", "--", file, cwd=tmp_path)
    again = ruleproof(*arguments_of(commands_in(tmp_path / "r.md")[0], tmp_path), "--format=json", cwd=tmp_path)
    assert (again.status, again.contracts) == (1, {"short": first.contracts["short"]})
    assert sorted(os.listdir(tmp_path)) == sorted([file, "r.md"])


def test_the_command_of_a_known_failure_shows_its_run(tmp_path, opened):
    write(tmp_path / "invariants" / "walk.py", RULES.replace("@contract(", "@known_failure('too long')\n@contract("))
    ruleproof("check", "--set", "word=it's far", "--report=r.html", cwd=tmp_path)
    (command,) = opened(tmp_path / "r.html").texts("[id='walk/short'] .command code")
    again = ruleproof(*arguments_of(command, tmp_path), cwd=tmp_path)
    assert again.status == 0 and "n < 3 is false" in again.out
