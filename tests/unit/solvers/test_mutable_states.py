"""States that step changes in place, in each claim."""

import pytest
from support import results_of, ruleproof, write

FIGHT = """
import copy, functools, itertools, numpy
from collections import Counter, defaultdict, deque
class Goblin:
    def __init__(self, hp): self.hp = hp
class Sword:
    def __init__(self): self.power = 2
SWORD = Sword()
class World:
    def __init__(self):
        self.goblins, self.weapon, self.turns = [Goblin(3), Goblin(3)], SWORD, 0
        self.chief, self.counts = self.goblins[1], defaultdict(int)
class Fight(Game):
    def start(self, play): return World()
    def step(self, w, play):
        goblin = play.choose("goblin", w.goblins{sees})
        w.turns += 1
        if play.chance("hit", 0.5): goblin.hp -= w.weapon.power
        {more}
    def over(self, w): return w.turns >= 4
def slain(w): return w.chief.hp <= 0
"""


def fight(claim, top="", more="", sees=""):
    return f"{FIGHT.format(more=more, sees=sees)}\n{top}\n@contract\ndef c(): return {claim}"


def result_of(*parts, **named):
    return results_of(fight(*parts, **named))["c"]


@pytest.mark.parametrize(
    ("claim", "verdict"),
    [
        ("Fight().always(lambda w: w.chief is w.goblins[1] and w.weapon is SWORD)", "proved"),
        ("Fight().always(lambda w: w.chief.hp > -5)", "refuted"),
        ("Fight().each_step(lambda a, b: b.turns == a.turns + 1)", "proved"),
        ("Fight().each_step(lambda a, b: b.chief.hp == a.chief.hp)", "refuted"),
        ("Fight().ends_within(4) & Fight().ends() & Fight().sometimes(slain)", "proved"),
        ("Fight().can_force(slain)", "refuted"),
        ("Fight().probability(slain).max() == 11 / 16", "proved"),
        ("Fight().mean(lambda w: w.chief.hp).min() == -1", "proved"),
        ("Fight().always(lambda w: not w.counts['unread'] and len(w.counts) == 1)", "proved"),
    ],
)
def test_each_claim_takes_a_state_that_changes_in_place(claim, verdict):
    assert result_of(claim).verdict == verdict


@pytest.mark.parametrize("sees", ["w", "w.turns", "(w.goblins, w.chief)"])
def test_options_that_look_alike_stay_apart_for_a_player_with_limited_sight(sees):
    assert result_of("Fight().probability(slain).max() == 11 / 16", sees=f", sees={sees}").verdict == "proved"


def test_a_policy_gets_the_very_object_that_it_picks():
    top = "Goblin.__eq__ = lambda a, b: a.hp == b.hp\n@policy('goblin')\ndef last(w): return w.goblins[-1]"
    assert result_of("Fight().playing(last).probability(slain) == 11 / 16", top, sees=", sees=w").verdict == "proved"


def test_a_run_shows_each_state_and_draw_as_it_was_and_replays(tmp_path):
    head = "from ruleproof import *\n"
    write(tmp_path / "a.py", head + fight("Fight().always(lambda w: not slain(w))"))
    steps = ruleproof("check", "a.py", "--report", "out.json", "--format", "json", cwd=tmp_path).contracts["c"]
    steps = steps["counterexample"]["steps"]
    assert [step["state"]["chief"] for step in steps] == [{"hp": 3}, {"hp": 1}, {"hp": -1}]
    assert [step["draws"][0]["value"] for step in steps[1:]] == [{"hp": 3, "option": 1}, {"hp": 1}]
    assert "still fails" in ruleproof("replay", "out.json", cwd=tmp_path).out


@pytest.mark.parametrize(
    ("claim", "named", "changed"),
    [
        ("Fight().always(lambda w: w.goblins.reverse() or True)", {}, "changes state.goblins"),
        ("Fight().mean(f).max() > 0", {"top": "def f(w): w.chief.hp -= 1; return 1"}, "f() changes state.chief.hp"),
        (
            "Fight().playing(grab).ends()",
            {"top": "@policy('goblin')\ndef grab(w): return w.goblins.pop()", "sees": ", sees=w"},
            "grab() changes sees.goblins",
        ),
        ("Fight().ends()", {"more": "w.weapon.power = 2 + w.turns % 2"}, "changes SWORD.power"),
    ],
)  # fmt: skip
def test_only_a_step_may_change_the_state_and_only_its_own(claim, named, changed):
    result = result_of(claim, **named)
    assert result.verdict == "error"
    assert changed in result.message


def test_no_proof_rests_on_an_object_that_a_rule_changes_outside_the_state():
    result = result_of("Fight().ends()", more="for s in RACK: s.power += 1", top="RACK = [Sword()]")
    assert result.verdict == "tested"
    assert "changes a Sword" in result.message


@pytest.mark.parametrize(
    ("start", "step", "read"),
    [
        ("[0]", "s[0] += 1", "s[0]"),
        ("{'n': 0.0}", "s['n'] += 1", "s['n']"),
        ("Box([0.0])", "s.held[0] += 1; s.first()", "s.first()"),
        ("(Counter(), 1)", "s[0]['n'] += 1", "s[0]['n']"),
        ("deque(maxlen=5)", "s.append(0)", "len(s)"),
        ("set()", "s.add(Goblin(1))", "len(s)"),
        ("numpy.zeros(2, int)", "s[1] += 1", "int(s[1])"),
        ("Box(itertools.cycle([1, 2, 3, 4]))", "s.n = next(s.held)", "s.n"),
        ("Box(0).with_callbacks()", "s.bump(); s.copy_back()", "s.n"),
        ("Box(play)", "s.n += s.held.roll('one', [1])", "s.n"),
    ],
)
def test_each_kind_of_state_is_copied_for_each_branch(start, step, read):
    top = f"""
class Box:
    def __init__(self, held): self.held, self.n = held, 0
    def first(self): return self.held[0]
    def add(self): self.held += 1
    def with_callbacks(self):
        self.bump, self.copy_back = self.add, lambda: setattr(self, "n", self.held)
        return self
class G(Game):
    def start(self, play): return {start}
    def step(self, s, play):
        if play.chance("go", 0.25): {step}
    def over(self, s): return {read} >= 3
"""
    assert result_of("G().length() == 12", top).verdict == "proved"


def test_a_gain_loop_is_found_among_objects():
    top = """
class Shop(Game):
    def start(self, play): return {"gold": 5, "bag": []}
    def step(self, s, play):
        if s["bag"]: s["bag"].pop(); s["gold"] += play.choose("price", (2, 4))
        elif s["gold"] >= 3: s["bag"].append(Sword()); s["gold"] -= 3
"""
    claim = "Shop().no_gain_loop(lambda s: (s['gold'], len(s['bag'])))"
    result = results_of(fight(claim, top), max_states=50, runs=2, engine="fuzz")["c"]
    assert [step.state["gold"] for step in result.witnesses[0].steps][:3] == [5, 2, 6]
