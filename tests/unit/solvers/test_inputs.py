"""Contracts that return a bool or assert."""

import pytest
from support import results_of


def result_of(inputs, body, before="", **options):
    names = ", ".join(part.split("=")[0].strip() for part in inputs.split(";") if part)
    return results_of(f"{before}\n@contract({inputs.replace(';', ',')})\ndef c({names}):\n {body}", **options)["c"]


@pytest.mark.filterwarnings("ignore::SyntaxWarning")
@pytest.mark.parametrize(
    ("inputs", "body", "verdict"),
    [
        ("x=ints()", "return x + 1 > x", "proved"),
        ("x=ints(2**64)", "return x * 2 > 2**64", "proved"),
        ("x=ints(0)", "return x * 3 != 3 * 2**65 + 3", "refuted"),
        ("x=numbers(0, 1)", "return x * 7919 != 104729 / 1000", "refuted"),
        ("x=numbers(0, 1); y=numbers(0, 1)", "return x * y <= x", "proved"),
        ("x=numbers(0, 100, step=0.01)", "assert x * 100 == math.floor(x * 100)", "proved"),
        ("xs=lists(ints(0), max_size=5)", "return sum(xs) >= max(xs, default=0)", "proved"),
        ("xs=lists(ints(0))", "return sum(xs) >= 0", "tested"),
        ("xs=lists(ints(0))", "return len(xs) < 4", "refuted"),
        ("x=ints()", "assume(x > 5 and x < 3); return False", "vacuous"),
        ("x=ints(0, 5)", "assume(x > 5); return False", "vacuous"),
        ("x=range(0)", "return False", "vacuous"),
        ("x=ints(0)", "if x < 0: assert False", "vacuous"),
        ("x=ints()", "assume(x * 13 == 13 * 987654); return x > 0", "proved"),
        ("x=ints(0)", "assume(x * 13 == 13 * 987654); return math.isqrt(x) > 10**6", "refuted"),
        ("x=ints(0)", "assume(x * 13 == 13 * 987654); return math.isqrt(x) > 0", "proved"),
        ("x=ints(0)", "assume(x * 13 == 13 * 987654); return math.gcd(x, 6) > 0", "tested"),
        ("x=ints()", "return 10 // (x - 123456) < 11", "refuted"),
        ("x=ints(0)", "return sum(range(x)) >= 0", "tested"),
        ("x=ints(0)", "return 2**x > x", "tested"),
        ("x=numbers(1, 2)", "return x * x != 2", "tested"),
        ("x=ints()", "return x.nmae > 0", "error"),
        ("x=ints()", "return x + 'a' > 0", "error"),
        ("x=ints()", "return x", "error"),
        ("x=ints()", "x > 0", "error"),
        ("x=ints()", "assert (x > 0, 'positive')", "error"),
        ("x=[1, 2]", "return True", "error"),
        ("x=ints", "return x != 2", "error"),
        ("x=dice(1, 6)", "return x != 2", "error"),
        ("x=ints(0, 9)", "if x < 5: return True", "error"),
        ("x=ints()", "if x * 7919 != 7919 * 123456 + 7919: return True", "error"),
        ("x=ints()", "x > 0; return True", "error"),
        ("x=ints()", "Game().never_stuck(); return True", "error"),
    ],
)
def test_verdict(inputs, body, verdict):
    assert result_of(inputs, body).verdict == verdict


@pytest.mark.parametrize("engine", ["auto", "fuzz", "z3", "exhaustive"])
def test_the_failing_input_is_the_smallest(engine):
    result = result_of("x=ints(0, 5000)", "assert x * 2 < 154, 'too big'", engine=engine)
    assert (result.verdict, result.raised, result.counterexample.inputs) == ("refuted", False, {"x": 77})
    assert result.counterexample.reason == "x * 2 < 154 is false: too big"
    assert result.counterexample.compared == [("x * 2", 154)]


def test_a_hypothesis_strategy_is_fuzzed_and_never_proved():
    before = "from hypothesis import strategies as st"
    assert result_of("s=st.text()", "return len(s + s) % 2 == 0", before).verdict == "tested"
    assert result_of("s=st.text('ab')", "return 'b' not in s", before).counterexample.inputs == {"s": "b"}


def test_recursion_that_runs_out_is_named_as_such():
    result = result_of("n=ints(0, 10**5)", "return xp(n) >= 0", "def xp(n): return n and n + xp(n - 1)")
    assert "calls itself" in result.message


def test_a_flag_class_stands_for_every_mix_of_its_flags():
    before = "import enum\nStatus = enum.Flag('Status', 'BURN FREEZE')"
    assert result_of("s=Status", "return s != Status.BURN | Status.FREEZE", before).verdict == "refuted"


def test_a_bare_list_suggests_one_of():
    assert "one_of" in result_of("x=(1, 2)", "return True").message


@pytest.mark.parametrize(
    ("body", "engine", "status"),
    [
        ("return x > 0", "auto", 0),
        ("assert x > 0", "auto", 0),
        ("return x >= 0", "auto", 1),
        ("return x >= 0", "fuzz", 3),
        ("return 1 / x > 0", "auto", 1),
        ("return helper(x)", "auto", 1),
    ],
)
def test_a_known_failure_passes_only_while_refuted_by_its_own_check(body, engine, status):
    before = "def helper(x):\n assert x > 0\n return True\n@known_failure('zero')"
    assert result_of("x=ints(0)", body, before, engine=engine).status() == status


@pytest.mark.parametrize(
    ("before", "call"),
    [
        ("import time", "time.time()"),
        ("import itertools\nWAVES = itertools.count()", "next(WAVES)"),
        ("class Stats:\n kills = 0\ndef kill():\n Stats.kills += 1\n return Stats.kills", "kill()"),
        ("N = 0\ndef count():\n global N\n N += 1\n return N", "count()"),
    ],
)
def test_a_value_from_outside_is_an_error_even_on_a_rare_path(before, call):
    result = result_of("x=ints()", f"return x != 987654321 or {call} >= 0", before)
    assert result.verdict == "error"
    assert ".py:" in result.message


def test_a_rule_that_changes_shared_data_is_never_proved():
    before = "LOG = []\ndef log(x):\n LOG.append(x)\n return len(LOG)"
    result = result_of("x=ints(0, 9)", "return log(x) < 10**6", before)
    assert result.verdict == "tested"
    assert "changes LOG" in result.message


@pytest.mark.parametrize(
    "condition",
    [
        "globals().get('BONUS', 0) == 0",
        "'x' not in locals()",
        "'x' not in dir()",
        "'x' not in vars()",
        "not sees('BONUS')",
    ],
)
def test_a_variable_that_is_looked_up_by_name_is_the_rules_own(condition):
    before = "BONUS = 5\ndef sees(name):\n try: return eval(name)\n except NameError: return 0"
    assert result_of("x=ints()", f"return 3 * x + 1 != 987654322 or {condition}", before).verdict == "refuted"


def test_an_iterator_that_only_some_inputs_take_before_a_shuffle_gives_cards():
    before = (
        "import random\ndef top(early):\n deck = [1, None]\n other = iter(deck) if early else [deck]\n"
        " random.shuffle(deck)\n return next(other) if early else 1"
    )
    assert result_of("x=ints(0, 1)", "return top(x) is not None", before).verdict == "refuted"
