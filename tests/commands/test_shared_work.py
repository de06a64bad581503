"""Contracts about one game share their work, and get the results that they get alone."""

import textwrap
from collections import Counter

from support import PRELUDE, file_results

from ruleproof.solvers.base import compiled_game
from ruleproof.solvers.base.shared_work import SharedWork
from ruleproof.solvers.fuzz import games
from ruleproof.solvers.properties import measures

RACE = """
    TRACK = {"end": 5}

    class Rules(Model):
        bonus: int = reading(0, 1)

    class Race(Game):
        sides: object = 3

        def start(self, play):
            return 0

        def step(self, s, play):
            return s + play.roll("die", range(1, self.sides + 1)) + Rules.bonus + (self.sides is True)

        def over(self, s):
            return s >= TRACK["end"]

    @contract
    def likely():
        return Race().probability(lambda s: s == 5) > 0.4

    @contract
    def not_sure():
        return (Race().probability(lambda s: s == 5) < 1) & (Race().length() < 4)

    @contract
    def bounded():
        return Race().always(lambda s: s < 8)
"""
OTHERS = """
    @contract
    def broken():
        return Race().always(lambda s: s < 7)

    @contract
    def raises():
        return Race().probability(lambda s: 1 / (s - 2) > 5) == 0

    @contract(n=one_of(5, 6), sides=one_of(1, True))
    def other_values(n, sides):
        return Race(sides).probability(lambda s: s == n) >= 0

    @contract
    def other_decimal():
        return Race().mean(lambda s: s * 0.1) < Race().mean(lambda s: s * 0.2)

    @contract
    def changes_the_track():
        TRACK["end"] = 2
        return Race().probability(lambda s: s == 5) > 0.4

    @contract
    def uncompiled():
        return Race().probability(lambda s: f"{s:2}" == " 5") > 0

    @contract
    def uncompiled_again():
        return Race().probability(lambda s: f"{s:2}" == " 5") < 1
"""


def results_in(folder, source):
    (file := folder / "race.py").write_text(PRELUDE + textwrap.dedent(source))
    return file_results(file)


def test_a_game_is_sampled_fuzzed_compiled_and_solved_once(tmp_path, monkeypatch):
    calls = Counter()

    def count(module, name):
        function = getattr(module, name)
        monkeypatch.setattr(module, name, lambda *given: calls.update([name]) or function(*given))

    for place in ((compiled_game, "random_runs"), (compiled_game, "compile_game"), (games, "fuzz")):
        count(*place)
    count(measures, "solve_with_sight")
    assert {result.verdict for result in results_in(tmp_path, RACE).values()} == {"proved"}
    assert calls == {"random_runs": 1, "compile_game": 1, "fuzz": 1, "solve_with_sight": 2}


def test_results_are_those_without_sharing(tmp_path, monkeypatch):
    shared = results_in(tmp_path, RACE + OTHERS)
    monkeypatch.setattr(SharedWork, "get", lambda self, key, compute, keeps=None: compute())
    assert shared == results_in(tmp_path, RACE + OTHERS)
    assert shared["changes_the_track"].verdict == "refuted"
    assert all(result.readings for result in shared.values())
