"""What no run reached is told apart from what cannot be reached, and nothing reachable is ever called unreachable."""

import ast
import sys
from itertools import product
from random import Random

import pytest
from support import PRELUDE, ruleproof, write

from ruleproof.analysis.coverage import reachability
from ruleproof.analysis.coverage.reachability import ReachabilitySearch
from ruleproof.results.evidence import Evidence
from ruleproof.results.reasons import Limit, Undecided
from ruleproof.results.types import Result
from ruleproof.solvers import check as checker

GAME = """
class Walk(Game[int]):
    def start(self, play): return 0
    def step(self, n, play):
        if n < 0:
            return play.roll("lost", dice(1, 6))
        if n == 5000:
            return 0
        return n + 1 if play.any("code", ints()) != 987_654_321 + n else 0
@contract(game=Walk())
def never_negative(game): return game.always(lambda n: n >= 0)
"""


def coverage(folder, source, *flags):
    ran = ruleproof("check", write(folder / "rules.py", source), "--format", "json", *flags, cwd=folder)
    return ran.json["coverage"]


def summaries(found, key):
    return [gap["summary"] for gap in found[key]]


def test_a_rare_branch_is_searched_for_and_a_dead_one_is_proved_dead(tmp_path):
    found = coverage(tmp_path, GAME.replace("5000", "30"))
    assert (found["reached"], found["total"], found["not_reached"]) == (6, 8, [])
    assert found["unreachable"] == [
        {"location": {"file": "rules.py", "line": 5}, "kind": "branch", "summary": "`n < 0` can never be true"}
    ]


def test_a_branch_that_is_too_deep_to_find_is_not_called_unreachable(tmp_path):
    found = coverage(tmp_path, GAME.replace("5000", "10**9"))
    assert summaries(found, "not_reached") == ["`n == 10**9` was not true before the search stopped"]
    assert summaries(found, "unreachable") == ["`n < 0` can never be true"]


def test_fuzzing_alone_proves_nothing_unreachable(tmp_path):
    found = coverage(tmp_path, GAME, "--engine", "fuzz")
    assert found["unreachable"] == []
    assert "`n < 0` was not true before the search stopped" in summaries(found, "not_reached")


def test_a_contract_of_many_games_leaves_steps_for_the_next(tmp_path, monkeypatch):
    monkeypatch.setattr(reachability, "_FIRST_STEPS", 10)
    monkeypatch.setattr(reachability, "_STEPS", 20)
    monkeypatch.setattr(reachability, "_MAX_SEARCHES", 0)
    source = """
        class First(Game[int]):
            k: int = 0
            def start(self, play): return 1 if self.k < 0 else 0
            def over(self, n): return True
        class Second(Game[int]):
            def start(self, play): return 0
            def over(self, n): return True
        @contract(k=ints(0, 30))
        def many(k): return First(k).always(lambda n: n == 0)
        @contract
        def one(): return Second().always(lambda n: n == 0)
    """
    found = coverage(tmp_path, source)
    assert summaries(found, "not_reached") == ["`self.k < 0` was not true before the search stopped"]


def test_a_draw_that_is_never_made_and_a_rule_that_is_never_used(tmp_path):
    source = """
        class Duel(Game[int]):
            def start(self, play): return 0
            def step(self, n, play): return 1 + (n > 0 and play.chance("again", 0.5))
            def over(self, n): return n > 0
            def bonus(self, n): return 1 if n else 2
        @contract(game=Duel())
        def short(game): return game.ends_within(1)
        @contract
        def other(): return True
    """
    found = coverage(tmp_path, source)
    assert summaries(found, "unreachable") == ['`play.chance("again", 0.5)` can never be drawn']
    assert summaries(found, "not_reached") == ["`Duel.bonus` is used by no contract"]
    assert coverage(tmp_path, source, "-k", "short")["not_reached"] == []


HIDING = {
    "a plain helper": "def rule(n):\n    if n == 123_456: return 1\n    return 0",
    "a bare except": "def rule(n):\n    try:\n        if n == 123_456: return 1\n    except: pass\n    return 0",
    "a cache": "import functools\n@functools.cache\ndef flag(k): return 1 if k else 0\n"
    "def rule(n): return flag(1) if n == 123_456 else flag(0)",
    "a name made at run time": "class Box:\n    def on_1(self): return 1 if True else 0\n"
    "def rule(n): return getattr(Box(), f'on_{1}')() if n == 123_456 else 0",
    "a match": "def rule(n):\n    match n:\n        case 123_456: return 1\n    return 0",
}


@pytest.mark.parametrize("name", HIDING)
@pytest.mark.parametrize("use", ["inputs", "condition", "claim's inputs"])
def test_what_can_be_reached_is_never_called_unreachable(tmp_path, name, use):
    contracts = {
        "inputs": "@contract(n=ints(0))\ndef c(n): return rule(n) >= 0",
        "condition": "@contract\ndef c(): return Pick().always(lambda n: rule(n) >= 0)",
        "claim's inputs": "@contract(k=ints(0))\ndef c(k): return Pick().ends_within(5 + rule(k))",
    }
    game = "class Pick(Game[int]):\n    def start(self, play): return play.any('n', ints(0))\n"
    game += "    def over(self, n): return True"
    write(tmp_path / "model.py", HIDING[name].replace("1 if True else 0", "1"))
    found = coverage(tmp_path, f"from model import rule\n{game}\n{contracts[use]}")
    really_unreachable = ("`except`", "`Pick.") if use == "inputs" else ("`except`",)
    assert found["total"]
    assert [each for each in found["unreachable"] if not each["summary"].startswith(really_unreachable)] == []


def test_files_that_share_a_rule_pool_their_coverage(tmp_path):
    write(tmp_path / "sign.py", "@rules\ndef sign(n): return 1 if n > 0 else -1")
    for name, domain in (("up", "ints(1)"), ("down", "ints(hi=0)")):
        write(
            tmp_path / "design" / f"{name}.py",
            f"from sign import sign\n@contract(n={domain})\ndef c(n): return sign(n) != 0",
        )
    assert ruleproof("check", "design/up.py", "--format", "json", cwd=tmp_path).json["coverage"]["reached"] == 1
    assert ruleproof("check", "design", "--format", "json", cwd=tmp_path).json["coverage"]["reached"] == 2


def test_an_or_with_an_idle_side_is_a_warning_and_no_failure(tmp_path):
    source = """
        class Count(Game[int]):
            def start(self, play): return 0
            def step(self, n, play): return n + play.any("stride", ints(0, 10**6))
            def over(self, n): return n > 0
        def excused(n): return n >= 0 or n == 7
        @contract(game=Count())
        def never_tested(game): return game.always(excused)
        @contract(game=Count())
        def rarely_tested(game): return game.always(lambda n: n != 654_321 or n > 5)
        @contract(game=Count())
        def lemma_aside(game): return game.always(lambda n: n >= 0, because=lambda n: n >= 0 or n < -1)
        @contract(n=ints(0))
        def with_a_default(n): return (n + 1 or 1) > 0
        @contract(n=ints(0), text=lists(ints()))
        def unproved(n, text): return n >= 0 or len(text) > 3
        @contract(short=bool)
        def joins_a_claim(short): return short or Count().ends_within(0) & False or True
    """
    ran = ruleproof("check", write(tmp_path / "rules.py", source), "--format", "json", "-k", "not joins")
    warnings = [(w["contracts"], w["idle"], w["proved"]) for w in ran.json["coverage"]["one_sided"]]
    assert warnings == [(["rules/never_tested"], ["n == 7"], True), (["rules/unproved"], ["len(text) > 3"], False)]
    assert ran.status == 0


def random_rule(name, random):
    def test():
        left = random.choice(["a", "b", "a + b", "a * 3 - b", "a % 7"])
        return f"{left} {random.choice(['<', '>', '=='])} {random.randint(-5, 70)}"

    def block(depth):
        if depth == 0:
            return [f"b = {random.choice(['b + 1', 'a', 'b // 2'])}"]
        return [
            f"if {test()}:",
            *(f"    {x}" for x in block(depth - 1)),
            "else:",
            *(f"    {x}" for x in block(depth - 1)),
        ]

    body = "\n".join(f"    {line}" for line in [*block(2), *block(1), "return b"])
    contract = f"@contract(a=ints(0, 60), b=ints(0, 60))\ndef c_{name}(a, b): return {name}(a, b) >= 0"
    return f"def {name}(a, b):\n{body}\n{contract}\n"


def test_unreachable_branches_are_exactly_those_that_no_input_takes(tmp_path):
    """The oracle is Python's own line tracer, over every input."""
    random = Random(5)
    source = "".join(random_rule(f"rule{k}", random) for k in range(8))
    found, names, lines = coverage(tmp_path, source), {}, set()
    exec(compile(tree := ast.parse(PRELUDE + source), tmp_path / "rules.py", "exec"), names)

    def trace(frame, event, _):
        lines.add(frame.f_lineno)
        return trace

    before = sys.gettrace()
    sys.settrace(trace)
    for k, a, b in product(range(8), range(61), range(61)):
        names[f"rule{k}"](a, b)
    sys.settrace(before)
    forks = [node for node in ast.walk(tree) if isinstance(node, ast.If) and node.lineno in lines]
    dead = {
        (n.lineno, way)
        for n in forks
        for way, arm in (("true", n.body), ("false", n.orelse))
        if arm[0].lineno not in lines
    }
    assert len(dead) > 5
    assert {(gap["location"]["line"], gap["summary"].split()[-1]) for gap in found["unreachable"]} == dead
    assert found["not_reached"] == []


def test_a_lemma_is_run_like_any_condition(tmp_path):
    source = """
        class Bank(Game[tuple]):
            def start(self, play): return 0, 0
            def step(self, s, play): return s[0] + s[1], s[1] + 1
            def sound(self, s): return s[1] >= 0 if s[1] != 900 else s[0] >= 0
        @contract(game=Bank())
        def no_debt(game): return game.always(lambda s: s[0] >= 0, because=game.sound)
    """
    found = coverage(tmp_path, source)
    assert (found["unreachable"], found["reached"]) == ([], 2)


def test_it_says_when_it_stops_searching(tmp_path):
    tests = "".join(f"    if str(n).endswith('77{k}77777'): return 1\n" for k in range(7))
    source = f"def rule(n):\n{tests}    return 0\n@contract(n=ints(0))\ndef c(n): return rule(n) >= 0"
    (note,) = coverage(tmp_path, source)["notes"]
    assert note.startswith("The search in rules.py stopped at its limit.")


RARE = "@rules\ndef rule(n): return 1 if n == 987_654_321 else 0\n"
ONCE = "@contract\ndef once(): return rule(1) == 0\n"


@pytest.mark.parametrize("store", ["RULES.append(f)", "heapq.heappush(RULES, f)", "into += [f]"])
def test_a_rule_that_is_found_in_a_registry_is_not_called_unreachable(tmp_path, store):
    registry = f"import heapq\nRULES = []\ndef register(f, into):\n    {store}\nFIRST = register(rule, RULES)\n"
    found = coverage(tmp_path, f"{RARE}{registry}{ONCE}@contract(n=ints(0))\ndef c(n): return RULES[0](n) >= 0")
    assert (found["unreachable"], found["reached"]) == ([], 2)


def test_a_rule_that_is_used_through_a_late_import_is_not_called_unreachable(tmp_path):
    write(tmp_path / "model.py", RARE)
    write(tmp_path / "helper.py", "import model\ndef through(n): return model.rule(n)")
    late = "@contract(n=ints(0))\ndef c(n):\n    import helper\n    return helper.through(n) >= 0"
    found = coverage(tmp_path, f"from model import rule\n{ONCE}{late}")
    assert (found["unreachable"], found["reached"] + len(found["not_reached"])) == ([], 2)


def test_a_branch_that_another_file_reaches_is_not_searched_for(tmp_path, monkeypatch):
    searched, search = [], ReachabilitySearch._search_inputs
    monkeypatch.setattr(ReachabilitySearch, "_search_inputs", lambda *given: searched.append(search(*given)))
    write(tmp_path / "rare.py", "@rules\ndef rare(n): return 1 if n * 3 == 370_371 else 2")
    for name, domain in (("every", "ints()"), ("one", "ints(123_457, 123_457)")):
        source = f"from rare import rare\n@contract(n={domain})\ndef c(n): return rare(n) > 0"
        write(tmp_path / "design" / f"{name}.py", source)
    for target in ("design/every.py", "design"):
        assert ruleproof("check", target, "--format", "json", cwd=tmp_path).json["coverage"]["reached"] == 2
        assert len(searched) == 1


@pytest.mark.parametrize(("fits", "states"), [(True, 1_000_000), (False, 100_000)])
def test_a_game_that_did_not_fit_is_not_explored_at_length_again(tmp_path, monkeypatch, fits, states):
    def check(contract, name, *_, **__):
        evidence = [Evidence("exhaustive", "first states", {"state": 5_000_000})]
        message = None if fits else Undecided("unproved", Limit("states", 5_000_000))
        return Result(name, "", "proved" if fits else "tested", evidence=evidence, message=message)

    budgets = []
    monkeypatch.setattr(checker, "check", check)
    monkeypatch.setattr(reachability, "search_game", lambda _, context: budgets.append(context.options.max_states))
    source = """
        class Count(Game[int]):
            def start(self, play): return 0
            def step(self, n, play): return 0 if n == 999_999 or n == 888_888 else 1 if n == 777_777 else n + 1
        @contract(game=Count())
        def c(game): return game.never_stuck()
    """
    coverage(tmp_path, source)
    assert budgets == [states]


def test_a_file_is_searched_once_unless_a_brief_search_leaves_its_shared_rules_open(tmp_path, monkeypatch):
    runs, run = [], ReachabilitySearch.run

    def note(search, is_brief):
        runs.append((*search.contracts, is_brief))
        if "stops/c" in search.contracts:
            raise RuntimeError
        run(search, is_brief)

    monkeypatch.setattr(ReachabilitySearch, "run", note)
    write(tmp_path / "shared.py", "@rules\ndef rule(n): return 1 if n else 2")
    uses = "@contract(n=ints(0, 1))\ndef c(n): return rule(n) > 0"
    write(tmp_path / "design" / "alone.py", f"@rules\ndef rule(n): return 1 if n else 2\n{uses}")
    for name in ("shares", "stops"):
        write(tmp_path / "design" / f"{name}.py", f"from shared import rule\n{uses}")
    assert "stops.py could not be measured" in ruleproof("check", "design", cwd=tmp_path).out
    assert runs == [("shares/c", True), ("stops/c", True), ("alone/c", False)]
