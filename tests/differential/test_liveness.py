"""`always_possible` and `leads_to` against brute force over every positional strategy, on random games with cycles."""

import random
from fractions import Fraction
from itertools import product

import pytest
from support import UNCOMPILED, checked, module_from

SIZE = 6
RULES = """
class Maze(Game):
    def start(self, play): return {start}
    def over(self, s): return s[0] >= len(MOVES)
    def step(self, s, play):
        {hindrance}
        odds, lucky, unlucky = MOVES[s[0]][play.choose("move", range(2), by=s[0] % 2)]
        place = lucky if play.chance("luck", odds) else unlucky
        {update}

def p(s): return s[0] == P
def q(s): return s[0] in Q
@contract
def possible(): return Maze().always_possible(q)
@contract
def leads(): return Maze().leads_to(p, q)
"""
FORMS = {"tuple": ("(0,)", "return (place,)"), "list": ("[0]", "s[0] = place")}


def maze(seed, form, hindrance):
    rng = random.Random(seed)
    moves = tuple(
        tuple((Fraction(rng.choice((0, 1, 1, 2)), 2), rng.randint(0, SIZE), rng.randint(0, SIZE)) for _ in range(2))
        for _ in range(SIZE)
    )
    q = (*rng.sample(range(1, SIZE), rng.randint(1, 2)), *[SIZE] * (rng.random() < 0.7))
    start, update = FORMS[form]
    tables = f"MOVES, P, Q = {moves!r}, {rng.randrange(SIZE)}, {q}\n"
    return module_from(tables + RULES.format(start=start, update=update, hindrance=hindrance))


def reached(rules, start, stops=(), strategy=None):
    found = [start]
    for place in found:
        if place < SIZE and place not in stops:
            moves = rules.MOVES[place] if strategy is None else [rules.MOVES[place][strategy[place]]]
            later = {to for odds, *ends in moves for share, to in zip((odds, 1 - odds), ends, strict=True) if share}
            found += later - set(found)
    return set(found)


def is_doomed(rules, place, strategy=None):
    return reached(rules, place, strategy=strategy).isdisjoint(rules.Q)


def oracle_verdicts(rules):
    stays_possible = not any(is_doomed(rules, place) for place in reached(rules, 0, rules.Q))
    leads = not any(
        is_doomed(rules, place, strategy)
        for strategy in product(range(2), repeat=SIZE)
        for place in reached(rules, rules.P, rules.Q, strategy)
    )
    return {
        "possible": "proved" if stays_possible else "refuted",
        "leads": "vacuous" if rules.P not in reached(rules, 0) else "proved" if leads else "refuted",
    }


@pytest.mark.parametrize(("form", "hindrance"), [("tuple", "pass"), ("list", "pass"), ("list", UNCOMPILED)])
def test_verdicts_and_the_step_that_is_too_late(form, hindrance):
    seen = set()
    for seed in range(30):
        rules = maze(seed, form, hindrance)
        for name, verdict in oracle_verdicts(rules).items():
            result = checked(getattr(rules, name), runs=1)
            assert result.verdict == verdict, (seed, name, result.message)
            run = result.counterexample
            seen.add((name, verdict, run and run.loop is not None))
            if run and run.too_late is not None:
                places = [step.state[0] for step in run.steps]
                assert run.too_late == len(places) - 1 and is_doomed(rules, places[-1])
                assert name == "leads" or not any(is_doomed(rules, place) for place in places[:-1])
            if run and name == "leads":
                places = [step.state[0] for step in run.steps]
                assert set(places[len(places) - 1 - places[::-1].index(rules.P) :]).isdisjoint(rules.Q)
    assert {("leads", "refuted", True), ("leads", "refuted", False), ("leads", "proved", None)} <= seen
    assert {("possible", "refuted", False), ("possible", "proved", None)} <= seen
