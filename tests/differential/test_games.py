"""What a compiled step does in a state that no sampled run reaches, where only the graph can find a fault."""

import textwrap
from fractions import Fraction

import pytest
from support import module_from

from ruleproof.compiler.ir.evaluate import Evaluator
from ruleproof.compiler.symbolic.core.values import Unsupported
from ruleproof.compiler.transition_system import compile_game

GAME = """
from types import MappingProxyType

class Side(IntEnum):
    US, THEM = 0, 1

ODDS = MappingProxyType({{1: 2}})

@policy("fussy")
def fussy(n):
    assume(n < 100)
    return 1

@policy("even")
def even(n):
    return n // 2 * 2

class Rules(Game):
    def start(self, play):
        return (0, ())

    def step(self, state, play):
        n, log = state
{body}
        return (n + 1, log)

claims = Rules().playing(fussy).playing(even, by=1)
"""


def system_of(body, samples=((0, ()), (1, ()))):
    module = module_from(GAME.format(body=textwrap.indent(body, " " * 8)))
    return compile_game(module.claims.never_stuck().bound_game, {}, samples)


def ending(system, state):
    evaluate, abnormal = Evaluator(system.row_of(state)), system.step.abnormal
    stops = {"cut": abnormal.cut, "fails": abnormal.fails, "discards": abnormal.discards}
    return next((name for name, stop in stops.items() if evaluate(stop)), "goes on")


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("play.chance('c', n / 99)", "fails"),
        ("play.roll('r', range(n, 100))", "fails"),
        ("play.roll('r', [k for k in (1, 100) if k > n])", "fails"),
        ("play.roll('r', weighted({1: 1, 2: 99 - n}))", "fails"),
        ("play.roll('r', dice(1, 100 - n))", "fails"),
        ("play.any('a', ints(n, 99))", "fails"),
        ("play.any('a', numbers(n, 99))", "fails"),
        ("play.choose('free', (1,) if n < 100 else ())", "fails"),
        ("play.choose('even', range(100), by=1, sees=n)", "fails"),
        ("play.choose('even', range(100), by=Side.THEM if n > 9 else Side.US, sees=n)", "fails"),
        ("play.choose('even', range(100), by=0, sees=n)", "goes on"),
        ("play.choose('fussy', (1,), sees=n)", "discards"),
        ("play.choose('fussy', (1,) if n < 100 else (), sees=n)", "fails"),
        ("play.choose('fussy', [k for k in (1,) if n < 100], sees=n)", "fails"),
        ("play.choose('fussy', (1,), by=0 if n < 100 else None, sees=0)", "cut"),
        ("play.roll('r', (1,) if n < 100 else ODDS)", "cut"),
        ("play.any('a', one_of(n, 1 if n < 100 else 2))", "goes on"),
        ("log = log + (1,) if n >= 100 else log", "cut"),
        ("max(play.roll('r', (1, 2)) for _ in range(min(2, 100 - n)))", "fails"),
    ],
)
def test_a_step_ends_as_it_would_in_cpython(body, expected):
    system = system_of(body)
    assert ending(system, (5, ())) == "goes on"
    assert ending(system, (100, ())) == expected


def test_a_domain_among_values_is_declined():
    with pytest.raises(Unsupported, match="one_of"):
        system_of("play.any('a', one_of(n, ints()))")


@pytest.mark.parametrize(("change", "reached"), [("-500", -499), ("n / 7", Fraction(107, 7)), ("n * n", 10_001)])
def test_a_state_has_room_for_what_no_sample_shows(change, reached):
    system = system_of(f"n = {change} if n == 100 else n")
    evaluate = Evaluator(system.row_of((100, ())))
    row = {variable: evaluate(value) for variable, value in system.step.row.items()}
    assert system.state_at(row) == (reached, ())
    assert system.row_of((reached, ())) == row


def test_a_field_may_change_its_kind_where_no_sample_shows_it():
    system = system_of("log = None if n == 100 else frozenset({n % 2}) if n == 101 else log")
    for n, log in ((99, ()), (100, None), (101, frozenset({1}))):
        evaluate = Evaluator(system.row_of((n, ())))
        assert system.state_at({variable: evaluate(value) for variable, value in system.step.row.items()}) == (
            n + 1,
            log,
        )


def test_a_draw_is_made_only_where_cpython_gets_to_it():
    system = system_of("if n > 2 and 1 // (n - 4) < 5:\n    play.roll('r', range(n))")
    [draw] = system.step.draws
    assert [n for n in range(7) if Evaluator(system.row_of((n, ())))(draw.when)] == [3, 5, 6]
