"""The search of a contract's inputs in native code, against calling the contract on every case."""

from collections import Counter
from itertools import product

import pytest
from support import module_from, results_of

from ruleproof import ints, lists, numbers
from ruleproof.compiler.cyclic_loops import CyclicCompiler
from ruleproof.compiler.transition_system import compile_promise
from ruleproof.solvers.exhaustive.inputs import search
from ruleproof.solvers.exhaustive.inputs.boxes import halves, remainder, shells, smallest_cases, volume
from ruleproof.solvers.exhaustive.inputs.codegen import Finding
from ruleproof.solvers.properties.contract_calls import call, case_count, every_case


def points(boxes):
    return [point for box in boxes for point in product(*(range(first, last + 1) for first, last in box))]


def test_boxes_partition_their_space():
    space = ((-20, 3), (5, 31), (-9, -7))
    assert sorted(points(box for shell in shells(space) for box in shell)) == (every := points([space]))
    assert points(halves(space)) == every and volume(space) == len(every)
    for prefix in ((0,), (3, 31), (-4, 9, -8)):
        assert points(remainder(space, prefix)) == [point for point in every if point[: len(prefix)] > prefix]


def test_the_smallest_cases_come_first():
    domains = {"a": ints(-900, 900), "b": numbers(0, 1, step=0.5), "c": lists(ints(1, 2))}
    cases = [tuple(case.values()) for case in smallest_cases(domains, 75)]
    assert cases[0] == (0, 0, ()) and len(set(cases)) == 75 and {a for a, *_ in cases} == {0, 1, -1, 2, -2}


CONTRACTS = """
def rounds(n):
    k = 0
    while n != 1:
        n, k = (3 * n + 1 if n % 2 else n // 2), k + 1
    return k

@contract(n=ints(1, 700))
def long_loop(n):
    return rounds(n) % 13 != 7

@contract(a=ints(-12, 60), b=ints(0, 9))
def nested_loops(a, b):
    total = 0
    while a > b:
        for k in range(30 * a):
            if k % 97 == b + 80:
                break
            total += k % 3
        else:
            return total % 5 != 1
        assume(total != 158)
        a -= 1 + total % 2
    return 100 // (total % 11) != 25

@contract(rows=lists(lists(ints(-1, 1), max_size=2), max_size=2), tail=lists(one_of("a", None, 3), max_size=2))
def nested_lists(rows, tail):
    return sum(sum(row) for row in rows) + len(tail) != 2 or None in tail

@contract(a=ints(-30, 30), b=numbers(-1, 1, step=0.25))
def overflows(a, b):
    return (a * 10**9 * a * 10**7 + b / (a - 3)) % 7 < 6

@contract(a=ints(0, 90), b=ints(1, 5))
def fractions_in_a_loop(a, b):
    left = Fraction(a)
    while left > 1:
        left -= Fraction(2, b)
    assert left != Fraction(2, 3)
"""


@pytest.mark.parametrize("name", ["long_loop", "nested_loops", "nested_lists", "overflows", "fractions_in_a_loop"])
def test_every_case_is_run_once_and_fails_as_in_cpython(name, monkeypatch):
    monkeypatch.setattr(search, "_FUEL", 300)  # Runs stop, and go on, in the middle of boxes.
    monkeypatch.setattr(search, "_MIN_SPLIT", 20)
    contract = getattr(module_from(CONTRACTS), name)
    found, failed = search.InputSearch(compile_promise(contract, CyclicCompiler(None))), Counter()
    findings = list(found.findings(10**9, 10**18))
    for finding, inputs in findings:
        if finding is Finding.FAILS or (finding is Finding.UNSETTLED and call(contract, inputs).failed):
            failed[tuple(inputs.values())] += 1
    assert found.is_complete and found.cases == case_count(contract)
    assert failed and failed == Counter(tuple(i.values()) for i in every_case(contract) if call(contract, i).failed)
    assert any(finding is Finding.UNSETTLED for finding, _ in findings) == (name == "overflows")


def test_verdicts_of_domains_that_are_too_large_for_cpython():
    source = """
    import json

    @contract(a=ints(1, 400), b=ints(1, 500), c=ints(1, 500))
    def covered(a, b, c):
        return a * a * a + b * b * b != c * c * c

    @contract(a=ints(1, 400), b=ints(1, 500), c=ints(1, 500))
    def last_case(a, b, c):
        return a * b * c < 100_000_000

    @contract(a=ints(1, 400), b=ints(1, 500), c=ints(1, 501))
    def past_the_limit(a, b, c):
        return a * b * c <= 100_200_000

    @contract(a=ints(1), b=ints(1), c=ints(1), d=ints(1))
    def small_case(a, b, c, d):
        return a * a * a + b * b * b + c * c * c != d * d * d

    @contract(a=ints(0, 10**6))
    def never_reached(a):
        assume(a * a % 4 == 2)
        return False

    @contract(a=ints(0, 10**6))
    def past_64_bits(a):
        return a != 876_543 or a**5 < 10**29

    @contract(a=ints(), b=ints(), c=ints())
    def not_compiled(a, b, c):
        return json.dumps([a, b, c]) != "[-3, 4, 2]"
    """
    results = results_of(source, engine="exhaustive")
    verdicts = {name: result.verdict for name, result in results.items() if result.verdict != "refuted"}
    assert verdicts == {
        "covered": "proved",
        "past_the_limit": "unknown",
        "never_reached": "vacuous",
        "past_64_bits": "unknown",
    }
    assert results["small_case"].counterexample.inputs["d"] == 6
    assert "more than 200,000 cases" in results["past_64_bits"].message
