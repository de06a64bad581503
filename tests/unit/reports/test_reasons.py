"""Engines report reasons and evidence as data, and only the reports put them into words."""

import ast
import re
from typing import get_args

import pytest
from support import ROOT, module_from

from ruleproof.reports.content.evidence import evidence_text
from ruleproof.reports.content.reasons import message_text
from ruleproof.results.codec import decode, encode
from ruleproof.results.evidence import Evidence, Method
from ruleproof.results.reasons import BudgetKind, FixedLimitKind, LargeField, Limit, Obstacle, ObstacleKind, Undecided
from ruleproof.solvers.base.options import Options
from ruleproof.solvers.check import check

ENGINE_FILES = [
    file for package in ("solvers", "interpreter", "compiler", "analysis") for file in (ROOT / package).rglob("*.py")
]
REASON_NAMES = {"gap", "gaps", "why", "summary", "message", "note", "notes", "evidence"}
TEXT_METHODS = {"startswith", "endswith", "partition", "split", "find", "rstrip", "removeprefix", "removesuffix"}
COUNTS = dict.fromkeys(("input", "run", "state", "step", "cell", "game", "case"), 2)


def is_reason(node):
    return getattr(node, "attr", getattr(node, "id", None)) in REASON_NAMES


def inspects_a_reason(node):
    match node:
        case ast.Compare(left=ast.Constant(value=str()), ops=[ast.In() | ast.NotIn()], comparators=[text]):
            return is_reason(text)
        case ast.Call(func=ast.Attribute(value=text, attr=method)):
            return method in TEXT_METHODS and is_reason(text)
    return False


def test_no_engine_names_a_flag():
    assert len(ENGINE_FILES) > 100
    assert [file for file in ENGINE_FILES if re.search(r"(?<![\w-])--[a-z]", file.read_text(encoding="utf-8"))] == []


def test_no_engine_inspects_the_text_of_a_reason():
    for source in ('"--max-" in cover.gap', "gap.startswith(FAILED)", 'evidence.summary.endswith("fuzzed")'):
        assert any(map(inspects_a_reason, ast.walk(ast.parse(source))))
    nodes = ((file, node) for file in ENGINE_FILES for node in ast.walk(ast.parse(file.read_bytes())))
    assert [f"{file}:{node.lineno}" for file, node in nodes if inspects_a_reason(node)] == []


@pytest.mark.parametrize("kind", get_args(BudgetKind) + get_args(FixedLimitKind))
def test_a_limit_names_a_flag_exactly_if_the_user_can_raise_it(kind):
    text = message_text(Limit(kind, 321))
    assert "321" in text
    assert ("raise --max-" in text) == Limit(kind, 321).is_budget


def test_every_obstacle_has_words_of_its_own():
    details = {"wide draw": ("die", 2), "unsettled loop": (2, Obstacle("loop undecided")), "sampling failed too": "ab"}
    details["several"] = Limit("states", 2), Obstacle("only fuzzed")
    details["bounds"] = 0.25, 0.5
    texts = {message_text(Obstacle(kind, tuple(details.get(kind, [2])))) for kind in get_args(ObstacleKind)}
    assert len(texts) == len(get_args(ObstacleKind))


def test_every_method_has_words_of_its_own():
    methods = [method for group in get_args(Method) for method in get_args(group)]
    details = {"induction": (True, False), "safe strategy": (0, "", "")}
    texts = {evidence_text(Evidence("z3", method, COUNTS, details.get(method, (3,)))) for method in methods}
    assert len(texts) == len(methods) > 40


def test_a_result_holds_the_limit_that_stopped_the_search():
    module = module_from(
        """
        class Count(Game):
            def start(self, play):
                return 0

            def step(self, n, play):
                return n + 1

        @contract
        def stays_positive():
            return Count().always(lambda n: n != 10**9)
        """
    )
    result = check(module.stays_positive, "it", Options(engine="exhaustive", max_states=50))
    assert result.message == Undecided(
        "unproved", Obstacle("several", (Limit("states", 50, (LargeField("the state", True),)),))
    )
    assert "past the limit of 50 states, and the state was still growing; cap it" in message_text(result.message)
    assert [(each.engine, each.method) for each in result.evidence] == [("exhaustive", "first states")]
    assert decode(encode(result)) == result
