"""Exact numbers beside doubles: a verdict is the one of all-exact arithmetic or of plain Python, or else an error."""

import ast
import math
import random
import textwrap
from fractions import Fraction

import pytest
from support import file_results

HEADER = "import math, statistics, numpy, functools; from enum import Enum; from ruleproof import *\n"


def results(folder, source):
    (folder / "game.py").write_text(HEADER + textwrap.dedent(source).lstrip("\n"))
    return file_results(folder / "game.py")


def verdict_of(folder, setup, condition, inputs=""):
    names = ", ".join(part.split("=")[0] for part in inputs.split("; ") if part)
    source = f"{textwrap.dedent(setup)}\n@contract({inputs.replace(';', ',')})\ndef it({names}): return {condition}\n"
    return results(folder, source)["it"]


THIRD = "def third(n): return n / 3"


@pytest.mark.parametrize(
    "condition", ["third(1) < 1 / 3", "int(third(1) * 3) == 0", "third(1) != 1 / 3", "third(1) * 3 == 1"]
)
def test_an_answer_that_neither_arithmetic_gives_names_the_function_and_its_repair_works(tmp_path, condition):
    result = verdict_of(tmp_path, THIRD, condition)
    assert result.verdict == "error"
    assert "game.py:2: third has no @rules" in result.message
    right = "proved" if condition.endswith("== 1") else "refuted"
    assert verdict_of(tmp_path, "@rules\n" + THIRD, condition).verdict == right


@pytest.mark.parametrize(
    ("setup", "condition"),
    [
        ("def same(): return 0.1 + 0.2 == 0.3", "0.1 + 0.2 == 0.3 and not same()"),
        ("SAME = 0.1 + 0.2 == 0.3", "0.1 + 0.2 == 0.3 and not SAME"),
        ("THIRD = 1 / 3", "THIRD * 3 < 1"),
        ("class Odds:\n    third = 1\n    third /= 3", "Odds.third * 3 < 1"),
        ("", "statistics.mean([0, 0, 1]) < 1 / 3"),
        ("", "float(1 / 3) < 1 / 3"),
        ("COST = [0.5]\ndef first(): return COST[0]", "COST.__setitem__(0, 0.1) is None and first() == 0.5"),
        ("", "math.sqrt(11) * math.sqrt(11) != 11"),
        ("RATES = numpy.array([0.1, 0.2])", "bool(RATES.sum() > 0.3)"),
        ("from collections import ChainMap\nC = ChainMap({0.1: 5})", "0.1 not in C"),
        ("B = {0.1: 5}\ndef bonus(rate): return B.get(rate, 0)", "bonus(0.1) == 0"),
        ("def bonus(table): return table.get(0.1, 0)", "bonus({0.1: 5}) == 0"),
        ("B = {0.1}\ndef has(*rates): return bool(set(rates) & B)", "not has(0.1)"),
        ("from fractions import Fraction\nF = Fraction(0.1)", "F != 0.1"),
        ("from fractions import Fraction", "str(Fraction(1, 2)) == '0.5'"),
        ("from fractions import Fraction", "isinstance(Fraction(1, 2), float)"),
    ],
)
def test_what_is_false_in_both_arithmetics_is_an_error_with_a_line(tmp_path, setup, condition):
    result = verdict_of(tmp_path, setup, condition)
    assert result.verdict == "error"
    assert result.message.split(": ")[0].rpartition("game.py:")[2].isdigit()


@pytest.mark.parametrize(
    ("setup", "condition"),
    [
        ("def total(): return 0.1 + 0.2", "total() > 0.3"),
        ("def cents(n): return math.floor(n * 0.29 * 100)", "cents(1) == 28"),
        (THIRD, "third(1) < 0.34 and 0.1 + 0.2 == 0.3"),
        ("def enough(rate): return rate >= 0.1", "enough(0.1)"),
        ("STEP = 0.014745844781072676", "68 * STEP >= 1 and 3 < math.pi < 4"),
        ("", "math.sqrt(2) < 1.5 and 0.1 + 0.2 == 0.3"),
        ("RATES = numpy.array([0.1, 0.2])", "RATES[0] + RATES[1] == 0.3"),
        ("", "isinstance(0.5, float) and isinstance(1 / 3, (int, float)) and not isinstance(1, float)"),
        ("", "math.fmod(1, 0.1) == 1 % 0.1 and (4 / 2).is_integer()"),
        ("import json\ndef text(x): return json.dumps(float(x))", "text(0.5) == '0.5'"),
        ("", "type(0.5) is float and (0.5).__class__ is float"),
        ("def is_rate(x): return isinstance(x, float)", "is_rate(0.5)"),
        ("", "[f'{0.5}x', str(4 / 2), '%s' % 0.1, '{}'.format(1.5), repr([0.5])] == '0.5x 2.0 0.1 1.5 [0.5]'.split()"),
        ("class Rate(Enum):\n    LOW = 0.1", "Rate(0.1) is Rate.LOW"),
        ("class Rate(float, Enum):\n    LOW = 0.1", "Rate(0.1) is Rate.LOW and Rate.LOW == 0.1"),
        (
            """
            @rules
            def kind(x):
                match x:
                    case 0.1 | -0.2: return "small"
                    case float(rate): return rate
            """,
            "(kind(0.1), kind(-0.2), kind(0.3), kind(1)) == ('small', 'small', 0.3, None)",
        ),
        (
            "@functools.singledispatch\ndef kind(x): return 0\nkind.register(float, lambda x: 1)",
            "(kind(0.5), kind(1)) == (1, 0)",
        ),
    ],
)
def test_an_answer_that_one_arithmetic_gives_stands(tmp_path, setup, condition):
    assert verdict_of(tmp_path, setup, condition).verdict == "proved"


@pytest.mark.parametrize("change", ["COST.__setitem__(0, 0.1)", "put(0.1)"])
def test_a_change_to_a_list_of_doubles_is_kept(tmp_path, change):
    setup = "COST = [0.5]\ndef put(x): COST[0] = x"
    assert verdict_of(tmp_path, setup, f"COST and not {change} and COST == [0.5]").verdict == "refuted"


def test_the_compiler_takes_a_decimal_for_a_float_too(tmp_path):
    rule = "@rules\ndef hit(n, by): return n * by if isinstance(by, float) and str(by) == '0.5' else n + by"
    assert verdict_of(tmp_path, rule, "n != 123_456_789 or hit(n, 0.5) >= n", "n=ints(0)").verdict == "refuted"
    assert verdict_of(tmp_path, rule, "hit(n, 0.5) <= n", "n=ints(0)").verdict == "proved"


def test_doubles_on_import_leave_an_unbounded_proof_alone(tmp_path):
    setup = "LEVELS = tuple(int(100 * 1.1**n) for n in range(9))"
    assert verdict_of(tmp_path, setup, "n * LEVELS[3] * 0.1 >= n", "n=ints(0)").verdict == "proved"


def test_a_proof_that_holds_in_doubles_too_stands(tmp_path):
    assert verdict_of(tmp_path, "CENTS = int(0.29 * 100)", "n * CENTS < 29 * n", "n=ints(1)").verdict == "proved"


def test_a_proof_that_only_doubles_bear_out_is_tested(tmp_path):
    result = verdict_of(tmp_path, "CENTS = int(0.29 * 100)", "n * CENTS < 29 * n and {0.5: n}[0.5] == n", "n=ints(1)")
    assert (result.verdict, "game.py:3" in result.message or "game.py:2" in result.message) == ("tested", True)


def test_a_figure_that_neither_arithmetic_gives_is_an_error(tmp_path):
    found = results(
        tmp_path,
        f"""
        {THIRD}
        class Shot(Game[int]):
            def start(self, play): return 0
            def step(self, s, play): return 1 if play.chance("hit", 0.9 if third(1) < 1 / 3 else 0.6) else 2
            def over(self, s): return s > 0
        @contract
        def it(): return Shot().probability(lambda s: s == 1) > 0.5
        """,
    )
    assert found["it"].verdict == "error"
    assert "other figures" in found["it"].message


def _expression(rng, names, depth):
    if depth == 0 or rng.random() < 0.2:
        return rng.choice([*names, *names, "0.1", "0.2", "0.3", "0.29", "1.1", "3", "10"])
    a, b = (_expression(rng, names, depth - 1) for _ in range(2))
    forms = [f"({a} + {b})", f"({a} - {b})", f"({a} * {b})", f"({a} / {rng.choice((3, 7, 10))})", f"max({a}, {b})"]
    return rng.choice([*forms, f"math.floor({a} * 10)", f"({a} if {a} < {b} else 1)", f"TABLE.get({a}, 2)"])


def _program(rng):
    """The contract compares a function with its own body, so that everything hangs on the last digit."""
    marks = [rng.choice(("", "@rules\n")) for _ in range(2)]
    inner, outer = _expression(rng, ["n", "K"], 2), _expression(rng, ["n", "f(n)"], 2)
    other = rng.choice((outer, outer.replace("f(n)", inner), _expression(rng, ["n", "f(n)"], 1)))
    return (
        f"TABLE = {{0.1: 5, 0.3: 7}}\nK = {_expression(rng, [], rng.choice((0, 0, 1)))}\n"
        f"{marks[0]}def f(n): return {inner}\n{marks[1]}def g(n): return {outer}\n"
        f"@contract(n=ints(1, 3))\ndef it(n): return g(n) {rng.choice(('==', '!=', '<', '<=', '>='))} {other}\n"
    )


class _InFractions(ast.NodeTransformer):
    def visit_Constant(self, node):
        return ast.parse(f"Fraction('{node.value}')", mode="eval").body


def _oracle(source, in_fractions):
    tree = _InFractions().visit(ast.parse(source)) if in_fractions else ast.parse(source)
    names = {"math": math, "Fraction": Fraction, "rules": lambda f: f, "contract": lambda n: lambda f: f, "ints": max}
    exec(ast.unparse(tree), names)
    return "proved" if all(names["it"](Fraction(n) if in_fractions else n) for n in (1, 2, 3)) else "refuted"


def test_no_random_mix_gives_a_verdict_that_neither_arithmetic_gives(tmp_path):
    rng, seen = random.Random(13), []
    for _ in range(120):
        source = _program(rng)
        allowed = {_oracle(source, True), _oracle(source, False)}
        result = results(tmp_path, source)["it"]
        assert result.verdict in allowed or "in a mix of exact numbers and doubles" in result.message, source
        seen.append(result.verdict)
    assert min(seen.count("proved"), seen.count("refuted")) > 25
    assert 0 < seen.count("error") < 40
